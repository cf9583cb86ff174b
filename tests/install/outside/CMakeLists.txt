# An embedder's project. It finds an installed tracewalk or, given REPOSITORY, fetches one.
cmake_minimum_required(VERSION 3.20)
project(outside C)

if(REPOSITORY)
	include(FetchContent)
	FetchContent_Declare(tracewalk GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
	FetchContent_MakeAvailable(tracewalk)
else()
	find_package(tracewalk 0.1 REQUIRED)
endif()

add_executable(shared ${PROGRAM})
target_link_libraries(shared PRIVATE tracewalk::tracewalk)
add_executable(static ${PROGRAM})
target_link_libraries(static PRIVATE tracewalk::static)
