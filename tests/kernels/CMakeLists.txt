# Each distinct plan costs a second or two in PoCL's compiler, so the default run picks its cases.
# SPECTRUMD_EXHAUSTIVE=1 adds the full sweeps; see kernels/README.md.

pkg_check_modules(fftw_reference REQUIRED IMPORTED_TARGET fftw3 fftw3l)
add_library(kernel_checks STATIC fixture.c reference.c plan_check.c accumulator_check.c)
target_include_directories(kernel_checks PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kernel_checks PUBLIC spectrumfft_static PkgConfig::cmocka
                                           PkgConfig::fftw_reference m)

foreach(name accumulator plan property limits oclgrind)
  add_executable(kernels_${name}_test ${name}_test.c)
  target_link_libraries(kernels_${name}_test PRIVATE kernel_checks)
  add_test(NAME kernels.${name} COMMAND kernels_${name}_test)
  set_tests_properties(kernels.${name} PROPERTIES LABELS kernels TIMEOUT 900)
endforeach()

add_executable(kernels_arm_test arm_test.c)
target_link_libraries(kernels_arm_test PRIVATE kernel_checks)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  add_test(NAME kernels.arm COMMAND kernels_arm_test)
  set_tests_properties(kernels.arm PROPERTIES LABELS kernels TIMEOUT 900)
endif()

# Oclgrind takes the place of every other OpenCL driver, and reports its findings on stderr.
find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind REQUIRED)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/vendors/oclgrind.icd "${OCLGRIND_DRIVER}\n")
set_tests_properties(kernels.oclgrind PROPERTIES
  ENVIRONMENT "OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/vendors;OCLGRIND_DATA_RACES=1;\
OCLGRIND_UNIFORM_WRITES=1;OCLGRIND_CHECK_API=1"
  FAIL_REGULAR_EXPRESSION "data race;Invalid (read|write);divergence;OCLGRIND FATAL;Oclgrind - ")
