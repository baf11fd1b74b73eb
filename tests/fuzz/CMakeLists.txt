# Built by scripts/fuzz. It takes single files of the daemon, since whole modules take too long.
set(daemon ${PROJECT_SOURCE_DIR}/daemon)
file(GLOB targets CONFIGURE_DEPENDS *.c)
file(GLOB parsers CONFIGURE_DEPENDS ${daemon}/settings/*.c ${daemon}/source/file/sigmf*.c
     ${daemon}/features/history/powerlog/*.c)
foreach(file base/ip_address http/auth features/measure/spectrum_query http/token receiver/spectrum_params features/stream/view
             base/analysis base/bins base/error base/iq base/json base/log base/quantity
             base/clock source/rtl_tcp/network_clock source/file/file_name source/file/file_format source/rtl2832
             source/rtl_tcp/rtl_tcp source/capabilities source/file/wav features/rtl_tcp/protocol features/events/rule_matcher http/query
             base/timestamp features/audio/demod/tuning source/hops)
  list(APPEND parsers ${daemon}/${file}.c)
endforeach()

add_executable(fuzz EXCLUDE_FROM_ALL ${targets} ${parsers})
target_include_directories(fuzz PRIVATE $<TARGET_PROPERTY:app,INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzz PRIVATE $<TARGET_PROPERTY:base,COMPILE_DEFINITIONS>)
target_link_libraries(fuzz PRIVATE PkgConfig::base_packages PkgConfig::source_packages m)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
