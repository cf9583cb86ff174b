/*
 * bench-stage STAGE CAPTURE CODE [portable | twice]
 *
 * Opens a capture, takes it through one stage of the library, and prints what that used and found
 * as JSON. "portable" turns vector instructions off. "twice" puts every run into the capture a
 * second time, so that one decoder meets the whole trace again with its caches filled.
 */
#include "bench/stages.h"

#include <err.h>

static const struct stage {
	const char *name;
	void (*pass)(struct tw_capture *capture, struct bench_sample *sample);
} stages[] = {
	{ "memory", pass_memory },	   { "file", pass_file },	  { "frames", pass_frames },
	{ "packets", pass_packets },	   { "elements", pass_elements }, { "counts", pass_counts },
	{ "records", pass_records },	   { "history", pass_history },	  { "writes", pass_writes },
	{ "edges-4096", pass_edges_4096 }, { "edges-64", pass_edges_64 },
};

static const struct stage *stage_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++)
		if (!strcmp(name, stages[i].name))
			return &stages[i];
	return NULL;
}

static void repeat_runs(struct tw_capture *capture)
{
	for (size_t i = 0, count = capture->runs.count; i < count; i++) {
		struct run run = capture->runs.items[i];

		must(capture_add_run(capture, &run));
	}
}

int main(int argc, char **argv)
{
	const struct stage *stage = argc >= 4 ? stage_named(argv[1]) : NULL;
	bool portable = argc == 5 && !strcmp(argv[4], "portable");
	bool twice = argc == 5 && !strcmp(argv[4], "twice");
	struct bench_sample sample = { 0 };
	struct tw_capture *capture;

	if (!stage || (argc > 4 && !portable && !twice))
		errx(2, "usage: bench-stage STAGE CAPTURE CODE [portable | twice]");
	sample_start(&sample);
	capture = must_open(argv[2], argv[3]);
	capture->tuning.portable = portable;
	if (twice)
		repeat_runs(capture);
	stage->pass(capture, &sample);
	sample_print(&sample, capture);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
