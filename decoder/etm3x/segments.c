/*
 * Parses atoms and plain addresses straight into batches of segments, and stops at anything else.
 * A segment's word is its atom packets as they lie in the trace. Cycle counts would make those all
 * differ, so in cycle-accurate trace it is the atoms alone, above a 1 that no packet has.
 */
#include "decoder/etm3x/front_end.h"

#define TOP_BITS (EACH_BYTE * ETM3X_MORE)

enum {
	/* No segment begins nearer to the end than this, so none needs to check for it. */
	MARGIN = 16,
	MAX_BATCH_SIZE = PLACE_START - MARGIN,
	/* Where atoms are too many for one segment, they are cut after so many: more recur less. */
	OPEN_PTM_PACKETS = 4,
	MAX_PTM_PACKETS = 5,
	OPEN_PTM_ATOMS = 16,
	OPEN_ETM3_PACKETS = MAX_SEGMENT_PACKETS,
	OPEN_ETM3_ATOMS = 46,
	PTM_PACKET_OF_E = 0x84,
};

struct etm3x_batch {
	struct segment_batch batch; /* first: a pointer to it is a pointer to this */
	const struct etm3x *etm;
};

/* How far a batch has got. */
struct cursor {
	const uint8_t *bytes;
	size_t at;
	size_t until; /* no segment begins here or later */
	struct flow_segment *segment;
	uint32_t position; /* the last address, with POSITION_THUMB */
	bool alternative;
	struct segment_hash hash;
};

void etm3x_prepare_segments(struct etm3x *etm)
{
	for (unsigned header = ETM3X_ATOMS; header <= UINT8_MAX; header += 2) {
		const uint8_t bytes[] = { (uint8_t)header, 0 };
		struct tw_packet packet;
		struct etm3x_parse parse = { .in = reader_of(bytes, sizeof(bytes)),
					     .parser.alignment = ETM3X_ALIGNED,
					     .config = &etm->config,
					     .packet = &packet };

		etm3x_parse(&parse, etm->rules->parse, true);
		etm->atoms_of_header[header] =
			(uint32_t)(packet.problem ? 0 : packet.atoms | BIT(packet.atom_count));
	}
}

static ALWAYS_INLINE size_t first_top_bit(uint64_t word)
{
	return (size_t)__builtin_ctzll(word) / 8;
}

/* Of a cycle-accurate PTM's count, whose first byte may be an atom packet's header. */
static ALWAYS_INLINE size_t count_size(const uint8_t *bytes)
{
	const uint64_t last_possible = (uint64_t)ETM3X_MORE << 8 * (PTM_COUNT_MORE_BYTES - 1);

	if (LIKELY(!(bytes[0] & PTM_COUNT_MORE)))
		return 1;
	return 2 + first_top_bit((~(uint64_t)load_le32(bytes + 1) & TOP_BITS) | last_possible);
}

/*
 * Takes the Branch Address at the cursor, if there is one with no more than an A32 or T32 address.
 */
static ALWAYS_INLINE bool take_address(struct cursor *cursor)
{
	const uint64_t bytes = load_le64(cursor->bytes + cursor->at);
	const size_t size = first_top_bit((~bytes & TOP_BITS) |
					  ETM3X_MORE << 8 * (ETM3X_MAX_ADDRESS_SIZE - 1)) +
			    1;
	const uint8_t last = cursor->bytes[cursor->at + size - 1];
	uint32_t thumb = cursor->position & POSITION_THUMB;

	if (UNLIKELY(!(bytes & BRANCH_HEADER)) ||
	    UNLIKELY(last & etm3x_can_flag(size, cursor->alternative) * BRANCH_EXCEPTION))
		return false;
	if (size == ETM3X_MAX_ADDRESS_SIZE) {
		if (UNLIKELY(last < BRANCH_A32 || last >= BRANCH_JAZELLE))
			return false;
		thumb = etm3x_isa_of(last) == ETM3X_T32;
	}
	cursor->position = etm3x_merge_address(cursor->position, bytes, size, cursor->alternative,
					       ETM3X_A32 - thumb) |
			   thumb;
	cursor->at += size;
	return true;
}

