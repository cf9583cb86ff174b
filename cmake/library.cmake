# libtracewalk, compiled once and linked three ways: shared, static, and with its inner symbols
# visible, for the command and the tests.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS base/*.c disasm/*.c decoder/*.c formats/*.c)

# The code for branch lists is generated while configuring, so that linters find its header.
find_program(TRACEWALK_PROTOC protoc-c REQUIRED)
set(proto_folder ${PROJECT_SOURCE_DIR}/formats/branch_list)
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

add_library(tracewalk_inner STATIC)
target_link_libraries(tracewalk_inner PUBLIC tracewalk_objects)

add_library(tracewalk_shared SHARED $<TARGET_OBJECTS:tracewalk_objects>)
add_library(tracewalk_static STATIC $<TARGET_OBJECTS:tracewalk_objects>)
foreach(library tracewalk_shared tracewalk_static)
	set_target_properties(${library} PROPERTIES OUTPUT_NAME tracewalk)
	target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
	target_link_libraries(${library} PRIVATE tracewalk_dependencies)
endforeach()
set_target_properties(tracewalk_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
