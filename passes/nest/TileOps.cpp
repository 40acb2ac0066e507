//===- TileOps.cpp - The linalg ops at the leaves of a nest ---------------===//

#include "passes/nest/TileOps.h"

#include "passes/nest/Product.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace deeptile {

/// Rows of a factor that packing reads side by side, across all its panels.
/// They are as many streams as the prefetchers follow, and ways as L1 has.
static constexpr int64_t kPackedRows = 8;

/// Evaluates `factor` of `op` in another body, where its inputs are `elements`.
static Value cloneFactor(IndexBuilder &b, linalg::LinalgOp op,
                         const Expression &factor, ValueRange elements,
                         function_ref<Value(unsigned)> indexOf) {
  IRMapping mapping;
  for (auto [input, element] : llvm::zip(factor.inputs, elements))
    mapping.map(op.getMatchingBlockArgument(input), element);
  cloneBody(b, factor.ops, mapping, indexOf);
  return mapping.lookupOrDefault(factor.root);
}

/// Zeroes the last panel if a kernel will read past the box's end in it. That
/// takes a last tile of less than a vector, which no narrower vector fits.
static void padLastPanel(IndexBuilder &b, const Box &box,
                         const Scratch &scratch, const Schedule &s) {
  int64_t lanes = s.grid.unit[s.vectorAxis], tile = s.kernel.tile[s.vectorAxis];
  const Layout &layout = scratch.layout;
  PossibleSizes widths =
      cutSizes(box.possibleSizes[layout.panelDim], layout.panelWidth);
  if (!widths.empty() && llvm::all_of(widths, [&](int64_t width) {
        int64_t rest = width % tile;
        return rest == 0 || rest >= lanes ||
               (s.instruction.depth == 1 && llvm::isPowerOf2_64(rest));
      }))
    return;
  Index extent = box.sizes[layout.panelDim], width = b.index(layout.panelWidth);
  Index rows = box.sizes[layout.outermostDim];
  if (layout.outermostDim == layout.groupDim)
    rows = b.ceilDiv(rows, b.index(layout.group));
  Index length = b.mul(rows, layout.strides[layout.outermostDim]);
  Index offset = b.index(0);
  Value ragged;
  if (layout.panelWidth % lanes == 0) {
    Index inPanel = b.rem(extent, width);
    Index rest = b.rem(inPanel, b.index(tile));
    offset = b.mul(b.div(extent, width), layout.panelStride);
    ragged = b.compare(arith::CmpIPredicate::ult, b.sub(rest, b.index(1)),
                       b.index(lanes - 1));
  } else {
    // Every panel is ragged.
    length = b.mul(b.ceilDiv(extent, width), layout.panelStride);
  }
  when(b, ragged, [&] {
    Value range = scratch.range(b, offset, length);
    b.make<linalg::FillOp>(b.zero(getElementTypeOrSelf(range)), range);
  });
}

/// Tiles down to one panel, with the loops in the factor's memory order.
static void splitIntoPanels(const Problem &problem, const Scratch &scratch,
                            Cursor &cursor) {
  const Layout &layout = scratch.layout;
  if (largestSize(cursor.box.possibleSizes[layout.panelDim]) <=
      layout.panelWidth)
    return;
  std::vector<int> order = problem.dimsByStride(scratch.operand);
  for (; order.back() != layout.panelDim; order.pop_back())
    cursor.splitIfLarger(order.back(), order.back() == layout.groupDim
                                           ? roundUp(kPackedRows, layout.group)
                                           : 1);
  cursor.split(layout.panelDim, layout.panelWidth);
}

/// Makes an op over the cursor's box of `factor`, which updates `result` from
/// each of the factor's values, in `type`, and the result's old element.
static linalg::GenericOp mapFactor(IndexBuilder &b, const Problem &problem,
                                   const Cursor &cursor, Operand factor,
                                   Type type, const View &result,
                                   function_ref<Value(Value, Value)> update) {
  Expression source(
      cursor.op,
      beforeWidening(cantFail(readBody(cursor.op)).factor(factor).root, type));
  SmallVector<unsigned> dims = dimsOf(problem, factor);
  SmallVector<AffineMap> maps(source.inputs.size(),
                              b.getMultiDimIdentityMap(dims.size()));
  maps.push_back(result.map.compose(inverseAndBroadcastProjectedPermutation(
      mapOf(problem, factor, b.getContext()))));
  auto iterators = llvm::map_to_vector(dims, [&](unsigned d) {
    return result.map.isFunctionOfDim(d) ? utils::IteratorType::parallel
                                         : utils::IteratorType::reduction;
  });
  linalg::GenericOp op = makeGeneric(
      b, llvm::map_to_vector(source.inputs, [](auto *in) { return in->get(); }),
      result.buffer, maps, iterators, [&](ValueRange elements) {
        Value value = cloneFactor(b, cursor.op, source, elements,
                                  [&](unsigned dim) -> Value {
                                    return b.make<linalg::IndexOp>(
                                        llvm::find(dims, dim) - dims.begin());
                                  });
        return SmallVector<Value>{
            update(convert(b, value, type), elements.back())};
      });
  setPossibleSizes(op, pick(cursor.box.possibleSizes, dims));
  return op;
}

