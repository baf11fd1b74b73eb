add_executable(history_fill fill.c)
target_link_libraries(history_fill PRIVATE history)
set_target_properties(history_fill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(history_fill spectrumd)

add_executable(history_scenes search.c)
target_include_directories(history_scenes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(history_scenes PRIVATE history)
set_target_properties(history_scenes PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
