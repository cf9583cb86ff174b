#include "decoder/frames/deformatter.h"

#include "decoder/core/protocol.h"

#include <assert.h>

enum {
	/* Large enough to hide a system call, and small enough to stay in the processor's cache. */
	DEFAULT_CAPACITY = 64 * 1024,
	ROUTE_UNKNOWN = 0,
	ROUTE_STRAY = UINT8_MAX - 1, /* dropped, and that is a loss */
	ROUTE_DROP = UINT8_MAX,
};

void deformatter_init(struct deformatter *deformatter, const struct tw_capture *capture,
		      const struct tw_decode_opts *opts, uint32_t kinds)
{
	const struct tuning *tuning = &capture->tuning;

	deformatter->capture = capture;
	deformatter->opts = opts;
	deformatter->kinds = kinds;
	deformatter->vector = tuning->portable ? &vector_portable : vector_best();
	deformatter->capacity = tuning->read_size ? tuning->read_size : DEFAULT_CAPACITY;
}

void deformatter_free(struct deformatter *deformatter)
{
	for (uint32_t i = 0; i < deformatter->buffers_made; i++)
		source_buffer_free(&deformatter->sources[i].buffer);
	free(deformatter->input);
}

static bool wants_unit(const struct tw_decode_opts *opts, uint32_t kinds, const struct unit *unit)
{
	return unit->protocol && unit->protocol->kind & kinds && unit_is_selected(unit, opts);
}

bool deformatter_wants(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		       uint32_t kinds, const struct run *run)
{
	if (!run_is_selected(run, opts))
		return false;
	/* Samples never come in frames. */
	if (run->info.framing != TW_FRAMING_NONE)
		return kinds != TRACE_SAMPLES;
	return wants_unit(opts, kinds, capture_route(capture, run, TRACE_ID_NONE));
}

void deformatter_start(struct deformatter *deformatter, const struct run *run, uint64_t offset,
		       struct id_set ids)
{
	deformatter->run = run;
	deformatter->ids = ids;
	deformatter->state = (struct deformatter_state){ .id = TRACE_ID_NONE };
	deformatter->offset = offset;
	deformatter->origin = run->info.offset;
	deformatter->source_count = 0;
	deformatter->input_at = deformatter->input_end = 0;
	deformatter->is_broken = false;
	memset(deformatter->routes, ROUTE_UNKNOWN, sizeof(deformatter->routes));
}

static bool is_framed(const struct deformatter *deformatter)
{
	return deformatter->run->info.framing != TW_FRAMING_NONE;
}

static uint8_t add_source(struct deformatter *deformatter, uint8_t id)
{
	const struct unit *unit = capture_route(deformatter->capture, deformatter->run, id);
	struct source *source = &deformatter->sources[deformatter->source_count];

	/* The last ID is what a sync pattern or a blank buffer spells. */
	if (is_framed(deformatter) && (id == TRACE_ID_NONE || id == FRAMING_ID))
		return ROUTE_DROP;
	if (!unit)
		return deformatter->capture->lists_all_sources && id <= TRACE_ID_LAST ? ROUTE_STRAY
										      : ROUTE_DROP;
	if (!wants_unit(deformatter->opts, deformatter->kinds, unit) ||
	    !id_set_has(deformatter->ids, id))
		return ROUTE_DROP;
	if (deformatter->source_count == deformatter->buffers_made) {
		/* A frame that began in the last input can add to this one. */
		if (!source_buffer_init(&source->buffer, FRAME_SIZE + deformatter->capacity)) {
			source_buffer_free(&source->buffer);
			deformatter->status = TW_ENOMEM;
			return ROUTE_DROP;
		}
		deformatter->buffers_made++;
	}
	source_buffer_clear(&source->buffer);
	source->buffer.is_framed = is_framed(deformatter);
	source->unit = unit;
	source->id = id;
	return (uint8_t)++deformatter->source_count;
}

