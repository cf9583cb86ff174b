#include "decoder/core/records.h"

void records_describe_loss(struct record_front_end *records, const struct tw_packet *packet,
			   struct tw_loss *loss)
{
	skipped_describe(&records->skipped, records->follower, packet, 0, loss);
	if (packet->kind == TW_PACKET_UNSYNCED) {
		loss->detail = records->wording->unsynced;
		return;
	}
	records->skipped = (struct skipped){ 0 };
	if (packet->kind == TW_PACKET_OVERFLOW)
		*loss = (struct tw_loss){ .reason = TW_LOSS_OVERFLOW,
					  .count = 1,
					  .detail = records->wording->overflow };
}

void records_give_gaps(struct record_front_end *records, const struct tw_packet *packet)
{
	struct tw_loss loss = { .reason = NO_LOSS };

	if (packet->kind == TW_PACKET_UNSYNCED) {
		skipped_add(&records->skipped, packet->bytes, packet->size, packet->offset, 0);
		records->skipped.problem = records->wording->unsynced;
		return;
	}
	skipped_report(&records->skipped, records->follower);
	records_describe_loss(records, packet, &loss);
	if (loss.reason != NO_LOSS)
		follow_op(records->follower, &(struct flow_op){ .kind = OP_GAP,
								.offset = packet->offset,
								.value = loss.reason,
								.count = (uint32_t)loss.bytes,
								.detail = loss.detail });
}
