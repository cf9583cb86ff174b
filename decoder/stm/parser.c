#include "decoder/stm/parser.h"

#include "decoder/stm/fields.h"

enum {
	/* Skipped bytes are shown this many at a time, wherever the input was cut. */
	UNSYNCED_SIZE = 16,
	/* The nibbles that hold any ASYNC which begins in so many bytes. */
	SEARCH_NIBBLES = 2 * UNSYNCED_SIZE + STM_ASYNC_NIBBLES + 1,
};

struct form {
	uint8_t kind;	 /* enum tw_packet_kind; 0 for an opcode that an STM does not send */
	uint8_t nibbles; /* of the payload */
	bool marked;
	bool has_timestamp;
};

/* Sixteen places for each length of opcode, by its last nibble. */
#define PLACE(opcode) (((opcode) > 0xff ? 32U : (opcode) > 0xf ? 16U : 0U) + (opcode) % 16)

/* clang-format off */
#define DATA_FORMS(d4, d8, marked, has_timestamp) \
	[PLACE(d4)] = { TW_PACKET_STIMULUS, 1, marked, has_timestamp }, \
	[PLACE(d8)] = { TW_PACKET_STIMULUS, 2, marked, has_timestamp }, \
	{ TW_PACKET_STIMULUS, 4, marked, has_timestamp }, \
	{ TW_PACKET_STIMULUS, 8, marked, has_timestamp }, \
	{ TW_PACKET_STIMULUS, 16, marked, has_timestamp }

static const struct form forms[3 * 16] = {
	DATA_FORMS(STM_D4, STM_D8, false, false),
	DATA_FORMS(STM_D4_M, STM_D8_M, true, false),
	DATA_FORMS(STM_D4_TS, STM_D8_TS, false, true),
	DATA_FORMS(STM_D4_MTS, STM_D8_MTS, true, true),
	[PLACE(STM_FLAG)] = { TW_PACKET_STIMULUS, .marked = true },
	[PLACE(STM_FLAG_TS)] = { TW_PACKET_STIMULUS, .marked = true, .has_timestamp = true },
	[PLACE(STM_NULL)] = { .kind = TW_PACKET_IGNORE },
	[PLACE(STM_NULL_TS)] = { TW_PACKET_TIMESTAMP, .has_timestamp = true },
	[PLACE(STM_M8)] = { TW_PACKET_MASTER, .nibbles = 2 },
	[PLACE(STM_C8)] = { TW_PACKET_CHANNEL, .nibbles = 2 },
	[PLACE(STM_C16)] = { TW_PACKET_CHANNEL, .nibbles = 4 },
	[PLACE(STM_MERR)] = { TW_PACKET_OVERFLOW, .nibbles = 2 },
	[PLACE(STM_GERR)] = { TW_PACKET_OVERFLOW, .nibbles = 2 },
	[PLACE(STM_VERSION)] = { TW_PACKET_VERSION, .nibbles = 1 },
	[PLACE(STM_TRIG)] = { TW_PACKET_EVENT, .nibbles = 2 },
	[PLACE(STM_TRIG_TS)] = { TW_PACKET_EVENT, .nibbles = 2, .has_timestamp = true },
	[PLACE(STM_FREQ)] = { TW_PACKET_FREQUENCY, .nibbles = 8 },
};
/* clang-format on */

/* A read may pass the end, and then means nothing. So that is checked before any decision. */
struct nibbles {
	const uint8_t *bytes;
	uint32_t at;
	uint32_t end;
	bool final;
};

/* The next 15 or more, from the bottom of a word up. */
static ALWAYS_INLINE uint64_t peek(const struct nibbles *in)
{
	return load_le64(in->bytes + in->at / 2) >> in->at % 2 * 4;
}

static ALWAYS_INLINE unsigned take_nibble(struct nibbles *in)
{
	unsigned nibble = peek(in) & 0xf;

	in->at++;
	return nibble;
}

