/*
 * CoreSight frames. The vector code must deal them out as the portable code does, and each byte
 * must be the one at its offset. The same bytes are then opened as raw trace of unknown framing.
 */
#include "decoder/stream/run_input.h"
#include "fuzz/support/folder.h"
#include "fuzz/support/layers.h"
#include "fuzz/support/opened.h"
#include "fuzz/support/rig.h"

static struct reader bytes_of(const struct tw_capture *capture, const struct run *run)
{
	return reader_of(capture->stores.items[run->store].memory.items + run->info.offset,
			 run->info.size);
}

static void take_bytes(const struct deformatter *deformatter, uint8_t id,
		       struct source_buffer *buffer, struct transcript *transcript)
{
	struct reader run = bytes_of(deformatter->capture, deformatter->run);

	NOTE(transcript, id, "turn", buffer->size - buffer->at, 0);
	for (uint64_t bytes = 0; buffer->at < buffer->size; buffer->at++) {
		uint64_t at =
			source_buffer_offset(buffer, buffer->at) - deformatter->run->info.offset;

		CHECK(at < run.size);
		CHECK(may_be_byte(&deformatter->run->info, run.data[at],
				  buffer->bytes[buffer->at]));
		bytes = bytes << 8 | buffer->bytes[buffer->at];
		if (buffer->at % sizeof(bytes) == 0 || buffer->at + 1 == buffer->size)
			NOTE(transcript, id, "bytes", at, bytes);
	}
}

static void deal_out(const struct rig *rig, const struct run *run, struct transcript *transcript)
{
	struct decoder *decoder = decoder_new(rig->capture, &rig->opts, SINK_FLOW_OPS, 0);
	const struct deformatter *deformatter = &decoder->deformatter;
	struct source_turn turn;

	CHECK(decoder);
	decoder_start(decoder, run, run->info.offset, ALL_IDS);
	while (decoder_read(decoder, run_end(run)) == TW_OK) {
		while (decoder_next_turn(decoder, &turn) == TW_OK) {
			NOTE(transcript, 0, "turn", deformatter->offset, turn.final);
			if (turn.buffer)
				take_bytes(deformatter, decoder_source(decoder)->id, turn.buffer,
					   transcript);
		}
	}
	CHECK(deformatter->offset == run_end(run));
	decoder_free(decoder);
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
