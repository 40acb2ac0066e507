//===- Program.h - A function, and the results it must give -----*- C++ -*-===//
//
// Each method appends an op to the function's text and computes that op's
// result, on seeded random arguments. Loops.h defines specs.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_PROGRAM_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_PROGRAM_H

#include "test/execution/support/Loops.h"

#include <random>

namespace deeptile::test {

/// Gives a body's result from the element of each operand, the output last.
using BodyBuilder = std::function<Expr(llvm::ArrayRef<Expr>)>;
/// Changes an array's random elements before anything reads them.
using Edit = std::function<void(const Array &)>;

/// How a linalg op is written. Every spelling of one body means the same.
struct OpSyntax {
  /// Without "linalg.". A named op must imply the body that it is given.
  std::string name = "generic";
  /// The loops, outermost first. With it, a named op spells out its maps.
  std::string order = {};
  /// The contents of an attribute dictionary.
  std::string attributes = {};
  /// What follows the operands, such as "permutation = [1, 0]".
  std::string suffix = {};
};

/// How a memref argument lies in its memory.
struct Spacing {
  /// The stride of the last dimension.
  int64_t step = 1;
  /// Unused elements after each row, and before the first.
  int64_t gap = 0;
  /// The first dimension has the smallest stride.
  bool columnMajor = false;
  /// The type says "?" for the offset and for every stride.
  bool hidden = false;
};

class Program {
public:
  /// With `onMemRefs`, every array is a memref, and temporaries are allocated
  /// and freed by the function itself.
  explicit Program(std::string title, bool onMemRefs = false);

  Array argument(Type type, const Extents &extents, const Edit &edit = {});
  Array memRefArgument(Type type, const Extents &extents,
                       const Edit &edit = {});
  Array stridedArgument(Type type, const Extents &extents, Spacing spacing);
  /// A dense or dense_resource constant, or a constant memref.global.
  Array constant(Type type, const Extents &extents, bool asResource = false,
                 const Edit &edit = {});
  /// A scalar, which an op reads as an array of rank 0.
  Array scalar(Type type, double value);
  Array empty(Type type, const Extents &extents);
  Array fill(const Array &out, double value);

  /// Any linalg op with one result.
  Array op(llvm::StringRef spec, const std::vector<Array> &inputs,
           const Array &out, const BodyBuilder &build,
           const OpSyntax &syntax = {});
  /// The same with any number of results. Each body sees every operand.
  std::vector<Array> ops(llvm::StringRef spec, const std::vector<Array> &inputs,
                         const std::vector<Array> &outs,
                         const std::vector<BodyBuilder> &builders,
                         const OpSyntax &syntax = {});
  /// An elementwise op in the shape of its first input. The others are
  /// broadcast along their missing leading dimensions.
  Array map(const std::vector<Array> &inputs, const BodyBuilder &build);
  Array transpose(const Array &x, const jit::Shape &permutation);
  /// Adds a leading dimension.
  Array broadcast(const Array &x, const Extent &extent);
  /// Splits the static dimension `dim` of a contiguous array in two, of which
  /// the second has `inner` elements.
  Array split(const Array &x, size_t dim, int64_t inner);
  /// Joins the static dimensions `dim` and `dim + 1` of a contiguous array.
  Array merge(const Array &x, size_t dim);
  /// A subview of a memref. Leading dimensions that `sizes` lacks are dropped.
  Array window(const Array &x, const Extents &offsets, const Extents &sizes);

  /// An "scf.for", "scf.forall" or "scf.parallel" around ops on memrefs.
  void loop(llvm::StringRef kind, int64_t trips,
            llvm::function_ref<void(const Extent &)> build);
  /// An scf.for that carries a tensor.
  Array iterate(int64_t trips, const Array &initial,
                llvm::function_ref<Array(const Array &)> build);

  /// Makes `x` a result: returned if it is a tensor, or else copied out.
  void output(const Array &x);
  /// Writes `x` to a new memref argument.
  void store(const Array &x);

  // For ops whose results the caller computes.

  void append(const llvm::Twine &line);
  /// Appends "NAME = text", and returns the name.
  std::string define(const llvm::Twine &text);
  std::string defineIndex(int64_t value);
  /// A number that no other name in the function has.
  std::string uniqueNumber() { return std::to_string(values++); }
  /// Gives each extent of `x` that is "?" a value.
  void measure(Array &x);
  /// Adds text to the module, in which "$" stands for the function's name.
  void declare(const llvm::Twine &text) { globals += text.str() + "\n"; }
  /// The ops that `build` appends, which are left out of the function.
  std::string capture(llvm::function_ref<void()> build);
  /// Computes every trip, and keeps the text of the first.
  void repeat(int64_t trips, llvm::function_ref<void(int64_t)> build);
  /// Gives `array` new random elements.
  void randomize(const Array &array, const Edit &edit);
  void reseed(uint64_t seed) { random.seed(seed); }

  /// The function, and the globals that it uses.
  std::string text(llvm::StringRef name, llvm::StringRef attributes) const;
  /// Its entries of the module's dialect_resources.
  std::vector<std::string> resourceText(llvm::StringRef name) const;

  std::string title;
  /// Each argument as the call finds it, and as it must leave it.
  std::vector<Array> argumentsBefore, argumentsAfter;
  std::vector<Array> results;
  /// Arguments that have bufferization.writable, by name.
  std::vector<std::string> writable;
  /// What a second call must give, if the first changes a global.
  std::shared_ptr<const Program> secondCall;
  Errors errors = Errors::Cancel;

private:
  Array addArgument(Array array, const Edit &edit);
  Array reshape(const Array &x, const Extents &extents, size_t dim);

  bool onMemRefs;
  std::mt19937_64 random;
  int values = 0;
  /// In these, "$" stands for the function's name.
  std::string body, globals, deallocations;
  std::vector<std::string> resources;
};

/// A module of `programs`, as @f0, @f1 and so on, each with `attributes`.
std::string moduleText(llvm::ArrayRef<Program> programs,
                       llvm::StringRef attributes = "");

/// "%a, %b : A, B".
std::string operandList(llvm::ArrayRef<Array> arrays);
/// The bytes of `array`, as the hexadecimal digits of a constant.
std::string hexDigits(const Array &array);

/// The first `count` letters, as the indices of an operand in a spec.
std::string letters(size_t count);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_PROGRAM_H
