add_executable(viewers_load load.c viewer.c)
target_link_libraries(viewers_load PRIVATE base)
set_target_properties(viewers_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(viewers_load spectrumd)