/* A value of up to 16. */
static ALWAYS_INLINE uint64_t take(struct nibbles *in, unsigned count)
{
	const uint64_t low_nibbles = UINT64_C(0x0f0f0f0f0f0f0f0f);
	const uint64_t last = in->bytes[in->at / 2 + sizeof(last)] * (in->at % 2);
	const uint64_t word = __builtin_bswap64(peek(in) | last << 60);
	const unsigned half_shift = 32 - 2 * count;

	in->at += count;
	return ((word & low_nibbles) << 4 | (word >> 4 & low_nibbles)) >> half_shift >> half_shift;
}

/* Returns its PLACE(). After F comes a second nibble, and after F0 a third. */
static ALWAYS_INLINE unsigned take_opcode(struct nibbles *in)
{
	const uint64_t next = peek(in);
	const unsigned escapes = (unsigned)((next & 0xf) == 0xf) + ((next & 0xff) == 0x0f);

	in->at += escapes + 1;
	return 16 * escapes + (next >> 4 * escapes & 0xf);
}

static ALWAYS_INLINE bool end_packet(struct stm_parser *parser, struct tw_packet *packet,
				     enum tw_packet_kind kind, uint32_t end)
{
	packet->kind = kind;
	packet->size = (end + 1) / 2;
	parser->is_mid_byte = end % 2;
	return true;
}

/* An ASYNC may begin right after the packet's first nibble, so the search for one begins there. */
static bool give_up(struct stm_parser *parser, struct nibbles in, struct tw_packet *packet,
		    const char *problem)
{
	bool is_cut = in.at > in.end;

	if (is_cut && !in.final)
		return false;
	packet_begin(packet, in.bytes);
	packet->problem = is_cut ? cut_packet : problem;
	parser->is_aligned = false;
	return end_packet(parser, packet, TW_PACKET_BAD,
			  is_cut ? in.end : parser->is_mid_byte + 1U);
}

/* Steps over a run of F, and the nibble after it. Was that an ASYNC? */
static bool take_async(struct nibbles *in, uint32_t limit)
{
	uint32_t start = in->at;
	unsigned nibble;

	do
		nibble = take_nibble(in);
	while (nibble == 0xf && in->at < limit && in->at <= in->end);
	return !nibble && in->at - start > STM_ASYNC_NIBBLES && in->at <= in->end;
}

static bool seek(struct stm_parser *parser, struct nibbles in, struct tw_packet *packet)
{
	while (in.at < MIN(in.end, SEARCH_NIBBLES)) {
		uint32_t start = in.at;

		if (!take_async(&in, SEARCH_NIBBLES))
			continue;
		/* It is found again after the bytes before it. */
		if (start / 2)
			return end_packet(parser, packet, TW_PACKET_UNSYNCED, start / 2 * 2);
		parser->is_aligned = true;
		return end_packet(parser, packet, TW_PACKET_ASYNC, in.at);
	}
	return (in.end >= SEARCH_NIBBLES || in.final) &&
	       end_packet(parser, packet, TW_PACKET_UNSYNCED, MIN(in.end, 2 * UNSYNCED_SIZE));
}

/* For an opcode that has no form. The nibbles go on after it. */
static NEVER_INLINE bool parse_other(struct stm_parser *parser, struct nibbles in, unsigned place,
				     struct tw_packet *packet)
{
	if (place != PLACE(STM_ASYNC))
		return give_up(parser, in, packet, "a reserved opcode");
	in.at = parser->is_mid_byte;
	if (take_async(&in, SEARCH_NIBBLES))
		return end_packet(parser, packet, TW_PACKET_ASYNC, in.at);
	return give_up(parser, in, packet, "a broken ASYNC");
}

static uint64_t from_gray_code(uint64_t gray)
{
	for (unsigned shift = 1; shift < 64; shift *= 2)
		gray ^= gray >> shift;
	return gray;
}

/* Its nibbles replace the low ones of the last. False if its length is reserved. */
static ALWAYS_INLINE bool take_timestamp(struct nibbles *in, uint64_t *timestamp)
{
	unsigned length = take_nibble(in);
	unsigned count = length == STM_LENGTH_16 ? 16 : length + (length == STM_LENGTH_14);

	if (UNLIKELY(length == STM_LENGTH_RESERVED))
		return false;
	*timestamp = (*timestamp & UINT64_MAX << 2 * count << 2 * count) | take(in, count);
	return true;
}

