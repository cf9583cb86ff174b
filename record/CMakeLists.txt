# Making captures. None of this is in libtracewalk.
set(plugin_folder lib/tracewalk)

# QEMU loads the first, and native programs the second. Neither has a sanitizer's run-time library.
set(launcher_sources launcher/launcher.c launcher/path_search.c)
add_library(tracewalk_qemu MODULE plugin/exec.c plugin/guest_memory.c plugin/handlers.c
	plugin/plugin.c plugin/regions.c plugin/sender.c plugin/watchdog.c ${launcher_sources}
	../base/array.c ../base/pages.c)
add_library(tracewalk_exec MODULE launcher/preload.c ${launcher_sources})
foreach(name qemu exec)
	set(module tracewalk_${name})
	target_include_directories(${module} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
	target_link_libraries(${module} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
	target_compile_options(${module} PRIVATE -fno-sanitize=all)
	target_link_options(${module} PRIVATE -fno-sanitize=all)
	set_target_properties(${module} PROPERTIES
		PREFIX "" OUTPUT_NAME tracewalk-${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
	install(TARGETS ${module} LIBRARY DESTINATION ${plugin_folder})
endforeach()

file(GLOB record_sources CONFIGURE_DEPENDS *.c emulate/*.c encoder/*.c perf/*.c)
add_library(tracewalk_record STATIC ${record_sources} ${launcher_sources})
target_link_libraries(tracewalk_record PUBLIC tracewalk_inner)
add_dependencies(tracewalk_record tracewalk_qemu tracewalk_exec)
set_source_files_properties(emulate/launch.c PROPERTIES COMPILE_DEFINITIONS
	INSTALLED_PLUGIN_FOLDER="${CMAKE_INSTALL_PREFIX}/${plugin_folder}")
