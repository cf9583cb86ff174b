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

enum answer {
	NO,
	YES,
	NOT_YET_KNOWN,
};

/* Does a record begin here that has these fields, none twice, and no bad packet? */
static enum answer is_whole_record(const struct spe_window *window, uint32_t wanted)
{
	struct tw_spe_record scratch;
	uint32_t fields = 0;
	unsigned packets = 0;

	for (const uint8_t *at = window->at;
	     at - window->at < SPE_MAX_RECORD_SIZE && packets < MAX_PACKETS;) {
		if (spe_window_must_wait(window, at))
			return window->final ? NO : NOT_YET_KNOWN;
		if (*at == SPE_PADDING) {
			at += spe_leading_zeros(at);
			continue;
		}

		struct spe_packet packet = spe_window_packet(window, at);
		uint32_t field = spe_take(&scratch, packet);

		if (packet.kind == TW_SPE_PACKET_BAD || fields & field)
			return NO;
		if (spe_ends_record(packet))
			return fields && (fields & wanted) == wanted ? YES : NO;
		fields |= field;
		at += packet.size;
		packets++;
	}
	return NO;
}

/* Tries the byte at the window, which is no padding, and notes what it suggests. */
static enum answer try_start(struct spe_resync *resync, const struct spe_window *window,
			     struct spe_fields_seen seen)
{
	/* Either sign will do, because the damage may have hit the record's end. */
	bool follows_end = resync->boundaries & 1;
	bool begins_alike = field_at(window, window->at) & seen.first;
	enum answer answer = follows_end || (begins_alike && !(resync->payload & 1))
				     ? is_whole_record(window, spe_usual_fields(seen))
				     : NO;

	if (answer != NO)
		return answer;
	resync->records += follows_end && begins_alike;
	resync->any_trace = true;
	if (resync->passed < LONG_PACKET_SIZE && resync->damage != SPE_DAMAGE_CUT &&
	    (resync->passed || resync->damage == SPE_DAMAGE_WITHIN))
		resync->payload = GENMASK(LONG_PACKET_SIZE - 1, 0) >> resync->passed;
	if (*window->at == SPE_END)
		resync->boundaries |= BIT(1);
	else if (*window->at == SPE_TIMESTAMP)
		resync->boundaries |= BIT(LONG_PACKET_SIZE);
	return NO;
}

bool spe_resync(struct spe_resync *resync, struct spe_window *window, struct spe_fields_seen seen)
{
	for (; !spe_window_must_wait(window, window->at); window->at++) {
		enum answer answer = NO;

		if (*window->at == SPE_PADDING)
			resync->boundaries |= (resync->boundaries & 1) << 1;
		else
			answer = try_start(resync, window, seen);
		if (answer != NO)
			return answer == YES;
		resync->passed++;
		resync->boundaries >>= 1;
		resync->payload >>= 1;
	}
	return false;
}
