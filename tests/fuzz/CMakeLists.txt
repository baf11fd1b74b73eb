# Built by scripts/fuzz.
file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz EXCLUDE_FROM_ALL ${targets})
target_include_directories(fuzz PRIVATE ..)
target_link_libraries(fuzz PRIVATE features)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