struct source *deformatter_source(struct deformatter *deformatter, uint8_t id)
{
	uint8_t *route = &deformatter->routes[id];

	if (UNLIKELY(*route == ROUTE_UNKNOWN))
		*route = add_source(deformatter, id);
	return *route >= ROUTE_STRAY ? NULL : &deformatter->sources[*route - 1];
}

static void note_loss(struct deformatter *deformatter, struct tw_loss loss)
{
	loss.buffer = deformatter->run->info.buffer;
	loss.run = deformatter->run->info.index;
	if (deformatter->losses && deformatter->status == TW_OK)
		deformatter->status = losses_add(deformatter->losses, &loss);
}

/* To be called for data that has no source. count is of frames, or of their spans. */
static void note_dropped(struct deformatter *deformatter, uint8_t id, uint64_t offset, size_t count,
			 size_t size)
{
	if (deformatter->routes[id] == ROUTE_STRAY && count)
		note_loss(
			deformatter,
			(struct tw_loss){
				.reason = TW_LOSS_AMBIGUOUS,
				.count = count,
				.bytes = size,
				.offset = offset,
				.detail =
					"its trace ID is that of no CPU, or of several; record "
					"with a perf and a kernel of 6.3 or later, or fewer CPUs" });
}

static void note_break(struct deformatter *deformatter, enum tw_loss_reason reason, uint64_t offset,
		       const char *detail)
{
	note_loss(deformatter,
		  (struct tw_loss){
			  .reason = reason, .count = 1, .offset = offset, .detail = detail });
	deformatter->break_reason = reason;
	deformatter->state.id = TRACE_ID_NONE;
	deformatter->is_broken = true;
	deformatter->break_offset = offset;
	deformatter->break_detail = detail;
}

/* A frame that is being dealt out. */
struct dealt_frame {
	uint8_t bytes[2 * FRAME_SIZE]; /* as in struct frame */
	uint64_t offset;
};

/* The buffer of a source that has been met, if it has room for a frame's marks; otherwise NULL. */
static ALWAYS_INLINE struct source_buffer *ready_buffer(struct deformatter *deformatter, uint8_t id)
{
	const uint8_t number = (uint8_t)(deformatter->routes[id] - 1);

	if (UNLIKELY(number >= TRACE_ID_COUNT))
		return NULL;

	struct source_buffer *buffer = &deformatter->sources[number].buffer;

	return LIKELY(buffer->marks.capacity - buffer->marks.count >= 2) ? buffer : NULL;
}

/* Whether there are any bytes is hard to predict, so it decides no branch. */
static ALWAYS_INLINE void put_span(struct source_buffer *buffer, const struct dealt_frame *frame,
				   uint32_t start, uint32_t end)
{
	const uint32_t size = buffer->size;

	buffer->marks.items[buffer->marks.count] =
		(struct offset_mark){ frame->offset + start, size, start };
	buffer->marks.count += start != end;
	buffer->extent.size = 0;
	buffer->size = size + (end - start);
	memcpy(buffer->bytes + size, frame->bytes + start, FRAME_SIZE);
}

static NEVER_INLINE void deal_span_slowly(struct deformatter *deformatter, uint8_t id,
					  const struct dealt_frame *frame, uint32_t start,
					  uint32_t end)
{
	struct source *source = start < end ? deformatter_source(deformatter, id) : NULL;

	if (!source)
		note_dropped(deformatter, id, frame->offset, start < end, end - start);
	else if (ARRAY_RESERVE(&source->buffer.marks, 1))
		put_span(&source->buffer, frame, start, end);
	else
		deformatter->status = TW_ENOMEM;
}

static ALWAYS_INLINE void deal_span(struct deformatter *deformatter, uint8_t id,
				    struct source_buffer *ready, const struct dealt_frame *frame,
				    uint32_t start, uint32_t end)
{
	if (LIKELY(ready))
		put_span(ready, frame, start, end);
	else
		deal_span_slowly(deformatter, id, frame, start, end);
}

