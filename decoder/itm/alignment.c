/*
 * Two in three random bytes begin a valid packet, so it takes a long run of those to show
 * alignment. But a firmware may print one word and fall silent. Real trace also repeats its
 * headers, as noise does once in 256 times, and a few repeats are as good a sign.
 */
#include "decoder/itm/parser.h"

enum {
	ENOUGH_PACKETS = 32,
	/* Either is met by chance about once in a million bytes. */
	ENOUGH_REPEATS = 3,
	/* The first byte of a stream is tried only once, and is most often a header. */
	ENOUGH_FIRST_REPEATS = 1,
};

_Static_assert(ITM_FILLER_SIZE + (ENOUGH_PACKETS - 1) * (1 + ITM_MAX_GLOBAL_PAYLOAD) +
			       ITM_FILLER_SIZE + ITM_SYNC_ZEROS <=
		       SOURCE_MAX_REST,
	       "the search may wait for skipped bytes, the packets and a run of zeros");

static bool is_plausible(const struct tw_packet *packet, bool comes_first)
{
	if (packet->kind == TW_PACKET_BAD)
		return packet->problem == cut_packet && !comes_first;
	/* Text spells these, as 'H' and 'x' do, and a false page would misname all that follows. */
	if (packet->kind == TW_PACKET_EXTENSION)
		return !comes_first;
	return packet->kind != TW_PACKET_HARDWARE || dwt_is_known(packet);
}

enum itm_verdict itm_is_aligned(struct source_bytes bytes, bool is_first)
{
	unsigned repeats_due = is_first ? ENOUGH_FIRST_REPEATS : ENOUGH_REPEATS;
	uint8_t last_header = ITM_PRINTF;
	struct tw_packet packet;

	for (unsigned count = 0; count < ENOUGH_PACKETS && repeats_due; count++) {
		if (!bytes.size)
			return bytes.final ? ITM_YES : ITM_NEEDS_MORE;
		if (!itm_read_packet(bytes, &packet))
			return ITM_NEEDS_MORE;
		if (!is_plausible(&packet, !count))
			return ITM_NO;
		/* What follows a sync, or an idle port, says nothing of what came before. */
		if (bytes.at[0] == ITM_SYNC)
			break;
		if (bytes.at[0] & ITM_SIZE) {
			repeats_due -= bytes.at[0] == last_header;
			last_header = bytes.at[0];
		}
		bytes = bytes_from(bytes, packet.size);
	}
	return ITM_YES;
}