static ALWAYS_INLINE void update_source(struct stm_parser *parser, unsigned place, uint64_t payload)
{
	switch (place) {
	case PLACE(STM_C8):
		parser->channel = (uint16_t)((parser->channel & GENMASK(15, 8)) | payload);
		break;
	case PLACE(STM_C16):
		parser->channel = (uint16_t)payload;
		break;
	case PLACE(STM_M8):
		parser->master = (uint8_t)payload;
		parser->channel = 0;
		break;
	case PLACE(STM_MERR):
		parser->channel = 0;
		break;
	case PLACE(STM_VERSION):
		parser->is_gray = payload == STM_VERSION_GRAY;
		parser->channel = parser->master = 0;
		break;
	case PLACE(STM_GERR):
		parser->channel = parser->master = 0;
		break;
	default:
		break;
	}
}

static ALWAYS_INLINE void set_fields(struct stm_parser *parser, unsigned place, struct form form,
				     struct tw_packet *packet)
{
	if (form.kind == TW_PACKET_STIMULUS)
		packet->bits = (uint8_t)(4 * form.nibbles);
	else
		update_source(parser, place, packet->value);
	packet->master = parser->master;
	packet->channel = parser->channel;
	packet->marked = form.marked;
	if (!form.has_timestamp)
		return;
	packet->has_timestamp = true;
	packet->timestamp = parser->is_gray ? from_gray_code(parser->timestamp) : parser->timestamp;
	if (place == PLACE(STM_NULL_TS))
		packet->value = packet->timestamp;
}

bool stm_parse(struct stm_parser *parser, struct source_bytes bytes, struct tw_packet *packet)
{
	struct nibbles in = { bytes.at, parser->is_mid_byte, 2 * bytes.size, bytes.final };
	uint64_t timestamp = parser->timestamp;

	packet_begin(packet, bytes.at);
	if (UNLIKELY(!parser->is_aligned))
		return seek(parser, in, packet);

	const unsigned place = take_opcode(&in);
	const struct form form = forms[place];

	if (UNLIKELY(!form.kind))
		return parse_other(parser, in, place, packet);
	packet->value = take(&in, form.nibbles);
	if (UNLIKELY((form.has_timestamp && !take_timestamp(&in, &timestamp)) || in.at > in.end))
		return give_up(parser, in, packet, "a timestamp of a reserved length");
	if (UNLIKELY(place == PLACE(STM_VERSION) && packet->value != STM_VERSION_BINARY &&
		     packet->value != STM_VERSION_GRAY))
		return give_up(parser, in, packet, "an unknown version");
	parser->timestamp = timestamp;
	set_fields(parser, place, form, packet);
	return end_packet(parser, packet, form.kind, in.at);
}

size_t stm_parse_plain(struct stm_parser *shared, struct plain_bytes bytes,
		       struct plain_packets *packets, uint32_t *taken)
{
	const uint64_t others = BIT(0) | BIT(TW_PACKET_OVERFLOW) | BIT(TW_PACKET_VERSION);
	struct stm_parser parser = *shared; /* so that it can stay in registers */
	uint32_t at = parser.is_mid_byte;
	size_t count = 0;

	for (; parser.is_aligned && count < MAX_PLAIN_ITEMS && at / 2 < bytes.starts; count++) {
		struct nibbles in = { .bytes = bytes.at, .at = at };
		const unsigned place = take_opcode(&in);
		const struct form form = forms[place];
		struct tw_packet packet = { .kind = form.kind, .value = take(&in, form.nibbles) };

		if (others & BIT(form.kind) ||
		    (form.has_timestamp && !take_timestamp(&in, &parser.timestamp)))
			break;
		set_fields(&parser, place, form, &packet);
		packet.size = (in.at + 1) / 2 - at / 2;
		packet_set_plain(packets, count, at / 2, &packet);
		at = in.at;
	}
	parser.is_mid_byte = at % 2;
	*shared = parser;
	*taken += at / 2;
	return count;
}
