#include "decoder/etm3x/front_end.h"

_Static_assert(sizeof(struct etm3x_state) == 80, "the state has no padding");

static struct etm3x *etm3x_of(struct front_end *front_end)
{
	return (struct etm3x *)front_end;
}

struct flow_config etm3x_flow_config(const struct tw_unit *unit)
{
	const struct etm3x_config config = etm3x_config_of(unit);

	return (struct flow_config){
		.thread_field = config.context_id_size == sizeof(uint32_t) ? THREAD_IN_PROCID
									   : THREAD_IN_NOTHING,
		.m_profile = config.m_profile,
	};
}

void etm3x_start(struct etm3x *etm, struct follower *follower, const struct etm3x_rules *rules)
{
	etm->state = (struct etm3x_state){ 0 };
	etm->config = etm3x_config_of(&follower->unit->info);
	etm->rules = rules;
	etm->follower = follower;
	/* The cache's keys do not say whether atoms are for halfwords. */
	etm->takes_segments = follower_sums_segments(follower) && !etm->config.atom_per_halfword &&
			      !follower->thread->capture->tuning.no_segments;
	if (etm->takes_segments)
		etm3x_prepare_segments(etm);
}

static bool parse(struct etm3x *etm, const struct source_turn *turn, struct tw_packet *packet)
{
	struct source_buffer *buffer = turn->buffer;
	struct etm3x_parse parse = {
		.in = reader_of(buffer->bytes + buffer->at, buffer->size - buffer->at),
		.parser = etm->state.parser,
		.config = &etm->config,
		.packet = packet,
	};

	if (!etm3x_parse(&parse, etm->rules->parse, turn->final))
		return false;
	etm->state.parser = parse.parser;
	packet->offset = source_buffer_offset(buffer, buffer->at);
	buffer->at += packet->size;
	return true;
}

bool etm3x_next_packet(struct front_end *front_end, const struct source_turn *turn,
		       struct tw_packet *packet, struct tw_loss *loss)
{
	struct etm3x *etm = etm3x_of(front_end);

	if (!parse(etm, turn, packet))
		return false;
	if (packet->kind == TW_PACKET_ISYNC && packet->value == TW_SYNC_OVERFLOW)
		*loss = (struct tw_loss){ .reason = TW_LOSS_OVERFLOW, .count = 1 };
	else
		skipped_describe(&etm->state.skipped, etm->follower, packet, ETM3X_IGNORE, loss);
	return true;
}

static bool may_be_at_segment(const struct etm3x *etm)
{
	const struct etm3x_state *state = &etm->state;

	return etm->takes_segments && state->phase == ETM3X_FOLLOWING &&
	       state->parser.isa != ETM3X_JAZELLE && !state->parser.alt_isa;
}

bool etm3x_decode(struct front_end *front_end, const struct source_turn *turn)
{
	struct etm3x *etm = etm3x_of(front_end);
	const struct source_buffer *buffer = turn->buffer;
	struct tw_packet packet;

	while (buffer->at < turn->end && !follower_is_full(etm->follower)) {
		const uint32_t before = buffer->at;

		if (may_be_at_segment(etm))
			etm3x_take_segments(etm, turn);
		if (buffer->at != before)
			continue;
		if (!parse(etm, turn, &packet))
			return false;
		etm3x_take_packet(etm, &packet);
	}
	return true;
}

void etm3x_finish(struct front_end *front_end)
{
	struct etm3x *etm = etm3x_of(front_end);

	etm3x_commit(etm);
	skipped_report(&etm->state.skipped, etm->follower);
}

/* A decoder that began later lacks the high bits of some values. Those that no one reads go. */
void etm3x_save(const struct front_end *front_end, struct bytes *saved)
{
	const struct etm3x *etm = (const struct etm3x *)front_end;
	struct etm3x_state state = etm->state;

	state.parser.data_address = 0;
	if (!follower_reads_timestamps(etm->follower))
		state.parser.timestamp = 0;
	bytes_put(saved, &state, sizeof(state));
}

bool etm3x_restore(struct front_end *front_end, struct reader *saved)
{
	struct etm3x_state *state = &etm3x_of(front_end)->state;

	memcpy(state, reader_bytes(saved, sizeof(*state)), sizeof(*state));
	return true;
}
