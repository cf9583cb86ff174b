#include "decoder/itm/parser.h"

static const char false_packet[] = "bytes were lost, and a sync begins inside a packet";
static const char long_timestamp[] = "a timestamp that is too long";

static bool set(struct tw_packet *packet, enum tw_packet_kind kind, size_t size)
{
	packet->kind = kind;
	packet->size = (uint32_t)size;
	return true;
}

static bool set_bad(struct tw_packet *packet, size_t size, const char *problem)
{
	packet_begin(packet, packet->bytes);
	packet->problem = problem;
	return set(packet, TW_PACKET_BAD, size);
}

static bool set_cut(struct source_bytes bytes, struct tw_packet *packet)
{
	return bytes.final && set_bad(packet, bytes.size, cut_packet);
}

static size_t leading_zeros(const uint8_t *bytes, size_t size)
{
	size_t zeros = 0;

	while (zeros < size && !bytes[zeros])
		zeros++;
	return zeros;
}

/* A sync; or the zeros of an idle port or an unfilled buffer, but for those that a sync needs. */
static bool read_zeros(struct source_bytes bytes, struct tw_packet *packet)
{
	const size_t most = ITM_FILLER_SIZE + ITM_SYNC_ZEROS;
	size_t zeros = leading_zeros(bytes.at, MIN(bytes.size, most));

	if (zeros == most)
		return set(packet, TW_PACKET_IGNORE, ITM_FILLER_SIZE);
	if (zeros == bytes.size)
		return bytes.final && set(packet, TW_PACKET_IGNORE, zeros);
	if (zeros >= ITM_SYNC_ZEROS && bytes.at[zeros] == ITM_SYNC_END)
		return set(packet, TW_PACKET_ASYNC, zeros + 1);
	return set_bad(packet, zeros, "zeros that are no sync");
}

/* Seven bits a byte follow the header. An extension's last byte has eight. */
static bool read_payload(struct source_bytes bytes, struct tw_packet *packet,
			 enum tw_packet_kind kind, unsigned most)
{
	for (unsigned size = 1; size <= most; size++) {
		if (size == bytes.size)
			return set_cut(bytes, packet);

		uint8_t byte = bytes.at[size];
		bool is_whole = size == most && kind == TW_PACKET_EXTENSION;

		packet->value |= (is_whole ? byte : byte & ITM_DIGIT) << 7 * (size - 1);
		if (is_whole || !(byte & ITM_MORE))
			return set(packet, kind, 1 + size);
	}
	return set_bad(packet, 1, long_timestamp);
}

static bool is_local_timestamp(uint8_t header)
{
	return !(header & ITM_TYPE) && header != ITM_SYNC &&
	       (header < ITM_OVERFLOW || header >= ITM_LONG_TIMESTAMP);
}

/* It reads past the end. A size above 1 + ITM_MAX_PAYLOAD means that it is too long. */
static ALWAYS_INLINE void read_local_timestamp(const uint8_t *bytes, struct tw_packet *packet)
{
	const uint64_t more_bits = UINT64_C(0x8080808080), too_long = more_bits << 8 & ~more_bits;
	const uint64_t word = load_le64(bytes);
	const unsigned size = 1 + (unsigned)__builtin_ctzll((~word & more_bits) | too_long) / 8;
	const uint32_t digits = (uint32_t)((word & (BIT(8 * size) - 1)) >> 8);
	uint32_t ticks = 0;

	for (unsigned i = 0; i < ITM_MAX_PAYLOAD; i++)
		ticks |= (uint32_t)(digits >> 8 * i & ITM_DIGIT) << 7 * i;
	packet->cycles = size > 1 ? ticks : (uint32_t)FIELD_GET(ITM_SHORT, word);
	packet->value = size > 1 ? FIELD_GET(ITM_DELAY, word) : 0;
	packet->has_cycles = true;
	set(packet, TW_PACKET_LOCAL_TIMESTAMP, size);
}

static bool check_local_timestamp(struct source_bytes bytes, struct tw_packet *packet)
{
	if (MIN(packet->size, 1 + ITM_MAX_PAYLOAD) > bytes.size)
		return set_cut(bytes, packet);
	return packet->size <= 1 + ITM_MAX_PAYLOAD || set_bad(packet, 1, long_timestamp);
}

static bool read_extension(struct source_bytes bytes, struct tw_packet *packet)
{
	uint8_t header = bytes.at[0];
	bool is_whole = header & ITM_MORE
				? read_payload(bytes, packet, TW_PACKET_EXTENSION, ITM_MAX_PAYLOAD)
				: set(packet, TW_PACKET_EXTENSION, 1);

	if (packet->kind == TW_PACKET_EXTENSION)
		packet->value = packet->value << __builtin_popcountll(ITM_SHORT) |
				FIELD_GET(ITM_SHORT, header);
	return is_whole;
}

