# tracewalk_inner, for the command and the tests: the library with its inner symbols visible, and
# the code that presents results.
pkg_check_modules(TRACEWALK_DW REQUIRED IMPORTED_TARGET libdw)
find_library(TRACEWALK_IBERTY iberty REQUIRED)

add_library(tracewalk_inner STATIC ${presenting_sources})
target_link_libraries(tracewalk_inner PUBLIC
	tracewalk_objects PkgConfig::TRACEWALK_DW ${TRACEWALK_IBERTY})
