/* From packets to elements. */
#include "decoder/core/protocol.h"
#include "decoder/stm/parser.h"

struct stm {
	struct record_front_end records;
	struct stm_parser parser;
};

static struct stm *stm_of(struct front_end *front_end)
{
	return (struct stm *)front_end;
}

static void start(struct front_end *front_end, struct follower *follower)
{
	static const struct loss_wording wording = {
		.overflow =
			"the STM dropped writes; write to the ports that wait for room, or less",
	};

	*stm_of(front_end) = (struct stm){ .records = { *front_end, follower, &wording, { 0 } } };
}

/* decode() gives no loss to fill in. */
static ALWAYS_INLINE bool next_packet(struct front_end *front_end, const struct source_turn *turn,
				      struct tw_packet *packet, struct tw_loss *loss)
{
	struct stm *stm = stm_of(front_end);
	struct source_buffer *buffer = turn->buffer;

	if (!stm_parse(&stm->parser, unread_bytes(turn), packet))
		return false;
	packet->offset = source_buffer_offset(buffer, buffer->at);
	buffer->at += packet->size - stm->parser.is_mid_byte;
	if (loss && records_meet_loss(&stm->records, packet))
		records_describe_loss(&stm->records, packet, loss);
	return true;
}

static size_t next_plain_packets(struct front_end *front_end, const struct source_turn *turn,
				 struct plain_packets *packets)
{
	struct stm *stm = stm_of(front_end);

	return stm_parse_plain(&stm->parser, plain_bytes_of(&stm->records, turn, STM_PLAIN_REACH),
			       packets, &turn->buffer->at);
}

static void give_elements(struct follower *follower, const struct tw_packet *packet)
{
	struct tw_record record = { .value = packet->value,
				    .time = packet->timestamp,
				    .has_time = packet->has_timestamp };

	/* A window of time is to hold the packet against its own timestamp. */
	if (packet->has_timestamp)
		follower_set_timestamp(follower, packet->timestamp);
	if (packet->kind == TW_PACKET_STIMULUS) {
		record = record_of_packet(packet);
		follower_pass_record(follower, TW_ELEMENT_STIMULUS, packet->offset, &record);
	} else if (packet->kind == TW_PACKET_EVENT) {
		follower_pass_record(follower, TW_ELEMENT_TRIGGER, packet->offset, &record);
	} else if (packet->kind == TW_PACKET_FREQUENCY) {
		follower_pass_record(follower, TW_ELEMENT_FREQUENCY, packet->offset, &record);
	} else if (packet->kind == TW_PACKET_ASYNC) {
		follower_pass_record(follower, TW_ELEMENT_SYNC, packet->offset, &record);
	}
	record.value = packet->timestamp;
	if (packet->has_timestamp)
		follower_pass_record(follower, TW_ELEMENT_TIMESTAMP, packet->offset, &record);
}

static bool decode(struct front_end *front_end, const struct source_turn *turn)
{
	struct stm *stm = stm_of(front_end);
	struct tw_packet packet;

	while (turn->buffer->at < turn->end && !follower_is_full(stm->records.follower)) {
		if (!next_packet(front_end, turn, &packet, NULL))
			return false;
		if (records_meet_loss(&stm->records, &packet))
			records_give_gaps(&stm->records, &packet);
		give_elements(stm->records.follower, &packet);
	}
	return true;
}

static void finish(struct front_end *front_end)
{
	struct record_front_end *records = &stm_of(front_end)->records;

	skipped_report(&records->skipped, records->follower);
}

const struct protocol stm_protocol = {
	.size = sizeof(struct stm),
	.kind = TRACE_RECORDS,
	.start = start,
	.next_packet = next_packet,
	.decode = decode,
	.next_plain_packets = next_plain_packets,
	.finish = finish,
};
