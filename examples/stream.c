/*
 * Feeds raw trace to a stream piece by piece, as a debug probe delivers it, and prints how many
 * instructions ran.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracewalk/tracewalk.h>

static void check(enum tw_status status)
{
	if (status < 0) {
		fprintf(stderr, "stream: %s\n", tw_status_text(status));
		exit(EXIT_FAILURE);
	}
}

/* Takes the elements that the bytes so far have given. */
static uint64_t take_instructions(struct tw_stream *stream)
{
	const struct tw_element *element;
	uint64_t instructions = 0;
	enum tw_status status;

	while ((status = tw_stream_next_element(stream, &element)) == TW_OK)
		if (element->kind == TW_ELEMENT_RANGE)
			instructions += element->range.instructions;
	check(status);
	return instructions;
}

/* The file stands in for the probe. */
static uint64_t decode_run(struct tw_capture *capture, const struct tw_run *run, size_t piece_size)
{
	uint8_t *piece = malloc(piece_size < run->size ? piece_size : (size_t)run->size + 1);
	uint64_t instructions = 0;
	struct tw_stream *stream;

	check(piece ? TW_OK : TW_ENOMEM);
	check(tw_stream_new(capture,
			    TW_OPTS(tw_stream_opts, .framing = run->framing, .cpu = run->cpu),
			    &stream));
	check(tw_stream_switch_thread(stream, run->tid));
	for (uint64_t at = 0; at < run->size;) {
		size_t size = run->size - at < piece_size ? (size_t)(run->size - at) : piece_size;

		check(tw_capture_read(capture, run, run->offset + at, piece, size));
		check(tw_stream_feed(stream, piece, size));
		instructions += take_instructions(stream);
		at += size;
	}
	check(tw_stream_finish(stream));
	instructions += take_instructions(stream);
	tw_stream_free(stream);
	free(piece);
	return instructions;
}

int main(int argc, char **argv)
{
	char *end = NULL;
	const long piece_size = argc == 4 ? strtol(argv[3], &end, 0) : 0;
	struct tw_capture *capture;
	const struct tw_run *run;
	struct tw_error error;
	uint64_t instructions = 0;

	if (piece_size <= 0 || *end) {
		fputs("usage: stream TRACE ELF PIECE_BYTES\n", stderr);
		return 2;
	}

	/*
	 * Opening the trace works out its framing and registers. A probe's driver knows them, and
	 * calls tw_capture_new(), tw_capture_add_cpu() and tw_capture_add_code_file() instead.
	 */
	const struct tw_code_file elf = { .path = argv[2] };

	if (tw_capture_open(argv[1],
			    TW_OPTS(tw_open_opts, .code_files = &elf, .code_file_count = 1),
			    &capture, &error) != TW_OK) {
		fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++)
		instructions += decode_run(capture, run, (size_t)piece_size);
	printf("%" PRIu64 "\n", instructions);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
