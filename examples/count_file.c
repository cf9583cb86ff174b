/*
 * Counts the instructions that each function ran, in a perf.data file, a snapshot or raw trace.
 *
 *	count_file CAPTURE [ELF]
 *
 * ELF is the code of raw trace, or stands in for a recorded binary.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracewalk/tracewalk.h>

/* Names come from the input, so their control characters are kept off the terminal. */
static void print_text(FILE *stream, const char *text, char end)
{
	for (; *text; text++)
		fputc((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text, stream);
	fputc(end, stream);
}

/* Ranges are sorted by address, so those that begin in one function lie together. */
static void print_functions(const struct tw_binary_counts *of)
{
	for (size_t i = 0; i < of->range_count;) {
		const struct tw_symbol *function =
			tw_binary_symbol(of->binary, of->ranges[i].start);
		uint64_t instructions = 0;

		do
			instructions += of->ranges[i].count * of->ranges[i].instructions;
		while (++i < of->range_count &&
		       tw_binary_symbol(of->binary, of->ranges[i].start) == function);
		printf("%" PRIu64 " ", instructions);
		print_text(stdout, function ? function->name : "[unknown]", ' ');
		print_text(stdout, tw_binary_path(of->binary), '\n');
	}
}

/* Damaged trace and missing code are not errors: the rest is decoded. */
static void print_losses(const struct tw_losses *losses)
{
	const struct tw_loss *loss;

	for (size_t i = 0; (loss = tw_losses_get(losses, i)); i++)
		fprintf(stderr, "lost: %s, count %" PRIu64 "\n", tw_loss_name(loss->reason),
			loss->count);
}

static enum tw_status count(const struct tw_capture *capture)
{
	const struct tw_binary_counts *of;
	struct tw_counts *counts = NULL;
	enum tw_status status = tw_counts_new(&counts);

	if (status == TW_OK)
		status = tw_counts_add(counts, capture, NULL);
	if (status == TW_OK) {
		for (size_t i = 0; (of = tw_counts_binary(counts, i)); i++)
			print_functions(of);
		print_losses(tw_capture_losses(capture));
		print_losses(tw_counts_losses(counts));
	}
	tw_counts_free(counts);
	return status;
}

int main(int argc, char **argv)
{
	struct tw_code_file elf = { .path = argc == 3 ? argv[2] : NULL };
	struct tw_capture *capture;
	struct tw_error error;
	enum tw_status status;

	if (argc != 2 && argc != 3) {
		fputs("usage: count_file CAPTURE [ELF]\n", stderr);
		return 2;
	}
	status = tw_capture_open(
		argv[1],
		TW_OPTS(tw_open_opts, .code_files = &elf, .code_file_count = elf.path ? 1 : 0),
		&capture, &error);
	if (status != TW_OK) {
		print_text(stderr, error.message, '\n');
		return EXIT_FAILURE;
	}
	status = count(capture);
	tw_capture_free(capture);
	if (status != TW_OK) {
		print_text(stderr, tw_status_text(status), '\n');
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
