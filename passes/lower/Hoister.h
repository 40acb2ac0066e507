//===- Hoister.h - Computes values at an earlier point ----------*- C++ -*-===//

#ifndef DEEPTILE_PASSES_LOWER_HOISTER_H
#define DEEPTILE_PASSES_LOWER_HOISTER_H

#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace deeptile {

/// Looks at each value once, however many sizes are computed from it.
class Hoister {
public:
  explicit Hoister(mlir::Operation *point) : before(point) {}

  mlir::Operation *point() const { return before; }

  /// Whether `value` is known before the point, or can safely be computed
  /// there.
  bool isAvailable(mlir::Value value) {
    if (auto known = places.find(value); known != places.end())
      return known->second != Place::Later;
    mlir::Operation *op = value.getDefiningOp();
    Place place = Place::Later;
    if (dominance.properlyDominates(value, before))
      place = Place::Before;
    else if (op && op->getNumRegions() == 0 && mlir::isPure(op) &&
             llvm::all_of(op->getOperands(), [&](mlir::Value operand) {
               return isAvailable(operand);
             }))
      place = Place::Movable;
    places[value] = place;
    return place != Place::Later;
  }

  /// Moves the ops that compute `value` to before the point. It must have been
  /// found available.
  void hoist(mlir::Value value) {
    if (places.at(value) == Place::Before)
      return;
    mlir::Operation *op = value.getDefiningOp();
    for (mlir::Value operand : op->getOperands())
      hoist(operand);
    op->moveBefore(before);
    for (mlir::Value result : op->getResults())
      places[result] = Place::Before;
  }

private:
  enum class Place : uint8_t { Before, Movable, Later };

  mlir::Operation *before;
  mlir::DominanceInfo dominance;
  llvm::DenseMap<mlir::Value, Place> places;
};

} // namespace deeptile

#endif // DEEPTILE_PASSES_LOWER_HOISTER_H
