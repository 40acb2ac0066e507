set(site_config ${CMAKE_CURRENT_BINARY_DIR}/lit.site.cfg.py)
file(GENERATE OUTPUT ${site_config} CONTENT "\
config.llvm_tools = r'${LLVM_TOOLS_BINARY_DIR}'
config.plugin = r'$<TARGET_FILE:DeepTile>'
config.test_exec_root = r'${CMAKE_CURRENT_BINARY_DIR}'
lit_config.load_config(config, r'${CMAKE_CURRENT_SOURCE_DIR}/lit.cfg.py')
")

# bin/deep-tile-lit is lit for this build: it takes paths in the source tree.
set(lit ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/deep-tile-lit)
configure_file(deep-tile-lit.in ${lit} @ONLY)
add_test(NAME lit COMMAND ${lit} ${CMAKE_CURRENT_SOURCE_DIR})
