/* The public iterator of packets. */
#include "decoder/stream/run_input.h"

struct tw_packets {
	const struct listed_packet *next;
	const struct listed_packet *end;
	struct plain_packets *listed;
	const uint8_t *bytes;
	uint64_t offsets[MAX_PLAIN_BYTES + SOURCE_FRAME_DATA];
	struct tw_packet packet; /* any other. It has the run and unit of them all */
	struct source_turn turn;
	struct source_decoder *source; /* whose turn it is */
	struct capture_input input;
	struct plain_packets *plain[PROTOCOL_COUNT]; /* NULL until one is met */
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
	[TW_PACKET_ISYNC] = "isync",
	[TW_PACKET_WAYPOINT_UPDATE] = "waypoint_update",
	[TW_PACKET_EXCEPTION_ENTRY] = "exception_entry",
	[TW_PACKET_DATA] = "data",
	[TW_PACKET_DATA_PLACEHOLDER] = "data_placeholder",
	[TW_PACKET_DATA_NOT_TRACED] = "data_not_traced",
	[TW_PACKET_DATA_SUPPRESSED] = "data_suppressed",
	[TW_PACKET_STORE_FAILED] = "store_failed",
	[TW_PACKET_JUMP] = "jump",
	[TW_PACKET_STIMULUS] = "instrumentation",
	[TW_PACKET_HARDWARE] = "hardware",
	[TW_PACKET_LOCAL_TIMESTAMP] = "cycle_count",
	[TW_PACKET_TIMESTAMP_PART] = "timestamp_part",
	[TW_PACKET_EXTENSION] = "extension",
	[TW_PACKET_MASTER] = "master",
	[TW_PACKET_CHANNEL] = "channel",
	[TW_PACKET_VERSION] = "version",
	[TW_PACKET_FREQUENCY] = "frequency",
};

const char *tw_packet_name(enum tw_packet_kind kind)
{
	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

enum tw_status tw_packets_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			      struct tw_packets **packets)
{
	struct tw_packets *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status =
		fresh ? capture_input_init(&fresh->input, capture, opts, SINK_PACKETS) : TW_ENOMEM;

	if (status != TW_OK) {
		tw_packets_free(fresh);
		return status;
	}
	fresh->input.decoder->merges_by_offset = true;
	fresh->input.decoder->thread.date_run = NULL;
	*packets = fresh;
	return TW_OK;
}

void tw_packets_free(struct tw_packets *packets)
{
	if (!packets)
		return;
	for (size_t i = 0; i < PROTOCOL_COUNT; i++)
		free(packets->plain[i]);
	capture_input_free(&packets->input);
	free(packets);
}

struct capture_input *packets_input(struct tw_packets *packets)
{
	return &packets->input;
}

const struct tw_losses *tw_packets_losses(struct tw_packets *packets)
{
	losses_sort(&packets->input.losses);
	return &packets->input.losses;
}

static NEVER_INLINE enum tw_status next_turn(struct tw_packets *packets)
{
	struct decoder *decoder = packets->input.decoder;

	TRY(capture_input_next_turn(&packets->input, &packets->turn));
	packets->source = decoder->sources[decoder->current];
	return TW_OK;
}

static NEVER_INLINE enum tw_status note_loss(struct tw_packets *packets, struct tw_loss *loss)
{
	loss->buffer = packets->packet.run->buffer;
	loss->run = packets->packet.run->index;
	loss->offset = packets->packet.offset;
	return losses_add(&packets->input.losses, loss);
}

static void set_source(struct tw_packets *packets)
{
	packets->packet.run = &packets->source->follower.run->info;
	packets->packet.unit = &packets->source->follower.unit->info;
}

/* False if none come next. */
static bool parse_plain(struct tw_packets *packets)
{
	struct front_end *front_end = packets->source->front_end;
	const struct protocol *protocol = front_end->protocol;
	struct plain_packets **place =
		&packets->plain[packets->source->follower.unit->info.protocol];
	struct source_buffer *buffer = packets->turn.buffer;
	const uint32_t first = buffer->at;

	/* They only add speed, so it can do without them. */
	if (!protocol->next_plain_packets || (!*place && !(*place = calloc(1, sizeof(**place)))))
		return false;

	struct plain_packets *plain = *place;
	const size_t count = protocol->next_plain_packets(front_end, &packets->turn, plain);

	if (!count)
		return false;
	packets->next = plain->list;
	packets->end = plain->list + count;
	packets->listed = plain;
	packets->bytes = buffer->bytes + first;
	source_buffer_list_offsets(buffer, first, packets->end[-1].start + 1U, packets->offsets);
	set_source(packets);
	return true;
}

static ALWAYS_INLINE enum tw_status take_plain(struct tw_packets *packets,
					       const struct tw_packet **packet)
{
	const struct listed_packet *listed = packets->next++;
	const size_t start = listed->start;
	struct tw_packet *item = listed_item(packets->listed, listed);
	const struct tw_run *run = packets->packet.run;
	const struct tw_unit *unit = packets->packet.unit;

	*packet = item;
	item->run = run;
	item->unit = unit;
	item->bytes = packets->bytes + start;
	item->offset = packets->offsets[start];
	return TW_OK;
}

static NEVER_INLINE enum tw_status parse_more(struct tw_packets *packets,
					      const struct tw_packet **packet)
{
	const struct source_turn *turn = &packets->turn;
	struct tw_loss loss;

	for (loss.reason = NO_LOSS;; packets->source->is_waiting = true, packets->turn.end = 0) {
		if (UNLIKELY(!turn->buffer || turn->buffer->at >= turn->end))
			TRY(next_turn(packets));
		if (parse_plain(packets))
			return take_plain(packets, packet);

		struct front_end *front_end = packets->source->front_end;

		if (front_end->protocol->next_packet(front_end, turn, &packets->packet, &loss))
			break;
	}
	set_source(packets);
	*packet = &packets->packet;
	return UNLIKELY(loss.reason != NO_LOSS) ? note_loss(packets, &loss) : TW_OK;
}

enum tw_status tw_packets_next(struct tw_packets *packets, const struct tw_packet **packet)
{
	if (UNLIKELY(packets->next == packets->end))
		return parse_more(packets, packet);
	return take_plain(packets, packet);
}
