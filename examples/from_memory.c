/*
 * Decodes trace that is already in memory, as a debugger or a fuzzer would: no file is opened.
 * It prints what ran, in order, and then how often.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracewalk/tracewalk.h>

#define CPU 0

static const uint8_t code[] = {
	0x60, 0x00, 0x80, 0xd2, /* 0x00  mov  x0, #3 */
	0x02, 0x00, 0x00, 0x94, /* 0x04  bl   0x0c */
	0xfe, 0xff, 0xff, 0x17, /* 0x08  b    0x00 */
	0x00, 0x04, 0x00, 0xf1, /* 0x0c  subs x0, x0, #1 */
	0xe1, 0xff, 0xff, 0x54, /* 0x10  b.ne 0x0c */
	0xc0, 0x03, 0x5f, 0xd6, /* 0x14  ret */
};

/* ETMv4 packets for one round of it at 0x400000. An atom, E or N, is a branch taken or not. */
/* clang-format off */
static const uint8_t trace[] = {
	0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80,	/* A-sync */
	0x01, 0x01, 0x00,			/* Trace Info */
	0x04,					/* Trace On */
	0x85, 0, 0, 0x40, 0, 0, 0, 0, 0, 0x30,	/* at 0x400000, in AArch64 at EL0 */
	0xf7,					/* E: bl */
	0xfb,					/* EEN: b.ne */
	0xf7, 0x95, 0x02,			/* E: ret, to 0x400008 */
	0xf7,					/* E: b */
};
/* clang-format on */

static void check(enum tw_status status)
{
	if (status < 0) {
		fprintf(stderr, "from_memory: %s\n", tw_status_text(status));
		exit(EXIT_FAILURE);
	}
}

static void fill(struct tw_capture *capture)
{
	const size_t half = sizeof(trace) / 2;

	/* For a real trace unit, also give .registers: they say how it was set up. */
	check(tw_capture_add_cpu(capture,
				 TW_OPTS(tw_cpu_opts, .cpu = CPU, .protocol = TW_PROTOCOL_ETM4)));
	/* Without .code, .path would be read as an ELF file. */
	check(tw_capture_add_mapping(capture,
				     TW_OPTS(tw_mapping_opts, .path = "loop", .address = 0x400000,
					     .length = sizeof(code), .code = code)));
	/* Bytes can come in any pieces, even ones that cut a packet. */
	check(tw_capture_feed(capture, CPU, trace, half));
	check(tw_capture_feed(capture, CPU, trace + half, sizeof(trace) - half));
}

/* Elements have the addresses that ran. */
static void print_elements(const struct tw_capture *capture)
{
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status;

	check(tw_elements_new(capture, NULL, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK) {
		if (element->kind == TW_ELEMENT_RANGE)
			printf("ran 0x%" PRIx64 "-0x%" PRIx64 ", %s\n", element->range.start,
			       element->range.end, element->range.taken ? "taken" : "not taken");
		else if (element->kind == TW_ELEMENT_GAP)
			printf("gap: %s\n", tw_loss_name(element->gap.reason));
	}
	check(status);
	tw_elements_free(elements);
}

/* Counts have addresses within each binary, and are much faster to make than elements. */
static void print_counts(const struct tw_capture *capture)
{
	const struct tw_binary_counts *of;
	struct tw_counts *counts;

	check(tw_counts_new(&counts));
	check(tw_counts_add(counts, capture, NULL));
	for (size_t i = 0; (of = tw_counts_binary(counts, i)); i++)
		for (size_t j = 0; j < of->branch_count; j++)
			printf("%s: branch 0x%" PRIx64 " -> 0x%" PRIx64 ", count %" PRIu64 "\n",
			       tw_binary_path(of->binary), of->branches[j].from, of->branches[j].to,
			       of->branches[j].count);
	tw_counts_free(counts);
}

int main(void)
{
	struct tw_capture *capture;

	check(tw_capture_new(&capture));
	fill(capture);
	print_elements(capture);
	print_counts(capture);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
