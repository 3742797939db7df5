# What `cmake --install` and `cpack` take besides the client library, which client/ installs.
include(GNUInstallDirs)

install(TARGETS hone)
install(DIRECTORY proto/hone DESTINATION ${CMAKE_INSTALL_DATADIR}/hone/proto)
install(DIRECTORY docker/cluster DESTINATION ${CMAKE_INSTALL_DATADIR}/hone USE_SOURCE_PERMISSIONS)
install(FILES examples/small.jsonl DESTINATION ${CMAKE_INSTALL_DATADIR}/hone/examples)
install(FILES cmake/debian/hone.service DESTINATION lib/systemd/system)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Hone authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Generates GPU kernels for the exact shapes of convolutions and GEMMs, verifies
and times them, and serves the winners over gRPC.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/cmake/debian/postinst
                                       ${PROJECT_SOURCE_DIR}/cmake/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# The CPU emulator compiles kernels with it. ROCm and CUDA come from their vendors.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)
include(CPack)
