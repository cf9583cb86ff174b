/*
 * No single sign settles the framing: an A-sync can lie intact in a frame, and packets can spell
 * an FSYNC. So a window of the file is read in every way, and the evidence is weighed.
 */
#include "formats/raw/detect.h"

enum {
	WINDOW_SIZE = 32 << 10,
	WINDOW_STEP = WINDOW_SIZE - 4 * SURVEY_BLOCK_SIZE, /* no A-sync falls between two */
	MAX_CENSUS_MIB = 64,
	FULL_SYNC_WEIGHT = 8,  /* against one oddity */
	FRAMES_PER_ODDITY = 4, /* real frames are better; packets read as frames are far worse */
	STRETCH_SIZE = 256,    /* nearly every such stretch of packets holds a reserved ID */
	FIRST_RESERVED_BYTE = 0xe1, /* the ID byte of 0x70 */
	ASYNC_END = 0x80,
};

struct window {
	uint8_t bytes[WINDOW_SIZE];
	size_t size;
	uint64_t file_size;
	uint64_t false_syncs; /* in earlier windows */
};

struct reading {
	struct layout layout;
	uint64_t weight; /* of its A-syncs; 0: they are no trace unit's */
	uint64_t syncs;
	uint64_t oddities;
	bool tidy;
	bool has_port_syncs;
};

static struct reading read_as(const struct window *window, enum tw_framing framing, uint32_t start)
{
	struct survey survey = { .framing = framing };
	struct reading reading = { .layout = { .framing = framing, .start = start } };
	uint64_t convincing;

	if (start < window->size)
		survey_feed(&survey, window->bytes + start, window->size - start);
	/* Tables and padding in ordinary files hold many runs of zeros that end in 0x80. */
	convincing = MAX(survey.full_syncs, framing == TW_FRAMING_NONE ? survey.exact_syncs : 0);
	reading.tidy = survey.oddities * FRAMES_PER_ODDITY <= survey.frames;
	if (reading.tidy && !window->false_syncs)
		convincing = MAX(convincing, survey.exact_syncs);
	if (convincing * 2 > survey.syncs + window->false_syncs ||
	    survey.full_syncs * 2 >= survey.syncs + MIN(window->false_syncs, 2))
		reading.weight = survey.full_syncs * (FULL_SYNC_WEIGHT - 1) + convincing;
	reading.syncs = survey.syncs;
	reading.oddities = survey.oddities;
	reading.has_port_syncs = survey.port_syncs;
	return reading;
}

/* Saves reading packets as frames in eight ways. Barriers, being 0xff, are let pass. */
static bool may_be_frames(const struct window *window, size_t parity)
{
	size_t stretches = window->size / STRETCH_SIZE;
	size_t clean = 0;

	for (size_t i = 0; i < stretches; i++) {
		const uint8_t *bytes = window->bytes + i * STRETCH_SIZE;
		size_t at = parity;

		while (at < STRETCH_SIZE &&
		       (bytes[at] < FIRST_RESERVED_BYTE || !(bytes[at] & 1) || bytes[at] == 0xff))
			at += 2;
		clean += at >= STRETCH_SIZE;
	}
	return clean >= stretches / 8;
}

/* Of equals, the earlier stays. */
static void keep_better(struct reading *best, struct reading other)
{
	if (other.weight &&
	    (!best->weight || other.weight + best->oddities > best->weight + other.oddities))
		*best = other;
}

/* A file that lost its start still ends with a whole frame or block, so that is tried first. */
static struct reading best_frames(const struct window *window, enum tw_framing only)
{
	uint32_t frame_start = (uint32_t)(window->file_size % SURVEY_FRAME_SIZE);
	uint32_t block_start = (uint32_t)(window->file_size % SURVEY_BLOCK_SIZE);
	bool has_fsync = memmem(window->bytes, window->size, "\xff\xff\xff\x7f", sizeof(uint32_t));
	bool parities[] = { may_be_frames(window, 0), may_be_frames(window, 1) };
	struct reading best = { 0 };

	if (has_fsync && (!only || only == TW_FRAMING_TPIU)) {
		struct reading port = read_as(window, TW_FRAMING_TPIU, 0);

		/* Frames with only barriers between them come from memory. */
		if (port.has_port_syncs)
			keep_better(&best, port);
	}
	if (has_fsync && (!only || only == TW_FRAMING_DSTREAM)) {
		struct reading blocks = read_as(window, TW_FRAMING_DSTREAM, 0);

		if (block_start)
			keep_better(&blocks, read_as(window, TW_FRAMING_DSTREAM, block_start));
		if (blocks.has_port_syncs)
			keep_better(&best, blocks);
	}
	if (only && only != TW_FRAMING_MEMORY)
		return best;
	if (frame_start && parities[frame_start % 2])
		keep_better(&best, read_as(window, TW_FRAMING_MEMORY, frame_start));
	for (uint32_t start = 0; start < SURVEY_FRAME_SIZE; start++)
		if (parities[start % 2] && (!start || start != frame_start))
			keep_better(&best, read_as(window, TW_FRAMING_MEMORY, start));
	return best;
}

static bool frames_win(const struct window *window, struct reading frames, struct reading bare)
{
	uint32_t start = frames.layout.start;
	bool in_step = !start || start == window->file_size % SURVEY_FRAME_SIZE;

	if (!bare.weight || !frames.weight)
		return frames.weight;
	if (frames.tidy)
		return frames.weight > bare.weight || (frames.weight == bare.weight && in_step);
	return frames.weight >= bare.weight + FULL_SYNC_WEIGHT;
}

static struct layout judge(struct window *window, enum tw_framing only)
{
	struct reading bare = { 0 };
	struct reading frames;

	if (!memchr(window->bytes, ASYNC_END, window->size))
		return bare.layout;
	frames = best_frames(window, only);
	if (!only)
		bare = read_as(window, TW_FRAMING_NONE, 0);
	if (frames_win(window, frames, bare))
		return frames.layout;
	if (bare.weight)
		return bare.layout;
	window->false_syncs += bare.syncs;
	return (struct layout){ .framing = TW_FRAMING_AUTO };
}

enum tw_status detect_layout(const struct store *store, enum tw_framing only, struct layout *layout)
{
	uint64_t end = MIN(store->size, (uint64_t)MAX_SEARCH_MIB << 20);
	struct window window = { .file_size = store->size };

	*layout = (struct layout){ .framing = TW_FRAMING_AUTO };
	for (uint64_t at = 0; at < end && !layout->framing; at += WINDOW_STEP) {
		window.size = (size_t)MIN(WINDOW_SIZE, store->size - at);
		TRY(store_read(store, at, window.bytes, window.size));
		*layout = judge(&window, only);
		if (at + window.size == store->size)
			break;
	}
	return TW_OK;
}

enum tw_status detect_sources(const struct store *store, struct layout layout, bool ids[SURVEY_IDS])
{
	struct survey survey = { .framing = layout.framing, .ids_only = true };
	bool huge = store->size > (uint64_t)MAX_CENSUS_MIB << 20;
	uint8_t bytes[WINDOW_SIZE];

	for (uint64_t at = layout.start; !huge && at < store->size; at += sizeof(bytes)) {
		size_t size = (size_t)MIN(sizeof(bytes), store->size - at);

		TRY(store_read(store, at, bytes, size));
		survey_feed(&survey, bytes, size);
	}
	for (unsigned id = 0; id < SURVEY_IDS; id++)
		ids[id] = is_source_id(id) && (huge || survey.sources[id].synced);
	return TW_OK;
}
