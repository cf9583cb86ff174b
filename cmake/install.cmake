# Installing the library. No installed file names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(DIRECTORY include/tracewalk TYPE INCLUDE)
install(TARGETS tracewalk_shared tracewalk_static EXPORT tracewalk
	INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tracewalk)
install(EXPORT tracewalk NAMESPACE tracewalk:: FILE tracewalkConfig.cmake
	DESTINATION ${package_folder})
write_basic_package_version_file(tracewalkConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tracewalkConfigVersion.cmake DESTINATION ${package_folder})

# Libs.private, unlike Requires.private, asks nothing of those who link the shared library.
file(RELATIVE_PATH pc_includedir
	${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN TRACEWALK_DEPS_STATIC_LDFLAGS " " pc_private_libs)
configure_file(cmake/tracewalk.pc.in tracewalk.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tracewalk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
