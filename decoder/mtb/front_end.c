/* A record gives the two ends of a jump, and between two jumps the code ran straight on. */
#include "decoder/core/protocol.h"
#include "decoder/core/skipped.h"
#include "decoder/mtb/fields.h"

struct mtb {
	struct front_end base;
	struct follower *follower;
	bool goes_on; /* the last record is the one before the next */
};

static void configure(struct tw_unit *unit)
{
	unit->m_profile = true;
}

static struct flow_config flow_config(const struct tw_unit *unit)
{
	(void)unit;
	return (struct flow_config){ .atom_scope = ATOM_NEVER,
				     .m_profile = true,
				     .lacks_address = "a return that lacks its second record" };
}

static void start(struct front_end *front_end, struct follower *follower)
{
	struct mtb *mtb = (struct mtb *)front_end;

	mtb->follower = follower;
	mtb->goes_on = false;
}

static bool next_packet(struct front_end *front_end, const struct source_turn *turn,
			struct tw_packet *packet, struct tw_loss *loss)
{
	struct source_buffer *buffer = turn->buffer;
	const uint32_t size = MIN(buffer->size - buffer->at, MTB_RECORD_SIZE);

	if (size < MTB_RECORD_SIZE && !turn->final)
		return false;
	/* Zeros are memory that was cleared, and has not been written since. */
	*packet = (struct tw_packet){ .kind = TW_PACKET_IGNORE,
				      .size = size,
				      .bytes = buffer->bytes + buffer->at,
				      .offset = source_buffer_offset(buffer, buffer->at) };
	buffer->at += size;

	const uint64_t record = load_le64(packet->bytes);

	if (size < MTB_RECORD_SIZE) {
		packet->kind = TW_PACKET_BAD;
		packet->problem = cut_packet;
		skipped_describe(&(struct skipped){ 0 }, ((struct mtb *)front_end)->follower,
				 packet, 0, loss);
	} else if (record) {
		packet->kind = TW_PACKET_JUMP;
		packet->value = mtb_source(record);
		packet->address = mtb_destination(record);
		packet->has_address = true;
		packet->count = (record & MTB_A ? TW_JUMP_EXCEPTION : 0U) |
				(record & MTB_S ? TW_JUMP_START : 0U);
	}
	return true;
}

static void give(struct mtb *mtb, const struct tw_packet *packet, struct flow_op op)
{
	op.offset = packet->offset;
	follow_op(mtb->follower, &op);
}

static void take_jump(struct mtb *mtb, const struct tw_packet *packet)
{
	const bool is_exception = packet->count & TW_JUMP_EXCEPTION;
	const bool is_from_code = packet->value < MTB_FNC_RETURN;

	if (!mtb->goes_on || packet->count & TW_JUMP_START)
		give(mtb, packet, (struct flow_op){ .kind = OP_TRACE_ON });
	else if (is_from_code)
		give(mtb, packet,
		     (struct flow_op){ .kind = OP_FALL_THROUGH,
				       .value = packet->value,
				       .flags = is_exception ? 0 : OP_THEN_JUMPS });
	if (is_exception && is_from_code)
		give(mtb, packet,
		     (struct flow_op){ .kind = OP_EXCEPTION,
				       .value = packet->value,
				       .flags = OP_HAS_ADDRESS | OP_NOT_IN_CODE });
	if (packet->address >= MTB_EXC_RETURN)
		give(mtb, packet, (struct flow_op){ .kind = OP_EXCEPTION_RETURN });
	else if (packet->address != MTB_FNC_RETURN)
		give(mtb, packet, (struct flow_op){ .kind = OP_ADDRESS, .value = packet->address });
}

static bool decode(struct front_end *front_end, const struct source_turn *turn)
{
	struct mtb *mtb = (struct mtb *)front_end;
	struct tw_packet packet;

	while (turn->buffer->at < turn->end && !follower_is_full(mtb->follower)) {
		struct tw_loss loss = { .reason = NO_LOSS };

		if (!next_packet(front_end, turn, &packet, &loss))
			return false;
		if (packet.kind == TW_PACKET_JUMP)
			take_jump(mtb, &packet);
		else if (loss.reason != NO_LOSS)
			give(mtb, &packet,
			     (struct flow_op){ .kind = OP_GAP,
					       .value = loss.reason,
					       .count = packet.size,
					       .detail = loss.detail });
		mtb->goes_on = packet.kind == TW_PACKET_JUMP;
	}
	return true;
}

static void save(const struct front_end *front_end, struct bytes *saved)
{
	bytes_put_le(saved, ((const struct mtb *)front_end)->goes_on, sizeof(uint8_t));
}

static bool restore(struct front_end *front_end, struct reader *saved)
{
	((struct mtb *)front_end)->goes_on = reader_u8(saved);
	return true;
}

const struct protocol mtb_protocol = {
	.size = sizeof(struct mtb),
	.kind = TRACE_FLOW,
	.lacks_trace_id = true,
	.configure = configure,
	.flow_config = flow_config,
	.start = start,
	.next_packet = next_packet,
	.decode = decode,
	.save = save,
	.restore = restore,
};
