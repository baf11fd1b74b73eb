# What is installed beside the program and the library, and the Debian package of it all.

set(systemd ${PROJECT_SOURCE_DIR}/systemd)
# These folders are under lib/ whatever the architecture's library folder is.
install(FILES ${systemd}/sysusers.conf DESTINATION lib/sysusers.d RENAME spectrumd.conf)
install(FILES ${systemd}/modprobe.conf DESTINATION lib/modprobe.d RENAME spectrumd.conf)
install(FILES ${systemd}/udev.rules DESTINATION lib/udev/rules.d RENAME 60-spectrumd.rules)
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME spectrumd)

# The same layout as in the source keeps the pages' links to each other and to config/ working.
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md copyright TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/config TYPE DOC)

# The manual page comes from the program's --help, so a cross build needs an emulator for it.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_custom_command(
    OUTPUT spectrumd.1.gz
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-manual spectrumd.1 ${CMAKE_CROSSCOMPILING_EMULATOR}
            $<TARGET_FILE:spectrumd>
    COMMAND gzip -9nf spectrumd.1
    DEPENDS spectrumd make-manual manual-end.roff
    VERBATIM)
  add_custom_target(manual ALL DEPENDS spectrumd.1.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/spectrumd.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

configure_file(install-service.cmake.in install-service.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install-service.cmake)

include(debian/package.cmake)