void buildPacking(IndexBuilder &b, const Problem &problem, const Schedule &s,
                  const Cursor &from, const Scratch &scratch) {
  Operand factor = scratch.operand;
  Cursor cursor = from.fork();
  if (ownAxis(factor) == s.vectorAxis)
    padLastPanel(b, cursor.box, scratch, s);
  if (scratch.layout.hasPanels() && s.packing[factor] == Packing::Block)
    splitIntoPanels(problem, scratch, cursor);

  mapFactor(b, problem, cursor, factor, getElementTypeOrSelf(scratch.buffer),
            scratch.view(b, cursor.box),
            [](Value value, Value) { return value; })
      ->setAttr(kRepeatableAttr, b.getUnitAttr());
  b.eraseOp(cursor.op);
  b.setInsertionPoint(from.op);
}

Value buildSearch(IndexBuilder &b, const Problem &problem, const Cursor &cursor,
                  Operand factor, Value cell) {
  Value first = b.value(0);
  b.make<memref::StoreOp>(b.make<arith::ConstantIntOp>(b.getI16Type(), -1),
                          cell, first);
  mapFactor(
      b, problem, cursor, factor, b.getBF16Type(),
      {cell, AffineMap::get(problem.rank(), 0, b.getAffineConstantExpr(0))},
      [&](Value value, Value least) {
        return b.make<arith::MinUIOp>(least, denormalKey(b, value));
      })
      ->setAttr(kRepeatableAttr, b.getUnitAttr());
  return isDenormalKey(b, b.make<memref::LoadOp>(cell, first));
}

void buildFactorSums(IndexBuilder &b, const Problem &problem, const Schedule &s,
                     const Cursor &cursor, const Scratch &sums) {
  Element element = s.kernel.elementOf(sums.operand);
  View view = sums.view(b, cursor.box);
  auto fill = b.make<linalg::FillOp>(b.zero(getElementTypeOrSelf(view.buffer)),
                                     view.buffer);
  setPossibleSizes(fill, pick(cursor.box.possibleSizes, sums.layout.dims));
  mapFactor(b, problem, cursor, sums.operand, typeOf(element, b.getContext()),
            view, [&](Value value, Value sum) {
              return makeSum(b, sum,
                             convert(b, value, sum.getType(),
                                     element.kind == Element::Unsigned));
            });
}

linalg::LinalgOp buildTileOp(IndexBuilder &b, const Problem &problem,
                             const KernelSpec &spec, const Cursor &cursor,
                             const Scratches &scratches,
                             const PerOperand<Packing> &packing, Value start,
                             Value first, const View &scan) {
  linalg::LinalgOp product = cursor.op;
  Body body = cantFail(readBody(product));
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  auto add = [&](const View &view) {
    operands.push_back(view.buffer);
    maps.push_back(view.map);
  };
  auto addOperand = [&](Operand operand, ArrayRef<OpOperand *> inPlace) {
    if (const std::optional<Scratch> &scratch = scratches[operand])
      return add(scratch->view(b, cursor.box));
    for (OpOperand *input : inPlace)
      add({input->get(), product.getMatchingIndexingMap(input)});
  };
  addOperand(Operand::A, body.a.inputs);
  size_t firstOfB = operands.size();
  addOperand(Operand::B, body.b.inputs);
  if (llvm::none_of(
          maps, [](AffineMap map) { return map.isProjectedPermutation(); })) {
    // Linalg can't tell K's extent from interleaved panels; this view gives it.
    int64_t k = spec.loop[Axis::K];
    Value panel = operands[0].getDefiningOp()->getOperand(0);
    add({b.make<memref::ReinterpretCastOp>(panel, b.index(0),
                                           ArrayRef(cursor.box.sizes[k]),
                                           ArrayRef(b.index(0))),
         AffineMap::get(problem.rank(), 0, b.getAffineDimExpr(k))});
  }
  if (scan.buffer)
    add(scan);
  addOperand(Operand::C, product.getDpsInitOperand(0));
  Value sums = operands.pop_back_val();

  if (start) {
    Operation *init = nullptr;
    scf::IfOp branch =
        when(b, first, [&] { init = b.make<linalg::FillOp>(start, sums); });
    (branch ? branch : init)->setAttr(kInitAttr, b.getUnitAttr());
  }
  auto readFactor = [&](Operand factor, ValueRange elements) {
    if (scratches[factor] && packing[factor] != Packing::Constant)
      return convert(b, elements[0], getElementTypeOrSelf(sums),
                     spec.elementOf(factor).kind == Element::Unsigned);
    return cloneFactor(
        b, product, body.factor(factor), elements,
        [&](unsigned dim) -> Value { return b.make<linalg::IndexOp>(dim); });
  };
  linalg::GenericOp tile =
      makeGeneric(b, operands, sums, maps, product.getIteratorTypesArray(),
                  [&](ValueRange elements) {
                    Value x = readFactor(Operand::A, elements);
                    Value y =
                        readFactor(Operand::B, elements.drop_front(firstOfB));
                    return SmallVector<Value>{
                        makeSum(b, elements.back(), makeProduct(b, x, y))};
                  });
  setKernelSpec(tile, spec);
  setPossibleSizes(tile, cursor.box.possibleSizes);
  b.eraseOp(product);
  return tile;
}

} // namespace deeptile
