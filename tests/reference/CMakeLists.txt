# `cmake --build build --target reference` writes docs/reference/ from the daemon's own tables.
add_executable(write_reference main.c)
target_link_libraries(write_reference PRIVATE cli)
add_custom_target(reference COMMAND write_reference ${PROJECT_SOURCE_DIR}/docs/reference)

add_test(NAME docs.reference COMMAND write_reference ${PROJECT_SOURCE_DIR}/docs/reference --check)
set_tests_properties(docs.reference PROPERTIES LABELS unit)
