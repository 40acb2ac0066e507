//===- KernelSpec.h - Everything about one kernel ---------------*- C++ -*-===//
//
// The schedule decides these values once. The cost model prices them, the nest
// builder lays scratch out by them, and the emitter, which gets the spec as an
// attribute of the tile op, follows them.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_ANALYSIS_MODEL_KERNELSPEC_H
#define DEEPTILE_ANALYSIS_MODEL_KERNELSPEC_H

#include "analysis/model/RegisterTile.h"

#include <optional>

namespace deeptile {

class KernelFamily;

/// Where the elements of one box of an operand lie in its packed copy.
///
/// A factor in panels is [panel][others][K][lane][group]: its tile dimension is
/// cut into panels of one tile, whose lanes are its elements, and K's into
/// groups of the instruction's depth. That is the order in which a kernel loads
/// them. A factor in rows is [others][tile dimension][K], which plain copies
/// make of one that is stored along K. Sums are [others][columns].
struct PackedLayout {
  bool hasPanels() const { return panelWidth != 0; }

  /// The first `rank` entries are its dimensions, from the smallest stride up.
  std::array<int, kMaxDims> order = {};
  int rank = 0;
  /// This many of them make a row, after which a gap avoids cache conflicts.
  int rowRank = 0;
  int64_t elementBytes = 0;
  /// The dimension that is cut into panels, or -1, their width, and that width
  /// in whole vectors.
  int panelDim = -1;
  int64_t panelWidth = 0, paddedWidth = 0;
  /// The dimension that is cut into groups, or -1, and their size.
  int groupDim = -1;
  int64_t group = 1;
};

/// How one tile, of a static size, uses its registers.
struct TileForm {
  /// Steps along K that lie side by side in lanes that the columns leave empty,
  /// and are added up at the end.
  int64_t folds = 1;
  /// Rows that share a register instead, each in a segment of its own.
  int64_t stack = 1;
  /// A tile that is one register wide needs a load for each instruction. A
  /// paired one loads two steps of a row at once, into even and odd lanes, and
  /// has a second set of sums for products that belong in the neighbouring
  /// lane.
  bool paired = false;

  /// The registers of one set of sums.
  int64_t rows = 1, vectors = 1;
  /// Elements of K that one instruction adds, that are loaded together, and
  /// that one pass of the loop covers.
  int64_t instructionDepth = 1, stepDepth = 1, pass = 1;
  /// Sets of sums that take turns, so as not to wait for the instruction.
  int64_t chains = 1;
  /// If not 0, each half of the rows takes about this many last elements of K
  /// by itself, and is stored at once. A core that meets all the stores of a
  /// large tile together stops until the slowest sum is done.
  int64_t staggered = 0;
  /// There are too few registers for the rows' addresses, so each step adds
  /// them up one from the other.
  bool chainsAddresses = false;
  /// K is so short that all the columns' operands stay in registers.
  bool resident = false;
  /// Of `rows`, those that are finished and stored together.
  int64_t partRows = 1;
};

/// The elements of a whole tile, or of a tail.
struct TileSize {
  int64_t rows, columns;
  /// How much of the last vector exists is known only at run time.
  bool masked;
};

struct KernelSpec {
  const KernelFamily &family() const;
  /// The type in which the kernel reads `factor`.
  Element elementOf(Operand factor) const {
    return (factor == Operand::A) != swapsFactors ? instruction->lhs
                                                  : instruction->rhs;
  }

  /// The factor that gets an offset, if the instruction has that form. The tile
  /// op's last input then holds the other factor's sums along K.
  std::optional<Operand> offsetFactor() const {
    if (instruction->form != Instruction::Offset)
      return std::nullopt;
    // The instruction's first operand is the unsigned one.
    bool firstIsOffset = instruction->lhs.kind == Element::Signed;
    return firstIsOffset != swapsFactors ? Operand::A : Operand::B;
  }

  bool searches(Operand factor) const {
    return factor == Operand::A ? searchesA : searchesB;
  }
  bool searches() const { return searchesA || searchesB; }

  const Instruction *instruction = nullptr;
  /// B is the instruction's first operand.
  bool swapsFactors = false;
  Axis vectorAxis = Axis::N;
  /// The outer loop, if the tile op is larger than one register tile.
  Axis outerAxis = Axis::M;
  /// The loop of each axis that lies in the registers, and the elements of it
  /// that one pass covers.
  PerAxis<int64_t> loop = {}, tile = {};
  /// The most elements of K's loop; kMaxExtent if nothing bounds it.
  int64_t depth = 1;
  /// The kernel also loops over other dimensions of K.
  bool nested = false;
  /// The rows' factor is contiguous along K.
  bool rowsAlongK = false;
  /// The distance between the rows is known only at run time, so each needs a
  /// register for its address.
  bool dynamicPitch = false;
  /// The columns' factor is filled with zeros up to a whole vector.
  bool padded = false;
  /// The tile op's last input is an i1 that says whether a factor has a
  /// denormal, which the instruction would read as zero.
  bool guarded = false;
  /// The kernel searches that factor for denormals itself, as it loads it, and
  /// computes a tile again if it finds one.
  bool searchesA = false, searchesB = false;
  /// The padded width of each factor's panels, or 0 if it has none.
  PerOperand<int64_t> panelWidth = {};
  /// Bytes ahead of its reads at which the kernel prefetches each factor, and
  /// whether it prefetches its tile of C. 0 turns it off.
  PerOperand<int64_t> prefetch = {};
};

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_MODEL_KERNELSPEC_H
