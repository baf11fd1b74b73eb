# One target a folder. A folder includes only folders of earlier layers, never a sibling.

# daemon_module(NAME [USES target...] [PACKAGES pkg-config-name...]) builds the folder NAME.
function(daemon_module name)
  cmake_parse_arguments(PARSE_ARGV 1 MODULE "" "" "USES;PACKAGES")
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c ${name}/*.h)
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${MODULE_USES})
  if(MODULE_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${MODULE_PACKAGES})
    target_link_libraries(${name} PUBLIC PkgConfig::${name}_packages)
  endif()
endfunction()

# Layer 0
daemon_module(base USES Threads::Threads m PACKAGES glib-2.0 libcjson)
target_compile_definitions(base PUBLIC SPECTRUMD_VERSION="${PROJECT_VERSION}")
add_subdirectory(fft)

# Layer 1
daemon_module(source USES base PACKAGES librtlsdr libusb-1.0 sndfile libarchive gio-2.0)
set(SPECTRUMD_SOAPY AUTO CACHE STRING "Build the SoapySDR source: AUTO, ON or OFF")
if(SPECTRUMD_SOAPY)
  pkg_check_modules(soapy IMPORTED_TARGET GLOBAL SoapySDR>=0.8)
endif()
if(SPECTRUMD_SOAPY AND soapy_FOUND)
  target_sources(source PRIVATE source/soapy/device.c source/soapy/soapy.c)
  target_link_libraries(source PUBLIC PkgConfig::soapy)
  target_compile_definitions(source PRIVATE SPECTRUMD_HAS_SOAPY)
elseif(SPECTRUMD_SOAPY AND NOT SPECTRUMD_SOAPY STREQUAL AUTO)
  message(FATAL_ERROR "SPECTRUMD_SOAPY needs SoapySDR 0.8 or later (libsoapysdr-dev)")
endif()

daemon_module(dsp USES base spectrumfft_static)

daemon_module(settings USES base)

daemon_module(measure USES base)

daemon_module(wire USES base PACKAGES zlib)

daemon_module(plot USES base PACKAGES cairo libpng)

daemon_module(net USES base PACKAGES libuv libwebsockets openssl>=3)

daemon_module(history USES base PACKAGES sqlite3 libzstd)

daemon_module(powerlog USES base PACKAGES gio-2.0 libarchive)

daemon_module(events USES base PACKAGES sqlite3)

daemon_module(capture USES base PACKAGES libarchive)

daemon_module(mqtt USES base PACKAGES libmosquitto)

# Layer 2
daemon_module(receiver USES source dsp settings)

daemon_module(detect USES dsp)

find_library(liquid_library liquid REQUIRED)
daemon_module(audio USES dsp ${liquid_library} PACKAGES libopusenc)

# Layer 3
daemon_module(api USES receiver measure wire net)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web
     ${PROJECT_SOURCE_DIR}/web/*)
embed_files(api page_files ${PROJECT_SOURCE_DIR}/web ${page_files})
embed_files(api api_files ${CMAKE_CURRENT_SOURCE_DIR}/api openapi.json)

# Layer 4
daemon_module(recorder USES api history powerlog plot)

daemon_module(watch USES api detect events capture mqtt)

daemon_module(listen USES api audio)

daemon_module(share USES api)

foreach(feature IN ITEMS recorder watch listen share)
  embed_files(${feature} ${feature}_files ${CMAKE_CURRENT_SOURCE_DIR}/${feature} openapi.json)
endforeach()

# Layer 5
daemon_module(cli USES recorder watch listen share PACKAGES libsystemd)

add_executable(spectrumd main.c)
target_link_libraries(spectrumd PRIVATE cli)
set_target_properties(spectrumd PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS spectrumd)
