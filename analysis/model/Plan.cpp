//===- Plan.cpp - Every choice about one contraction ----------------------===//

#include "analysis/model/Plan.h"

namespace deeptile {

const std::array<SettingInfo, kSettingCount> &allSettings() {
  constexpr int64_t maxInnermost = 4096, maxId = 1 << 16;
  static constexpr std::array<SettingInfo, kSettingCount> settings = {{
      {Setting::BatchThreads, "BatchThreads", kMaxThreads},
      {Setting::MThreads, "MThreads", kMaxThreads},
      {Setting::NThreads, "NThreads", kMaxThreads},
      {Setting::KThreads, "KThreads", kMaxThreads},
      {Setting::MBlock, "MBlock", kMaxExtent},
      {Setting::NBlock, "NBlock", kMaxExtent},
      {Setting::KBlock, "KBlock", kMaxExtent},
      {Setting::InnermostMBlock, "innermostMBlock", maxInnermost},
      {Setting::InnermostNBlock, "innermostNBlock", maxInnermost},
      {Setting::InnermostKBlock, "innermostKBlock", maxInnermost},
      {Setting::MTileDim, "MTileDim", kMaxDims},
      {Setting::NTileDim, "NTileDim", kMaxDims},
      {Setting::KTileDim, "KTileDim", kMaxDims},
      {Setting::InstructionId, "instruction", maxId},
      {Setting::VectorAxis, "vectorAxis", static_cast<int64_t>(Axis::K)},
      {Setting::OuterBlockAxis, "outerBlockAxis",
       static_cast<int64_t>(Axis::N)},
      {Setting::OuterTileAxis, "outerTileAxis", static_cast<int64_t>(Axis::N)},
      {Setting::PackA, "packA", static_cast<int64_t>(Packing::Constant)},
      {Setting::PackB, "packB", static_cast<int64_t>(Packing::Constant)},
      {Setting::PackC, "packC", static_cast<int64_t>(Packing::Block)},
      {Setting::SpreadLoop, "spreadLoop", static_cast<int64_t>(Axis::K) + 1},
      {Setting::PrefetchA, "prefetchA", 2},
      {Setting::PrefetchB, "prefetchB", 2},
      {Setting::PrefetchC, "prefetchC", 2},
  }};
  return settings;
}

int64_t Plan::totalThreads() const {
  int64_t total = 1;
  for (Axis axis : kAxes)
    total *= threads(axis);
  return total;
}

std::string Plan::spell() const {
  std::string text;
  for (const SettingInfo &info : allSettings())
    text += std::string(text.empty() ? "" : ", ") + info.name + " = " +
            std::to_string((*this)[info.setting]);
  return text;
}

static std::optional<std::string> checkInstruction(int64_t id, const Pins &pins,
                                                   const Problem &problem,
                                                   const Target &target) {
  std::string subject = "'instruction' is " + std::to_string(id);
  const Instruction *row = findInstruction(id);
  if (!row)
    return subject + ", which is not in the instruction table";
  subject += std::string(" (") + row->name + "), which ";
  if (!row->runsOn(target))
    return subject + "the target lacks";
  if (!row->computes(problem))
    return subject + "can't compute this op's types";
  if (!row->sumsAlongK() &&
      pins[Setting::VectorAxis] == static_cast<int64_t>(Axis::K))
    return subject + "can't have K as 'vectorAxis'";
  return std::nullopt;
}

std::optional<std::string> checkPins(const Pins &pins, const Problem &problem,
                                     const Target &target) {
  for (const SettingInfo &info : allSettings()) {
    int64_t limit = info.limit, value = pins[info.setting].value_or(1);
    for (Axis axis : kTileAxes)
      if (info.setting == tileDimSetting(axis))
        limit = problem.countDims(axis);
    if (value < 1 || value > limit)
      return std::string("'") + info.name + "' must be an integer from 1 to " +
             std::to_string(limit) + ", but is " + std::to_string(value);
  }
  int64_t threads = 1;
  for (Axis axis : kAxes)
    threads *= pins[threadsSetting(axis)].value_or(1);
  if (threads > kMaxThreads)
    return "the product of 'BatchThreads', 'MThreads', 'NThreads' and "
           "'KThreads' must be at most " +
           std::to_string(kMaxThreads) + ", but is " + std::to_string(threads);
  if (std::optional<int64_t> id = pins[Setting::InstructionId])
    return checkInstruction(*id, pins, problem, target);
  return std::nullopt;
}

} // namespace deeptile
