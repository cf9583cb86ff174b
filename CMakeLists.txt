cmake_minimum_required(VERSION 3.20)
project(tracewalk VERSION 0.1.0 LANGUAGES C
	DESCRIPTION "A fast, exact decoder of Arm hardware trace")

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
	set(top_level ON)
	if(NOT CMAKE_BUILD_TYPE)
		set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
	endif()
else()
	set(top_level OFF)
endif()

option(TRACEWALK_TESTS "Build the tests and examples" ${top_level})
option(TRACEWALK_WERROR "Make warnings errors" OFF)
set(TRACEWALK_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

add_subdirectory(record)
add_subdirectory(cli)

if(TRACEWALK_TESTS)
	enable_testing()
	add_subdirectory(examples)
	add_subdirectory(tests)
endif()
