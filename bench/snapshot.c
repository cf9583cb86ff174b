/*
 * bench-snapshot CAPTURE CODE BYTES FOLDER
 *
 * Writes about so many bytes from the middle of a capture into an empty folder, as a snapshot that
 * both tracewalk and trc_pkt_lister read. Whole runs of one buffer are joined, up to that size.
 */
#include "bench/sample.h"
#include "bench/snapshot_files.h"
#include "decoder/frames/frame.h"

#include <err.h>
#include <unistd.h>

/* The run in which a part of this size begins, if it is to lie in the middle. */
static const struct run *first_run(const struct tw_capture *capture, uint64_t size)
{
	uint64_t total = trace_bytes(capture);
	uint64_t before = (total - MIN(size, total)) / 2;

	ARRAY_FOR(run, &capture->runs) {
		if (before < run->info.size)
			return run;
		before -= run->info.size;
	}
	errx(EXIT_FAILURE, "the capture holds no trace");
}

/* Returns the last run that it took bytes from. */
static const struct run *write_trace(const struct tw_capture *capture, const struct run *first,
				     uint64_t size)
{
	const struct run *last = first;
	uint8_t *bytes = malloc(size);
	FILE *file = create_file("trace.bin");

	must_have(bytes);
	for (const struct run *run = first; size && run <= ARRAY_LAST(&capture->runs); run++) {
		size_t taken = MIN(size, run->info.size);

		if (strcmp(run->info.buffer, first->info.buffer) != 0)
			continue;
		must(tw_capture_read(capture, &run->info, run->info.offset, bytes, taken));
		fwrite(bytes, 1, taken, file);
		size -= taken;
		last = run;
	}
	finish_file(file);
	free(bytes);
	return last;
}

int main(int argc, char **argv)
{
	uint64_t size = argc == 5 ? strtoull(argv[3], NULL, 10) / FRAME_SIZE * FRAME_SIZE : 0;

	if (!size)
		errx(2, "usage: bench-snapshot CAPTURE CODE BYTES FOLDER");

	struct tw_capture *capture = must_open(argv[1], argv[2]);
	const struct run *first = first_run(capture, size);
	const struct mapping *mapping;
	struct bytes ids = { 0 };
	int32_t pid;

	if (first->info.framing != TW_FRAMING_NONE && first->info.framing != TW_FRAMING_MEMORY)
		errx(EXIT_FAILURE, "%s: trace from a port cannot be cut into parts", argv[1]);
	/* Binaries are loaded on first use, perhaps by relative paths. */
	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (mapping->binary)
			binary_load(mapping->binary);
	if (chdir(argv[4]))
		err(EXIT_FAILURE, "%s", argv[4]);

	image_array images =
		images_of(capture, run_view(capture, write_trace(capture, first, size)));

	write_images(&images);
	ARRAY_FOR(unit, &capture->units) {
		if (!unit_feeds(capture, unit, first))
			continue;
		must_have(ARRAY_PUSH(&ids, unit->info.trace_id));
		write_devices(&unit->info, &images);
	}
	write_lists(first->info.framing, &ids);
	ARRAY_FREE(&ids);
	ARRAY_FREE(&images);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
