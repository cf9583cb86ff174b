/*
 * Bare packets seldom pass for frames, but frames can be cut in several ways that all give the
 * same few IDs. The right one leaves the fewest oddities in them, and faults in the packets.
 */
#include "formats/read/raw/detect_records.h"

enum {
	FAULT_COST = 8, /* in bytes of sound packets */
	/* An ITM has at least this share of all but zeros, or another's A-syncs would tell. */
	BYTES_PER_ITM_BYTE = 4,
};

struct record_reading {
	struct layout layout; /* its records show nothing if the reading is no good */
	int64_t score;
};

static void weigh(struct record_reading *reading, const struct survey *survey,
		  const struct record_signs signs[TRACE_ID_COUNT], struct reader window)
{
	size_t bytes = 0;

	for (size_t at = 0; at < window.size; at++)
		bytes += window.data[at] != 0;
	reading->score = -FAULT_COST * (int64_t)survey->oddities;
	for (const struct record_signs *of = signs; of < signs + TRACE_ID_COUNT; of++) {
		reading->score += of->sound - FAULT_COST * (int64_t)of->faulty;
		/* An STM's sign is sure enough for a buffer that ends in old memory. */
		if (of->protocol == TW_PROTOCOL_STM ||
		    (shows_records(of) && of->sound >= bytes / BYTES_PER_ITM_BYTE))
			reading->layout.records = *of;
	}
}

/* Of equals, the earlier stays. */
static enum tw_status try_reading(struct record_reading *best, struct reader window,
				  enum tw_framing framing, uint32_t start)
{
	struct record_reading reading = { .layout = { .framing = framing, .start = start } };
	struct bytes heads[TRACE_ID_COUNT] = { 0 };
	struct record_signs signs[TRACE_ID_COUNT];
	struct survey survey = { .framing = framing, .heads = heads };

	survey_feed(&survey, window.data + start, window.size - start);

	enum tw_status status = record_signs_read(heads, signs);

	/* Frames with only barriers between them come from memory. */
	if (status == TW_OK && (framing <= TW_FRAMING_MEMORY || survey.has_port_syncs))
		weigh(&reading, &survey, signs, window);
	if (shows_records(&reading.layout.records) &&
	    (!best->layout.framing || reading.score > best->score))
		*best = reading;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		ARRAY_FREE(&heads[id]);
	return status;
}

enum tw_status detect_records(struct reader window, enum tw_framing only, struct layout *layout)
{
	struct record_reading best = { 0 };

	for (enum tw_framing framing = TW_FRAMING_NONE;
	     framing <= TW_FRAMING_DSTREAM && best.layout.framing != TW_FRAMING_NONE; framing++) {
		const size_t starts = MIN(framing == TW_FRAMING_MEMORY ? FRAME_SIZE : 1, window.size);

		for (uint32_t start = 0; start < starts && (!only || only == framing); start++)
			TRY(try_reading(&best, window, framing, start));
	}
	*layout = best.layout;
	return TW_OK;
}
