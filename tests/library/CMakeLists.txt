# A sanitized library would need its runtime in the example too, and would test nothing more.
if(NOT SPECTRUMD_SANITIZE)
  add_test(NAME library.installed
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-example ${PROJECT_BINARY_DIR})
  set_tests_properties(library.installed PROPERTIES TIMEOUT 300 ENVIRONMENT CC=${CMAKE_C_COMPILER})
endif()

# The same source in this build gets the project's warnings and linters.
add_library(library_example OBJECT example/example.c)
target_link_libraries(library_example PRIVATE spectrumfft)
