# CPack's settings. The package goes under /usr whatever prefix the build was configured with.

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT
    "Spectrumd maintainers <maintainers@users.noreply.spectrumd.example>")
set(CPACK_PACKAGE_DESCRIPTION "\
spectrumd tells you what is on the air. It puts every sample of an RTL-SDR
dongle through an OpenCL FFT, and serves a waterfall and its history to
browsers and scripts. It identifies and decodes transmissions, lists the
devices that send them, raises alerts, records voice calls, sweeps wide spans
and reports on interference. Several sites can be joined through MQTT.

This package holds the daemon, its systemd service, and the FFT library
libspectrumfft with its header.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION hamradio)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(name conffiles postinst postrm prerm triggers)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/${name})
endforeach()

# What dpkg-shlibdeps cannot see. PoCL and not just any opencl-icd: a GPU's driver may be installed
# and yet offer no device. procps has the unit's /bin/kill.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd, procps, systemd | systemd-sysusers")
# Up to 4.0, libwebsockets has its libuv support built in.
pkg_check_modules(websockets REQUIRED libwebsockets)
if(websockets_VERSION VERSION_GREATER_EQUAL 4.1)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libwebsockets-evlib-uv")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, fonts-dejavu-core, rtl-433, udev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "bash-completion, direwolf, mosquitto, multimon-ng, ocl-icd-opencl-dev, rtl-sdr")

configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog.cmake.in changelog.cmake @ONLY)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_BINARY_DIR}/changelog.cmake)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
