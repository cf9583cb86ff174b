# These see only the public headers and the shared library, as any embedder's program does.
foreach(example count_file edge_map from_memory last_branches slow_loads stream)
	add_executable(${example} ${example}.c)
	target_link_libraries(${example} PRIVATE tracewalk::tracewalk)
endforeach()
