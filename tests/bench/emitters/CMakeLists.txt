add_executable(emitters_bench main.c)
target_include_directories(emitters_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(emitters_bench PRIVATE emitters)
set_target_properties(emitters_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
