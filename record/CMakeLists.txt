# Making captures. None of this is in libtracewalk.
set(plugin_folder lib/tracewalk)

# QEMU loads this, and has no sanitizer's run-time library.
add_library(tracewalk_qemu MODULE plugin/handlers.c plugin/watchdog.c plugin/plugin.c
	plugin/regions.c plugin/sender.c ../base/array.c ../base/pages.c)
target_include_directories(tracewalk_qemu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tracewalk_qemu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tracewalk_qemu PRIVATE -fno-sanitize=all)
target_link_options(tracewalk_qemu PRIVATE -fno-sanitize=all)
set_target_properties(tracewalk_qemu PROPERTIES
	PREFIX "" OUTPUT_NAME tracewalk-qemu LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tracewalk_qemu LIBRARY DESTINATION ${plugin_folder})

file(GLOB record_sources CONFIGURE_DEPENDS *.c emulate/*.c encoder/*.c perf/*.c)
add_library(tracewalk_record STATIC ${record_sources})
target_link_libraries(tracewalk_record PUBLIC tracewalk_inner)
add_dependencies(tracewalk_record tracewalk_qemu)
set_source_files_properties(emulate/launch.c PROPERTIES COMPILE_DEFINITIONS
	INSTALLED_PLUGIN_FOLDER="${CMAKE_INSTALL_PREFIX}/${plugin_folder}")
