# Injected into the build of the instrumented MLIR, not into ours. It gives the
# dialects and conversions one precompiled header, which cuts the time to compile
# each of their files to a third.

function(reuse_precompiled_header_below directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  list(FILTER targets INCLUDE REGEX "^obj\\.")
  # It includes a generated file that has no guard, and that Linalg.h includes too.
  list(REMOVE_ITEM targets obj.MLIRTensorDialect)
  foreach(target IN LISTS targets)
    target_precompile_headers(${target} REUSE_FROM Precompiled)
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    reuse_precompiled_header_below(${child})
  endforeach()
endfunction()

function(precompile_mlir_headers)
  set(mlir ${LLVM_EXTERNAL_MLIR_SOURCE_DIR})
  file(CONFIGURE OUTPUT Precompiled.cpp CONTENT "")
  add_library(Precompiled OBJECT ${CMAKE_BINARY_DIR}/Precompiled.cpp)
  llvm_update_compile_flags(Precompiled)
  add_dependencies(Precompiled mlir-headers)
  target_include_directories(Precompiled PRIVATE
    ${mlir}/include ${CMAKE_BINARY_DIR}/tools/mlir/include)
  target_precompile_headers(Precompiled PRIVATE
    <mlir/Dialect/Affine/IR/AffineOps.h>
    <mlir/Dialect/Linalg/IR/Linalg.h>
    <mlir/Dialect/MemRef/IR/MemRef.h>
    <mlir/Dialect/SCF/IR/SCF.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>
    <mlir/Pass/Pass.h>)
  foreach(part Analysis Conversion Dialect Interfaces Transforms)
    reuse_precompiled_header_below(${mlir}/lib/${part})
  endforeach()
endfunction()

cmake_language(DEFER CALL precompile_mlir_headers)
