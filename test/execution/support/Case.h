//===- Case.h - One contraction and its surroundings, as data ---*- C++ -*-===//
//
//   matmul(7, 13, 5).with(&Case::types, "u8 i8 i32").with(&Case::dynamic, "m")
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_CASE_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_CASE_H

#include "test/execution/support/Layers.h"

#include <map>

namespace deeptile::test {

/// Where a factor comes from. Those from Reshape on need static extents.
enum class Producer : uint8_t {
  Argument,
  /// An argument with its dimensions reversed.
  Transpose,
  /// The body's conversion, as an op of its own.
  Cast,
  /// An argument times 3.
  Scale,
  /// An argument whose last dimension is two.
  Reshape,
  /// An argument that lacks the first dimension.
  Broadcast,
  Constant,
  /// A dense_resource, transposed.
  Resource,
  /// Integers, with a scale and a zero point for each group along K.
  Int8Groups,
  Int4Groups,
  /// The same, with two 4-bit integers in each byte.
  NibbleGroups
};

enum class Storage : uint8_t {
  Tensor,
  /// Tensors, with the result materialized in a memref argument.
  TensorToMemRef,
  MemRef,
  /// Memrefs whose arguments are laid out by `Case::spacing`.
  Strided
};

struct Case {
  /// Loops.h defines specs.
  std::string spec = "mk,kn->mn";
  std::map<char, int64_t> sizes;
  /// As in OpSyntax. The quantized ops get zero points.
  std::string op = "generic", order;
  Spelling spelling = Spelling::Plain;
  /// Of A, B and C. "u8" is an i8 that is extended with zeros.
  std::string types = "f32 f32 f32";
  /// The loops whose extents are known only at run time.
  std::string dynamic;
  Storage storage = Storage::Tensor;
  Spacing spacing;
  /// What C is filled with first. Without it, C is an argument.
  std::optional<double> fill = 0;
  Producer a = Producer::Argument, b = Producer::Argument;
  std::vector<Epilogue> epilogues;
  /// The product is a result as well as what the epilogues make of it.
  bool keepsProduct = false;
  /// Pinned settings, such as "KThreads = 2, KBlock = 8".
  std::string pins;

  template <typename Field>
  Case with(Field Case::*field, std::common_type_t<Field> value) const {
    Case changed = *this;
    changed.*field = std::move(value);
    return changed;
  }

  /// The type of operand 0, 1 or 2.
  Type type(size_t operand) const;
  bool isUnsigned(size_t operand) const;
  operator Program() const;
};

Case einsum(std::string spec, std::map<char, int64_t> sizes);
/// As a linalg.generic, unless `op` is changed.
Case matmul(int64_t m, int64_t n, int64_t k);

struct NamedOp {
  const char *name, *spec;
};
/// linalg's named contractions that have no further operands, with the maps
/// that they imply.
llvm::ArrayRef<NamedOp> namedOps();

/// Every element type, and every kind of conversion between two.
llvm::ArrayRef<const char *> allTypes();

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_CASE_H
