#include "decoder/frames/demux.h"

#include "decoder/etm/config.h"

enum {
	/* Large enough to hide the system call, and small enough to leave the cache to the memo. */
	DEFAULT_CHUNK_SIZE = 64 * 1024,
	ROUTE_UNKNOWN = 0,
	ROUTE_DROP = UINT8_MAX,
};

void demux_init(struct demux *demux, const struct tw_capture *capture,
		const struct tw_decode_opts *opts)
{
	const struct tuning *tuning = &capture->tuning;

	memset(demux, 0, sizeof(*demux));
	demux->capture = capture;
	demux->opts = opts;
	demux->vector = tuning->portable ? &vector_portable : vector_best();
	demux->chunk_size = tuning->chunk_size ? tuning->chunk_size : DEFAULT_CHUNK_SIZE;
	demux->stop = DEMUX_END;
}

void demux_free(struct demux *demux)
{
	for (uint32_t i = 0; i < demux->lanes_made; i++)
		lane_free(&demux->sources[i].lane);
	free(demux->chunk);
}

static bool wants_unit(const struct tw_decode_opts *opts, const struct unit *unit)
{
	return unit && etm_is_protocol(unit->info.protocol) && unit_is_selected(unit, opts);
}

bool demux_wants(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		 const struct run *run)
{
	if (!run_is_selected(run, opts))
		return false;
	return run->info.framing != TW_FRAMING_NONE ||
	       wants_unit(opts, capture_route(capture, run, TRACE_ID_NONE));
}

static uint64_t run_end(const struct run *run)
{
	return run->info.offset + run->info.size;
}

void demux_start(struct demux *demux, const struct run *run, uint64_t offset)
{
	demux->run = run;
	demux->state = (struct demux_state){ .id = TRACE_ID_NONE };
	demux->offset = offset;
	demux->limit = run_end(run);
	demux->stop = DEMUX_MORE;
	demux->source_count = 0;
	demux->chunk_at = demux->chunk_end = 0;
	memset(demux->routes, ROUTE_UNKNOWN, sizeof(demux->routes));
}

void demux_ignore(struct demux *demux, uint8_t id)
{
	demux->routes[id] = ROUTE_DROP;
}

static uint8_t add_source(struct demux *demux, uint8_t id)
{
	bool framed = demux->run->info.framing != TW_FRAMING_NONE;
	const struct unit *unit = capture_route(demux->capture, demux->run, id);
	struct source *source = &demux->sources[demux->source_count];

	if ((framed && (id == TRACE_ID_NONE || id > TRACE_ID_LAST)) ||
	    !wants_unit(demux->opts, unit))
		return ROUTE_DROP;
	if (demux->source_count == demux->lanes_made) {
		if (!lane_init(&source->lane, demux->chunk_size)) {
			lane_free(&source->lane);
			demux->out_of_memory = true;
			return ROUTE_DROP;
		}
		demux->lanes_made++;
	}
	lane_clear(&source->lane);
	source->lane.framed = framed;
	source->unit = unit;
	source->id = id;
	return (uint8_t)++demux->source_count;
}

struct source *demux_source(struct demux *demux, uint8_t id)
{
	if (UNLIKELY(demux->routes[id] == ROUTE_UNKNOWN))
		demux->routes[id] = add_source(demux, id);
	return demux->routes[id] == ROUTE_DROP ? NULL : &demux->sources[demux->routes[id] - 1];
}

static void note_loss(struct demux *demux, uint64_t offset, uint64_t bytes, const char *detail)
{
	demux->loss = (struct tw_loss){ .reason = TW_LOSS_FRAMING,
					.count = 1,
					.bytes = bytes,
					.detail = detail,
					.buffer = demux->run->info.buffer,
					.run = demux->run->info.index,
					.offset = offset };
}

static void note_break(struct demux *demux, uint64_t offset, const char *detail)
{
	note_loss(demux, offset, 0, detail);
	demux->state.id = TRACE_ID_NONE;
	demux->stop = DEMUX_BREAK;
}

static void deal_frame(struct demux *demux, const uint8_t *raw, uint64_t offset)
{
	uint8_t id = (uint8_t)demux->state.id;
	struct frame frame;

	frame_decode(raw, &id, &frame);
	demux->state.id = id;
	for (const struct frame_span *span = frame.spans; span < frame.spans + frame.span_count;
	     span++) {
		struct source *source = demux_source(demux, span->id);

		if (!source)
			continue;
		demux->out_of_memory |=
			!lane_mark(&source->lane, offset + span->start, span->start);
		memcpy(source->lane.bytes + source->lane.size, frame.bytes + span->start,
		       FRAME_SIZE);
		source->lane.size += span->size;
	}
}

/* As deal_lone_source(), for a source that is decoded. */
static size_t unpack_into(struct demux *demux, struct source *source, const uint8_t *raw,
			  size_t count)
{
	struct lane *lane = &source->lane;
	uint16_t repeats[MAX_UNPACKED_FRAMES];
	struct unpacking unpacking = { lane->bytes + lane->size, repeats,
				       (uint8_t)(FIELD_PREP(FRAME_ID, source->id) | FRAME_IS_ID) };
	size_t done =
		demux->vector->unpack_frames(raw, MIN(count, MAX_UNPACKED_FRAMES), &unpacking);
	uint32_t repeat_count = (uint32_t)(unpacking.repeats - repeats);

	if (!lane_mark(lane, demux->offset, 0) || !ARRAY_RESERVE(&lane->marks, repeat_count)) {
		demux->out_of_memory = true;
		return done;
	}
	for (uint32_t i = 0; i < repeat_count; i++) {
		uint32_t at = repeats[i];

		/* Before it, each frame had an auxiliary byte, and i of them an ID byte. */
		lane->marks.items[lane->marks.count + i] =
			(struct lane_mark){ demux->offset + at + 1,
					    lane->size + at - at / FRAME_SIZE - i,
					    at % FRAME_SIZE + 1 };
	}
	lane->marks.count += repeat_count;
	lane->size = (uint32_t)(unpacking.data - lane->bytes);
	return done;
}

