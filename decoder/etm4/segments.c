/*
 * Parses the commonest packets straight into batches of segments: atoms, plain addresses, and what
 * can lie between them without becoming a flow op. It stops at anything else, in the state that
 * parser.c and flow_ops.c would have reached.
 */
#include "base/processor.h"
#include "decoder/etm4/atoms.h"
#include "decoder/etm4/front_end.h"

_Static_assert((int)WINDOW_READS <= (int)SOURCE_SLACK, "a table reads past the end of a buffer");
_Static_assert((int)WINDOW_SIZE <= (int)MAX_BATCH_SEGMENTS, "a segment has at least a byte");
_Static_assert((int)ETM_ADDRESS_HISTORY == (int)ADDRESS_HISTORY, "chunk entries hold the history");

enum {
	/* Atoms too many for one segment are taken this many packets at a time: more recur less. */
	OPEN_SEGMENT_PACKETS = 4,
	/* Ranges are large, and those of a whole window would not stay in the processor's cache. */
	RANGES_BATCH_SIZE = 96,
	/* In place of a size in the table: parsing ends here. */
	STOP = UINT8_MAX,
	MAX_TIMESTAMP_SIZE = 1 + 9 + 2,
	/* Up to this depth, and from a queue this short, no batch can fill the queue. */
	MAX_BATCH_DEPTH = MAX_QUEUED_OPS / 4,
};

/* The packets that batches pass over, as bits. */
enum passed {
	PASS_TIMESTAMPS = 1 << 0,
	PASS_CYCLE_COUNTS = 1 << 1,
	PASS_COMMITS = 1 << 2, /* and cancels: the trace unit speculates */
};

/* How far a batch has got. */
struct cursor {
	const uint8_t *bytes; /* the window */
	size_t at;
	struct flow_segment *segment; /* the next to fill in */
	uint64_t *address;	      /* past the newest */
	uint64_t depth;		      /* uncommitted P0 elements */
};

/* What stays the same through a batch. */
struct batch_rules {
	const struct etm4 *etm;
	struct segment_parser *parser;
	size_t until;	 /* no segment begins here or later */
	size_t end;	 /* and none reaches past here */
	unsigned passed; /* enum passed */
	struct segment_hash hash;
};

/* As address_sent(). */
typedef uint64_t unpack_function(const struct address_forms *forms, size_t form, uint64_t payload);

static ALWAYS_INLINE uint64_t load_packets(const uint8_t *bytes, size_t count)
{
	static const uint64_t masks[] = { 0,
					  GENMASK(7, 0),
					  GENMASK(15, 0),
					  GENMASK(23, 0),
					  GENMASK(31, 0),
					  GENMASK(39, 0),
					  GENMASK(47, 0),
					  GENMASK(55, 0) };

	return load_le64(bytes) & masks[count];
}

static ALWAYS_INLINE void speculate(const struct batch_rules *rules, struct cursor *cursor,
				    uint64_t packets)
{
	cursor->depth =
		MIN(cursor->depth + atoms_in_packets(packets), rules->etm->config.max_speculation);
}

static ALWAYS_INLINE void put_segment(struct flow_segment *segment, uint64_t atoms, uint64_t target,
				      uint32_t slot, size_t at)
{
	segment->atoms = atoms;
	segment->target = target;
	segment->slot = slot;
	segment->place = (uint32_t)at;
}

static ALWAYS_INLINE void add_open(const struct batch_rules *rules, struct cursor *cursor,
				   uint64_t packets, size_t at)
{
	struct segment_batch *batch = &rules->parser->batch;

	batch->open[batch->open_count++] = (uint16_t)(cursor->segment - batch->items);
	put_segment(cursor->segment++, packets | SEGMENT_OPEN, 0,
		    segment_slot(rules->hash, cursor->address[-1], packets, 0), at);
}

/* Takes the closed segment that the table has at the cursor. */
static ALWAYS_INLINE void take_closed(const struct batch_rules *rules, struct cursor *cursor,
				      size_t size, bool speculates, unpack_function *unpack)
{
	const struct length_table *table = &rules->parser->table;
	const struct address_forms *forms = &rules->etm->forms;
	size_t count = table->atom_packets[cursor->at];
	size_t form = table->forms[cursor->at + count];
	uint64_t packets = load_packets(cursor->bytes + cursor->at, count);
	uint64_t address = unpack(forms, form, load_le64(cursor->bytes + cursor->at + count + 1)) |
			   address_kept(forms, form, cursor->address);

	put_segment(cursor->segment++, packets, address,
		    segment_slot(rules->hash, cursor->address[-1], packets, address), cursor->at);
	*cursor->address++ = address;
	cursor->at += size;
	if (speculates)
		speculate(rules, cursor, packets);
}

