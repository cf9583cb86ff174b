#include "fuzz/support/records.h"

#include "analysis/records/summary.h"
#include "formats/write/dump/dump.h"
#include "fuzz/support/folder.h"
#include "fuzz/support/opened.h"
#include "fuzz/support/pieces.h"

static void check_summary(const struct rig *rig)
{
	static struct record_summary summary;
	struct tw_losses losses = { 0 };

	summary = (struct record_summary){ 0 };
	CHECK_OK(record_summary_add(&summary, rig->capture,
				    &(struct selection){ .decode = &rig->opts }, &losses));
	for (size_t number = 0; number < EXCEPTION_NUMBERS; number++) {
		const struct exception_total *of = &summary.exceptions[number];

		CHECK(of->timed <= of->count && of->self <= of->total);
		CHECK(of->least <= of->most && of->most <= of->total);
	}
	record_summary_free(&summary);
	losses_free(&losses);
}

static void check_port(const struct rig *rig)
{
	static struct out out;
	struct dump_opts dump = { .selection.decode = &rig->opts,
				  .layers = DUMP_PORT,
				  .port = &(struct port_filter){ .has_matched = false } };
	struct tw_losses losses = { 0 };
	struct bytes text = { 0 };

	out_to_memory(&out, &text);
	CHECK_OK(dump_capture(&out, rig->capture, &dump, &losses));
	CHECK(out_flush(&out));
	ARRAY_FOR(byte, &text)
		CHECK((*byte >= ' ' && *byte != 0x7f) || *byte == '\n' || *byte == '\t');
	losses_free(&losses);
	ARRAY_FREE(&text);
}

static void check_as_raw(const struct tw_capture *fed)
{
	const struct run *run = fed->runs.items;
	const int fd = memory_file(reader_of(
		fed->stores.items[run->store].memory.items + run->info.offset, run->info.size));
	struct tw_capture *capture;
	struct tw_error error;

	if (check_status(tw_capture_open_fd(fd, "raw", NULL, &capture, &error), &error))
		check_capture(capture);
}

void check_records(const uint8_t *data, size_t size, enum tw_protocol protocol)
{
	struct rig rig = rig_of(data, size, protocol);

	check_pieces(&rig, size, check_packets);
	check_pieces(&rig, size, check_elements);
	check_summary(&rig);
	check_port(&rig);
	/* Trying each framing takes far longer than all the rest. */
	if (rig.capture->runs.count && size % 8 == 0)
		check_as_raw(rig.capture);
	tw_capture_free(rig.capture);
}
