//===- Check.cpp - What an untiled run says the outputs are ---------------===//

#include "tools/deep-tile/Check.h"

#include "analysis/readers/Contraction.h"
#include "passes/graph/WidenSums.h"
#include "tools/deep-tile/Failure.h"
#include "tools/deep-tile/Outputs.h"
#include "tools/jit/Reference.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using deeptile::jit::Buffer;

namespace deeptile::tool {

/// Covers the documented error of every approximated math function, in units in
/// the last place of f32.
static constexpr double kMathUlps = 8;

/// Moves the loop along the result's rows innermost, if no operand then has to
/// be read across its rows. No sum changes its order, and the check takes a
/// fraction of the time.
static void runAlongRows(linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto row = maps.back().getNumResults() == 0
                 ? AffineDimExpr(nullptr)
                 : dyn_cast<AffineDimExpr>(maps.back().getResults().back());
  if (!row || llvm::any_of(maps, [&](AffineMap map) {
        return map.isFunctionOfDim(row.getPosition()) &&
               map.getResults().back() != row;
      }))
    return;
  auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
  order.erase(order.begin() + row.getPosition());
  order.push_back(row.getPosition());
  IRRewriter rewriter(op);
  (void)linalg::interchangeGenericOp(rewriter, op, order);
}

/// Raises the result of `op` by `ulps` units in its last place, or a bit more.
static void addError(Operation *op, double ulps) {
  Value exact = op->getResult(0);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(exact.getUses()));
  ImplicitLocOpBuilder builder(op->getLoc(), op->getNextNode());
  auto complex = dyn_cast<ComplexType>(exact.getType());
  Value magnitude = complex ? Value(complex::AbsOp::create(builder, exact))
                            : Value(math::AbsFOp::create(builder, exact));
  auto type = cast<FloatType>(getElementTypeOrSelf(magnitude));
  int precision = static_cast<int>(type.getFPMantissaWidth());
  Value error = arith::MulFOp::create(
      builder, magnitude,
      createScalarOrSplatConstant(
          builder, op->getLoc(), magnitude.getType(),
          builder.getFloatAttr(type, std::ldexp(ulps, 1 - precision))
              .getValue()));
  Value raised =
      complex ? Value(complex::AddOp::create(
                    builder, exact,
                    complex::CreateOp::create(builder, complex, error, error)))
              : Value(arith::AddFOp::create(builder, exact, error));
  for (OpOperand *use : uses)
    use->set(raised);
}

/// Whether a reduction reads `buffer`, or a view of it.
static bool isReduced(Value buffer) {
  return llvm::any_of(buffer.getUses(), [](OpOperand &use) {
    if (isa<ViewLikeOpInterface>(use.getOwner()))
      return isReduced(use.getOwner()->getResult(0));
    auto op = dyn_cast<linalg::LinalgOp>(use.getOwner());
    return op && op.isDpsInput(&use) && op.getNumReductionLoops() > 0;
  });
}

/// Whether `value` is stored by a linalg op, for a reduction to read.
static bool feedsSum(Value value) {
  auto producer =
      dyn_cast<linalg::LinalgOp>(value.getParentBlock()->getParentOp());
  return producer && llvm::any_of(value.getUses(), [&](OpOperand &use) {
           return isa<linalg::YieldOp>(use.getOwner()) &&
                  isReduced(producer.getDpsInits()[use.getOperandNumber()]);
         });
}

/// The error that the pipeline may bring to the result of `op`, in ulps.
static double allowedError(Operation *op) {
  if (op->getNumResults() != 1 ||
      !isa<FloatType, ComplexType>(getElementTypeOrSelf(op->getResult(0))))
    return 0;
  if (isa<arith::AddFOp, arith::SubFOp, math::FmaOp, complex::AddOp,
          complex::SubOp>(op)) {
    auto parent = dyn_cast<linalg::LinalgOp>(op->getParentOp());
    bool sums =
        parent && (parent.getNumReductionLoops() > 0 || isContraction(parent));
    return sums && llvm::any_of(op->getUsers(), llvm::IsaPred<linalg::YieldOp>);
  }
  // Fusion may bring a product into a sum, which then does not round it.
  if (isa<arith::MulFOp>(op))
    return bitsOf(getElementTypeOrSelf(op->getResult(0))) < 32 &&
           feedsSum(op->getResult(0));
  // Each of these is made of a few math functions.
  if (isa<complex::CosOp, complex::ExpOp, complex::Expm1Op, complex::Log1pOp,
          complex::LogOp, complex::PowOp, complex::SinOp, complex::TanOp,
          complex::TanhOp>(op))
    return 4 * kMathUlps;
  if (!isa<math::MathDialect>(op->getDialect()) ||
      isa<math::AbsFOp, math::CeilOp, math::CopySignOp, math::FloorOp,
          math::RoundEvenOp, math::RoundOp, math::SqrtOp, math::TruncOp>(op))
    return op->hasAttr(jit::kRoundsSum);
  return bitsOf(getElementTypeOrSelf(op->getResult(0))) < 32 ? 1 : kMathUlps;
}

/// Returns whether there was any error to add.
static bool addErrors(ModuleOp module) {
  SmallVector<std::pair<Operation *, double>> errors;
  module.walk([&](Operation *op) {
    if (double ulps = allowedError(op); ulps > 0)
      errors.emplace_back(op, ulps);
  });
  for (auto [op, ulps] : errors)
    addError(op, ulps);
  return !errors.empty();
}

static std::vector<Output>
evaluateUntiled(jit::Module module, StringRef entry,
                const std::vector<Buffer> &arguments) {
  jit::Options options;
  options.lowering = jit::Lowering::Reference;
  return evaluate(
      orFail(jit::Kernel::compile(std::move(module), options, entry),
             "the untiled run: "),
      arguments);
}

double largestMagnitude(const Buffer &buffer, const Buffer *origin) {
  auto valueAt = [](const Buffer &source, jit::Index index) {
    return source.type().isInteger()
               ? static_cast<double>(source.getInteger(index))
               : source.getNumber(index);
  };
  double largest = 0;
  jit::forEachIndex(buffer.sizes(), [&](jit::Index index) {
    double magnitude = std::abs(valueAt(buffer, index) -
                                (origin ? valueAt(*origin, index) : 0));
    if (std::isfinite(magnitude))
      largest = std::max(largest, magnitude);
  });
  return largest;
}

std::vector<Expectation> runUntiled(const Program &program,
                                    const std::vector<Buffer> &arguments) {
  jit::Module exact = program.module.clone();
  orFail(jit::bufferizeReference(exact), "the untiled run: ");
  exact.op().walk([](linalg::GenericOp op) {
    for (Operation *rounding : widenSums(op))
      rounding->setAttr(jit::kRoundsSum, UnitAttr::get(op.getContext()));
    if (isContraction(op))
      runAlongRows(op);
  });
  jit::Module erring = exact.clone();

  std::vector<Expectation> expectations;
  for (const Output &output :
       evaluateUntiled(std::move(exact), program.entry, arguments))
    expectations.push_back({output.buffer, {}});
  if (!addErrors(erring.op()))
    return expectations;
  for (auto [expected, output] :
       llvm::zip_equal(expectations, evaluateUntiled(std::move(erring),
                                                     program.entry, arguments)))
    if (output.buffer.sizes() == expected.buffer.sizes())
      expected.tolerance.absolute =
          2 * largestMagnitude(output.buffer, &expected.buffer);
  return expectations;
}

} // namespace deeptile::tool
