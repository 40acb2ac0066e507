//===- Evaluator.cpp - A linalg body, on vectors --------------------------===//

#include "passes/emit/Evaluator.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace deeptile {

bool Accesses::supports(linalg::LinalgOp op) {
  return op.hasPureBufferSemantics() &&
         llvm::all_of(op->getOpOperands(),
                      [&](OpOperand &operand) {
                        return !isa<ShapedType>(operand.get().getType()) ||
                               Access::supports(op, operand);
                      }) &&
         op.getBlock()->getNumArguments() == op->getNumOperands() &&
         llvm::all_of(*op.getBlock(), [](Operation &inner) {
           return inner.getNumRegions() == 0 &&
                  (isMemoryEffectFree(&inner) || isa<memref::LoadOp>(inner)) &&
                  llvm::none_of(inner.getOperandTypes(),
                                llvm::IsaPred<VectorType, TensorType>) &&
                  llvm::none_of(inner.getResultTypes(),
                                llvm::IsaPred<ShapedType>);
         });
}

Accesses::Accesses(IndexBuilder &b, linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands())
    if (op.isScalar(&operand))
      all.emplace_back();
    else
      all.emplace_back(std::in_place, b, op, operand);
}

Evaluator::Evaluator(IndexBuilder &b, linalg::LinalgOp op, Accesses &accesses,
                     const Patch &patch)
    : b(b), op(op), accesses(accesses), patch(patch),
      rows(patch.interleaved ? 1 : patch.rows.size),
      lanes(patch.lanes.size * patch.rows.size / rows) {}

static bool isVector(Value value) { return isa<VectorType>(value.getType()); }

Value Evaluator::asVector(const Row &row) {
  if (row.size() == 1)
    return splat(b, row[0], lanes);
  return b.make<vector::FromElementsOp>(
      VectorType::get(lanes, row[0].getType()), row);
}

Value Evaluator::laneOf(const Row &row, int64_t lane) {
  if (isVector(row[0]))
    return b.make<vector::ExtractOp>(row[0], lane);
  return row[row.size() == 1 ? 0 : lane];
}

Evaluator::Rows Evaluator::load(BlockArgument argument) {
  OpOperand *operand = op.getMatchingOpOperand(argument);
  Access *access = accesses[operand];
  if (!access)
    return Rows(rows, {operand->get()});
  Values loaded = access->load(patch);
  size_t each = loaded.size() / rows;
  return llvm::map_to_vector<1>(llvm::seq(rows), [&](int64_t row) {
    return Row(ArrayRef(loaded).slice(row * each, each));
  });
}

Evaluator::Row Evaluator::index(int64_t loop, int64_t row) {
  int64_t depth = lanes / patch.lanes.size;
  auto steps = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return loop == patch.lanes.loop  ? patch.lanes.shift + lane / depth
           : loop == patch.rows.loop ? patch.rows.shift + row + lane % depth
                                     : 0;
  });
  Index first = patch.at[loop];
  if (loop == patch.lanes.loop && patch.lanes.extraShift)
    first = b.add(first, patch.lanes.extraShift);
  if (llvm::all_equal(steps))
    return {b.value(b.add(first, b.index(steps[0])))};
  Value start = splat(b, b.value(first), lanes);
  return {b.make<arith::AddIOp>(
      start, b.make<arith::ConstantOp>(b.getIndexVectorAttr(steps)))};
}

void Evaluator::apply(Operation *inner) {
  auto operands = llvm::map_to_vector(
      inner->getOperands(), [&](Value operand) { return evaluate(operand); });
  auto fitsVector = [](Type type) { return type.isIntOrIndexOrFloat(); };
  bool vectorizes = OpTrait::hasElementwiseMappableTraits(inner) &&
                    llvm::all_of(inner->getOperandTypes(), fitsVector) &&
                    llvm::all_of(inner->getResultTypes(), fitsVector);
  for (int64_t row = 0; row < rows; ++row) {
    bool uniform = llvm::all_of(operands, [&](const Rows &operand) {
      return operand[row].size() == 1 && !isVector(operand[row][0]);
    });
    for (Value result : inner->getResults())
      known[result].emplace_back();
    for (int64_t lane = 0; lane < (uniform || vectorizes ? 1 : lanes); ++lane) {
      bool wide = vectorizes && !uniform;
      IRMapping mapping;
      for (auto [operand, value] : llvm::zip(inner->getOperands(), operands))
        mapping.map(operand,
                    wide ? asVector(value[row]) : laneOf(value[row], lane));
      Operation *copy = b.clone(*inner, mapping);
      for (auto [result, made] :
           llvm::zip(inner->getResults(), copy->getResults())) {
        if (wide)
          made.setType(VectorType::get(lanes, made.getType()));
        known[result].back().push_back(made);
      }
    }
  }
}

Evaluator::Rows Evaluator::evaluate(Value value) {
  if (value.getParentBlock() != op.getBlock())
    return Rows(rows, {value});
  if (known.contains(value))
    return known[value];
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Rows loaded = load(argument);
    return known[value] = loaded;
  }
  // In the body's order, so that the recursion stays shallow.
  for (Operation *inner : Expression(op, value).ops) {
    if (known.contains(inner->getResult(0)))
      continue;
    auto position = dyn_cast<linalg::IndexOp>(inner);
    if (!position)
      apply(inner);
    for (int64_t row = 0; position && row < rows; ++row)
      known[position].push_back(
          index(static_cast<int64_t>(position.getDim()), row));
  }
  return known[value];
}

Values Evaluator::vectors(Value value) {
  return llvm::map_to_vector(evaluate(value),
                             [&](const Row &row) { return asVector(row); });
}

Values Evaluator::storable(Value value, const Access &destination) {
  if (destination.holdsVectors())
    return vectors(value);
  Values scalars;
  for (const Row &row : evaluate(value))
    for (int64_t lane = 0; lane < lanes; ++lane)
      scalars.push_back(laneOf(row, lane));
  return scalars;
}

} // namespace deeptile
