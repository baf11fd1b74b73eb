add_executable(live_baseline main.c)
target_compile_options(live_baseline PRIVATE ${fftw_job_flags})
target_link_libraries(live_baseline PRIVATE dsp PkgConfig::bench_peers)
set_target_properties(live_baseline PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
