#include "formats/read/raw/survey.h"

#include "decoder/etm4/fields.h"
#include "formats/read/zeros.h"

enum {
	TRACE_INFO_SECTIONS = 0x1f, /* the bits of its control byte */
	LAST_AUX_BIT = 0x80,
};

enum step {
	SEARCHING,
	AFTER_SYNC,
	AT_CONTROL,
	IN_SECTIONS,
};

/* A trace unit follows each A-sync with a Trace Info, and that with more; other files do not. */
static enum step check_trace_info(struct survey *survey, struct survey_source *source, uint8_t byte)
{
	if (source->step == AFTER_SYNC && (byte & ~EVENT_MASK) == ETM_EVENT)
		return AFTER_SYNC;
	if (source->step == AFTER_SYNC)
		return byte == ETM_TRACE_INFO ? AT_CONTROL : SEARCHING;
	if (source->step == AT_CONTROL) {
		source->sections = (uint8_t)__builtin_popcount(byte);
		return byte & ~TRACE_INFO_SECTIONS ? SEARCHING : IN_SECTIONS;
	}
	if (!source->sections) {
		survey->full_syncs += byte != 0;
		return SEARCHING;
	}
	source->sections = (uint8_t)(source->sections - !(byte & VARINT_MORE));
	return IN_SECTIONS;
}

static void begin_piece(struct survey *survey, struct survey_source *source)
{
	struct sample *sample = &survey->samples[source - survey->sources];

	source->keeping = true;
	sample->bytes.failed |= !ARRAY_PUSH(&sample->starts, sample->bytes.count);
	bytes_put_zeros(&sample->bytes, ASYNC_ZEROS);
}

static void end_pieces(struct survey *survey)
{
	for (unsigned id = 0; survey->samples && id < TRACE_ID_COUNT; id++) {
		survey->sources[id].keeping = false;
		survey->sources[id].zeros = 0;
	}
}

void survey_break(struct survey *survey)
{
	end_pieces(survey);
	survey->port = (struct port){ 0 };
	survey->id = TRACE_ID_NONE;
}

static ALWAYS_INLINE void take_byte(struct survey *survey, struct survey_source *source,
				    uint8_t byte)
{
	if (UNLIKELY(source->step != SEARCHING))
		source->step = (uint8_t)check_trace_info(survey, source, byte);
	if (UNLIKELY(byte == ASYNC_END && source->zeros >= ASYNC_ZEROS)) {
		survey->syncs++;
		survey->opens_with_sync |= !survey->begun && source->zeros == ASYNC_ZEROS;
		source->synced = true;
		source->step = AFTER_SYNC;
		if (source->room && !source->keeping)
			begin_piece(survey, source);
	}
	if (UNLIKELY(source->keeping)) {
		bytes_put_le(&survey->samples[source - survey->sources].bytes, byte, 1);
		source->keeping = --source->room;
	}
	survey->begun |= byte != 0;
	source->zeros = byte ? 0 : (uint8_t)MIN(source->zeros + 1, ASYNC_ZEROS + 1);
}

static void note_oddity(struct survey *survey, bool odd)
{
	survey->oddities += odd;
	survey->late_oddities += odd && survey->syncs;
}

static void add_to_head(struct survey *survey, uint8_t id, const uint8_t *bytes, size_t size)
{
	if (survey->heads && survey->heads[id].count < HEAD_SIZE)
		bytes_put(&survey->heads[id], bytes, size);
}

static void take_span(struct survey *survey, uint8_t id, const uint8_t *bytes, size_t size)
{
	static const uint8_t padding[FRAME_SIZE];
	struct survey_source *source = &survey->sources[id];

	if (id == TRACE_ID_NONE) {
		note_oddity(survey, survey->has_id && memcmp(bytes, padding, size) != 0);
		return;
	}
	/* A sink has few sources, so that even a valid ID is a little odd the first time. */
	note_oddity(survey, !is_source_id(id) || !source->seen);
	source->seen = survey->has_id = true;
	if (!is_source_id(id))
		return;
	add_to_head(survey, id, bytes, size);
	for (size_t at = 0; at < size; at++)
		take_byte(survey, source, bytes[at]);
}

static bool is_settled(const struct survey *survey, uint8_t id)
{
	const struct survey_source *source = &survey->sources[id];

	return source->wants_only_head ? survey->heads[id].count >= HEAD_SIZE : !source->room;
}

/* Steps over a frame if no sample wants any of it. */
static bool skip_frame(struct survey *survey, const uint8_t *frame)
{
	const uint64_t id_flags = 0x0001000100010001;
	uint8_t id = survey->id;

	if (!is_settled(survey, id))
		return false;
	for (size_t half = 0; half < FRAME_SIZE; half += sizeof(uint64_t))
		for (uint64_t left = load_le64(frame + half) & id_flags; left; left &= left - 1) {
			id = (uint8_t)FIELD_GET(FRAME_ID,
						frame[half + (size_t)__builtin_ctzll(left) / 8]);
			if (!is_settled(survey, id))
				return false;
		}
	survey->id = id;
	return true;
}

static void take_frame(struct survey *survey, const uint8_t *raw)
{
	struct frame frame;

	if (frame_is_barrier(raw)) {
		survey->id = TRACE_ID_NONE;
		survey->has_id = false;
		end_pieces(survey);
		return;
	}
	if (survey->samples && skip_frame(survey, raw))
		return;
	/* An unfilled buffer is tidy in any framing. */
	survey->late_frames += survey->syncs && size_less_zeros(raw, FRAME_SIZE);
	/* An ID in the last place has no byte after it that its auxiliary bit could speak of. */
	note_oddity(survey,
		    raw[FRAME_DATA_SIZE - 1] & FRAME_IS_ID && raw[FRAME_DATA_SIZE] & LAST_AUX_BIT);
	frame_decode(raw, &survey->id, &frame);
	for (const struct frame_span *span = frame.spans; span < frame.spans + frame.span_count;
	     span++)
		take_span(survey, span->id, frame.bytes + span->start, span->size);
}

static void take_port_byte(struct survey *survey, uint8_t byte)
{
	enum port_event event;

	survey->port_bytes = survey->port.aligned ? survey->port_bytes + 1 : sizeof(FRAME_FSYNC);
	event = port_put(&survey->port, byte, 0);
	note_oddity(survey, event == PORT_BROKEN);
	if (event == PORT_BROKEN)
		end_pieces(survey);
	if (event != PORT_FRAME)
		return;
	survey->has_port_syncs |= survey->port_bytes % FRAME_SIZE != 0;
	survey->port_bytes = 0;
	take_frame(survey, survey->port.frame);
}

void survey_feed(struct survey *survey, const uint8_t *bytes, size_t size)
{
	if (survey->framing == TW_FRAMING_NONE) {
		add_to_head(survey, TRACE_ID_NONE, bytes, size);
		for (size_t at = 0; at < size; at++)
			take_byte(survey, &survey->sources[0], bytes[at]);
	} else if (survey->framing == TW_FRAMING_MEMORY) {
		for (size_t at = 0; at + FRAME_SIZE <= size; at += FRAME_SIZE)
			take_frame(survey, bytes + at);
	} else {
		for (size_t at = 0; at < size; at++)
			if (survey->framing == TW_FRAMING_TPIU ||
			    (survey->block_offset + at) % DSTREAM_BLOCK_SIZE < DSTREAM_DATA_SIZE)
				take_port_byte(survey, bytes[at]);
	}
}
