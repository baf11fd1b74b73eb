# Built by scripts/fuzz. It takes single files of the daemon, since whole modules take too long.
set(daemon ${PROJECT_SOURCE_DIR}/daemon)
file(GLOB targets CONFIGURE_DEPENDS *.c)
file(GLOB parsers CONFIGURE_DEPENDS ${daemon}/settings/*.c ${daemon}/source/sigmf*.c
     ${daemon}/powerlog/*.c)
foreach(file api/address api/guard api/question api/token net/head receiver/recipe wire/view
             base/analysis base/bins base/error base/iq base/json base/log base/quantity
             base/clock source/backlog source/file_name source/layout source/rtl2832
             source/rtl_tcp source/traits source/wav share/protocol watch/triggers api/query
             base/timestamp audio/tuning source/hops)
  list(APPEND parsers ${daemon}/${file}.c)
endforeach()

add_executable(fuzz EXCLUDE_FROM_ALL ${targets} ${parsers})
target_include_directories(fuzz PRIVATE $<TARGET_PROPERTY:api,INCLUDE_DIRECTORIES>)
target_compile_definitions(fuzz PRIVATE $<TARGET_PROPERTY:base,COMPILE_DEFINITIONS>)
target_link_libraries(fuzz PRIVATE PkgConfig::base_packages PkgConfig::source_packages m)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
