//===- Consumer.cpp - A compiler that links DeepTile in -------------------===//
//
// Reads linalg from a file, and prints the LLVM dialect.
//
//===----------------------------------------------------------------------===//

#include "passes/Passes.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: consumer FILE\n";
    return 2;
  }
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::MLIRContext context(registry);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[1], &context);

  deeptile::PipelineOptions options;
  options.threads = 2;
  mlir::PassManager passes(&context);
  deeptile::buildPipeline(passes, options);
  if (!module || mlir::failed(passes.run(*module)))
    return 1;
  module->print(llvm::outs());
}
