#include "decoder/core/records.h"

/* Zeros alone are an idle port, or a buffer that was not filled. */
static bool is_filler(const struct tw_packet *packet)
{
	return !packet->bytes[0] && !memcmp(packet->bytes, packet->bytes + 1, packet->size - 1);
}

static void skip(struct record_front_end *records, const struct tw_packet *packet,
		 struct tw_loss *loss)
{
	struct tw_loss *skipped = &records->skipped;

	if (!skipped->count && is_filler(packet))
		return;
	*loss = (struct tw_loss){ .reason = TW_LOSS_UNSYNCED,
				  .count = !skipped->count,
				  .bytes = packet->size,
				  .detail = records->wording->unsynced,
				  .offset = packet->offset };
	if (skipped->count)
		skipped->bytes += packet->size;
	else
		*skipped = *loss;
}

void records_describe_loss(struct record_front_end *records, const struct tw_packet *packet,
			   struct tw_loss *loss)
{
	if (packet->kind == TW_PACKET_UNSYNCED) {
		skip(records, packet, loss);
		return;
	}
	records->skipped.count = 0;
	if (packet->kind == TW_PACKET_OVERFLOW)
		*loss = (struct tw_loss){ .reason = TW_LOSS_OVERFLOW,
					  .count = 1,
					  .detail = records->wording->overflow,
					  .offset = packet->offset };
	else if (packet->kind == TW_PACKET_BAD)
		*loss = (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
					  .count = 1,
					  .bytes = packet->size,
					  .detail = packet->problem,
					  .offset = packet->offset };
}

static void give_gap(const struct record_front_end *records, const struct tw_loss *loss)
{
	follow_op(records->follower,
		  &(struct flow_op){ .kind = OP_GAP,
				     .offset = loss->offset,
				     .value = loss->reason,
				     .count = (uint32_t)MIN(loss->bytes, UINT32_MAX),
				     .detail = loss->detail });
}

void records_end_skipping(struct record_front_end *records)
{
	if (records->skipped.count)
		give_gap(records, &records->skipped);
	records->skipped.count = 0;
}

void records_give_gaps(struct record_front_end *records, const struct tw_packet *packet)
{
	struct tw_loss loss = { .reason = NO_LOSS };

	if (packet->kind != TW_PACKET_UNSYNCED)
		records_end_skipping(records);
	records_describe_loss(records, packet, &loss);
	if (loss.reason != NO_LOSS && loss.reason != TW_LOSS_UNSYNCED)
		give_gap(records, &loss);
}
