//===- PinReader.cpp - Pinned plans from attributes -----------------------===//

#include "analysis/readers/PinReader.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;

namespace deeptile {

FailureOr<int64_t> readPositiveInteger(Location loc, StringRef name,
                                       Attribute attribute, int64_t limit) {
  if (auto integer = dyn_cast<IntegerAttr>(attribute)) {
    APInt value = integer.getValue();
    bool negative =
        value.isNegative() && !integer.getType().isUnsignedInteger();
    if (!negative && value.uge(1) && value.ule(limit))
      return static_cast<int64_t>(value.getZExtValue());
  }
  return emitError(loc) << "'" << name << "' must be an integer from 1 to "
                        << limit << ", but is " << attribute;
}

FailureOr<Pins> readPins(Operation *op, const Problem &problem,
                         const Target &target) {
  Pins pins = {};
  for (const SettingInfo &info : allSettings()) {
    Attribute attribute = op->getAttr(info.name);
    if (!attribute)
      continue;
    pins[info.setting] =
        readPositiveInteger(op->getLoc(), info.name, attribute, info.limit);
    if (!pins[info.setting])
      return failure();
  }
  if (std::optional<std::string> error = checkPins(pins, problem, target))
    return emitError(op->getLoc()) << *error;
  return pins;
}

} // namespace deeptile
