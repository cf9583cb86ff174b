/*
 * Bare packets seldom pass for frames, but frames can be cut in several ways that all give the
 * same few IDs. The right one leaves the fewest oddities in them, and faults in the packets.
 */
#include "formats/read/raw/detect_packets.h"

#include "decoder/etm3x/config.h"

enum {
	FAULT_COST = 8, /* in bytes of sound packets */
	/* An ITM has at least this share of all but zeros, or another's A-syncs would tell. */
	BYTES_PER_ITM_BYTE = 4,
	OPENING_SIZE = 2 << 10,
	CLEAR_LEAD = 4 * FRAME_SIZE, /* more than the parts of frames at both ends can give */
};

struct packet_reading {
	struct layout layout; /* its signs show nothing if the reading is no good */
	int64_t score;
};

static void weigh(struct packet_reading *reading, const struct survey *survey,
		  const struct packet_signs signs[TRACE_ID_COUNT], struct reader window)
{
	size_t bytes = 0;

	for (size_t at = 0; at < window.size; at++)
		bytes += window.data[at] != 0;
	reading->score = -FAULT_COST * (int64_t)survey->oddities;
	for (const struct packet_signs *of = signs; of < signs + TRACE_ID_COUNT; of++) {
		reading->score += of->sound - FAULT_COST * (int64_t)of->faulty;
		/* Frames can pass for bare atoms and addresses, and then give a byte more each. */
		if (is_etm3x(of->protocol) && survey->framing != TW_FRAMING_NONE) {
			reading->score += of->sound / (FRAME_SIZE / 2);
			id_set_add(&reading->layout.etm3x_ids, (uint8_t)(of - signs));
		}
		/* An STM's sign is sure enough for a buffer that ends in old memory. */
		if (of->protocol == TW_PROTOCOL_STM ||
		    (shows_source(of) &&
		     of->sound >= MIN(bytes / BYTES_PER_ITM_BYTE, AMPLE_SOUND_BYTES))) {
			reading->layout.signs = *of;
			reading->layout.signs_id = (uint8_t)(of - signs);
		}
	}
}

/* Of equals, the earlier stays. */
static enum tw_status try_reading(struct packet_reading *best, struct reader window,
				  enum tw_framing framing, uint32_t start)
{
	struct packet_reading reading = { .layout = { .framing = framing, .start = start } };
	struct bytes heads[TRACE_ID_COUNT] = { 0 };
	struct packet_signs signs[TRACE_ID_COUNT];
	struct survey survey = { .framing = framing, .heads = heads };

	survey_feed(&survey, window.data + start, window.size - start);

	enum tw_status status = packet_signs_read(heads, signs);

	/* Frames with only barriers between them come from memory. */
	if (status == TW_OK && (framing <= TW_FRAMING_MEMORY || survey.has_port_syncs))
		weigh(&reading, &survey, signs, window);
	if (shows_source(&reading.layout.signs) &&
	    (!best->layout.framing || reading.score > best->score))
		*best = reading;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		ARRAY_FREE(&heads[id]);
	return status;
}

/* If the frames slip, most of the window may be cut otherwise than its opening. */
static enum tw_status fit_to_opening(struct layout *layout, struct reader window)
{
	const struct reader opening = reader_of(window.data, OPENING_SIZE);
	struct packet_reading best = { 0 };

	TRY(try_reading(&best, opening, TW_FRAMING_MEMORY, (uint32_t)layout->start));
	best.score += CLEAR_LEAD;
	for (uint32_t start = 0; start < FRAME_SIZE; start++)
		TRY(try_reading(&best, opening, TW_FRAMING_MEMORY, start));
	if (best.layout.framing)
		layout->start = best.layout.start;
	return TW_OK;
}

enum tw_status detect_by_packets(struct reader window, enum tw_framing only, struct layout *layout)
{
	struct packet_reading best = { 0 };

	/* A few frames can pass for an ITM's bare packets, but those do not open with an FSYNC. */
	if (!only && window.size >= sizeof(FRAME_FSYNC) && load_le32(window.data) == FRAME_FSYNC) {
		TRY(try_reading(&best, window, TW_FRAMING_TPIU, 0));
		TRY(try_reading(&best, window, TW_FRAMING_DSTREAM, 0));
		only = best.layout.framing;
	}
	for (enum tw_framing framing = TW_FRAMING_NONE;
	     framing <= TW_FRAMING_DSTREAM &&
	     (best.layout.framing != TW_FRAMING_NONE || is_etm3x(best.layout.signs.protocol));
	     framing++) {
		const size_t starts =
			MIN(framing == TW_FRAMING_MEMORY ? FRAME_SIZE : 1, window.size);

		for (uint32_t start = 0; start < starts && (!only || only == framing); start++)
			TRY(try_reading(&best, window, framing, start));
	}
	*layout = best.layout;
	return layout->framing == TW_FRAMING_MEMORY && window.size > OPENING_SIZE
		       ? fit_to_opening(layout, window)
		       : TW_OK;
}
