add_executable(cuts_bench main.c)
target_link_libraries(cuts_bench PRIVATE receiver)
set_target_properties(cuts_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
