/* Turns raw trace into a coverage map, as a fuzzer does after each run, and counts its edges. */
#include <stdio.h>
#include <stdlib.h>
#include <tracewalk/tracewalk.h>

/* Under AFL this is shared memory. The larger it is, the fewer edges share a byte. */
static uint8_t map[1 << 20];

static void check(enum tw_status status)
{
	if (status < 0) {
		fprintf(stderr, "edge_map: %s\n", tw_status_text(status));
		exit(EXIT_FAILURE);
	}
}

/* A fuzzer keeps its stream, and does this for each input. The file stands in for its buffer. */
static void add_run(struct tw_stream *stream, const struct tw_capture *capture,
		    const struct tw_run *run)
{
	uint8_t piece[4096];

	check(tw_stream_reset(stream, run->cpu));
	check(tw_stream_switch_thread(stream, run->tid));
	for (uint64_t at = 0; at < run->size; at += sizeof(piece)) {
		size_t size =
			run->size - at < sizeof(piece) ? (size_t)(run->size - at) : sizeof(piece);

		check(tw_capture_read(capture, run, run->offset + at, piece, size));
		check(tw_stream_feed(stream, piece, size));
	}
	check(tw_stream_finish(stream));
}

static void fill_map(struct tw_capture *capture)
{
	const struct tw_run *run = tw_capture_run(capture, 0);
	struct tw_stream *stream;

	check(run ? TW_OK : TW_EFORMAT);
	check(tw_stream_new(capture,
			    TW_OPTS(tw_stream_opts, .output = TW_OUTPUT_EDGES, .edge_map = map,
				    .edge_map_size = sizeof(map), .framing = run->framing,
				    .cpu = run->cpu),
			    &stream));
	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++)
		add_run(stream, capture, run);
	tw_stream_free(stream);
}

int main(int argc, char **argv)
{
	struct tw_capture *capture;
	struct tw_error error;
	size_t edges = 0;

	if (argc != 3) {
		fputs("usage: edge_map TRACE ELF\n", stderr);
		return 2;
	}

	const struct tw_code_file elf = { .path = argv[2] };

	if (tw_capture_open(argv[1],
			    TW_OPTS(tw_open_opts, .code_files = &elf, .code_file_count = 1),
			    &capture, &error) != TW_OK) {
		fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}
	fill_map(capture);
	for (size_t i = 0; i < sizeof(map); i++)
		edges += map[i] != 0;
	printf("%zu\n", edges);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
