add_subdirectory(jit)
