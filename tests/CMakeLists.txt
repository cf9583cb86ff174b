# Each test_*.c below this folder is one cmocka program, and each test_*.sh one end-to-end script.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Tables of cases leave out the fields that do not matter to them.
add_compile_options(-Wno-conversion -Wno-missing-field-initializers)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC tracewalk_record PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC
	SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")

# For ./dev machine. QEMU loads the plugin, and the guest's program is here only for the linter.
add_executable(machine_check EXCLUDE_FROM_ALL machine/check.c machine/replay.c)
target_link_libraries(machine_check PRIVATE test_support)
add_library(machine_plugin MODULE EXCLUDE_FROM_ALL machine/plugin.c)
add_library(machine_guest OBJECT EXCLUDE_FROM_ALL machine/guest.c)
target_include_directories(machine_plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(machine_guest PRIVATE ${PROJECT_SOURCE_DIR})
add_dependencies(machine_check machine_plugin)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c test_*.sh)
if(TRACEWALK_SANITIZE)
	# Outside programs cannot link an instrumented library.
	list(FILTER tests EXCLUDE REGEX ^install/)
	# Their time is Python's and Chromium's.
	list(REMOVE_ITEM tests profile/test_fleet.sh html/test_browser.sh)
	# And theirs is mostly QEMU's, OpenCSD's or a compiler's.
	list(REMOVE_ITEM tests bench/test_smoke.sh vector/test_builds.sh)
	list(REMOVE_ITEM tests record/test_exec.sh record/test_missing.sh)
endif()
foreach(test ${tests})
	# etm/test_packets.c is the test etm_packets.
	string(REGEX REPLACE "test_([a-z0-9_]+)\\.(c|sh)$" "\\1" name ${test})
	string(REPLACE / _ name ${name})
	if(test MATCHES "\\.c$")
		add_executable(test_${name} ${test})
		target_link_libraries(test_${name} PRIVATE test_support)
		add_test(NAME ${name} COMMAND test_${name})
	else()
		add_test(NAME ${name}
			COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${test} ${PROJECT_BINARY_DIR})
	endif()
	set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
		ENVIRONMENT_MODIFICATION DEBUGINFOD_URLS=unset:)
endforeach()

# For examples/firmware/remake.sh.
add_executable(from_qemu EXCLUDE_FROM_ALL etm3/from_qemu.c)
target_link_libraries(from_qemu PRIVATE test_support)
