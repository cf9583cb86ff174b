# The programs that bench/run.sh drives.
add_library(bench_support STATIC sample.c images.c short_traces.c snapshot_files.c)
target_link_libraries(bench_support PUBLIC tracewalk_inner)

add_executable(bench-stage stage.c stages.c)
add_executable(bench-snapshot snapshot.c)
add_executable(bench-aarch32 aarch32.c ../tests/support/aarch32_packets.c ../tests/support/aarch32_path.c)
target_link_libraries(bench-aarch32 PRIVATE bench_support tracewalk_record)
add_executable(bench-shape shape.c shape_writer.c)
target_link_libraries(bench-shape PRIVATE bench_support tracewalk_record)
add_executable(bench-process process.c)
add_executable(bench-records records.c ../tests/support/record_trace.c)
target_link_libraries(bench-stage PRIVATE bench_support)
target_link_libraries(bench-snapshot PRIVATE bench_support)
target_link_libraries(bench-records PRIVATE tracewalk_inner)
target_include_directories(bench-process PRIVATE ${PROJECT_SOURCE_DIR})

# Looked for at every configuration, so that installing or removing OpenCSD is noticed.
unset(BENCH_OPENCSD CACHE)
find_library(BENCH_OPENCSD opencsd_c_api)
if(BENCH_OPENCSD)
	add_executable(bench-opencsd opencsd.c)
	target_link_libraries(bench-opencsd PRIVATE bench_support ${BENCH_OPENCSD})
endif()

add_custom_target(bench DEPENDS tracewalk bench-stage bench-snapshot bench-process bench-records
	bench-aarch32 bench-shape $<$<BOOL:${BENCH_OPENCSD}>:bench-opencsd>)
