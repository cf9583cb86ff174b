/*
 * No single sign settles the framing: an A-sync can lie intact in a frame, and packets can spell
 * an FSYNC. So a window of the file is read in every way, and the evidence is weighed.
 */
#include "formats/read/raw/detect.h"

#include "decoder/etm3x/config.h"
#include "decoder/etm4/fields.h"
#include "formats/read/raw/detect_packets.h"

enum {
	WINDOW_SIZE = 32 << 10,
	WINDOW_STEP = WINDOW_SIZE - 4 * DSTREAM_BLOCK_SIZE, /* no A-sync falls between two */
	FULL_SYNC_WEIGHT = 2, /* an A-sync that merely opens the file has 1 */
	DECISIVE_WEIGHT = 3 * FULL_SYNC_WEIGHT,
	FRAMES_PER_ODDITY = 4, /* real frames are better; packets read as frames are far worse */
	STRETCH_SIZE = 256,    /* nearly every such stretch of packets holds a reserved ID */
	FIRST_RESERVED_BYTE = 0xe1, /* the ID byte of 0x70 */
	/*
	 * Sources without a long A-sync are looked for so far. A tight loop's instruction trace can
	 * spell an ITM's packets, so the search for one then goes on as far again.
	 */
	PACKET_SEARCH_SIZE = 1 << 20,
};

struct window {
	uint8_t bytes[WINDOW_SIZE];
	size_t size;
	uint64_t file_size;
	bool is_first;
	uint64_t false_syncs; /* in earlier windows */
};

struct reading {
	struct layout layout;
	uint64_t weight; /* of its A-syncs; 0: they are no trace unit's */
	uint64_t false_syncs;
	uint64_t oddities;
	bool tidy;
	bool has_port_syncs;
};

static struct reading read_as(const struct window *window, enum tw_framing framing, uint32_t start)
{
	struct survey survey = { .framing = framing };
	struct reading reading = { .layout = { .framing = framing, .start = start } };

	/* The end of a cut block counts too, or another reading would win by seeing more. */
	if (framing == TW_FRAMING_DSTREAM) {
		survey.block_offset = DSTREAM_BLOCK_SIZE - start;
		start = 0;
	}
	if (start < window->size)
		survey_feed(&survey, window->bytes + start, window->size - start);
	/* Tables and padding in ordinary files hold many runs of zeros that end in 0x80. */
	if (survey.full_syncs * 2 >= survey.syncs + window->false_syncs)
		reading.weight = FULL_SYNC_WEIGHT * survey.full_syncs;
	if (!reading.weight && survey.opens_with_sync && window->is_first)
		reading.weight = 1;
	/* Each A-sync after the first excuses one new source. */
	reading.tidy = survey.late_oddities <= survey.full_syncs - !!survey.full_syncs +
						       survey.late_frames / FRAMES_PER_ODDITY;
	reading.false_syncs = survey.syncs - survey.full_syncs;
	reading.oddities = survey.oddities;
	reading.has_port_syncs = survey.has_port_syncs;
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
	if (other.weight > best->weight ||
	    (other.weight == best->weight && other.oddities < best->oddities))
		*best = other;
}

/* A file that lost its start still ends with a whole frame or block, so that is tried first. */
static struct reading best_frames(const struct window *window, enum tw_framing only)
{
	uint32_t frame_start = (uint32_t)(window->file_size % FRAME_SIZE);
	uint32_t block_start = (uint32_t)(window->file_size % DSTREAM_BLOCK_SIZE);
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
		struct reading blocks = { 0 };

		if (block_start && block_start < window->file_size)
			keep_better(&blocks, read_as(window, TW_FRAMING_DSTREAM, block_start));
		keep_better(&blocks, read_as(window, TW_FRAMING_DSTREAM, 0));
		if (blocks.has_port_syncs)
			keep_better(&best, blocks);
	}
	if (only && only != TW_FRAMING_MEMORY)
		return best;
	if (frame_start && parities[frame_start % 2])
		keep_better(&best, read_as(window, TW_FRAMING_MEMORY, frame_start));
	for (uint32_t start = 0; start < FRAME_SIZE; start++)
		if (parities[start % 2] && (!start || start != frame_start))
			keep_better(&best, read_as(window, TW_FRAMING_MEMORY, start));
	return best;
}

static bool frames_win(const struct window *window, struct reading frames, struct reading bare)
{
	uint64_t start = frames.layout.start;
	bool in_step = !start || start == window->file_size % FRAME_SIZE;

	if (frames.tidy && in_step)
		return frames.weight && frames.weight >= bare.weight;
	/* One of sixteen ways to cut frames can find an A-sync by chance. */
	return frames.weight > bare.weight && (frames.tidy || frames.weight >= DECISIVE_WEIGHT);
}

static struct layout judge(struct window *window, enum tw_framing only)
{
	struct reading bare = { 0 };
	struct reading frames;

	if (!memchr(window->bytes, ASYNC_END, window->size))
		return bare.layout;
	frames = best_frames(window, only);
	if (!only || only == TW_FRAMING_NONE)
		bare = read_as(window, TW_FRAMING_NONE, 0);
	if (frames_win(window, frames, bare))
		return frames.layout;
	if (bare.weight)
		return bare.layout;
	window->false_syncs += bare.false_syncs;
	return (struct layout){ .framing = TW_FRAMING_AUTO };
}

enum tw_status detect_layout(const struct store *store, enum tw_framing only, struct layout *layout)
{
	uint64_t end = MIN(store->size, (uint64_t)MAX_SEARCH_MIB << 20);
	struct window window = { .file_size = store->size };
	struct layout by_packets = { .framing = TW_FRAMING_AUTO };

	*layout = (struct layout){ .framing = TW_FRAMING_AUTO };
	for (uint64_t at = 0; at < end && !layout->framing; at += WINDOW_STEP) {
		window.size = (size_t)MIN(WINDOW_SIZE, store->size - at);
		window.is_first = !at;
		TRY(store_read(store, at, window.bytes, window.size));
		*layout = judge(&window, only);
		if (!layout->framing && !by_packets.framing && at < PACKET_SEARCH_SIZE) {
			TRY(detect_by_packets(reader_of(window.bytes, window.size), only,
					      &by_packets));
			by_packets.signs_at = at;
			end = by_packets.framing ? MIN(end, at + PACKET_SEARCH_SIZE) : end;
		}
		if (at + window.size == store->size || is_etm3x(by_packets.signs.protocol))
			break;
	}
	if (!layout->framing)
		*layout = by_packets;
	return TW_OK;
}
