pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# unit/MODULE/NAME_test.c becomes the test MODULE.NAME, linked against that module.
file(GLOB unit_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*_test.c)
foreach(source IN LISTS unit_sources)
  string(REGEX MATCH "unit/([a-z_]+)/(.+)_test\\.c" matched ${source})
  set(program ${CMAKE_MATCH_1}_${CMAKE_MATCH_2}_test)
  add_executable(${program} ${source})
  target_include_directories(${program} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${program} PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${program} PRIVATE ${CMAKE_MATCH_1} PkgConfig::cmocka)
  add_test(NAME ${CMAKE_MATCH_1}.${CMAKE_MATCH_2} COMMAND ${program})
  set_tests_properties(${CMAKE_MATCH_1}.${CMAKE_MATCH_2} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# Folders with needs of their own: the kernels' tests, the emulated dongle.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
list(REMOVE_ITEM folders ${CMAKE_CURRENT_SOURCE_DIR}/bench)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
