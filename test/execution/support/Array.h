//===- Array.h - A tensor or memref, and what it should hold ----*- C++ -*-===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_ARRAY_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_ARRAY_H

#include "test/execution/support/Expr.h"

#include "llvm/ADT/STLExtras.h"

namespace deeptile::test {

struct Extent {
  Extent(int64_t size, std::string value = "")
      : size(size), value(std::move(value)) {}

  bool isDynamic() const { return !value.empty(); }
  /// As an op's operand: the SSA value, or the number.
  std::string text() const {
    return isDynamic() ? value : std::to_string(size);
  }

  int64_t size;
  /// The SSA value that holds the size, if the compiler is not to know it.
  std::string value;
};
using Extents = std::vector<Extent>;

/// An argument's extent that is known only at run time.
inline Extent dynamic(int64_t size) { return {size, "?"}; }

struct Array {
  /// Row-major zeros in memory of their own.
  Array(Type type, Extents extents, bool isMemRef);

  std::string typeText() const;
  size_t rank() const { return extents.size(); }
  Number &at(jit::Index index) const;
  int64_t size() const { return llvm::product_of(layout.sizes); }
  /// The same, in memory of its own.
  Array copy() const;
  /// All of the memory, gaps included, as one dimension.
  Array flat() const;
  /// The elements as generated code stores them.
  jit::Buffer toBuffer(jit::Placement where = jit::Placement::Aligned) const;
  /// Says where `actual` is further from this than the slack allows, or has the
  /// other zero than an exact one.
  llvm::Error check(const jit::Buffer &actual) const;

  std::string name;
  Type type;
  Extents extents;
  bool isMemRef;
  jit::Layout layout;
  /// A memref's layout as its type spells it, such as ", strided<[?, 1]>".
  std::string layoutText;
  /// Shared by a memref and its windows.
  std::shared_ptr<std::vector<Number>> memory;
};

/// What `spell` gives for each item of `range`, with commas between.
template <typename Range, typename Function>
std::string commaList(const Range &range, Function spell) {
  std::string text;
  for (const auto &item : range)
    text += ", " + std::invoke(spell, item);
  return text.erase(0, 2);
}

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_ARRAY_H
