//===- PinReader.h - Pinned plans from attributes ---------------*- C++ -*-===//

#ifndef DEEPTILE_ANALYSIS_READERS_PINREADER_H
#define DEEPTILE_ANALYSIS_READERS_PINREADER_H

#include "analysis/model/Plan.h"

#include "mlir/IR/Operation.h"

namespace deeptile {

/// The value of the setting `name`, or an error at `loc` unless `attribute` is
/// an integer, of any type, from 1 to `limit`.
mlir::FailureOr<int64_t> readPositiveInteger(mlir::Location loc,
                                             llvm::StringRef name,
                                             mlir::Attribute attribute,
                                             int64_t limit);

/// The settings that the attributes of `op` pin, checked against `problem` and
/// `target`. Reports a bad one at `op`.
mlir::FailureOr<Pins> readPins(mlir::Operation *op, const Problem &problem,
                               const Target &target);

} // namespace deeptile

#endif // DEEPTILE_ANALYSIS_READERS_PINREADER_H
