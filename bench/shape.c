/*
 * bench-shape SHAPE CAPTURE CODE OUTPUT
 *
 * Encodes the path of a capture again, as real machines would give it. The capture is of one A64
 * thread. With no arguments, it lists the shapes.
 */
#include "bench/sample.h"
#include "bench/shape_writer.h"

#include <err.h>
#include <stdio.h>

enum {
	SHORT_RUN = 32 << 10,
	TINY_RUN = 4 << 10,
};

static const struct shape shapes[] = {
	{ .name = "plain" },
	{ "timestamps", .timestamp_period = 64 },
	{ "cycle-counts", .cycle_threshold = 256 },
	{ "interrupts", .interrupt_period = 512 },
	{ "syncs", .sync_bytes = 256 },
	{ "thread-switches", .switch_period = 512 },
	{ "speculation", .max_speculation = 5 },
	{ "shared-sink", .cpus = 16, .shares_sink = true },
	{ "small-records", .run_bytes = TINY_RUN, .cpus = 64 },
	{ "jit-mappings", .run_bytes = SHORT_RUN, .jit_mappings = 10 },
	{ "forks", .run_bytes = SHORT_RUN, .forks = true },
	{ "load-addresses", .run_bytes = SHORT_RUN, .forks = true, .execs = true,
	  .randomises = true },
	{ "build", .run_bytes = SHORT_RUN, .cpus = 64, .forks = true, .execs = true },
	/* The first has a tenth of the path, and so of the processes, mappings and AUX records. */
	{ "crowd-tenth", .run_bytes = TINY_RUN, .cpus = 10, .forks = true, .execs = true,
	  .randomises = true },
	{ "crowd", .run_bytes = TINY_RUN, .cpus = 100, .forks = true, .execs = true,
	  .randomises = true },
};

static void encode(const struct shape *shape, const struct tw_capture *capture, const char *path)
{
	const uint64_t end =
		tw_capture_run(capture, 0)->offset +
		(strstr(shape->name, "tenth") ? trace_bytes(capture) / 10 : UINT64_MAX / 2);
	struct shape_writer *writer = shape_writer_new(path, shape, capture);
	const struct tw_element *element;
	struct tw_elements *elements;

	must(tw_elements_new(capture, NULL, &elements));
	while (must(tw_elements_next(elements, &element)) && element->offset < end)
		shape_writer_add(writer, element);
	tw_elements_free(elements);
	shape_writer_finish(writer);
}

int main(int argc, char **argv)
{
	for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		if (argc == 1) {
			puts(shape->name);
		} else if (argc == 5 && !strcmp(argv[1], shape->name)) {
			struct tw_capture *capture = must_open(argv[2], argv[3]);

			encode(shape, capture, argv[4]);
			tw_capture_free(capture);
			return EXIT_SUCCESS;
		}
	}
	if (argc > 1)
		errx(2, "usage: bench-shape [SHAPE CAPTURE CODE OUTPUT]");
	return EXIT_SUCCESS;
}