static bool read_protocol_packet(struct source_bytes bytes, struct tw_packet *packet)
{
	uint8_t header = bytes.at[0];

	if (header == ITM_SYNC)
		return read_zeros(bytes, packet);
	if (header == ITM_OVERFLOW)
		return set(packet, TW_PACKET_OVERFLOW, 1);
	if (is_local_timestamp(header)) {
		read_local_timestamp(bytes.at, packet);
		return check_local_timestamp(bytes, packet);
	}
	if (header & ITM_EXTENSION)
		return read_extension(bytes, packet);
	if (header == ITM_GLOBAL_TIMESTAMP_1)
		return read_payload(bytes, packet, TW_PACKET_TIMESTAMP_PART, ITM_MAX_PAYLOAD);
	if (header == ITM_GLOBAL_TIMESTAMP_2)
		return read_payload(bytes, packet, TW_PACKET_TIMESTAMP_PART,
				    ITM_MAX_GLOBAL_PAYLOAD);
	return set_bad(packet, 1, "a reserved header");
}

/* It reads past the end. */
static ALWAYS_INLINE void read_source_packet(const uint8_t *bytes, struct tw_packet *packet)
{
	const unsigned payload = 1U << FIELD_GET(ITM_SIZE, bytes[0]) >> 1;

	packet->bits = (uint8_t)(8 * payload);
	packet->value = load_le32(bytes + 1) & (BIT(packet->bits) - 1);
	packet->channel = (uint16_t)FIELD_GET(ITM_ADDRESS, bytes[0]);
	set(packet, bytes[0] & ITM_HARDWARE ? TW_PACKET_HARDWARE : TW_PACKET_STIMULUS, 1 + payload);
}

ALWAYS_INLINE bool itm_read_packet(struct source_bytes bytes, struct tw_packet *packet)
{
	packet_begin(packet, bytes.at);
	if (!(bytes.at[0] & ITM_SIZE))
		return read_protocol_packet(bytes, packet);
	read_source_packet(bytes.at, packet);
	return LIKELY(packet->size <= bytes.size) || set_cut(bytes, packet);
}

static ALWAYS_INLINE void add_page(uint8_t page, struct tw_packet *packet)
{
	packet->channel = (uint16_t)(packet->channel +
				     ITM_PAGE_PORTS * page * (packet->kind == TW_PACKET_STIMULUS));
}

static uint8_t trailing_zeros(const struct tw_packet *packet)
{
	uint8_t zeros = 0;

	if (packet->bytes[0] == ITM_SYNC)
		return 0;
	while (!packet->bytes[packet->size - 1 - zeros])
		zeros++;
	return zeros;
}

/* Five zeros and 0x80 are always a sync. Do the bytes complete one that needs zeros before them? */
static enum itm_verdict completes_sync(struct source_bytes bytes, size_t zeros_before)
{
	size_t zeros = leading_zeros(bytes.at, MIN(bytes.size, ITM_SYNC_ZEROS));

	if (!zeros_before || zeros == ITM_SYNC_ZEROS)
		return ITM_NO;
	if (zeros == bytes.size)
		return bytes.final ? ITM_NO : ITM_NEEDS_MORE;
	return zeros_before + zeros >= ITM_SYNC_ZEROS && bytes.at[zeros] == ITM_SYNC_END ? ITM_YES
											 : ITM_NO;
}

/*
 * A packet that ends in zeros is false if a sync begins in them. Syncs recur, so after the first
 * it can wait for the next byte. A stream without them may fall silent, so there it is given at
 * once.
 */
static bool check_zeros(struct itm_parser *parser, struct source_bytes bytes,
			struct tw_packet *packet)
{
	uint8_t zeros = trailing_zeros(packet);
	enum itm_verdict is_false =
		parser->has_syncs ? completes_sync(bytes_from(bytes, packet->size), zeros) : ITM_NO;

	if (is_false == ITM_YES)
		return set_bad(packet, packet->size - zeros, false_packet);
	parser->trailing_zeros = parser->has_syncs ? 0 : zeros;
	return is_false == ITM_NO;
}

/* The first packet replaces the low bits that it holds, and the second all of the others. */
static void merge_timestamp(struct itm_parser *parser, struct tw_packet *packet)
{
	uint64_t replaced = (BIT(7 * (packet->size - 1)) - 1) & ITM_GLOBAL_LOW;

	if (packet->bytes[0] == ITM_GLOBAL_TIMESTAMP_2) {
		replaced = ~ITM_GLOBAL_LOW;
		packet->value = FIELD_PREP(~ITM_GLOBAL_LOW, packet->value);
		parser->has_high_bits = true;
	} else if (packet->value & ITM_GLOBAL_WRAP) {
		parser->has_high_bits = false;
	}
	parser->timestamp = (parser->timestamp & ~replaced) | (packet->value & replaced);
	packet->value =
		parser->has_high_bits ? parser->timestamp : parser->timestamp & ITM_GLOBAL_LOW;
	if (parser->has_high_bits)
		packet->kind = TW_PACKET_TIMESTAMP;
}

