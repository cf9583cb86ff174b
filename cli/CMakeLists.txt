add_executable(tracewalk
	branch_lists.c
	counting.c
	debuginfod.c
	diff.c
	dump.c
	gdb_console.c
	gdb_files.c
	gdb_packets.c
	gdb_stub.c
	gdb_target.c
	heap.c
	history.c
	info.c
	input_files.c
	job.c
	losses.c
	main.c
	mapped_code.c
	messages.c
	options.c
	output.c
	profile.c
	progress.c
	record.c
	record_list.c
	replay.c
	report.c
	report_records.c
	report_spe.c
	sample_profile.c
	shared_options.c
	spe_options.c
	window.c
)
target_link_libraries(tracewalk PRIVATE tracewalk_record ${CMAKE_DL_LIBS})
set_target_properties(tracewalk PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tracewalk)
