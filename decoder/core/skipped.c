#include "decoder/core/skipped.h"

const char cut_packet[] = "the trace ends inside a packet";

static bool is_padding(const uint8_t *bytes, size_t size, uint8_t ignore)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] && bytes[i] != ignore)
			return false;
	return true;
}

void skipped_add(struct skipped *skipped, const uint8_t *bytes, size_t size, uint64_t offset,
		 uint8_t ignore)
{
	if (!skipped->size)
		skipped->offset = offset;
	skipped->size += size;
	if (!skipped->loss && !is_padding(bytes, size, ignore))
		skipped->loss = TW_LOSS_UNSYNCED;
}

void skipped_report(struct skipped *skipped, struct follower *follower)
{
	if (skipped->loss)
		follow_op(follower,
			  &(struct flow_op){ .kind = OP_GAP,
					     .offset = skipped->offset,
					     .value = skipped->loss,
					     .count = (uint32_t)MIN(skipped->size, UINT32_MAX),
					     .detail = skipped->problem });
	*skipped = (struct skipped){ 0 };
}

void skipped_describe(struct skipped *skipped, const struct follower *follower,
		      const struct tw_packet *packet, uint8_t ignore, struct tw_loss *loss)
{
	if (packet->kind == TW_PACKET_ASYNC) {
		skipped->loss = 0;
	} else if (packet->kind == TW_PACKET_BAD && !is_known_cut(follower, packet)) {
		*loss = (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
					  .count = 1,
					  .bytes = packet->size,
					  .detail = packet->problem };
	} else if (packet->kind == TW_PACKET_UNSYNCED &&
		   (skipped->loss || !is_padding(packet->bytes, packet->size, ignore))) {
		*loss = (struct tw_loss){ .reason = TW_LOSS_UNSYNCED,
					  .count = !skipped->loss,
					  .bytes = packet->size };
		skipped->loss = TW_LOSS_UNSYNCED;
	}
}
