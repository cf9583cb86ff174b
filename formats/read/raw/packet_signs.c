#include "formats/read/raw/packet_signs.h"

#include "decoder/itm/parser.h"
#include "decoder/stm/fields.h"
#include "decoder/stm/parser.h"
#include "formats/read/raw/infer.h"

enum {
	/* Real ITM is far better. Frames, other trace and other files are far worse. */
	SOUND_PER_FAULTY = 4,
	/*
	 * Any few bytes can spell a packet or two, and so can text. So some of the headers must
	 * recur, and some must be no characters.
	 */
	HEADERS_PER_SIGN = 4,
	LEAST_REPEATS = 2,
	/* What is no frames gives many IDs, and the few bytes of one may well spell packets. */
	FEW_IDS = 6,
};

static uint32_t itm_control_for(const struct tw_packet *packet)
{
	if (packet->kind == TW_PACKET_HARDWARE)
		return ITMTCR_TXENA;
	return packet->kind == TW_PACKET_LOCAL_TIMESTAMP ? ITMTCR_TSENA : 0;
}

static bool is_faulty(const struct tw_packet *packet)
{
	return packet->kind == TW_PACKET_UNSYNCED ||
	       (packet->kind == TW_PACKET_BAD && packet->problem != cut_packet) ||
	       (packet->kind == TW_PACKET_HARDWARE && !dwt_is_known(packet));
}

/* The headers of the packets that carry values. */
struct headers {
	uint32_t count;
	uint32_t unprintable;
	uint32_t repeats;
	bool has_seen[UINT8_MAX + 1];
};

static void take_header(struct headers *headers, const uint8_t *packet)
{
	const uint8_t header = packet[0];

	headers->count++;
	headers->unprintable += (header < ' ' && header != '\n') || header > '~';
	/* A run of one byte is a table's or a loop's. */
	headers->repeats += headers->has_seen[header] && packet[1] != header;
	headers->has_seen[header] = true;
}

static struct packet_signs read_as_itm(struct source_bytes bytes)
{
	const uint32_t most_faulty = bytes.size / SOUND_PER_FAULTY;
	struct packet_signs signs = { .protocol = TW_PROTOCOL_ITM };
	struct itm_parser parser = { 0 };
	struct headers headers = { 0 };
	struct tw_packet packet;
	bool follows_value = true, has_clean_stretch = false;
	uint32_t clean = 0;

	for (; bytes.size && signs.faulty <= most_faulty && itm_parse(&parser, bytes, &packet);
	     bytes = bytes_from(bytes, packet.size)) {
		/*
		 * Spaces and digits spell short timestamps, but a real one has something to date.
		 */
		bool is_idle = packet.kind == TW_PACKET_LOCAL_TIMESTAMP && packet.size == 1 &&
			       !follows_value;

		follows_value = packet.bits || packet.kind == TW_PACKET_OVERFLOW;
		if (is_faulty(&packet) || is_idle) {
			signs.faulty += packet.size;
			clean = 0;
		} else if (packet.kind != TW_PACKET_IGNORE) {
			signs.sound += packet.size;
			signs.control |= itm_control_for(&packet);
			clean += packet.size;
			has_clean_stretch |= clean >= AMPLE_SOUND_BYTES;
		}
		if (packet.bits)
			take_header(&headers, packet.bytes);
	}
	/* Such a stretch outweighs any noise from a reset or a slip of the frames. */
	if ((!has_clean_stretch && signs.sound < SOUND_PER_FAULTY * signs.faulty) ||
	    headers.repeats < LEAST_REPEATS ||
	    headers.count > HEADERS_PER_SIGN * MIN(headers.repeats, headers.unprintable))
		return (struct packet_signs){ 0 };
	return signs;
}

/* Nearly any nibbles are packets, so only an ASYNC with a version after it is a sign. */
static struct packet_signs read_as_stm(struct source_bytes bytes)
{
	struct packet_signs signs = { .protocol = TW_PROTOCOL_STM };
	bool follows_async = false, has_version = false;
	struct stm_parser parser = { 0 };
	struct tw_packet packet;

	for (; bytes.size && stm_parse(&parser, bytes, &packet);
	     bytes = bytes_from(bytes, packet.size - parser.is_mid_byte)) {
		has_version |= follows_async && packet.kind == TW_PACKET_VERSION;
		follows_async = packet.kind == TW_PACKET_ASYNC;
		if (is_faulty(&packet))
			signs.faulty += has_version ? packet.size : 0;
		else if (packet.kind != TW_PACKET_IGNORE)
			signs.sound += packet.size - parser.is_mid_byte;
		signs.control |= packet.has_timestamp ? STMTCSR_TSEN : 0;
	}
	return has_version ? signs : (struct packet_signs){ 0 };
}

static struct packet_signs read_head(struct source_bytes bytes, bool has_many_ids)
{
	uint8_t async_fill[STM_ASYNC_NIBBLES / 2];
	struct packet_signs signs = { 0 };

	memset(async_fill, UINT8_MAX, sizeof(async_fill));
	if (memmem(bytes.at, bytes.size, async_fill, sizeof(async_fill)))
		signs = read_as_stm(bytes);
	if (shows_source(&signs))
		return signs;
	/* A tight loop's atoms and addresses can spell an ITM's packets, so this comes first. */
	signs = recognise_etm3x(reader_of(bytes.at, bytes.size));
	if (!shows_source(&signs))
		signs = read_as_itm(bytes);
	return has_many_ids && signs.sound < AMPLE_SOUND_BYTES ? (struct packet_signs){ 0 } : signs;
}

enum tw_status packet_signs_read(struct bytes heads[TRACE_ID_COUNT],
				 struct packet_signs signs[TRACE_ID_COUNT])
{
	unsigned ids = 0;

	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		ids += heads[id].count != 0;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		struct bytes *head = &heads[id];
		const uint32_t size = (uint32_t)head->count;

		if (size)
			bytes_put_zeros(head, SOURCE_SLACK);
		if (head->failed)
			return TW_ENOMEM;
		head->count = size;
		signs[id] = size ? read_head((struct source_bytes){ head->items, size, true },
					     ids > FEW_IDS)
				 : (struct packet_signs){ 0 };
	}
	return TW_OK;
}
