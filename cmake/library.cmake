# libtracewalk, compiled once and linked twice: shared and static.
include(cmake/sources.cmake)

# The code for branch lists is generated while configuring, so that linters find its header.
find_program(TRACEWALK_PROTOC protoc-c REQUIRED)
set(proto_folder ${PROJECT_SOURCE_DIR}/formats)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
execute_process(COMMAND ${TRACEWALK_PROTOC} --c_out=${generated} branch_list.proto
	WORKING_DIRECTORY ${proto_folder} COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${proto_folder}/branch_list.proto)

add_library(tracewalk_objects OBJECT ${library_sources} ${generated}/branch_list.pb-c.c)
target_include_directories(tracewalk_objects SYSTEM PRIVATE ${generated})
target_include_directories(tracewalk_objects PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(tracewalk_objects PUBLIC tracewalk_dependencies)
set_source_files_properties(base/status.c PROPERTIES
	COMPILE_DEFINITIONS TRACEWALK_VERSION="${PROJECT_VERSION}")

set(abi_version 0)
set(version_script ${PROJECT_SOURCE_DIR}/cmake/tracewalk.map)
add_library(tracewalk_shared SHARED $<TARGET_OBJECTS:tracewalk_objects>)
target_link_libraries(tracewalk_shared PRIVATE tracewalk_dependencies)
target_link_options(tracewalk_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(tracewalk_shared PROPERTIES EXPORT_NAME tracewalk
	VERSION ${PROJECT_VERSION} SOVERSION ${abi_version} LINK_DEPENDS ${version_script})

# An archive ignores visibility. Linked into one object, the inner symbols can be made local, so
# that they never clash with a program's own. That takes machine code, so there is no LTO.
target_compile_options(tracewalk_objects PRIVATE -fno-lto)
set(whole ${PROJECT_BINARY_DIR}/tracewalk.o)
add_custom_command(OUTPUT ${whole}
	COMMAND ${CMAKE_LINKER} -r -o ${whole} $<TARGET_OBJECTS:tracewalk_objects>
	COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole}
	DEPENDS tracewalk_objects $<TARGET_OBJECTS:tracewalk_objects>
	COMMAND_EXPAND_LISTS VERBATIM)
add_library(tracewalk_static STATIC ${whole})
target_link_libraries(tracewalk_static INTERFACE
	$<BUILD_INTERFACE:$<LINK_ONLY:tracewalk_dependencies>>
	"$<INSTALL_INTERFACE:${TRACEWALK_DEPS_LDFLAGS};-pthread>")
set_target_properties(tracewalk_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library tracewalk_shared tracewalk_static)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME tracewalk)
	target_include_directories(${library} INTERFACE
		$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(tracewalk::tracewalk ALIAS tracewalk_shared)
add_library(tracewalk::static ALIAS tracewalk_static)
