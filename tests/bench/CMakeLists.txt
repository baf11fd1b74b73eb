# The peers are linked into this program alone, never into the product.
pkg_check_modules(bench_peers REQUIRED IMPORTED_TARGET fftw3 fftw3f clFFT)
find_path(SPECTRUMD_VKFFT_DIR vkFFT.h PATH_SUFFIXES vkFFT REQUIRED
          DOC "The folder that holds vkFFT.h")

file(GLOB sources CONFIGURE_DEPENDS engine/*.c)
add_executable(engine_bench ${sources})
target_include_directories(engine_bench SYSTEM PRIVATE ${SPECTRUMD_VKFFT_DIR})
target_link_libraries(engine_bench PRIVATE dsp PkgConfig::bench_peers ${CMAKE_DL_LIBS})
embed_files(engine_bench peer_kernels ${CMAKE_CURRENT_SOURCE_DIR}/engine peer_job.cl)
set_target_properties(engine_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(engine_bench spectrumd)

include(CheckCCompilerFlag)
check_c_compiler_flag(-mprefer-vector-width=512 has_vector_width_flag)
set(fftw_job_flags -O3 -march=native -ffp-contract=fast)
if(has_vector_width_flag)
  list(APPEND fftw_job_flags -mprefer-vector-width=512)
endif()
set_source_files_properties(engine/fftw_job.c PROPERTIES COMPILE_OPTIONS "${fftw_job_flags}")

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
