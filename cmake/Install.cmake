# The installed tree, the CMake package and the .deb. docs/embedding.md
# describes them.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/deep-tile)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/DeepTile)

# DeepTile::Passes means the same after find_package and after FetchContent.
foreach(name Model Readers Passes TransformOps)
  set(library DeepTile${name})
  add_library(DeepTile::${name} ALIAS ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${library} INTERFACE cxx_std_17)
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_BINARY_DIR}>")
  install(TARGETS ${library} EXPORT DeepTile INCLUDES DESTINATION ${include_dir})
endforeach()
target_include_directories(DeepTileReaders SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")

add_library(DeepTile::Plugin ALIAS DeepTile)
add_executable(DeepTile::Tool ALIAS deep-tile)
set_target_properties(DeepTile PROPERTIES EXPORT_NAME Plugin)
set_target_properties(deep-tile PROPERTIES EXPORT_NAME Tool)
# They find MLIR where it was at build time, and nothing in their own tree.
set_target_properties(DeepTile deep-tile PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS DeepTile deep-tile EXPORT DeepTile
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

install(DIRECTORY analysis passes ${PROJECT_BINARY_DIR}/passes
  DESTINATION ${include_dir}
  FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)
install(FILES plugin/TransformOps.h DESTINATION ${include_dir}/plugin)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

install(EXPORT DeepTile NAMESPACE DeepTile:: FILE DeepTileTargets.cmake
  DESTINATION ${package_dir})
configure_file(cmake/DeepTileConfig.cmake.in package/DeepTileConfig.cmake @ONLY)
write_basic_package_version_file(package/DeepTileConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(llvm ${DEEP_TILE_LLVM_MAJOR})
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_NAME deep-tile)
  set(CPACK_PACKAGE_CONTACT "DeepTile maintainers")
  set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # What is run or loaded, which dpkg-shlibdeps cannot see.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "mlir-${llvm}-tools, clang-${llvm}, lld-${llvm}, libomp-${llvm}-dev")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmlir-${llvm}-dev, llvm-${llvm}-dev")
  include(CPack)
endif()
