file(GLOB cli_sources CONFIGURE_DEPENDS *.c)

add_executable(tracewalk ${cli_sources})
target_link_libraries(tracewalk PRIVATE tracewalk_record)
set_target_properties(tracewalk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tracewalk)
