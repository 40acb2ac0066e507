//===- Plan.h - Every choice about one contraction --------------*- C++ -*-===//
//
// A plan is a positive integer for each setting, and that is also how users
// pin it: as integer attributes with the settings' names. Every plan that
// passes checkPins() gives the right result; plans differ only in speed.
// docs/plans.md describes each setting.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_PLAN_H
#define DEEPTILE_ANALYSIS_MODEL_PLAN_H

#include "analysis/model/Instruction.h"

#include <optional>
#include <string>

namespace deeptile {

enum class Setting : uint8_t {
  BatchThreads,
  MThreads,
  NThreads,
  KThreads,
  MBlock,
  NBlock,
  KBlock,
  InnermostMBlock,
  InnermostNBlock,
  InnermostKBlock,
  MTileDim,
  NTileDim,
  KTileDim,
  InstructionId,
  VectorAxis,
  OuterBlockAxis,
  OuterTileAxis,
  PackA,
  PackB,
  PackC,
  SpreadLoop,
  PrefetchA,
  PrefetchB,
  PrefetchC,
};
inline constexpr size_t kSettingCount =
    static_cast<size_t>(Setting::PrefetchC) + 1;

/// Where a factor is read from. C has the first two: in place, or in scratch.
enum class Packing : uint8_t {
  None = 1, ///< where it is
  Block,    ///< a copy of its cache block
  Panel,    ///< a copy of one tile's rows, just before their use
  Constant  ///< a copy of it all, made at compile time if it is a constant
};

struct SettingInfo {
  Setting setting;
  /// The attribute's name.
  const char *name;
  /// The largest value; the smallest is 1.
  int64_t limit;
};
const std::array<SettingInfo, kSettingCount> &allSettings();

/// The member for `key` of a run of settings that starts at `first`.
constexpr Setting nthSetting(Setting first, int key) {
  return static_cast<Setting>(static_cast<int>(first) + key);
}
constexpr Setting threadsSetting(Axis axis) {
  return nthSetting(Setting::BatchThreads, static_cast<int>(axis));
}
constexpr Setting blockSetting(Axis axis) {
  return nthSetting(Setting::MBlock, static_cast<int>(axis) - 1);
}
constexpr Setting innermostSetting(Axis axis) {
  return nthSetting(Setting::InnermostMBlock, static_cast<int>(axis) - 1);
}
constexpr Setting tileDimSetting(Axis axis) {
  return nthSetting(Setting::MTileDim, static_cast<int>(axis) - 1);
}
constexpr Setting packSetting(Operand operand) {
  return nthSetting(Setting::PackA, static_cast<int>(operand));
}

constexpr Setting prefetchSetting(Operand operand) {
  return nthSetting(Setting::PrefetchA, static_cast<int>(operand));
}

/// The value of a setting that stands for `value`, an axis or a packing.
template <typename Enum>
constexpr int64_t code(Enum value) {
  return static_cast<int64_t>(value);
}

struct Plan : EnumArray<Setting, int64_t, kSettingCount> {
  int64_t threads(Axis axis) const { return (*this)[threadsSetting(axis)]; }
  int64_t totalThreads() const;
  int64_t block(Axis axis) const { return (*this)[blockSetting(axis)]; }
  int64_t innermost(Axis axis) const { return (*this)[innermostSetting(axis)]; }
  const Instruction &instruction() const {
    return *findInstruction((*this)[Setting::InstructionId]);
  }
  /// The value of a setting that names an axis.
  Axis axis(Setting setting) const {
    return static_cast<Axis>((*this)[setting]);
  }
  Packing packing(Operand operand) const {
    return static_cast<Packing>((*this)[packSetting(operand)]);
  }
  bool prefetches(Operand operand) const {
    return (*this)[prefetchSetting(operand)] == 2;
  }
  /// The axis whose last loop is spread, if any.
  std::optional<Axis> spreadAxis() const {
    int64_t value = (*this)[Setting::SpreadLoop] - 1;
    return value == 0 ? std::nullopt : std::optional(static_cast<Axis>(value));
  }
  /// As an attribute dictionary's contents: "BatchThreads = 1, MThreads = ...".
  std::string spell() const;
};

/// The settings that a user has fixed.
using Pins = EnumArray<Setting, std::optional<int64_t>, kSettingCount>;

/// A message that names the first setting in `pins` that can't be honoured.
std::optional<std::string> checkPins(const Pins &pins, const Problem &problem,
                                     const Target &target);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_PLAN_H