/* Ends a segment whose atoms lie from start up to the cursor. False if it has nothing at all. */
static ALWAYS_INLINE bool end_segment(struct segment_batch *batch, struct cursor *cursor,
				      size_t start, uint64_t word)
{
	const uint32_t from = cursor->position;
	const bool is_closed = take_address(cursor);
	const uint64_t target = is_closed ? cursor->position : 0;

	if (!is_closed && !word)
		return false;
	if (!is_closed)
		batch->open[batch->open_count++] = (uint16_t)(cursor->segment - batch->items);
	*cursor->segment++ = (struct flow_segment){ is_closed ? word : word | SEGMENT_OPEN, target,
						    segment_slot(cursor->hash, from, word, target),
						    (uint32_t)start };
	return true;
}

/*
 * The top bit of each byte that is no atom packet; in ETMv3 also of one that is empty or reserved.
 */
static ALWAYS_INLINE uint64_t other_packets(uint64_t bytes, bool is_ptm)
{
	uint64_t others = ~bytes | bytes << 7;

	if (!is_ptm) {
		others |= ~((bytes & ~TOP_BITS) + ~TOP_BITS);
		others |= bytes << 6 & ((bytes & EACH_BYTE * 0x70) + EACH_BYTE * 0x70);
	}
	return others & TOP_BITS;
}

/* The hot loop. */
static ALWAYS_INLINE void parse_plain(struct segment_batch *batch, struct cursor *result,
				      bool is_ptm)
{
	struct cursor cursor = *result;

	while (cursor.at < cursor.until && cursor.segment < batch->room + 1 + MAX_BATCH_SEGMENTS) {
		const size_t start = cursor.at;
		const uint64_t bytes = load_le64(cursor.bytes + start);
		const uint64_t others = other_packets(bytes, is_ptm) &
					(is_ptm ? GENMASK(8 * MAX_PTM_PACKETS + 7, 0) : UINT64_MAX);
		const size_t count = others   ? first_top_bit(others)
				     : is_ptm ? OPEN_PTM_PACKETS
					      : OPEN_ETM3_PACKETS;

		cursor.at += count;
		if (!end_segment(batch, &cursor, start, bytes & (BIT(8 * count) - 1)))
			break;
	}
	*result = cursor;
}

static ALWAYS_INLINE void parse_cycle_accurate(struct etm3x_batch *own, struct cursor *result,
					       bool is_ptm)
{
	const uint32_t *atoms_of_header = own->etm->atoms_of_header;
	struct segment_batch *batch = &own->batch;
	struct cursor cursor = *result;

	while (cursor.at < cursor.until && cursor.segment < batch->room + 1 + MAX_BATCH_SEGMENTS) {
		const size_t start = cursor.at;
		uint64_t atoms = ATOMS_NONE, more;
		uint32_t count = 0;

		while ((more = atoms_of_header[cursor.bytes[cursor.at]]) &&
		       cursor.at < cursor.until &&
		       count < (is_ptm ? OPEN_PTM_ATOMS : OPEN_ETM3_ATOMS)) {
			atoms += (more - 1) << count;
			count += atoms_count(more);
			cursor.at += is_ptm ? count_size(cursor.bytes + cursor.at) : 1;
		}
		if (!end_segment(batch, &cursor, start, count ? atoms << 1 | 1 : 0)) {
			cursor.at = start;
			break;
		}
		if (is_ptm && !(cursor.segment[-1].atoms & SEGMENT_OPEN))
			cursor.at += count_size(cursor.bytes + cursor.at);
	}
	*result = cursor;
}

static NEVER_INLINE void parse(struct etm3x_batch *own, struct cursor *cursor)
{
	const struct etm3x_config *config = &own->etm->config;

	if (config->cycle_accurate && config->is_ptm)
		parse_cycle_accurate(own, cursor, true);
	else if (config->cycle_accurate)
		parse_cycle_accurate(own, cursor, false);
	else if (config->is_ptm)
		parse_plain(&own->batch, cursor, true);
	else
		parse_plain(&own->batch, cursor, false);
}

