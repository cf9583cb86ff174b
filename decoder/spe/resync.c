#include "decoder/spe/resync.h"

#include "decoder/spe/assemble.h"

enum {
	/* More than there are kinds and indices. It bounds the work that each byte can cost. */
	MAX_PACKETS = 80,
	LONG_PACKET_SIZE = 9, /* a timestamp, or an address */
};

static uint32_t field_at(const struct spe_window *window, const uint8_t *at)
{
	struct tw_spe_record scratch;

	return spe_take(&scratch, spe_window_packet(window, at));
}

/* Does a record begin here that has these fields, none twice, and no bad packet? */
static bool is_whole_record(const struct spe_window *window, uint32_t wanted)
{
	const uint8_t *end = window->at + MIN(spe_window_left(window), SPE_MAX_RECORD_SIZE);
	struct tw_spe_record scratch;
	uint32_t fields = 0;
	unsigned packets = 0;

	for (const uint8_t *at = window->at; at < end && packets < MAX_PACKETS;) {
		if (*at == SPE_PADDING) {
			at += spe_leading_zeros(at);
			continue;
		}

		struct spe_packet packet = spe_window_packet(window, at);
		uint32_t field = spe_take(&scratch, packet);

		if (packet.kind == TW_SPE_PACKET_BAD || fields & field)
			return false;
		if (spe_ends_record(packet))
			return fields && (fields & wanted) == wanted;
		fields |= field;
		at += packet.size;
		packets++;
	}
	return false;
}

enum tw_status spe_resync(struct spe_window *window, struct spe_habits habits,
			  enum spe_damage damage, struct spe_skipped *skipped)
{
	/* Bit n: the byte n ahead follows what could be the end of a record. */
	uint64_t boundaries = 0;
	/* Likewise: it lies in the bad packet's payload, if that had one. */
	uint64_t payload = 0;

	*skipped = (struct spe_skipped){ 0 };
	for (uint64_t passed = 0;; passed++, window->at++, boundaries >>= 1, payload >>= 1) {
		TRY(spe_window_fill(window, SPE_MAX_RECORD_SIZE));
		if (!spe_window_left(window))
			return TW_OK;
		if (*window->at == SPE_PADDING) {
			boundaries |= (boundaries & 1) << 1;
			continue;
		}

		/* Either sign will do, because the damage may have hit the record's end. */
		bool follows_end = boundaries & 1;
		bool begins_alike = field_at(window, window->at) & habits.first;

		if ((follows_end || (begins_alike && !(payload & 1))) &&
		    is_whole_record(window, spe_usual_fields(habits)))
			return TW_OK;
		skipped->records += follows_end && begins_alike;
		skipped->any_trace = true;
		if (passed < LONG_PACKET_SIZE && damage != SPE_DAMAGE_CUT &&
		    (passed || damage == SPE_DAMAGE_WITHIN))
			payload = GENMASK(LONG_PACKET_SIZE - 1, 0) >> passed;
		if (*window->at == SPE_END)
			boundaries |= BIT(1);
		else if (*window->at == SPE_TIMESTAMP)
			boundaries |= BIT(LONG_PACKET_SIZE);
	}
}