/* The size of a number of one byte or two; 0 if it is longer. */
static ALWAYS_INLINE size_t short_varint_size(const uint8_t *bytes)
{
	return bytes[0] & VARINT_MORE ? (bytes[1] & VARINT_MORE ? 0 : 2) : 1;
}

static ALWAYS_INLINE size_t timestamp_size(const uint8_t *bytes)
{
	uint64_t ends = ~load_le64(bytes + 1) & UINT64_C(0x8080808080808080);
	size_t size = 1 + (ends ? (size_t)__builtin_ctzll(ends) / 8 + 1 : 9);

	if (!(bytes[0] & TIMESTAMP_HAS_CYCLES))
		return size;
	return short_varint_size(bytes + size) ? size + short_varint_size(bytes + size) : 0;
}

/* The size of a cycle count, and the commit in it. 0 if it has a rare form. */
static ALWAYS_INLINE size_t cycle_count_size(const uint8_t *bytes, bool commits, uint64_t *commit)
{
	uint8_t header = bytes[0];

	if (header >= ETM_CYCLES_F3) {
		*commit = commits ? FIELD_GET(CYCLES_F3_COMMIT, header) + 1 : 0;
		return 1;
	}
	if (header == ETM_CYCLES_F2) {
		*commit = commits ? FIELD_GET(CYCLES_F2_COMMIT, bytes[1]) + 1 : 0;
		return 2;
	}
	*commit = commits ? bytes[1] : 0;
	if (header != ETM_CYCLES_F1 || *commit & VARINT_MORE ||
	    !short_varint_size(bytes + 1 + commits))
		return 0;
	return 1U + commits + short_varint_size(bytes + 1 + commits);
}

/* Takes back the newest packets, if they have exactly so many atoms. */
static ALWAYS_INLINE bool cancel_packets(uint64_t *packets, uint32_t count)
{
	uint64_t left = *packets;

	for (uint32_t cancelled = 0; cancelled != count;) {
		uint32_t last = segment_packet_count(left);

		if (!last-- || cancelled > count)
			return false;
		cancelled += etm_atom_counts[(uint8_t)(left >> 8 * last)];
		left &= BIT(8 * last) - 1;
	}
	*packets = left;
	return true;
}

/* Passes over the packet at the cursor, which comes after some atom packets. False if it cannot. */
static ALWAYS_INLINE bool pass_packet(const struct batch_rules *rules, struct cursor *cursor,
				      uint64_t *packets, bool speculates)
{
	const uint8_t *bytes = cursor->bytes + cursor->at;
	uint64_t resolved = 0;
	size_t size = 0;

	if (cursor->at + MAX_TIMESTAMP_SIZE > rules->end)
		return false;
	if (speculates && (bytes[0] == ETM_COMMIT || bytes[0] == ETM_CANCEL_F1)) {
		resolved = bytes[1];
		size = resolved & VARINT_MORE ? 0 : 2;
	} else if (bytes[0] >= ETM_CYCLES_F2 && bytes[0] < ETM_DATA_SYNC) {
		if (rules->passed & PASS_CYCLE_COUNTS)
			size = cycle_count_size(bytes, rules->etm->config.cycle_counts_commit,
						&resolved);
	} else if ((bytes[0] & ~TIMESTAMP_HAS_CYCLES) == ETM_TIMESTAMP) {
		if (rules->passed & PASS_TIMESTAMPS)
			size = timestamp_size(bytes);
	}
	if (!size || (speculates && resolved > cursor->depth) ||
	    (speculates && bytes[0] == ETM_CANCEL_F1 &&
	     !cancel_packets(packets, (uint32_t)resolved)))
		return false;
	cursor->depth -= speculates ? resolved : 0;
	cursor->at += size;
	return true;
}

/*
 * Takes atoms that no address follows, and the packets after them that are passed over. The atoms
 * join the next segment if they fit, so that such packets do not multiply the kinds of segment.
 * False if the batch ends here.
 */