/* Deals out frames that hold nothing but the current source's data, and returns how many. */
static size_t deal_lone_source(struct demux *demux, const uint8_t *raw, size_t count)
{
	struct source *source = demux_source(demux, (uint8_t)demux->state.id);
	size_t done = 0;

	if (source)
		return unpack_into(demux, source, raw, count);
	while (done < count && !frame_id_bytes(raw + done * FRAME_SIZE))
		done++;
	return done;
}

static void advance(struct demux *demux, size_t size)
{
	demux->chunk_at += (uint32_t)size;
	demux->offset += size;
}

static void deal_memory(struct demux *demux)
{
	size_t count;

	while ((count = (demux->chunk_end - demux->chunk_at) / FRAME_SIZE)) {
		const uint8_t *raw = demux->chunk + demux->chunk_at;

		if (!frame_id_bytes(raw)) {
			advance(demux, deal_lone_source(demux, raw, count) * FRAME_SIZE);
			continue;
		}
		advance(demux, FRAME_SIZE);
		if (UNLIKELY(frame_is_barrier(raw))) {
			note_break(demux, demux->offset - FRAME_SIZE,
				   "a barrier: the sink dropped trace here");
			return;
		}
		deal_frame(demux, raw, demux->offset - FRAME_SIZE);
	}
	if (demux->chunk_at < demux->chunk_end) {
		note_loss(demux, demux->offset, demux->chunk_end - demux->chunk_at,
			  "the buffer ends inside a frame");
		advance(demux, demux->chunk_end - demux->chunk_at);
	}
}

static bool is_dstream_trailer(const struct demux *demux)
{
	return demux->run->info.framing == TW_FRAMING_DSTREAM &&
	       (demux->offset - demux->run->info.offset) % DSTREAM_BLOCK_SIZE >= DSTREAM_DATA_SIZE;
}

static void deal_port(struct demux *demux)
{
	struct port *port = &demux->state.port;

	for (; demux->chunk_at < demux->chunk_end && demux->stop != DEMUX_BREAK;
	     advance(demux, 1)) {
		if (is_dstream_trailer(demux))
			continue;
		switch (port_put(port, demux->chunk[demux->chunk_at], demux->offset)) {
		case PORT_NOTHING:
			break;
		case PORT_FRAME:
			deal_frame(demux, port->frame, port->frame_offset);
			break;
		case PORT_BROKEN:
			note_break(demux, demux->offset,
				   "a broken frame: the port dropped bytes here");
			break;
		}
	}
}

static enum tw_status read_run(const struct demux *demux, uint8_t *bytes, size_t size)
{
	return store_read(&demux->capture->stores.items[demux->run->store], demux->offset, bytes,
			  size);
}

static enum tw_status fill_unframed(struct demux *demux)
{
	struct source *source = demux_source(demux, TRACE_ID_NONE);
	uint32_t size = (uint32_t)MIN(demux->limit - demux->offset, demux->chunk_size);

	if (!source) {
		demux->offset = demux->limit;
		return TW_OK;
	}
	if (!lane_mark(&source->lane, demux->offset, 0))
		return TW_ENOMEM;
	TRY(read_run(demux, source->lane.bytes + source->lane.size, size));
	source->lane.size += size;
	demux->offset += size;
	return TW_OK;
}

static enum tw_status fill_framed(struct demux *demux)
{
	bool in_memory = demux->run->info.framing == TW_FRAMING_MEMORY;

	if (!demux->chunk && !(demux->chunk = malloc(MAX(demux->chunk_size, FRAME_SIZE))))
		return TW_ENOMEM;
	/* What is left of a chunk after a break is dealt out first. */
	if (demux->chunk_at == demux->chunk_end) {
		uint32_t frames = MAX(demux->chunk_size / FRAME_SIZE, 1);
		uint32_t size = in_memory ? frames * FRAME_SIZE : demux->chunk_size;

		demux->chunk_at = 0;
		demux->chunk_end = (uint32_t)MIN(demux->limit - demux->offset, size);
		TRY(read_run(demux, demux->chunk, demux->chunk_end));
	}
	if (in_memory)
		deal_memory(demux);
	else
		deal_port(demux);
	return TW_OK;
}

enum tw_status demux_fill(struct demux *demux)
{
	for (uint32_t i = 0; i < demux->source_count; i++)
		lane_compact(&demux->sources[i].lane);
	demux->loss.count = 0;
	demux->stop = DEMUX_MORE;
	TRY(demux->run->info.framing == TW_FRAMING_NONE ? fill_unframed(demux)
							: fill_framed(demux));
	if (demux->stop == DEMUX_MORE && demux->offset == demux->limit)
		demux->stop = demux->limit == run_end(demux->run) ? DEMUX_END : DEMUX_LIMIT;
	return demux->out_of_memory ? TW_ENOMEM : TW_OK;
}
