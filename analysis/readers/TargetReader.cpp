//===- TargetReader.cpp - The target from options, DLTI and the host ------===//

#include "analysis/readers/TargetReader.h"

#include "analysis/readers/CpuFeatures.h"
#include "analysis/readers/CpuQuota.h"
#include "analysis/readers/HostCaches.h"
#include "analysis/readers/PinReader.h"

#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

namespace deeptile {

static FailureOr<Features>
readFeatures(Location loc, const llvm::Triple &triple, const std::string &cpu) {
  [[maybe_unused]] static const bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
    return true;
  }();
  std::string error;
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend)
    return emitError(loc) << "'triple' is '" << triple.str()
                          << "', which LLVM has no target for";
  std::unique_ptr<llvm::MCSubtargetInfo> info(
      backend->createMCSubtargetInfo(triple, "", ""));
  if (!cpu.empty() && !info->isCPUStringValid(cpu))
    return emitError(loc) << "'cpu' is '" << cpu << "', which is not a CPU of '"
                          << triple.str() << "'";
  // The instruction table has rows for these two alone.
  Features features;
  if (triple.getArch() != llvm::Triple::x86_64 && !triple.isAArch64())
    return features;
  info.reset(backend->createMCSubtargetInfo(triple, cpu, ""));
  for (const auto &feature : info->getEnabledProcessorFeatures())
    features.insert(feature.Key);
  return features;
}

/// Overwrites `value` with the DLTI entry `key`, and then with `option`.
static LogicalResult readSetting(Operation *op, StringRef key,
                                 StringRef optionName, int64_t option,
                                 int64_t limit, int64_t &value) {
  Builder builder(op->getContext());
  Attribute setting;
  if (option != 0) {
    setting = builder.getI64IntegerAttr(option);
  } else {
    for (Operation *at = op; at && !setting; at = at->getParentOp())
      if (auto spec = at->getAttrOfType<TargetSystemSpecInterface>(
              DLTIDialect::kTargetSystemDescAttrName))
        if (auto device =
                spec.getDeviceSpecForDeviceID(builder.getStringAttr("CPU")))
          if (auto entry =
                  device->getSpecForIdentifier(builder.getStringAttr(key)))
            setting = entry.getValue();
  }
  if (!setting)
    return success();
  int64_t number = 0;
  if (auto text = dyn_cast<StringAttr>(setting);
      text && llvm::to_integer(text.getValue(), number, 10))
    setting = builder.getI64IntegerAttr(number);
  FailureOr<int64_t> read = readPositiveInteger(
      op->getLoc(), option != 0 ? optionName : key, setting, limit);
  value = read.value_or(value);
  return read;
}

FailureOr<Target> readTarget(Operation *op, const TargetOptions &options) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  llvm::Triple triple =
      options.triple.empty()
          ? host
          : llvm::Triple(llvm::Triple::normalize(options.triple));
  bool native = isHostCpu(triple, options.cpu);
  std::string cpu = native ? llvm::sys::getHostCPUName().str() : options.cpu;
  FailureOr<Features> features =
      native ? hostFeatures() : readFeatures(op->getLoc(), triple, cpu);
  int64_t vectorBits = 512;
  if (failed(features) ||
      failed(readSetting(op, "max_vector_width", "", 0, 1 << 16, vectorBits)))
    return failure();

  Target target = describeCpu(triple.str(), cpu, *features, vectorBits);
  target.fastMath = options.fastMath;
  if (cpu == llvm::sys::getHostCPUName())
    readHostCaches(target);
  target.threads = std::min<int64_t>(hostThreads(), kMaxThreads);
  if (failed(readSetting(op, "num_threads", "threads", options.threads,
                         kMaxThreads, target.threads)))
    return failure();
  int64_t sizes[] = {options.l1CacheSize, options.l2CacheSize,
                     options.l3CacheSize};
  for (int level = 0; level < 3; ++level) {
    std::string number = std::to_string(level + 1);
    if (failed(readSetting(op, "L" + number + "_cache_size_in_bytes",
                           "l" + number + "-cache-size", sizes[level],
                           kMaxCacheBytes, target.caches[level].bytes)))
      return failure();
  }
  return target;
}

const Target *TargetCache::lookup(Operation *op) {
  Operation *scope = op;
  while (scope && !scope->hasAttr(DLTIDialect::kTargetSystemDescAttrName))
    scope = scope->getParentOp();
  auto known = targets.find(scope);
  if (known != targets.end())
    return &known->second;
  FailureOr<Target> target = readTarget(op, options);
  return failed(target) ? nullptr
                        : &targets.emplace(scope, *target).first->second;
}

} // namespace deeptile
