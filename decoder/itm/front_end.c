/* From packets to elements. A local timestamp follows the events that it dates, so those wait. */
#include "decoder/core/protocol.h"
#include "decoder/itm/parser.h"

enum {
	/* An ITM's FIFO holds far fewer. After so many, timestamps must have been turned off. */
	MAX_WAITING = 64
};

struct event {
	enum tw_element_kind kind;
	uint64_t offset;
	struct tw_record record;
};

struct itm {
	struct record_front_end records;
	struct itm_parser parser;
	uint64_t time; /* the sum of the local timestamps */
	bool expects_timestamps;
	uint32_t waiting_count;
	struct event waiting[MAX_WAITING];
};

static struct itm *itm_of(struct front_end *front_end)
{
	return (struct itm *)front_end;
}

static void start(struct front_end *front_end, struct follower *follower)
{
	static const struct loss_wording wording = {
		.unsynced =
			"they spell no ITM packets; a few are usual at the start and at a reset, "
			"and many mean a wrong baud rate or --framing",
		.overflow = "the ITM's FIFO was full; speed up SWO, or send less",
	};
	struct itm *itm = itm_of(front_end);

	itm->records = (struct record_front_end){ *front_end, follower, &wording, { 0 } };
	itm->parser = (struct itm_parser){ 0 };
	itm->expects_timestamps = follower->unit->info.control & ITMTCR_TSENA;
	itm->waiting_count = 0;
	/* After a break inside the run, the gap has been given and the time goes on. */
	if (follower->offset != follower->run->info.offset)
		return;
	itm->time = 0;
	if (follower->run->cut_start && follower->offset)
		follow_op(follower, &(struct flow_op){ .kind = OP_GAP,
						       .offset = follower->run->info.offset,
						       .value = TW_LOSS_FRAMING,
						       .detail = "the probe dropped bytes" });
}

/* decode() gives no loss to fill in. */
static ALWAYS_INLINE bool next_packet(struct front_end *front_end, const struct source_turn *turn,
				      struct tw_packet *packet, struct tw_loss *loss)
{
	struct itm *itm = itm_of(front_end);
	struct source_buffer *buffer = turn->buffer;

	if (!itm_parse(&itm->parser, unread_bytes(turn), packet))
		return false;
	packet->offset = source_buffer_offset(buffer, buffer->at);
	buffer->at += packet->size;
	if (loss && records_meet_loss(&itm->records, packet))
		records_describe_loss(&itm->records, packet, loss);
	return true;
}

static size_t next_plain_packets(struct front_end *front_end, const struct source_turn *turn,
				 struct plain_packets *packets)
{
	struct itm *itm = itm_of(front_end);

	return itm_parse_plain(&itm->parser, plain_bytes_of(&itm->records, turn, ITM_PLAIN_REACH),
			       packets, &turn->buffer->at);
}

static void give_waiting(struct itm *itm, bool has_time)
{
	for (struct event *event = itm->waiting; event < itm->waiting + itm->waiting_count;
	     event++) {
		event->record.time = has_time ? itm->time : 0;
		event->record.has_time = has_time;
		follower_pass_record(itm->records.follower, event->kind, event->offset,
				     &event->record);
	}
	itm->waiting_count = 0;
}

/* False if the packet gives no element. */
static bool make_event(const struct tw_packet *packet, struct event *event)
{
	event->offset = packet->offset;
	event->record = record_of_packet(packet);
	switch (packet->kind) {
	case TW_PACKET_STIMULUS:
		event->kind = TW_ELEMENT_STIMULUS;
		return true;
	case TW_PACKET_HARDWARE:
		event->kind = dwt_interpret(&event->record);
		return true;
	case TW_PACKET_LOCAL_TIMESTAMP:
		event->kind = TW_ELEMENT_LOCAL_TIMESTAMP;
		event->record.value = packet->cycles;
		event->record.delay = (uint8_t)packet->value;
		return true;
	case TW_PACKET_TIMESTAMP:
		event->kind = TW_ELEMENT_TIMESTAMP;
		return true;
	case TW_PACKET_ASYNC:
		event->kind = TW_ELEMENT_SYNC;
		return true;
	default:
		return false;
	}
}

static void take_packet(struct itm *itm, const struct tw_packet *packet)
{
	if (records_meet_loss(&itm->records, packet)) {
		/* Their timestamp may be among what was lost. */
		give_waiting(itm, false);
		records_give_gaps(&itm->records, packet);
	}
	if (!make_event(packet, &itm->waiting[itm->waiting_count]))
		return;

	/* A sync or a global timestamp waits only to keep its place. */
	bool needs_time = itm->waiting_count++ || packet->bits;

	if (packet->kind == TW_PACKET_LOCAL_TIMESTAMP) {
		itm->time += packet->cycles;
		itm->expects_timestamps = true;
		give_waiting(itm, true);
		return;
	}
	if (itm->waiting_count == MAX_WAITING)
		itm->expects_timestamps = false;
	if (!itm->expects_timestamps || !needs_time)
		give_waiting(itm, false);
}

static bool decode(struct front_end *front_end, const struct source_turn *turn)
{
	struct itm *itm = itm_of(front_end);
	struct tw_packet packet;

	while (turn->buffer->at < turn->end && !follower_is_full(itm->records.follower)) {
		if (!next_packet(front_end, turn, &packet, NULL))
			return false;
		take_packet(itm, &packet);
	}
	return true;
}

static void finish(struct front_end *front_end)
{
	struct itm *itm = itm_of(front_end);

	give_waiting(itm, false);
	skipped_report(&itm->records.skipped, itm->records.follower);
}

const struct protocol itm_protocol = {
	.size = sizeof(struct itm),
	.kind = TRACE_RECORDS,
	.start = start,
	.next_packet = next_packet,
	.decode = decode,
	.next_plain_packets = next_plain_packets,
	.finish = finish,
};
