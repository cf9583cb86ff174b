/*
 * CoreSight frames. The vector code must deal them out as the portable code does, and each byte
 * must be the one at its offset. The same bytes are then opened as raw trace of unknown framing.
 */
#include "decoder/frames/demux.h"
#include "fuzz/support/folder.h"
#include "fuzz/support/layers.h"
#include "fuzz/support/opened.h"
#include "fuzz/support/rig.h"

static struct reader bytes_of(const struct tw_capture *capture, const struct run *run)
{
	return reader_of(capture->stores.items[run->store].memory.items + run->info.offset,
			 run->info.size);
}

static void take_lane(const struct demux *demux, struct source *source,
		      struct transcript *transcript)
{
	struct reader run = bytes_of(demux->capture, demux->run);
	struct lane *lane = &source->lane;

	if (lane->at == lane->size)
		return;
	NOTE(transcript, source->id, "lane", lane->size - lane->at,
	     demux->vector->find_async(lane->bytes + lane->at, lane->size - lane->at));
	for (uint64_t bytes = 0; lane->at < lane->size; lane->at++) {
		uint64_t at = lane_offset(lane, lane->at) - demux->run->info.offset;

		CHECK(at < run.size);
		CHECK(may_be_byte(&demux->run->info, run.data[at], lane->bytes[lane->at]));
		bytes = bytes << 8 | lane->bytes[lane->at];
		if (lane->at % sizeof(bytes) == 0 || lane->at + 1 == lane->size)
			NOTE(transcript, source->id, "bytes", at, bytes);
	}
}

static void deal_out(const struct rig *rig, const struct run *run, struct transcript *transcript)
{
	struct demux demux;

	demux_init(&demux, rig->capture, &rig->opts);
	demux_start(&demux, run, run->info.offset);
	do {
		CHECK_OK(demux_fill(&demux));
		NOTE(transcript, 0, "chunk", demux.offset, demux.stop, demux.loss.count);
		for (uint32_t i = 0; i < demux.source_count; i++)
			take_lane(&demux, &demux.sources[i], transcript);
	} while (demux.stop != DEMUX_END);
	CHECK(demux.offset == run->info.offset + run->info.size);
	demux_free(&demux);
}

static void open_as_raw(struct reader bytes, const struct tw_unit *unit)
{
	struct tw_open_opts *opts = TW_OPTS(tw_open_opts, .protocol = unit->protocol);
	struct tw_capture *capture;
	struct tw_error error;

	if (check_status(tw_capture_open_fd(memory_file(bytes), "raw", opts, &capture, &error),
			 &error))
		check_capture(capture);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = rig.tuning;
	ARRAY_FOR(run, &rig.capture->runs) {
		struct transcript vector = { 0 }, portable = { 0 };

		rig.capture->tuning.portable = false;
		deal_out(&rig, run, &vector);
		rig.capture->tuning.portable = true;
		deal_out(&rig, run, &portable);
		check_equal(&vector, &portable);
	}
	if (rig.capture->runs.count)
		open_as_raw(bytes_of(rig.capture, rig.capture->runs.items),
			    tw_capture_unit(rig.capture, 0));
	tw_capture_free(rig.capture);
	return 0;
}
