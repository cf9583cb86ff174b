#include "decoder/frames/turns.h"

enum tw_status turns_init(struct turns *turns, const struct tw_capture *capture,
			  const struct tw_decode_opts *opts)
{
	memset(turns, 0, sizeof(*turns));
	demux_init(&turns->demux, capture, &turns->opts);
	return decode_opts_copy(&turns->opts, opts);
}

void turns_free(struct turns *turns)
{
	demux_free(&turns->demux);
	losses_free(&turns->losses);
	decode_opts_free(&turns->opts);
}

/* Gives the turn to the source with the earliest byte. False if none has any to offer. */
static bool choose_reader(struct turns *turns)
{
	uint64_t first = UINT64_MAX;

	turns->until = UINT64_MAX;
	for (uint32_t i = 0; i < turns->demux.source_count; i++) {
		struct lane *lane = &turns->demux.sources[i].lane;

		if (turns->waiting[i] || lane->at == lane->size)
			continue;

		uint64_t offset = lane_offset(lane, lane->at);

		/* Offsets within a frame from a port are only near, and two can be equal. */
		turns->until = MIN(turns->until, add_saturating(MAX(offset, first), 1));
		if (offset < first) {
			first = offset;
			turns->source = i;
		}
	}
	return first != UINT64_MAX;
}

static enum tw_status start_next_run(struct turns *turns)
{
	const struct tw_capture *capture = turns->demux.capture;

	while (turns->next_run < capture->runs.count) {
		const struct run *run = &capture->runs.items[turns->next_run++];

		if (demux_wants(capture, &turns->opts, run)) {
			demux_start(&turns->demux, run, run->info.offset);
			turns->started = turns->finished = 0;
			return TW_OK;
		}
	}
	return TW_END;
}

static enum tw_status next_chunk(struct turns *turns)
{
	struct demux *demux = &turns->demux;

	if (demux->stop == DEMUX_END)
		TRY(start_next_run(turns));
	TRY(demux_fill(demux));
	turns->finished = 0;
	memset(turns->waiting, 0, sizeof(turns->waiting));
	return demux->loss.count ? losses_add(&turns->losses, &demux->loss) : TW_OK;
}

enum tw_status turns_next(struct turns *turns, enum turn *turn)
{
	const struct demux *demux = &turns->demux;

	for (;;) {
		*turn = turns->started < demux->source_count ? TURN_START : TURN_READ;
		if (*turn == TURN_READ && choose_reader(turns))
			return TW_OK;
		turns->until = 0;
		if (*turn == TURN_START) {
			turns->source = turns->started++;
			return TW_OK;
		}
		if (demux_is_final(demux) && turns->finished < demux->source_count) {
			*turn = TURN_FINISH;
			turns->source = turns->finished++;
			return TW_OK;
		}
		TRY(next_chunk(turns));
	}
}
