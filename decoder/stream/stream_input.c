#include "decoder/stream/stream_input.h"

enum {
	/*
	 * A source that has gone silent may hold uncommitted trace, or may not. After so many more
	 * changes, the code that it last saw is no longer kept for it.
	 */
	MAX_PASSED_CHANGES = 64
};

const struct unit *stream_unit(const struct tw_capture *capture, enum tw_framing framing,
			       int32_t cpu)
{
	const struct unit *other = NULL;

	ARRAY_FOR(unit, &capture->units) {
		if (unit->info.cpu == cpu)
			return unit;
		if (!other && (unit->info.cpu < 0 || framing != TW_FRAMING_NONE))
			other = unit;
	}
	return other;
}

enum tw_status stream_input_init(struct stream_input *stream, struct tw_capture *capture,
				 struct capture_input *input, enum tw_framing framing)
{
	stream->capture = capture;
	stream->decoder = input->decoder;
	stream->run.info = (struct tw_run){
		.index = UINT32_MAX, .framing = framing, .buffer = "stream", .tid = TID_UNKNOWN
	};
	stream->run.is_streamed = true;
	input->stream = stream;
	input->decoder->thread.date_run = NULL;
	return ARRAY_RESERVE(&stream->run.changes, 1) ? TW_OK : TW_ENOMEM;
}

static void release_branch_binaries(struct stream_input *stream, size_t count)
{
	const struct tw_binary **items = stream->branch_binaries.items;

	for (size_t i = 0; i < count; i++)
		binary_release(items[i]);
	stream->branch_binaries.count -= count;
	if (count)
		memmove(items, items + count, stream->branch_binaries.count * sizeof(*items));
}

void stream_input_free(struct stream_input *stream)
{
	release_branch_binaries(stream, stream->branch_binaries.count);
	ARRAY_FREE(&stream->branch_binaries);
	ARRAY_FREE(&stream->run.changes);
	ARRAY_FREE(&stream->waiting);
	ARRAY_FREE(&stream->breaks);
}

void stream_input_discard(struct stream_input *stream)
{
	stream->waiting.count = stream->pushed = 0;
	stream->breaks.count = stream->breaks_passed = 0;
	stream->is_finished = false;
}

void stream_input_start(struct stream_input *stream, const struct unit *unit)
{
	struct run *run = &stream->run;
	const bool is_framed = run->info.framing != TW_FRAMING_NONE;

	stream->tid = TID_UNKNOWN;
	run->info.index++;
	run->info.size = 0;
	run->info.cpu = is_framed ? -1 : unit->info.cpu;
	run->sink = unit->sink;
	run->unit = (uint32_t)(unit - stream->capture->units.items);
	run->cut_start = false;
	run->changes.count = 0;
	decoder_start(stream->decoder, run, 0, ALL_IDS);
}

/* Tells the sources that their attribution ends here, if the code or the thread has changed. */
static enum tw_status note_change(struct stream_input *stream)
{
	const struct run_change change = { stream->run.info.size, stream->capture->changed_at,
					   stream->tid };
	const struct run *run = &stream->run;

	if (run->changes.count && ARRAY_LAST(&run->changes)->time == change.time &&
	    ARRAY_LAST(&run->changes)->tid == change.tid)
		return TW_OK;
	if (!ARRAY_PUSH(&stream->run.changes, change))
		return TW_ENOMEM;
	for (uint32_t i = 0; i < stream->decoder->started; i++) {
		struct source_decoder *source = stream->decoder->sources[i];

		source->follower.attribution_until =
			MIN(source->follower.attribution_until, change.offset);
	}
	return TW_OK;
}

enum tw_status stream_input_add(struct stream_input *stream, const uint8_t *bytes, size_t size)
{
	struct bytes *waiting = &stream->waiting;