static ALWAYS_INLINE void deal_frame(struct deformatter *deformatter, const uint8_t *raw,
				     uint64_t offset)
{
	uint8_t id = (uint8_t)deformatter->state.id;
	struct dealt_frame frame = { .offset = offset };
	uint32_t start = 0;

	frame_restore(raw, frame.bytes);
	for (unsigned changes = frame_id_bytes(raw); changes; changes &= changes - 1) {
		const struct id_change change = frame_first_change(raw, changes);
		struct source_buffer *ready = ready_buffer(deformatter, id);

		deal_span(deformatter, id, ready, &frame, start, change.at);
		deal_span(deformatter, id, ready, &frame, change.at + 1, change.next);
		start = change.next;
		id = change.id;
	}
	deal_span(deformatter, id, ready_buffer(deformatter, id), &frame, start, FRAME_DATA_SIZE);
	deformatter->state.id = id;
}

/* As deal_lone_source(), for a source that is decoded. */
static size_t unpack_into(struct deformatter *deformatter, struct source *source,
			  const uint8_t *raw, size_t count)
{
	struct source_buffer *buffer = &source->buffer;
	uint16_t repeats[MAX_UNPACKED_FRAMES];
	struct unpacking unpacking = { buffer->bytes + buffer->size, repeats,
				       (uint8_t)(FIELD_PREP(FRAME_ID, source->id) | FRAME_IS_ID) };
	size_t done = deformatter->vector->unpack_frames(raw, MIN(count, MAX_UNPACKED_FRAMES),
							 &unpacking);
	uint32_t repeat_count = (uint32_t)(unpacking.repeats - repeats);

	if (!source_buffer_mark(buffer, deformatter->offset, 0) ||
	    !ARRAY_RESERVE(&buffer->marks, repeat_count)) {
		deformatter->status = TW_ENOMEM;
		return done;
	}
	for (uint32_t i = 0; i < repeat_count; i++) {
		uint32_t at = repeats[i];

		/* Before it, each frame had an auxiliary byte, and i of them an ID byte. */
		buffer->marks.items[buffer->marks.count + i] =
			(struct offset_mark){ deformatter->offset + at + 1,
					      buffer->size + at - at / FRAME_SIZE - i,
					      at % FRAME_SIZE + 1 };
	}
	buffer->marks.count += repeat_count;
	buffer->size = (uint32_t)(unpacking.data - buffer->bytes);
	return done;
}

/* Deals out frames that hold nothing but the current source's data, and returns how many. */
static size_t deal_lone_source(struct deformatter *deformatter, const uint8_t *raw, size_t count)
{
	struct source *source = deformatter_source(deformatter, (uint8_t)deformatter->state.id);
	size_t done = 0;

	if (source)
		return unpack_into(deformatter, source, raw, count);
	while (done < count && !frame_id_bytes(raw + done * FRAME_SIZE))
		done++;
	note_dropped(deformatter, (uint8_t)deformatter->state.id, deformatter->offset, done,
		     done * FRAME_DATA_SIZE);
	return done;
}

static void advance(struct deformatter *deformatter, size_t size)
{
	deformatter->input_at += (uint32_t)size;
	deformatter->offset += size;
}

static void deal_memory(struct deformatter *deformatter)
{
	size_t count;

	while ((count = (deformatter->input_end - deformatter->input_at) / FRAME_SIZE)) {
		const uint8_t *raw = deformatter->input + deformatter->input_at;

		/* Where sources take short turns, setting up for one frame would not pay. */
		if (count > 1 && !(frame_id_bytes(raw) | frame_id_bytes(raw + FRAME_SIZE))) {
			advance(deformatter,
				deal_lone_source(deformatter, raw, count) * FRAME_SIZE);
			continue;
		}
		advance(deformatter, FRAME_SIZE);
		if (UNLIKELY(frame_is_barrier(raw))) {
			note_break(deformatter, TW_LOSS_FRAMING, deformatter->offset - FRAME_SIZE,
				   "a barrier: the sink dropped trace here");
			return;
		}
		deal_frame(deformatter, raw, deformatter->offset - FRAME_SIZE);
	}
}

