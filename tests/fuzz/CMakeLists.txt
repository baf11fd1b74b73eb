# Built by scripts/fuzz.
file(GLOB targets CONFIGURE_DEPENDS *.c)
add_executable(fuzz EXCLUDE_FROM_ALL ${targets})
target_include_directories(fuzz PRIVATE ..)
target_link_libraries(fuzz PRIVATE features)
# rtl_tcp.c stands in for two functions of the source's reader.
target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--allow-multiple-definition)