/* Gives the ops that the packets would have given one by one, but for their cycles. */
static void reparse(struct follower *follower, const struct segment_batch *batch,
		    const struct flow_segment *segment)
{
	const struct etm3x *etm = ((const struct etm3x_batch *)batch)->etm;
	const bool is_ptm = etm->config.is_ptm;
	const uint8_t *bytes = batch->buffer->bytes;
	struct flow_op op = { .kind = is_ptm ? OP_ATOMS : OP_INSTRUCTIONS };
	uint32_t at = batch->first_byte + segment->place, atoms;

	for (;
	     at < batch->first_byte + segment[1].place && (atoms = etm->atoms_of_header[bytes[at]]);
	     at += is_ptm && etm->config.cycle_accurate ? (uint32_t)count_size(bytes + at) : 1) {
		op.offset = source_buffer_offset(batch->buffer, at);
		op.count = atoms_count(atoms);
		op.value = atoms ^ BIT(op.count);
		follow_segment_op(follower, &op);
	}
	if (segment->atoms & SEGMENT_OPEN)
		return;
	op.offset = source_buffer_offset(batch->buffer, at);
	op.value = op.count = 1;
	if (is_ptm)
		follow_segment_op(follower, &op);
	follow_segment_op(follower, &(struct flow_op){ .kind = OP_ADDRESS,
						       .offset = op.offset,
						       .value = segment->target });
}

/* Can nothing before an index be cancelled? So it is if an instruction comes next. */
static bool is_final(const struct etm3x *etm, const struct cursor *cursor, size_t at)
{
	const size_t end = MIN(at, cursor->until) + MARGIN;

	if (!etm->rules->commit)
		return true;
	while (at < end && etm->atoms_of_header[cursor->bytes[at]] == ATOMS_NONE)
		at++;
	return at < end && etm->atoms_of_header[cursor->bytes[at]];
}

/* Leaves the last segments to be parsed again, if they could still be cancelled. */
static void end_batch(struct etm3x *etm, struct segment_batch *batch, struct cursor *cursor)
{
	const struct flow_segment *last;

	while (cursor->segment > batch->items && !is_final(etm, cursor, cursor->at)) {
		cursor->at = (--cursor->segment)->place;
		batch->open_count -= !!(cursor->segment->atoms & SEGMENT_OPEN);
	}
	batch->end = cursor->segment;
	batch->end->place = (uint32_t)cursor->at;
	batch->buffer->at += (uint32_t)cursor->at;
	for (last = batch->end - 1; last >= batch->items && last->atoms & SEGMENT_OPEN;)
		last--;
	if (last < batch->items)
		return;
	etm->state.parser.address = (uint32_t)(last->target & ~POSITION_THUMB);
	etm->state.parser.isa = last->target & POSITION_THUMB ? ETM3X_T32 : ETM3X_A32;
}

void etm3x_take_segments(struct etm3x *etm, const struct source_turn *turn)
{
	struct source_buffer *buffer = turn->buffer;
	const size_t size = turn->end - buffer->at;
	struct etm3x_batch own;
	struct segment_batch *batch = &own.batch;
	struct cursor cursor = {
		.bytes = buffer->bytes + buffer->at,
		.until = MIN(size - MARGIN, MAX_BATCH_SIZE),
		.segment = batch->room + 1,
		.position = etm->state.parser.address | (etm->state.parser.isa == ETM3X_T32),
		.alternative = etm->config.alternative_addresses,
		.hash = follower_segment_hash(etm->follower),
	};

	if (size <= MARGIN || !is_final(etm, &cursor, 0))
		return;
	own.etm = etm;
	batch->atoms_of_packet = etm->atoms_of_header;
	batch->implied_packet = PTM_PACKET_OF_E;
	batch->reparse = etm->config.is_ptm && !etm->config.cycle_accurate ? NULL : reparse;
	batch->buffer = buffer;
	batch->hash = cursor.hash;
	batch->first_byte = buffer->at;
	batch->items = cursor.segment;
	batch->open_count = 0;
	parse(&own, &cursor);
	end_batch(etm, batch, &cursor);
	etm3x_commit(etm);
	follow_segments(etm->follower, batch);
}
