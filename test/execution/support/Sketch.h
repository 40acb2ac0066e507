//===- Sketch.h - A random program while it is being drawn ------*- C++ -*-===//
//
// A *step* appends a few ops that read a given tensor, computes their results,
// and adds those to the *pool*, from which later steps take their operands. A
// step that doesn't suit its tensor adds nothing.
//
// No choice may depend on an element's value: the trips of a loop, and the
// second call of a function, are computed by drawing the same steps again. And
// no call has two arguments that draw or append, since C++ leaves their order
// open.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TEST_EXECUTION_SUPPORT_SKETCH_H
#define DEEPTILE_TEST_EXECUTION_SUPPORT_SKETCH_H

#include "test/Random.h"
#include "test/execution/support/Program.h"

namespace deeptile::test {

class Sketch;

struct Step {
  /// How often it is drawn, compared with the others.
  int64_t weight;
  void (*draw)(Sketch &, const Array &);
};

llvm::ArrayRef<Step> elementwiseSteps();
llvm::ArrayRef<Step> reductionSteps();
llvm::ArrayRef<Step> reshapeSteps();
llvm::ArrayRef<Step> sliceSteps();
llvm::ArrayRef<Step> controlSteps();
llvm::ArrayRef<Step> stateSteps();

inline constexpr size_t kMaxRank = 5;

class Sketch {
public:
  /// Starts a program with one tensor in its pool.
  Sketch(std::string title, uint64_t seed);

  /// Makes all that is drawn from here on depend on `seed`.
  void reseed(uint64_t seed);
  /// Draws one of `steps` that suits `x`, and returns its last result; or `x`.
  Array apply(llvm::ArrayRef<Step> steps, const Array &x);
  /// The same, with a step of any kind on a tensor of the pool.
  Array step();

  /// A tensor of the pool, and most often the newest.
  Array pick();
  /// A tensor of these sizes, from the pool or new. Which of its sizes are
  /// dynamic may differ.
  Array find(Type type, const Extents &extents);
  /// The same, with exactly these dynamic sizes.
  Array findExactly(Type type, const Extents &extents);
  /// A tensor for an op to overwrite: an empty one, or one that has a value.
  Array destination(Type type, const Extents &extents);
  /// Whether ops appended now may use a new argument.
  bool canAddArgument() const;
  Array argument(Type type, const Extents &extents);
  /// Gives arrays the program's kind of data, special values included.
  Edit drawData();
  Type drawType();
  double drawScalar(Type type);
  /// Small, and often 1 or odd.
  Extent drawExtent();
  /// A number that the compiler can't know.
  Extent opaque(int64_t value);
  /// Mostly a plain number, and otherwise an opaque one.
  Extent maybeOpaque(int64_t value);
  /// The SSA value of `extent`.
  std::string valueOf(const Extent &extent);
  /// Whether a tensor of these sizes is small enough.
  bool fits(const Extents &extents) const;

  /// Appends the op `text`, whose result is `x`.
  Array define(Array x, const llvm::Twine &text);
  /// Calls `x` by `name`, and reads its dynamic sizes from there.
  Array rename(Array x, std::string name);
  /// `x` with the dynamic sizes of `extents`, by a tensor.cast if they differ.
  Array cast(const Array &x, const Extents &extents);
  /// `x` with elements of `type`, by an elementwise op if they differ.
  Array convertTo(const Array &x, Type type);
  /// Adds `x` to the pool, and returns it.
  Array add(const Array &x);

  struct Entry {
    Array array;
    /// Decides whether it is picked, whatever else is in the pool.
    uint64_t tag;
    bool isUsed = false;
  };

  /// Where ops are being appended.
  struct Scope {
    std::vector<Entry> pool;
    /// A tensor whose dynamic size opaque numbers are computed from.
    std::optional<Array> anchor;
    /// The innermost loop's counter, and how many trips that loop makes.
    Extent counter = 0;
    int64_t trips = 0;
    /// How many loops, branches and calls are around it.
    int depth = 0;
    bool isInCallee = false;
    /// It is in a region that has a single block.
    bool isInRegion = false;
    /// False in a branch that isn't taken, and in a loop of no trips.
    bool runs = true;
  };

  /// What outlives the values of the pool. StateSteps.cpp has the steps.
  struct State {
    std::vector<Array> memRefs, globals;
    /// Memrefs that have no bufferization.to_tensor yet.
    std::vector<Array> unread;
    /// Memrefs that may have any number of those, none of them `restrict`.
    std::vector<Array> shared;
    /// Writable tensor arguments that nothing will read again.
    std::vector<Array> spent;
    /// What the globals hold on entry, if an earlier call changed them.
    std::vector<Array> globalsOnEntry;
  };

  Program p;
  Random random;
  Scope scope;
  State state;

private:
  Entry *choose(llvm::function_ref<bool(const Array &)> suits);
  Array generate(Type type, const Extents &extents);
  Extents drawFirstExtents();

  uint64_t nextTag = 0;
  Type mainType = "f32";
  int64_t maxElements = 0;
  bool hasDynamicSizes = false, hasSpecialValues = false, isPositive = false;
};

/// A tensor with no name yet, whose elements are `element` of their index.
Array tabulate(Type type, const Extents &extents,
               llvm::function_ref<Number(jit::Index)> element);
/// `x` as `to`, with floats clamped to what any integer type can hold.
Expr convertSafely(const Expr &x, Type to);
/// The extents of the loops in `indices`, where `all` names those of `extents`.
Extents extentsOf(llvm::StringRef indices, llvm::StringRef all,
                  const Extents &extents);
/// The dimensions from 0 to `rank` - 1.
jit::Shape dimensions(size_t rank);
/// "[1, 2]".
std::string listText(jit::Index numbers);
std::string listText(const Extents &extents);

/// An element of `x`, which has some, and its text: "%x[%i, %j] : TYPE".
std::pair<jit::Shape, std::string> drawPosition(Sketch &s, const Array &x);
/// Overwrites a part of `into` with a part of `x`, of any type and rank.
Array blend(Sketch &s, const Array &x, const Array &into);

} // namespace deeptile::test

#endif // DEEPTILE_TEST_EXECUTION_SUPPORT_SKETCH_H
