install(FILES replay.py DESTINATION ${CMAKE_INSTALL_DATADIR}/tracewalk)

# The man page and bash completion. Both are made of what --help prints, so neither can drift.
install(FILES completion.bash RENAME tracewalk
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
	set(runnable ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tracewalk>)
elseif(TRACEWALK_HOST_COMMAND)
	set(runnable ${TRACEWALK_HOST_COMMAND})
else()
	message(STATUS "No man page: set TRACEWALK_HOST_COMMAND to a tracewalk that runs here")
	return()
endif()

set(page ${CMAKE_CURRENT_BINARY_DIR}/tracewalk.1)
add_custom_command(OUTPUT ${page}
	COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/man_page.sh ${page} ${runnable}
	DEPENDS tracewalk man_page.sh man_page.awk VERBATIM)
add_custom_target(tracewalk_man_page ALL DEPENDS ${page})
install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