	if (!size)
		return TW_OK;
	if (stream->pushed && stream->pushed >= waiting->count - stream->pushed) {
		waiting->count -= stream->pushed;
		memmove(waiting->items, waiting->items + stream->pushed, waiting->count);
		stream->pushed = 0;
	}
	TRY(note_change(stream));
	bytes_put(waiting, bytes, size);
	stream->run.info.size += waiting->failed ? 0 : size;
	return waiting->failed ? TW_ENOMEM : TW_OK;
}

enum tw_status stream_input_break(struct stream_input *stream)
{
	return ARRAY_PUSH(&stream->breaks, stream->run.info.size) ? TW_OK : TW_ENOMEM;
}

/* The offset from which a drained decoder may still have to attribute trace. */
static uint64_t oldest_offset(struct decoder *decoder)
{
	const struct deformatter *deformatter = &decoder->deformatter;
	const uint64_t in_frames =
		deformatter->run->info.framing == TW_FRAMING_NONE ? 0 : 2 * FRAME_SIZE;
	uint64_t oldest = deformatter->offset - MIN(deformatter->offset, in_frames);
	const bool follows =
		decoder->thread.sink == SINK_ELEMENTS || decoder->thread.sink == SINK_COUNTS;

	for (uint32_t i = 0; i < decoder->started; i++) {
		if (follows)
			oldest = MIN(oldest, decoder->sources[i]->follower.offset);
		else
			oldest -= MIN(oldest, SOURCE_MAX_UNFRAMED_REST);
	}
	return oldest;
}

static void drop_passed_changes(struct stream_input *stream)
{
	struct run *run = &stream->run;
	const size_t current = run_change_at(run, stream->decoder->deformatter.offset);
	const size_t passed = MAX(run_change_at(run, oldest_offset(stream->decoder)),
				  current - MIN(current, MAX_PASSED_CHANGES));

	/* Waiting until half have passed keeps the time linear. */
	if (2 * passed < run->changes.count)
		return;
	run->changes.count -= passed;
	memmove(run->changes.items, run->changes.items + passed,
		run->changes.count * sizeof(*run->changes.items));
}

static void pass_break(struct stream_input *stream)
{
	if (++stream->breaks_passed == stream->breaks.count)
		stream->breaks.count = stream->breaks_passed = 0;
	stream->run.cut_start = true;
	decoder_break(stream->decoder);
}

enum tw_status stream_input_read(struct stream_input *stream)
{
	struct decoder *decoder = stream->decoder;
	const uint64_t offset = stream->run.info.size - (stream->waiting.count - stream->pushed);
	const uint64_t until = stream->breaks.count ? stream->breaks.items[stream->breaks_passed]
						    : stream->run.info.size;
	const uint32_t size = (uint32_t)MIN(until - offset, decoder->deformatter.capacity);

	if (stream->run.changes.count > 1)
		drop_passed_changes(stream);
	if (size) {
		uint8_t *room = decoder_room(decoder);

		if (!room)
			return TW_ENOMEM;
		memcpy(room, stream->waiting.items + stream->pushed, size);
		stream->pushed += size;
		decoder_push(decoder, size);
	} else if (stream->breaks.count) {
		pass_break(stream);
	} else if (stream->is_finished && !decoder->is_ending) {
		decoder_end(decoder);
	} else {
		return TW_END;
	}
	return TW_OK;
}

enum tw_status stream_input_hold_code(struct stream_input *stream)
{
	struct decoder *decoder = stream->decoder;
	/* Elements that have not been taken may point to them. */
	const size_t unused = decoder->thread.elements.count ? 0 : stream->branch_binaries.count;

	if (!ARRAY_RESERVE(&stream->branch_binaries, decoder->started))
		return TW_ENOMEM;
	for (uint32_t i = 0; i < decoder->started; i++) {
		const struct tw_binary *binary =
			decoder->sources[i]->follower.state.branch.place.binary;

		if (binary)
			stream->branch_binaries.items[stream->branch_binaries.count++] =
				binary_retain(binary);
	}
	release_branch_binaries(stream, unused);
	return TW_OK;
}
