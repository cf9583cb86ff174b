# tracewalk_inner, for the command and the tests: the library with its inner symbols visible, and
# the code that presents results.
pkg_check_modules(TRACEWALK_DW REQUIRED IMPORTED_TARGET libdw)
find_library(TRACEWALK_IBERTY iberty REQUIRED)

list(TRANSFORM page_sources PREPEND ${PROJECT_SOURCE_DIR}/formats/write/html/page/)
set(embed_page ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
add_custom_command(OUTPUT ${generated}/html_page.c
	COMMAND ${CMAKE_COMMAND} "-DFILES=${page_sources}" -DOUTPUT=${generated}/html_page.c
		-P ${embed_page}
	DEPENDS ${page_sources} ${embed_page} VERBATIM)

add_library(tracewalk_inner STATIC ${presenting_sources} ${generated}/html_page.c)
target_link_libraries(tracewalk_inner PUBLIC
	tracewalk_objects PkgConfig::TRACEWALK_DW ${TRACEWALK_IBERTY})
