#include "fuzz/support/opened.h"

#include "formats/write/dump/dump.h"
#include "formats/write/dump/info.h"
#include "fuzz/support/layers.h"

#include <unistd.h>

/* Printing is slow, and more of the same trace adds nothing. */
enum {
	MOST_DUMPED = 512,
	MOST_COUNTED = 1 << 16,
};

bool check_status(enum tw_status status, const struct tw_error *error)
{
	CHECK(status <= TW_OK && status != TW_ENOMEM && status != TW_EINVAL);
	CHECK(status == TW_OK || error->message[0]);
	return status == TW_OK;
}

struct tw_counts *count_saved(int fd, const char *sysroot, struct tw_capture **capture)
{
	const struct tw_open_opts *opts =
		TW_OPTS(tw_open_opts, .sysroot = sysroot, .temp_dir = sysroot);
	struct tw_counts *counts;
	struct tw_error error;

	*capture = NULL;
	CHECK_OK(lseek(fd, 0, SEEK_SET));
	if (!check_status(tw_capture_open_fd(fd, "saved", opts, capture, &error), &error) ||
	    !(*capture)->saved)
		return NULL;
	CHECK_OK(tw_counts_new(&counts));
	CHECK_OK(tw_counts_add(counts, *capture, NULL));
	check_losses(tw_counts_losses(counts), NULL);
	return counts;
}

void check_printable(const struct bytes *text)
{
	CHECK(!text->failed);
	ARRAY_FOR(byte, text)
		CHECK(*byte >= ' ' || *byte == '\n');
}

/* Returns the bytes of trace. */
static uint64_t check_runs(const struct tw_capture *capture)
{
	uint64_t bytes = 0;

	ARRAY_FOR(run, &capture->runs) {
		uint64_t store_size = capture->stores.items[run->store].size;

		CHECK(run->info.index == run - capture->runs.items && run->info.buffer);
		CHECK(run->info.size <= store_size);
		CHECK(run->info.offset <= store_size - run->info.size);
		CHECK(run->info.framing != TW_FRAMING_AUTO);
		CHECK(run->info.framing != TW_FRAMING_NONE || run->unit < capture->units.count);
		bytes += run->info.size;
	}
	ARRAY_FOR(unit, &capture->units)
		CHECK(unit->info.protocol != TW_PROTOCOL_OTHER || unit->info.skipped);
	return bytes;
}

static void check_printing(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			   uint64_t trace_size)
{
	static struct out out;
	struct dump_opts dump = { .selection.decode = opts,
				  .layers = DUMP_RAW | DUMP_PACKETS | DUMP_ELEMENTS,
				  .format = trace_size % (TABLE_CSV + 1) };
	struct tw_losses losses = { 0 };
	struct inventory inventory;
	struct bytes text = { 0 };

	out_to_memory(&out, &text);
	CHECK_OK(inventory_take(&inventory, capture, &dump.selection));
	inventory_print_text(&out, &inventory);
	inventory_print_json(&out, &inventory);
	inventory_free(&inventory);
	if (trace_size <= MOST_DUMPED)
		CHECK_OK(dump_capture(&out, capture, &dump, &losses));
	losses_free(&losses);
	CHECK(out_flush(&out));
	check_printable(&text);
	ARRAY_FREE(&text);
}

void check_capture(struct tw_capture *capture)
{
	const struct tw_decode_opts *opts = TW_OPTS(tw_decode_opts, .threads = 1);
	uint64_t trace_size = check_runs(capture);

	/* The default sizes would take longer to set up than the trace takes to decode. */
	capture->tuning = (struct tuning){ .read_size = 1024, .segment_entries = 64 };
	check_losses(tw_capture_losses(capture), NULL);
	check_printing(capture, opts, trace_size);
	if (trace_size <= MOST_COUNTED)
		check_counts(capture, opts, NULL);
	tw_capture_free(capture);
}