static ALWAYS_INLINE bool take_interrupted(const struct batch_rules *rules, struct cursor *cursor,
					   bool speculates, unpack_function *unpack)
{
	const struct length_table *table = &rules->parser->table;
	const size_t start = cursor->at;
	uint64_t packets = load_packets(cursor->bytes + start, table->atom_packets[start]);
	bool goes_on;

	cursor->at += table->atom_packets[start];
	if (speculates)
		speculate(rules, cursor, packets);
	while ((goes_on = pass_packet(rules, cursor, &packets, speculates)) &&
	       cursor->bytes[cursor->at] < ETM_ADDRESS_MATCH && cursor->at < rules->until &&
	       cursor->at - start < INT8_MAX)
		;
	goes_on &= cursor->at < rules->until;
	if (!packets)
		return goes_on;

	const uint32_t count = segment_packet_count(packets);

	if (!goes_on || table->sizes[cursor->at] > MAX_SEGMENT_SIZE ||
	    count + table->atom_packets[cursor->at] > MAX_SEGMENT_PACKETS) {
		add_open(rules, cursor, packets, start);
		return goes_on;
	}

	struct flow_segment *joined = cursor->segment;
	const size_t skipped = cursor->at - start - count;

	take_closed(rules, cursor, table->sizes[cursor->at], speculates, unpack);
	joined->atoms = joined->atoms << 8 * count | packets;
	joined->slot =
		segment_slot(rules->hash, cursor->address[-2], joined->atoms, joined->target);
	joined->place = (uint32_t)(start | FIELD_PREP(PLACE_SPLIT, count) |
				   FIELD_PREP(PLACE_SKIPPED, skipped));
	return true;
}

/* The hot loop. The table has a STOP wherever it can pass the end of the batch. */
static ALWAYS_INLINE void parse(const struct batch_rules *given, struct cursor *result,
				bool speculates, unpack_function *unpack)
{
	const struct batch_rules rules = *given;
	struct cursor cursor = *result;

	for (;;) {
		size_t size = rules.parser->table.sizes[cursor.at];

		if (LIKELY(size <= MAX_SEGMENT_SIZE)) {
			take_closed(&rules, &cursor, size, speculates, unpack);
		} else if (size == RUN_TOO_LONG) {
			uint64_t packets =
				load_packets(cursor.bytes + cursor.at, OPEN_SEGMENT_PACKETS);

			add_open(&rules, &cursor, packets, cursor.at);
			cursor.at += OPEN_SEGMENT_PACKETS;
			if (speculates)
				speculate(&rules, &cursor, packets);
		} else if (size == STOP || !take_interrupted(&rules, &cursor, speculates, unpack)) {
			break;
		}
	}
	*result = cursor;
}

#ifdef __x86_64__
BMI2 static ALWAYS_INLINE uint64_t unpack_bmi2(const struct address_forms *forms, size_t form,
					       uint64_t payload)
{
	return _pdep_u64(_pext_u64(payload, forms->payload[form]), forms->sent[form]);
}

BMI2 static NEVER_INLINE void parse_bmi2(const struct batch_rules *rules, struct cursor *cursor)
{
	if (rules->passed & PASS_COMMITS)
		parse(rules, cursor, true, unpack_bmi2);
	else
		parse(rules, cursor, false, unpack_bmi2);
}
#endif

static NEVER_INLINE void parse_portable(const struct batch_rules *rules, struct cursor *cursor)
{
	if (rules->passed & PASS_COMMITS)
		parse(rules, cursor, true, address_sent);
	else
		parse(rules, cursor, false, address_sent);
}

static bool uses_vectors(const struct etm4 *etm)
{
	return !etm->follower->thread->capture->tuning.portable && processor_has_avx2() &&
	       processor_has_fast_bmi2();
}

void etm4_make_length_table(const struct etm4 *etm, struct length_table *table,
			    const uint8_t *bytes, size_t size)
{
	CHOOSE_X86(uses_vectors(etm), length_table_avx2, length_table_portable)(table, bytes, size);
}

/* Makes the table for a window from the buffer's place, up to an index or the greatest size. */
static void make_table(const struct etm4 *etm, struct segment_parser *parser,
		       const struct source_turn *turn, uint32_t until)
{
	const struct source_buffer *buffer = turn->buffer;
	const size_t size = MIN(until - buffer->at, WINDOW_SIZE);
	const size_t end = turn->end - buffer->at;
	uint8_t *sizes = parser->table.sizes;

	parser->window_start = buffer->at;
	parser->window_end = buffer->at + (uint32_t)size;
	etm4_make_length_table(etm, &parser->table, buffer->bytes + buffer->at, size);
	memset(sizes + size, STOP, MAX_SEGMENT_SIZE);

	/* In bytes, so that it is vectorised: for a short trace it is much of the work. */
	uint8_t left = (uint8_t)MIN(end, RUN_TOO_LONG);

	for (size_t at = end - left; at < size; at++, left--)
		sizes[at] |= sizes[at] > left ? STOP : 0;
}

