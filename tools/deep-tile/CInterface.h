//===- CInterface.h - A function as C callers see it ------------*- C++ -*-===//
//
// The C function returns nothing. It takes the MLIR function's arguments and
// then its results, which go to memory that the caller owns. An array is a
// pointer to its first element, followed by each size and then each stride that
// its type leaves dynamic.
//
//===----------------------------------------------------------------------===//

#ifndef DEEPTILE_TOOLS_DEEP_TILE_CINTERFACE_H
#define DEEPTILE_TOOLS_DEEP_TILE_CINTERFACE_H

#include "tools/jit/Module.h"

namespace llvm {
class Module;
} // namespace llvm

namespace deeptile::tool {

class CFunction {
public:
  /// Adds to `module` a copy of the function that writes its results to further
  /// arguments. Fails if C or C++ can't have a function called `name`.
  CFunction(jit::Module &module, const jit::Signature &signature,
            std::string name);

  /// The name of that copy.
  std::string implementation() const { return "deep_tile.entry." + name; }
  /// Defines the C function in the lowered module.
  void define(llvm::Module &code) const;
  /// The declaration, after a comment that describes each parameter.
  std::string declare() const;

private:
  std::string name;
  std::vector<jit::Parameter> parameters;
  size_t argumentCount;
};

std::string formatHeader(llvm::ArrayRef<CFunction> functions);

} // namespace deeptile::tool

#endif // DEEPTILE_TOOLS_DEEP_TILE_CINTERFACE_H
