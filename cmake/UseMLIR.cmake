# Finds MLIR, and defines deep_tile_use_mlir() for the targets that need it.

set(DEEP_TILE_LLVM_MAJOR 22)
find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-${DEEP_TILE_LLVM_MAJOR})
if(NOT LLVM_VERSION_MAJOR EQUAL DEEP_TILE_LLVM_MAJOR)
  message(FATAL_ERROR
    "DeepTile needs MLIR ${DEEP_TILE_LLVM_MAJOR}, but ${MLIR_DIR} holds version "
    "${LLVM_PACKAGE_VERSION}. Set MLIR_DIR to <prefix>/lib/cmake/mlir of an "
    "MLIR ${DEEP_TILE_LLVM_MAJOR} installation.")
endif()

set(DEEP_TILE_MLIR_LIBRARIES MLIR LLVM CACHE STRING
  "What to link for MLIR and LLVM: the shared libraries, or static components")

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})

# Parsing MLIR's headers takes ten times as long as compiling one of our files,
# so they are parsed once, for all targets.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(DeepTilePrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(DeepTilePrecompiled PRIVATE
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Bufferization/IR/Bufferization.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Linalg/Transforms/Transforms.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/SCF/Transforms/TileUsingInterface.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>)

# Links `target` to MLIR and LLVM, and gives it the precompiled
# header. The target must not set flags that change the language, like -fopenmp.
function(deep_tile_use_mlir target)
  target_link_libraries(${target} PUBLIC ${DEEP_TILE_MLIR_LIBRARIES})
  target_precompile_headers(${target} REUSE_FROM DeepTilePrecompiled)
endfunction()
