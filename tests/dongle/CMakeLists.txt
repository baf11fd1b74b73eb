# An emulated RTL-SDR that stands in for libusb: LD_PRELOAD=build/libdongle.so.
pkg_check_modules(dongle_usb REQUIRED libusb-1.0)
pkg_check_modules(dongle_glib REQUIRED IMPORTED_TARGET glib-2.0)

add_library(dongle MODULE bus.c chip.c generator.c scene.c usb.c)
target_include_directories(dongle SYSTEM PRIVATE ${dongle_usb_INCLUDE_DIRS})
target_link_libraries(dongle PRIVATE PkgConfig::dongle_glib Threads::Threads m)
set_target_properties(dongle PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                        C_VISIBILITY_PRESET hidden)

# Like hardware, it keeps its pace in every build, and it loads into programs with no sanitizer.
target_compile_options(dongle PRIVATE -O3 -fno-sanitize=all)
target_link_options(dongle PRIVATE -fno-sanitize=all)

if(TARGET PkgConfig::soapy)
  add_library(transverter MODULE transverter.c)
  target_link_libraries(transverter PRIVATE PkgConfig::soapy ${CMAKE_DL_LIBS})
  add_library(impostor MODULE impostor.c)
  target_link_libraries(impostor PRIVATE PkgConfig::soapy ${CMAKE_DL_LIBS})
  set_target_properties(transverter impostor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
