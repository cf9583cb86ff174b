#include "decoder/etm4/front_end.h"

_Static_assert(sizeof(struct etm4_state) == 136, "the state has no padding");

static struct etm4 *etm4_of(struct front_end *front_end)
{
	return (struct etm4 *)front_end;
}

static void configure(struct tw_unit *unit)
{
	unit->protocol = etm_protocol_of(unit);
	if (!unit->skipped)
		unit->skipped = etm_unsupported(unit);
}

static struct flow_config flow_config(const struct tw_unit *unit)
{
	struct etm_config config = etm_config_of(unit);

	return (struct flow_config){
		.thread_field = config.thread_field,
		.m_profile = config.m_profile,
		.return_stack = config.return_stack,
		.optional_waypoints = config.waits_are_waypoints ? WAITS_ARE_WAYPOINTS : 0,
		.implies_exception_returns = config.ete,
		.lacks_address =
			"an indirect branch with no address; check that this code ran, and if the "
			"return stack was on, that TRCCONFIGR has bit 12 set (--reg, for raw trace)"
	};
}

static void start(struct front_end *front_end, struct follower *follower)
{
	struct etm4 *etm = etm4_of(front_end);

	if (!etm->follower)
		address_forms_init(&etm->forms);
	memset(&etm->state, 0, sizeof(etm->state));
	etm->config = etm_config_of(&follower->unit->info);
	etm->follower = etm->queue.follower = follower;
	etm->queue.max_depth = etm->config.max_speculation;
	speculation_clear(&etm->queue);
}

static void release(struct front_end *front_end)
{
	ARRAY_FREE(&etm4_of(front_end)->queue.ops);
}

static ALWAYS_INLINE bool parse(struct etm4 *etm, const struct source_turn *turn,
				struct tw_packet *packet)
{
	struct source_buffer *buffer = turn->buffer;

	if (!etm_parse(&etm->state.parser, &etm->config, buffer->bytes + buffer->at,
		       buffer->size - buffer->at, turn->final, packet))
		return false;
	packet->offset = source_buffer_offset(buffer, buffer->at);
	buffer->at += packet->size;
	return true;
}

static void describe_loss(struct etm4 *etm, const struct tw_packet *packet, struct tw_loss *loss)
{
	if (packet->kind == TW_PACKET_OVERFLOW)
		*loss = (struct tw_loss){ .reason = TW_LOSS_OVERFLOW, .count = 1 };
	else
		skipped_describe(&etm->state.skipped, etm->follower, packet, ETM_IGNORE, loss);
}

static bool next_packet(struct front_end *front_end, const struct source_turn *turn,
			struct tw_packet *packet, struct tw_loss *loss)
{
	const uint64_t about_losses = BIT(TW_PACKET_UNSYNCED) | BIT(TW_PACKET_BAD) |
				      BIT(TW_PACKET_ASYNC) | BIT(TW_PACKET_OVERFLOW);

	if (!parse(etm4_of(front_end), turn, packet))
		return false;
	if (UNLIKELY(about_losses & BIT(packet->kind)))
		describe_loss(etm4_of(front_end), packet, loss);
	return true;
}

static size_t next_plain_packets(struct front_end *front_end, const struct source_turn *turn,
				 struct plain_packets *packets)
{
	struct etm4 *etm = etm4_of(front_end);

	if (etm->state.parser.sync != PARSER_ALIGNED ||
	    turn->buffer->bytes[turn->buffer->at] < ETM_ADDRESS_MATCH ||
	    etm->follower->thread->capture->tuning.no_segments)
		return 0;
	return etm4_next_plain_packets(etm, turn, packets);
}

/* False if the next packet is not whole. */
static bool take_packet(struct etm4 *etm, const struct source_turn *turn)
{
	struct source_buffer *buffer = turn->buffer;
	struct tw_packet packet;

	if (UNLIKELY(etm->state.parser.sync == PARSER_SEEKING)) {
		const uint8_t *bytes = buffer->bytes + buffer->at;
		size_t skipped = etm_skippable(bytes, buffer->size - buffer->at, turn->final);

		if (skipped) {
			etm4_skip(etm, bytes, skipped, source_buffer_offset(buffer, buffer->at));
			buffer->at += (uint32_t)skipped;
			return true;
		}
	}
	if (!parse(etm, turn, &packet))
		return false;
	etm4_take_packet(etm, &packet);
	return true;
}

static bool may_be_at_segment(const struct etm4 *etm, const struct source_buffer *buffer)
{
	return buffer->bytes[buffer->at] >= ETM_ADDRESS_MATCH &&
	       etm->state.phase == PHASE_DECODING && etm->state.unfinished.kind == OP_NONE &&
	       etm->state.parser.sync == PARSER_ALIGNED;
}

static bool decode(struct front_end *front_end, const struct source_turn *turn)
{
	struct etm4 *etm = etm4_of(front_end);
	const bool takes_segments = !etm->follower->thread->capture->tuning.no_segments;
	const struct source_buffer *buffer = turn->buffer;
	struct segment_parser parser;

	parser.window_end = 0;
	/* A window's table does not outlast the call, so the window is finished. */
	while (buffer->at < turn->end &&
	       (buffer->at < parser.window_end || !follower_is_full(etm->follower))) {
		uint32_t before = buffer->at;

		if (takes_segments && may_be_at_segment(etm, buffer))
			etm4_take_segments(etm, &parser, turn);
		if (buffer->at == before && !take_packet(etm, turn))
			return false;
	}
	return true;
}

static void finish(struct front_end *front_end)
{
	etm4_take_end(etm4_of(front_end));
}

static void save(const struct front_end *front_end, struct bytes *saved)
{
	const struct etm4 *etm = (const struct etm4 *)front_end;
	struct etm4_state state = etm->state;

	/* Batches then pass over timestamps, so the value depends on where batches began. */
	if (!follower_reads_timestamps(etm->follower))
		state.parser.timestamp = 0;
	bytes_put(saved, &state, sizeof(state));
	speculation_save(&etm->queue, saved);
}

static bool restore(struct front_end *front_end, struct reader *saved)
{
	struct etm4 *etm = etm4_of(front_end);

	memcpy(&etm->state, reader_bytes(saved, sizeof(etm->state)), sizeof(etm->state));
	return speculation_restore(&etm->queue, saved);
}

const struct protocol etm4_protocol = {
	.size = sizeof(struct etm4),
	.kind = TRACE_FLOW,
	.exception_types = &etm4_exception_types,
	.configure = configure,
	.flow_config = flow_config,
	.start = start,
	.release = release,
	.next_packet = next_packet,
	.next_plain_packets = next_plain_packets,
	.decode = decode,
	.finish = finish,
	.save = save,
	.restore = restore,
};
