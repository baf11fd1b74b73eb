cmake_minimum_required(VERSION 3.18)
project(spectrumd VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Real-time spectrum daemon for software-defined radios")

option(SPECTRUMD_TESTS "Build the tests" OFF)
option(SPECTRUMD_BENCHMARKS "Build the benchmarks" OFF)
option(SPECTRUMD_WERROR "Treat compiler warnings as errors" OFF)
set(SPECTRUMD_SANITIZE "" CACHE STRING "Sanitizers: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CL_TARGET_OPENCL_VERSION=120)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wvla -fno-math-errno)
if(SPECTRUMD_WERROR)
  add_compile_options(-Werror)
endif()
if(SPECTRUMD_SANITIZE)
  add_compile_options(-fsanitize=${SPECTRUMD_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${SPECTRUMD_SANITIZE})
endif()

include(GNUInstallDirs)
include(scripts/cmake/embed.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenCL REQUIRED)

add_subdirectory(daemon)
if(NOT SPECTRUMD_SANITIZE)
  add_subdirectory(packaging)
endif()

if(SPECTRUMD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SPECTRUMD_BENCHMARKS)
  add_subdirectory(tests/bench)
endif()
