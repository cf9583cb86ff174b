#include "formats/raw/survey.h"

enum {
	ASYNC_ZEROS = 11,
	ASYNC_END = 0x80,
	TRACE_INFO = 0x01,
	TRACE_INFO_SECTIONS = 0x1f, /* the bits of its control byte */
	EVENT = 0x70,
	EVENT_MASK = 0xf0,
	VARINT_MORE = 0x80,
	ID_PADDING = 0x00,
	ID_UNKNOWN = 0x7f, /* no frame can name it */
	AUX = SURVEY_FRAME_SIZE - 1,
	FSYNC = 0x7fffffff,
	HSYNC = 0x7fff,
	BARRIER_FSYNCS = 4,
	BLOCK_DATA = 504,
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
	if (source->step == AFTER_SYNC && (byte & EVENT_MASK) == EVENT)
		return AFTER_SYNC;
	if (source->step == AFTER_SYNC)
		return byte == TRACE_INFO ? AT_CONTROL : SEARCHING;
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

static ALWAYS_INLINE void take_byte(struct survey *survey, struct survey_source *source,
				    uint8_t byte)
{
	if (UNLIKELY(source->step != SEARCHING))
		source->step = (uint8_t)check_trace_info(survey, source, byte);
	if (UNLIKELY(byte == ASYNC_END && source->zeros >= ASYNC_ZEROS)) {
		survey->syncs++;
		survey->exact_syncs += source->zeros == ASYNC_ZEROS;
		source->synced = true;
		source->step = AFTER_SYNC;
	}
	source->zeros = byte ? 0 : (uint8_t)MIN(source->zeros + 1, ASYNC_ZEROS + 1);
}

static void note_oddity(struct survey *survey, bool odd)
{
	survey->oddities += odd && survey->syncs;
}

static void take_data(struct survey *survey, uint8_t byte)
{
	if (is_source_id(survey->id))
		take_byte(survey, &survey->sources[survey->id], byte);
	else
		note_oddity(survey, survey->id == ID_PADDING && byte);
}

/* A sink has few sources, so that even a valid ID is a little odd the first time. */
static void take_id(struct survey *survey, uint8_t id)
{
	note_oddity(survey, id != ID_PADDING && (!is_source_id(id) || !survey->sources[id].seen));
	survey->sources[id].seen = true;
	survey->id = id;
}

static bool is_settled(const struct survey *survey, uint8_t id)
{
	return survey->sources[id].synced || !is_source_id(id);
}

/* Steps over a frame if it can tell of no new source. */
static bool skip_frame(struct survey *survey, const uint8_t *frame)
{
	const uint64_t id_flags = 0x0001000100010001;
	uint8_t id = survey->id;

	if (!is_settled(survey, id))
		return false;
	for (size_t half = 0; half < SURVEY_FRAME_SIZE; half += sizeof(uint64_t))
		for (uint64_t left = load_le64(frame + half) & id_flags; left; left &= left - 1) {
			id = frame[half + (size_t)__builtin_ctzll(left) / 8] >> 1;
			if (!is_settled(survey, id))
				return false;
		}
	survey->id = id;
	return true;
}

static void take_frame(struct survey *survey, const uint8_t *frame)
{
	if (survey->ids_only && skip_frame(survey, frame))
		return;
	if (load_le32(frame) == FSYNC && load_le32(frame + sizeof(uint32_t) * 3) == FSYNC) {
		survey->id = ID_UNKNOWN;
		return;
	}
	survey->frames += survey->syncs != 0;
	for (unsigned at = 0; at < AUX; at += 2) {
		bool aux = frame[AUX] >> at / 2 & 1;
		bool is_id = frame[at] & 1;
		bool last = at + 1 == AUX;

		if (!is_id)
			take_data(survey, frame[at] | aux);
		/* The aux bit delays a change of ID by a byte. */
		note_oddity(survey, is_id && aux && (last || frame[at] >> 1 == survey->id));
		if (is_id && (!aux || last))
			take_id(survey, frame[at] >> 1);
		if (!last)
			take_data(survey, frame[at + 1]);
		if (is_id && aux && !last)
			take_id(survey, frame[at] >> 1);
	}
}

static void take_fsync(struct survey *survey)
{
	/* Its first three bytes were taken for a frame's. */
	note_oddity(survey, survey->aligned && survey->filled != 3);
	survey->aligned = true;
	survey->filled = 0;
	survey->idle++;
}

static void take_port_byte(struct survey *survey, uint8_t byte)
{
	survey->recent = survey->recent >> 8 | (uint32_t)byte << 24;
	if (survey->recent == FSYNC) {
		take_fsync(survey);
		return;
	}
	if (!survey->aligned)
		return;
	survey->frame[survey->filled++] = byte;
	if (survey->filled % 2 == 0 && survey->recent >> 16 == HSYNC) {
		survey->filled -= 2;
		survey->port_syncs++;
	} else if (survey->filled == SURVEY_FRAME_SIZE) {
		survey->port_syncs += survey->idle && survey->idle != BARRIER_FSYNCS;
		survey->idle = 0;
		survey->filled = 0;
		take_frame(survey, survey->frame);
	}
}

void survey_feed(struct survey *survey, const uint8_t *bytes, size_t size)
{
	if (survey->framing == TW_FRAMING_NONE) {
		for (size_t at = 0; at < size; at++)
			take_byte(survey, &survey->sources[0], bytes[at]);
	} else if (survey->framing == TW_FRAMING_MEMORY) {
		for (size_t at = 0; at + SURVEY_FRAME_SIZE <= size; at += SURVEY_FRAME_SIZE)
			take_frame(survey, bytes + at);
	} else {
		for (size_t at = 0; at < size; at++)
			if (survey->framing == TW_FRAMING_TPIU ||
			    at % SURVEY_BLOCK_SIZE < BLOCK_DATA)
				take_port_byte(survey, bytes[at]);
	}
}