static bool is_dstream_trailer(const struct deformatter *deformatter)
{
	return deformatter->run->info.framing == TW_FRAMING_DSTREAM &&
	       (deformatter->offset - deformatter->origin) % DSTREAM_BLOCK_SIZE >=
		       DSTREAM_DATA_SIZE;
}

static void deal_port(struct deformatter *deformatter)
{
	struct port *port = &deformatter->state.port;

	for (; deformatter->input_at < deformatter->input_end && !deformatter->is_broken;
	     advance(deformatter, 1)) {
		if (is_dstream_trailer(deformatter))
			continue;
		switch (port_put(port, deformatter->input[deformatter->input_at],
				 deformatter->offset)) {
		case PORT_NOTHING:
			break;
		case PORT_FRAME:
			deal_frame(deformatter, port->frame, port->frame_offset);
			break;
		case PORT_BROKEN:
			note_break(deformatter, TW_LOSS_FRAMING, deformatter->offset,
				   "a broken frame: the port dropped bytes here");
			break;
		}
	}
}

static void compact_sources(struct deformatter *deformatter)
{
	for (uint32_t i = 0; i < deformatter->source_count; i++)
		source_buffer_compact(&deformatter->sources[i].buffer);
}

/* The source of a run without frames, whose bytes go straight to its buffer; or NULL. */
static struct source *lone_source(struct deformatter *deformatter)
{
	return is_framed(deformatter) ? NULL : deformatter_source(deformatter, TRACE_ID_NONE);
}

uint8_t *deformatter_room(struct deformatter *deformatter)
{
	struct source *source = lone_source(deformatter);
	uint32_t rest = deformatter->input_end - deformatter->input_at;

	assert(rest < FRAME_SIZE);
	compact_sources(deformatter);
	if (source)
		return source->buffer.bytes + source->buffer.size;
	if (!deformatter->input &&
	    !(deformatter->input = malloc(FRAME_SIZE + deformatter->capacity)))
		return NULL;
	memmove(deformatter->input, deformatter->input + deformatter->input_at, rest);
	deformatter->input_at = 0;
	deformatter->input_end = rest;
	return deformatter->input + rest;
}

static void deal(struct deformatter *deformatter)
{
	deformatter->is_broken = false;
	if (deformatter->run->info.framing == TW_FRAMING_MEMORY)
		deal_memory(deformatter);
	else
		deal_port(deformatter);
}

void deformatter_push(struct deformatter *deformatter, uint32_t size)
{
	struct source *source = lone_source(deformatter);

	assert(size <= deformatter->capacity);
	if (is_framed(deformatter)) {
		deformatter->input_end += size;
		deal(deformatter);
		return;
	}
	if (source && source_buffer_mark(&source->buffer, deformatter->offset, 0))
		source->buffer.size += size;
	else if (source)
		deformatter->status = TW_ENOMEM;
	deformatter->offset += size;
}

void deformatter_break(struct deformatter *deformatter)
{
	advance(deformatter, deformatter->input_end - deformatter->input_at);
	deformatter->state.port = (struct port){ 0 };
	deformatter->origin = deformatter->offset;
	note_break(deformatter, TW_LOSS_MISSING_TRACE, deformatter->offset, NULL);
}

void deformatter_resume(struct deformatter *deformatter)
{
	compact_sources(deformatter);
	deal(deformatter);
}

void deformatter_end(struct deformatter *deformatter)
{
	uint32_t rest = deformatter->input_end - deformatter->input_at;

	if (rest)
		note_loss(deformatter,
			  (struct tw_loss){ .reason = TW_LOSS_FRAMING,
					    .count = 1,
					    .bytes = rest,
					    .offset = deformatter->offset,
					    .detail = "the buffer ends inside a frame" });
	advance(deformatter, rest);
}
