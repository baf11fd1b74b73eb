# One target a folder. A folder includes only folders of earlier layers, never a sibling.

# daemon_module(NAME [USES target...] [PACKAGES pkg-config-name...]) builds the folder NAME.
function(daemon_module name)
  cmake_parse_arguments(PARSE_ARGV 1 MODULE "" "" "USES;PACKAGES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*.h)
  list(FILTER sources EXCLUDE REGEX "/source/soapy/") # optional: see below
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/daemon)
  target_link_libraries(${name} PUBLIC ${MODULE_USES})
  # Reading GLib's headers is a third of a build. The plain one still shows a missing #include.
  if(SPECTRUMD_SANITIZE AND NOT ${name} STREQUAL base)
    target_precompile_headers(${name} REUSE_FROM base)
  elseif(SPECTRUMD_SANITIZE)
    target_precompile_headers(base PRIVATE <glib.h> <math.h> <cJSON.h>)
  endif()
  if(MODULE_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${MODULE_PACKAGES})
    target_link_libraries(${name} PUBLIC PkgConfig::${name}_packages)
  endif()
endfunction()

# Layer 0
daemon_module(base USES Threads::Threads m PACKAGES gio-2.0 libcjson)
target_compile_definitions(base PUBLIC SPECTRUMD_VERSION="${PROJECT_VERSION}")
if(SPECTRUMD_SANITIZE STREQUAL thread)
  target_sources(base PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizers/glib_references.c)
  target_link_options(base PUBLIC LINKER:--undefined=__wrap_g_atomic_rc_box_release
                      LINKER:--wrap=g_atomic_rc_box_release,--wrap=g_atomic_rc_box_release_full)
endif()
add_subdirectory(fft)

# Layer 1
daemon_module(source USES base PACKAGES librtlsdr libusb-1.0 sndfile libarchive zlib)
set(SPECTRUMD_SOAPY AUTO CACHE STRING "Build the SoapySDR source: AUTO, ON or OFF")
if(SPECTRUMD_SOAPY)
  pkg_check_modules(soapy IMPORTED_TARGET GLOBAL SoapySDR>=0.8)
endif()
if(SPECTRUMD_SOAPY AND soapy_FOUND)
  target_sources(source PRIVATE source/soapy/device.c source/soapy/gain.c source/soapy/soapy.c)
  target_link_libraries(source PUBLIC PkgConfig::soapy)
elseif(SPECTRUMD_SOAPY AND NOT SPECTRUMD_SOAPY STREQUAL AUTO)
  message(FATAL_ERROR "SPECTRUMD_SOAPY needs SoapySDR 0.8 or later (libsoapysdr-dev)")
else()
  target_sources(source PRIVATE source/soapy/absent.c)
endif()

daemon_module(dsp USES base spectrumfft_static)
daemon_module(settings USES base)
daemon_module(storage USES base PACKAGES sqlite3)
daemon_module(plot USES base PACKAGES cairo libpng)

# Layer 2
daemon_module(receiver USES source dsp settings)
daemon_module(http USES base PACKAGES libuv libwebsockets openssl>=3)

# Layer 3
daemon_module(app USES receiver http PACKAGES libsystemd)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web
     ${PROJECT_SOURCE_DIR}/web/*)
embed_files(app page_files ${PROJECT_SOURCE_DIR}/web ${page_files})
embed_files(app app_files ${CMAKE_CURRENT_SOURCE_DIR}/app openapi.json)

# Layer 4
add_subdirectory(features)

# Layer 5
daemon_module(cli USES features plot)

add_executable(spectrumd main.c)
target_link_libraries(spectrumd PRIVATE cli)
set_target_properties(spectrumd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS spectrumd)
