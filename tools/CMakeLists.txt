add_subdirectory(jit)
add_subdirectory(deep-tile)
