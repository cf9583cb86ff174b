#include "formats/read/raw/runs.h"

#include "formats/read/raw/slips.h"
#include "formats/read/zeros.h"

enum {
	/* The rest of a frame, a DSTREAM trailer, and a frame with the rest of a packet. */
	KEPT_ZEROS = 3 * FRAME_SIZE,
	/* Iterators point to runs, so room for all those of a growing file is made at once. */
	MAX_GROWING_RUNS = 1 << 16,
};

enum tw_status raw_find_end(const struct store *store, struct layout *layout)
{
	uint64_t size = store->size;
	uint64_t end;

	TRY(find_end_of_data(store, &end));
	layout->end = MAX(MIN(size, end + KEPT_ZEROS), layout->start);
	if (layout->framing == TW_FRAMING_MEMORY && size - end >= FRAME_SIZE)
		layout->end -= (layout->end - layout->start) % FRAME_SIZE;
	return TW_OK;
}

static enum tw_status add_run(struct tw_capture *capture, struct layout layout, int32_t cpu)
{
	const bool follows_slip = capture->runs.count;

	if (layout.start)
		TRY(losses_add(
			&capture->losses,
			&(struct tw_loss){
				.reason = follows_slip ? TW_LOSS_FRAMING : TW_LOSS_UNSYNCED,
				.count = 1,
				.bytes = follows_slip ? 0 : layout.start,
				.detail = follows_slip
						  ? "the probe dropped bytes; lower SWO's baud rate"
						  : "the file begins inside a frame or block",
				.buffer = RAW_BUFFER_NAME,
				.offset = follows_slip ? layout.start : 0 }));
	return capture_add_run(capture, &(struct run){ .info = { .framing = layout.framing,
								 .buffer = RAW_BUFFER_NAME,
								 .offset = layout.start,
								 .size = layout.end - layout.start,
								 .cpu = cpu,
								 .tid = TID_UNKNOWN },
						       .store = INPUT_STORE,
						       .cut_start = follows_slip });
}

/*
 * Frames of an ITM, or of a Cortex-M's ETMv3, may have come through a UART. Cuts those short at
 * their first slip, and sets *next as cut_at_slip() does.
 */
static enum tw_status cut_run(const struct tw_capture *capture, struct layout *layout,
			      uint64_t *next)
{
	struct id_set ids = { 0 };
	bool may_be_swo = false;

	ARRAY_FOR(unit, &capture->units) {
		if (!unit->is_idle)
			id_set_add(&ids, unit->info.trace_id);
		may_be_swo |= unit->info.protocol == TW_PROTOCOL_ITM ||
			      (unit->info.protocol == TW_PROTOCOL_ETM3 && unit->info.m_profile);
	}
	*next = layout->end;
	if (!may_be_swo || layout->framing != TW_FRAMING_MEMORY)
		return TW_OK;
	return cut_at_slip(&capture->stores.items[INPUT_STORE], ids, layout, next);
}

/* Each slip begins a run. The last of so many takes all the rest. */
static enum tw_status add_runs(struct tw_capture *capture, struct layout layout, int32_t cpu,
			       size_t most)
{
	do {
		struct layout part = layout;

		if (capture->runs.count + 1 < most)
			TRY(cut_run(capture, &part, &layout.start));
		else
			layout.start = layout.end;
		TRY(add_run(capture, part, cpu));
	} while (layout.start < layout.end);
	return TW_OK;
}

enum tw_status raw_add_runs(const struct input *input, struct tw_capture *capture,
			    struct layout layout, int32_t cpu)
{
	if (input->is_growing && !ARRAY_RESERVE(&capture->runs, MAX_GROWING_RUNS))
		return TW_ENOMEM;
	TRY(add_runs(capture, layout, cpu, input->is_growing ? MAX_GROWING_RUNS : SIZE_MAX));
	ARRAY_LAST(&capture->runs)->is_open = input->is_growing;
	return TW_OK;
}

enum tw_status raw_grow(struct tw_capture *capture, uint64_t size, bool stays_open)
{
	struct store *store = &capture->stores.items[INPUT_STORE];
	struct run *run = ARRAY_LAST(&capture->runs);
	struct layout rest = { .framing = run->info.framing,
			       .start = run->info.offset +
					run->info.size / FRAME_SIZE * FRAME_SIZE };

	store->size = size;
	TRY(raw_find_end(store, &rest));

	struct layout part = rest;

	rest.start = rest.end;
	if (capture->runs.count < MAX_GROWING_RUNS)
		TRY(cut_run(capture, &part, &rest.start));
	run->info.size = MAX(run->info.size, part.end - run->info.offset);
	run->is_open = false;
	if (rest.start < rest.end)
		TRY(add_runs(capture, rest, run->info.cpu, MAX_GROWING_RUNS));
	ARRAY_LAST(&capture->runs)->is_open = stays_open;
	return TW_OK;
}
