/* The public iterator of packets. */
#include "decoder/etm/parser.h"
#include "decoder/frames/turns.h"

struct packet_source {
	struct parser parser;
	struct etm_config config;
	bool skipping; /* the bytes before were skipped too, and counted as a loss */
};

struct tw_packets {
	struct turns turns;
	struct tw_packet packet;
	struct packet_source sources[TRACE_ID_COUNT];
};

static const char *const names[] = {
	[TW_PACKET_UNSYNCED] = "unsynced",
	[TW_PACKET_BAD] = "bad",
	[TW_PACKET_ASYNC] = "async",
	[TW_PACKET_TRACE_INFO] = "trace_info",
	[TW_PACKET_TRACE_ON] = "trace_on",
	[TW_PACKET_ATOM] = "atom",
	[TW_PACKET_ADDRESS] = "address",
	[TW_PACKET_CONTEXT] = "context",
	[TW_PACKET_SOURCE_ADDRESS] = "source_address",
	[TW_PACKET_Q] = "q",
	[TW_PACKET_EXCEPTION] = "exception",
	[TW_PACKET_PE_RESET] = "pe_reset",
	[TW_PACKET_EXCEPTION_RETURN] = "exception_return",
	[TW_PACKET_FUNCTION_RETURN] = "function_return",
	[TW_PACKET_COMMIT] = "commit",
	[TW_PACKET_CANCEL] = "cancel",
	[TW_PACKET_MISPREDICT] = "mispredict",
	[TW_PACKET_DISCARD] = "discard",
	[TW_PACKET_OVERFLOW] = "overflow",
	[TW_PACKET_TIMESTAMP] = "timestamp",
	[TW_PACKET_TIMESTAMP_MARKER] = "timestamp_marker",
	[TW_PACKET_CYCLE_COUNT] = "cycle_count",
	[TW_PACKET_EVENT] = "event",
	[TW_PACKET_INSTRUMENTATION] = "instrumentation",
	[TW_PACKET_TRANSACTION_START] = "transaction_start",
	[TW_PACKET_TRANSACTION_COMMIT] = "transaction_commit",
	[TW_PACKET_TRANSACTION_FAILURE] = "transaction_failure",
	[TW_PACKET_IGNORE] = "ignore",
	[TW_PACKET_BRANCH_FUTURE_FLUSH] = "branch_future_flush",
	[TW_PACKET_RESYNC] = "resync",
	[TW_PACKET_DATA_SYNC] = "data_sync",
	[TW_PACKET_CONDITIONAL] = "conditional",
};

const char *tw_packet_name(enum tw_packet_kind kind)
{
	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

enum tw_status tw_packets_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			      struct tw_packets **packets)
{
	struct tw_packets *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? turns_init(&fresh->turns, capture, opts) : TW_ENOMEM;

	if (status == TW_OK)
		*packets = fresh;
	else
		tw_packets_free(fresh);
	return status;
}

void tw_packets_free(struct tw_packets *packets)
{
	if (packets)
		turns_free(&packets->turns);
	free(packets);
}

const struct tw_losses *tw_packets_losses(struct tw_packets *packets)
{
	losses_sort(&packets->turns.losses);
	return &packets->turns.losses;
}

static enum tw_status note_loss(struct tw_packets *packets, struct packet_source *source)
{
	const struct tw_packet *packet = &packets->packet;
	struct tw_loss loss = { .reason = TW_LOSS_BAD_PACKET,
				.count = 1,
				.bytes = packet->size,
				.detail = packet->problem,
				.buffer = packet->run->buffer,
				.run = packet->run->index,
				.offset = packet->offset };

	if (packet->kind == TW_PACKET_ASYNC) {
		source->skipping = false;
		return TW_OK;
	}
	if (packet->kind == TW_PACKET_UNSYNCED) {
		if (!source->skipping && etm_is_filler(packet->bytes, packet->size))
			return TW_OK;
		loss.reason = TW_LOSS_UNSYNCED;
		loss.count = !source->skipping;
		source->skipping = true;
	} else if (packet->kind == TW_PACKET_OVERFLOW) {
		loss.reason = TW_LOSS_OVERFLOW;
		loss.bytes = 0;
	}
	return losses_add(&packets->turns.losses, &loss);
}

/* Parses a packet of the source whose turn it is. False if its turn is over. */
static bool parse_next(struct tw_packets *packets)
{
	struct turns *turns = &packets->turns;
	struct packet_source *source = &packets->sources[turns->source];
	struct lane *lane = &turns_source(turns)->lane;
	struct tw_packet *packet = &packets->packet;

	if (!turns_go_on(turns))
		return false;
	if (!etm_parse(&source->parser, &source->config, lane->bytes + lane->at,
		       lane->size - lane->at, demux_is_final(&turns->demux), packet)) {
		turns_wait(turns);
		return false;
	}
	packet->offset = lane_offset(lane, lane->at);
	packet->run = &turns->demux.run->info;
	packet->unit = &turns_source(turns)->unit->info;
	lane->at += packet->size;
	return true;
}

enum tw_status tw_packets_next(struct tw_packets *packets, const struct tw_packet **packet)
{
	const uint64_t about_losses = BIT(TW_PACKET_UNSYNCED) | BIT(TW_PACKET_BAD) |
				      BIT(TW_PACKET_ASYNC) | BIT(TW_PACKET_OVERFLOW);
	struct turns *turns = &packets->turns;
	enum turn turn;

	while (!parse_next(packets)) {
		TRY(turns_next(turns, &turn));
		if (turn != TURN_READ)
			packets->sources[turns->source] = (struct packet_source){
				.config = etm_config_of(&turns_source(turns)->unit->info)
			};
	}
	if (about_losses & BIT(packets->packet.kind))
		TRY(note_loss(packets, &packets->sources[turns->source]));
	*packet = &packets->packet;
	return TW_OK;
}
