/*
 * bench-aarch32 CAPTURE CODE etm3|ptm ETMCR FOLDER
 *
 * Writes the path of one AArch64 process into an empty folder, as a snapshot of ETMv3 or PTM. Both
 * instruction sets have four bytes to an instruction, so the code keeps its layout: each branch
 * that ran becomes the like branch of A32, and all else an addition.
 */
#include "bench/sample.h"
#include "bench/snapshot_files.h"
#include "record/encoder/frames.h"
#include "tests/support/aarch32_encoder.h"

#include <tracewalk/elements.h>

#include <err.h>
#include <unistd.h>

#define A32_ADD	     UINT32_C(0xe2800001)
#define A32_ISB	     UINT32_C(0xf57ff06f)
#define A32_B	     UINT32_C(0xea000000)
#define A32_BL	     UINT32_C(0xeb000000)
#define A32_BNE	     UINT32_C(0x1a000000)
#define A32_BX	     UINT32_C(0xe12fff13)
#define A32_BLX	     UINT32_C(0xe12fff33)
#define A32_B_OFFSET GENMASK(23, 0)
#define SVC_VECTOR   UINT32_C(0xffff0008)

enum {
	A32_SIZE = 4,
	IMAGE_ALIGNMENT = 1 << 20,
	SYNC_PERIOD = 1024, /* Linux's, and what ETMSYNCFR is after a reset */
	TRACE_ID = 0x10,
};

struct rewriter {
	image_array old;
	image_array images; /* in their places, with bytes of their own */
	struct aarch32_encoder encoder;
	struct tw_range
		held; /* until its target is known; it has no instructions if there is none */
	bool is_tracing;
};

static void lay_out(struct rewriter *rewriter)
{
	uint64_t start = IMAGE_ALIGNMENT;

	ARRAY_FOR(old, &rewriter->old) {
		const size_t size = old->last - old->start + 1;
		uint8_t *bytes = malloc(size);
		const struct code image = { .start = start,
					    .last = start + size - 1,
					    .bytes = bytes };

		if (!bytes || !ARRAY_PUSH(&rewriter->images, image))
			errx(EXIT_FAILURE, "out of memory");
		for (size_t at = 0; at + A32_SIZE <= size; at += A32_SIZE)
			store_le(bytes + at, A32_ADD, A32_SIZE);
		start += (size / IMAGE_ALIGNMENT + 1) * IMAGE_ALIGNMENT;
	}
}

/* The new place of an old address, and its bytes. */
static uint32_t move(const struct rewriter *rewriter, uint64_t address, uint8_t **bytes)
{
	ARRAY_FOR(old, &rewriter->old) {
		const struct code *image = &rewriter->images.items[old - rewriter->old.items];

		if (address >= old->start && address <= old->last) {
			*bytes = (uint8_t *)image->bytes + (address - old->start);
			return (uint32_t)(image->start + (address - old->start));
		}
	}
	errx(EXIT_FAILURE, "the capture's code is not all mapped at its end");
}

static uint32_t last_instruction(const struct aarch32_range *range)
{
	const bool is_call = range->branch_flags & TW_BRANCH_CALL;
	const uint32_t offset =
		(uint32_t)FIELD_PREP(A32_B_OFFSET, (range->target - range->last) / A32_SIZE - 2);

	if (range->waypoint == TW_WAYPOINT_INDIRECT)
		return is_call ? A32_BLX : A32_BX;
	if (range->waypoint != TW_WAYPOINT_DIRECT)
		return range->waypoint ? A32_ISB : A32_ADD;
	if (range->branch_flags & TW_BRANCH_CONDITIONAL)
		return A32_BNE | offset;
	return (is_call ? A32_BL : A32_B) | offset;
}

/* Execution has gone on at an address. */
static void arrive(struct rewriter *rewriter, uint64_t address)
{
	const struct tw_range *held = &rewriter->held;
	uint8_t *bytes;
	struct aarch32_range range = { .instructions = held->instructions,
				       .target = move(rewriter, address, &bytes),
				       .waypoint = held->waypoint,
				       .branch_flags = held->branch_flags,
				       .taken = held->taken };

	if (!rewriter->is_tracing) {
		aarch32_trace_on(&rewriter->encoder, range.target);
	} else if (range.instructions) {
		range.last = move(rewriter, held->end - A32_SIZE, &bytes);
		range.next = range.last + A32_SIZE;
		if (range.taken || load_le32(bytes) == A32_ADD)
			store_le(bytes, last_instruction(&range), A32_SIZE);
		aarch32_run(&rewriter->encoder, &range);
	}
	rewriter->is_tracing = true;
	rewriter->held.instructions = 0;
}

static void take(struct rewriter *rewriter, const struct tw_element *element)
{
	if (element->kind == TW_ELEMENT_RANGE) {
		arrive(rewriter, element->range.start);
		rewriter->held = element->range;
	} else if (element->kind == TW_ELEMENT_EXCEPTION) {
		arrive(rewriter, element->exception.return_address);
		aarch32_exception(&rewriter->encoder, ETM3X_SVC, SVC_VECTOR, false);
	}
	if (element->kind == TW_ELEMENT_EXCEPTION || element->kind == TW_ELEMENT_TRACE_ON ||
	    element->kind == TW_ELEMENT_GAP)
		rewriter->is_tracing = false;
}

static void write_snapshot(struct rewriter *rewriter)
{
	struct formatter formatter = { 0 };
	FILE *file = create_file("trace.bin");

	aarch32_flush(&rewriter->encoder);
	formatter_put(&formatter, TRACE_ID, rewriter->encoder.out.items,
		      rewriter->encoder.out.count);
	formatter_flush(&formatter);
	must_have(!rewriter->encoder.out.failed && !formatter.out.failed);
	fwrite(formatter.out.items, 1, formatter.out.count, file);
	finish_file(file);
	ARRAY_FREE(&formatter.out);
	write_images(&rewriter->images);
	write_devices(&rewriter->encoder.unit, &rewriter->images);
	write_lists(TW_FRAMING_MEMORY,
		    &(struct bytes){ .items = &(uint8_t){ TRACE_ID }, .count = 1 });
}

int main(int argc, char **argv)
{
	static struct rewriter rewriter;
	const struct tw_element *element;
	struct tw_elements *elements;

	if (argc != 6)
		errx(2, "usage: bench-aarch32 CAPTURE CODE etm3|ptm ETMCR FOLDER");

	struct tw_capture *capture = must_open(argv[1], argv[2]);
	struct tw_unit unit = { .protocol = strcmp(argv[3], "ptm") != 0 ? TW_PROTOCOL_ETM3
									: TW_PROTOCOL_PTM,
				.trace_id = TRACE_ID,
				.registers.etmcr = (uint32_t)strtoul(argv[4], NULL, 0) };

	etm3x_configure(&unit);
	rewriter.encoder = aarch32_encoder_of(&unit);
	rewriter.encoder.sync_period = SYNC_PERIOD;
	rewriter.old = images_of(capture, run_view(capture, ARRAY_LAST(&capture->runs)));
	lay_out(&rewriter);
	must(tw_elements_new(capture, NULL, &elements));
	while (must(tw_elements_next(elements, &element)))
		take(&rewriter, element);
	if (chdir(argv[5]))
		err(EXIT_FAILURE, "%s", argv[5]);
	write_snapshot(&rewriter);
	tw_elements_free(elements);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