/* Parses from the buffer's place to the end of the window, and moves the front end's state on. */
static ALWAYS_INLINE struct cursor parse_batch(struct etm4 *etm, struct segment_parser *parser,
					       const struct source_turn *turn, unsigned passed)
{
	struct source_buffer *buffer = turn->buffer;
	struct segment_batch *batch = &parser->batch;
	const struct batch_rules rules = { etm,
					   parser,
					   parser->window_end - parser->window_start,
					   turn->end - parser->window_start,
					   passed,
					   follower_segment_hash(etm->follower) };
	struct cursor cursor = { .bytes = buffer->bytes + parser->window_start,
				 .at = buffer->at - parser->window_start,
				 .segment = batch->room + 1,
				 .address =
					 parser_list_history(&etm->state.parser, parser->addresses),
				 .depth = etm->queue.depth };

	batch->atoms_of_packet = etm_atom_headers;
	batch->implied_packet = 0;
	batch->reparse = NULL;
	batch->buffer = buffer;
	batch->hash = rules.hash;
	batch->first_byte = parser->window_start;
	batch->items = cursor.segment;
	batch->open_count = 0;
	CHOOSE_X86(uses_vectors(etm), parse_bmi2, parse_portable)(&rules, &cursor);
	batch->end = cursor.segment;
	buffer->at = parser->window_start + (uint32_t)cursor.at;
	parser_take_history(&etm->state.parser, cursor.address);
	return cursor;
}

/* An address that equals one of the history may have been sent as a match with it. */
static uint8_t history_used(const uint64_t *before, const uint64_t *addresses, const uint64_t *end)
{
	if (end - addresses < ETM_ADDRESS_HISTORY || addresses[0] == before[2])
		return 3;
	return addresses[0] == before[1] || addresses[1] == before[1] ? 2 : 1;
}

static void take_new_chunk(struct etm4 *etm, struct segment_parser *parser,
			   const struct source_turn *turn, const struct chunk_parser *chunks,
			   unsigned passed)
{
	struct new_chunk chunk = { .start = turn->buffer->at };

	memcpy(chunk.history_before, chunks->history, sizeof(chunk.history_before));

	struct cursor cursor = parse_batch(etm, parser, turn, passed);

	chunk.history_used = history_used(chunk.history_before,
					  parser->addresses + ETM_ADDRESS_HISTORY, cursor.address);
	if (turn->buffer->at < parser->window_end)
		follow_segments(etm->follower, &parser->batch);
	else
		follow_new_chunk(etm->follower, &parser->batch, chunks, &chunk);
}

static unsigned packets_to_pass(const struct etm4 *etm)
{
	bool speculates = etm->config.max_speculation;

	/* A context that is still in the queue could make the follower want timestamps. */
	return (unsigned)(FIELD_PREP(PASS_TIMESTAMPS,
				     !follower_wants_timestamps(etm->follower) && !speculates) |
			  FIELD_PREP(PASS_CYCLE_COUNTS,
				     !follower_wants_cycle_counts(etm->follower)) |
			  FIELD_PREP(PASS_COMMITS, speculates));
}

/*
 * Sets up the next window, after any known chunks. False if there is nothing more to parse in it.
 */
static bool open_window(struct etm4 *etm, struct segment_parser *parser,
			const struct source_turn *turn, unsigned passed)
{
	struct source_buffer *buffer = turn->buffer;
	const struct chunk_parser chunks = {
		etm->state.parser.history,
		(uint16_t)(passed << 2 | (unsigned)etm->config.cycle_counts_commit << 1 |
			   etm->state.parser.aarch64)
	};
	struct chunk_miss miss = { turn->end, false };

	if (follower_walks_ranges(etm->follower))
		miss.until = MIN(turn->end, buffer->at + RANGES_BATCH_SIZE);
	else if (!(passed & PASS_COMMITS))
		miss = follow_chunks(etm->follower, buffer, turn->end, &chunks);
	if (buffer->at >= miss.until)
		return false;
	make_table(etm, parser, turn, miss.until);
	if (miss.is_due)
		take_new_chunk(etm, parser, turn, &chunks, passed);
	return !miss.is_due;
}

void etm4_take_segments(struct etm4 *etm, struct segment_parser *parser,
			const struct source_turn *turn)
{
	const unsigned passed = packets_to_pass(etm);

	if (etm->config.max_speculation > MAX_BATCH_DEPTH ||
	    speculation_size(&etm->queue) > MAX_BATCH_DEPTH)
		return;
	address_forms_set_state(&etm->forms, etm->state.parser.aarch64);
	if (turn->buffer->at >= parser->window_end && !open_window(etm, parser, turn, passed))
		return;
	if (parser->table.sizes[turn->buffer->at - parser->window_start] == STOP)
		return;

	struct cursor cursor = parse_batch(etm, parser, turn, passed);

	if (passed & PASS_COMMITS)
		speculation_add_segments(&etm->queue, &parser->batch, cursor.depth);
	else
		follow_segments(etm->follower, &parser->batch);
}