static void update_state(struct itm_parser *parser, struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_TIMESTAMP_PART:
		merge_timestamp(parser, packet);
		break;
	case TW_PACKET_EXTENSION:
		if (!(packet->bytes[0] & (ITM_MORE | ITM_HARDWARE)))
			parser->page = (uint8_t)packet->value;
		break;
	case TW_PACKET_ASYNC:
		parser->is_aligned = parser->has_syncs = true;
		parser->page = 0;
		break;
	case TW_PACKET_BAD:
		/* The chip may have been reset, or the damage have spelled a page. */
		parser->is_aligned = false;
		parser->page = 0;
		break;
	default:
		break;
	}
}

/* The rest of a sync that began in a packet which has been given: its zeros, and then its end. */
static void read_rest_of_sync(struct itm_parser *parser, struct source_bytes bytes,
			      struct tw_packet *packet)
{
	size_t zeros = leading_zeros(bytes.at, bytes.size);

	packet_begin(packet, bytes.at);
	if (zeros)
		set_bad(packet, zeros, false_packet);
	else
		set(packet, TW_PACKET_ASYNC, 1);
	parser->trailing_zeros = zeros ? ITM_SYNC_ZEROS : 0;
	update_state(parser, packet);
}

static ALWAYS_INLINE bool parse_aligned(struct itm_parser *parser, struct source_bytes bytes,
					struct tw_packet *packet)
{
	if (!itm_read_packet(bytes, packet))
		return false;
	if (UNLIKELY(packet->size == bytes.size || !bytes.at[packet->size]) &&
	    !check_zeros(parser, bytes, packet))
		return false;
	add_page(parser->page, packet);
	if (!packet->bits)
		update_state(parser, packet);
	return true;
}

/* How many bytes are to be skipped next. False if more are needed to tell. */
static bool count_skipped(const struct itm_parser *parser, struct source_bytes bytes,
			  size_t *skipped)
{
	for (*skipped = 0; *skipped < ITM_FILLER_SIZE; ++*skipped) {
		if (*skipped == bytes.size)
			return bytes.final;

		enum itm_verdict verdict = itm_is_aligned(bytes_from(bytes, *skipped),
							  !parser->has_begun && !*skipped);

		if (verdict != ITM_NO)
			return verdict == ITM_YES;
	}
	return true;
}

static NEVER_INLINE bool parse_in_doubt(struct itm_parser *parser, struct source_bytes bytes,
					struct tw_packet *packet)
{
	enum itm_verdict is_sync = completes_sync(bytes, parser->trailing_zeros);
	size_t skipped = 0;

	if (is_sync == ITM_YES)
		read_rest_of_sync(parser, bytes, packet);
	if (is_sync != ITM_NO)
		return is_sync == ITM_YES;
	parser->trailing_zeros = 0;
	if (!parser->is_aligned && !count_skipped(parser, bytes, &skipped))
		return false;
	parser->has_begun = true;
	parser->is_aligned = skipped < ITM_FILLER_SIZE;
	if (!skipped)
		return parse_aligned(parser, bytes, packet);
	packet_begin(packet, bytes.at);
	return set(packet, TW_PACKET_UNSYNCED, skipped);
}

bool itm_parse(struct itm_parser *parser, struct source_bytes bytes, struct tw_packet *packet)
{
	if (UNLIKELY(!parser->is_aligned || parser->trailing_zeros))
		return parse_in_doubt(parser, bytes, packet);
	return parse_aligned(parser, bytes, packet);
}

size_t itm_parse_plain(const struct itm_parser *parser, struct plain_bytes bytes,
		       struct plain_packets *packets, uint32_t *taken)
{
	const uint8_t page = parser->page;
	uint32_t at = 0;
	size_t count = 0;

	if (!parser->is_aligned || parser->trailing_zeros)
		return 0;
	for (; at < bytes.starts; count++) {
		const uint8_t *header = bytes.at + at;
		struct tw_packet packet = { 0 };

		if (*header & ITM_SIZE)
			read_source_packet(header, &packet);
		else if (is_local_timestamp(*header))
			read_local_timestamp(header, &packet);
		else
			break;
		/* A sync may begin in its zeros. */
		if (packet.size > 1 + ITM_MAX_PAYLOAD || !header[packet.size])
			break;
		add_page(page, &packet);
		packet_set_plain(packets, count, at, &packet);
		at += packet.size;
	}
	*taken += at;
	return count;
}
