# libspectrumfft. The daemon and the tests link the static library, and the shared one is installed.

file(GLOB sources CONFIGURE_DEPENDS *.c *.h)
file(GLOB kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/kernels
     ${PROJECT_SOURCE_DIR}/kernels/*.cl)

add_library(spectrumfft_objects OBJECT ${sources})
embed_files(spectrumfft_objects fft_kernel_files ${PROJECT_SOURCE_DIR}/kernels ${kernel_files})
set_target_properties(spectrumfft_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                     C_VISIBILITY_PRESET hidden)
target_link_libraries(spectrumfft_objects PRIVATE OpenCL::OpenCL)

add_library(spectrumfft_static STATIC $<TARGET_OBJECTS:spectrumfft_objects>)
add_library(spectrumfft SHARED $<TARGET_OBJECTS:spectrumfft_objects>)
set_target_properties(spectrumfft PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR} PUBLIC_HEADER spectrumfft.h)
foreach(library spectrumfft spectrumfft_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  target_link_libraries(${library} PUBLIC OpenCL::OpenCL PRIVATE m)
endforeach()

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/spectrumfft)
write_basic_package_version_file(spectrumfft-config-version.cmake COMPATIBILITY SameMajorVersion)
# Relative paths let the package be installed under any prefix.
file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(spectrumfft.pc.in spectrumfft.pc @ONLY)

install(TARGETS spectrumfft EXPORT spectrumfft-targets
        LIBRARY COMPONENT library
        PUBLIC_HEADER COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT spectrumfft-targets NAMESPACE spectrumfft:: DESTINATION ${package_folder}
        COMPONENT library)
install(FILES spectrumfft-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/spectrumfft-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/spectrumfft.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
