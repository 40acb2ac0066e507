//===- Buffer.h - A typed, strided array ------------------------*- C++ -*-===//
//
// The host's side of a tensor, a memref or (at rank 0) a scalar. As in a
// memref, element (i, j) lives at `aligned + offset + i * strides[0] +
// j * strides[1]`, counted in elements. A Buffer is a handle: copies and views
// share the memory, and the last of them frees it.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_JIT_BUFFER_H
#define DEEPTILE_TOOLS_JIT_BUFFER_H

#include "tools/jit/ElementType.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

#include <complex>
#include <memory>
#include <vector>

namespace deeptile::jit {

using Shape = std::vector<int64_t>;
using Index = llvm::ArrayRef<int64_t>;

/// Where the elements sit relative to the start of the memory, in elements.
struct Layout {
  Shape sizes;
  Shape strides;
  int64_t offset = 0;

  /// Row-major with no gaps.
  static Layout contiguous(Shape sizes);
};

enum class Placement : uint8_t {
  /// Starts on a cache line.
  Aligned,
  /// The byte after the last element is unmapped, so an overrun faults.
  GuardAfter,
  /// The byte before the first element is unmapped.
  GuardBefore,
};

class Buffer {
public:
  /// Zeroed memory for exactly the elements that `layout` reaches. Fails if
  /// that is more than the machine has; but guarded memory is only mapped, and
  /// costs nothing until it is touched.
  static llvm::Expected<Buffer> allocate(ElementType type, Layout layout,
                                         Placement where = Placement::Aligned);
  /// The same, contiguous.
  static llvm::Expected<Buffer> allocate(ElementType type, Index sizes,
                                         Placement where = Placement::Aligned);

  /// Describes existing memory. `aligned` frees it, if anything should.
  Buffer(ElementType type, std::shared_ptr<void> aligned, Layout layout);

  /// Another window on the same memory; the offset is from `aligned()`.
  Buffer view(Layout layout) const;
  /// The same elements and layout in memory of their own.
  llvm::Expected<Buffer> clone(Placement where = Placement::Aligned) const;
  /// Copies the elements of `source`, which has this type and these sizes.
  void copyFrom(const Buffer &source) const;
  /// Sets every element from `seed` alone, whatever the layout: integers over
  /// their full range, and floats and complex parts evenly in [-1, 1].
  void fillRandom(uint64_t seed) const;

  ElementType type() const { return elementType; }
  const Layout &layout() const { return elementLayout; }
  const Shape &sizes() const { return elementLayout.sizes; }
  int64_t numElements() const;
  void *aligned() const { return memory.get(); }
  void *address(Index index) const;
  /// The first element.
  template <typename T>
  T *data() const {
    return static_cast<T *>(address(Shape(sizes().size())));
  }

  /// An integer element, sign-extended (so a true i1 is -1).
  int64_t getInteger(Index index) const;
  /// Stores the low bits of `value` in an integer element.
  void setInteger(Index index, int64_t value) const;
  /// A float or complex element, exactly.
  std::complex<double> getNumber(Index index) const;
  /// Rounds `value` to the nearest float or complex element.
  void setNumber(Index index, std::complex<double> value) const;
  /// Any element, with enough digits to tell it from its neighbours.
  std::string format(Index index) const;

private:
  ElementType elementType;
  std::shared_ptr<void> memory;
  Layout elementLayout;
};

/// Visits every index within `sizes`, in row-major order.
void forEachIndex(Index sizes, llvm::function_ref<void(Index)> visit);

/// The machine's memory, in bytes.
int64_t physicalMemory();

/// Spells sizes and a type as MLIR does: "64x?xf32". A negative size is "?".
std::string formatType(Index sizes, ElementType type);

} // namespace deeptile::jit

#endif // DEEPTILE_TOOLS_JIT_BUFFER_H
