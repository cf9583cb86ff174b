/* From packets to flow ops, where the rules of ETMv3 and PTM agree. */
#include "decoder/etm3x/front_end.h"

static void give(struct etm3x *etm, const struct tw_packet *packet, struct flow_op op)
{
	op.offset = packet->offset;
	etm->rules->give(etm, &op);
}

/* The path breaks off here, so nothing before can be cancelled any more. */
static void lose_path(struct etm3x *etm, const struct tw_packet *packet, enum etm3x_phase phase)
{
	etm3x_commit(etm);
	give(etm, packet, (struct flow_op){ .kind = OP_LOST });
	etm->state.phase = phase;
}

static void give_context(struct etm3x *etm, const struct tw_packet *packet)
{
	if (etm->state.context.known)
		give(etm, packet,
		     (struct flow_op){ .kind = OP_CONTEXT, .context = etm->state.context });
}

/* True if that has changed it. */
static bool update_context(struct etm3x *etm, const struct tw_packet *packet)
{
	const struct pe_context before = etm->state.context;

	if (!packet->has_context)
		return false;
	pe_context_update(&etm->state.context, &packet->context);
	return memcmp(&before, &etm->state.context, sizeof(before)) != 0;
}

void etm3x_give_cycles(struct etm3x *etm, const struct tw_packet *packet)
{
	if (packet->cycles)
		give(etm, packet,
		     (struct flow_op){ .kind = OP_CYCLE_COUNT,
				       .count = packet->cycles,
				       .flags = OP_HAS_COUNT });
}

static void enter_other_isa(struct etm3x *etm, const struct tw_packet *packet)
{
	if (etm->state.phase == ETM3X_IN_OTHER_ISA)
		return;
	lose_path(etm, packet, ETM3X_IN_OTHER_ISA);
	give(etm, packet,
	     (struct flow_op){ .kind = OP_GAP,
			       .value = TW_LOSS_UNSUPPORTED,
			       .detail = "Jazelle and ThumbEE code is not followed" });
}

static void go_to_address(struct etm3x *etm, const struct tw_packet *packet, bool has_new_context)
{
	if (packet->jazelle || packet->thumb_ee) {
		enter_other_isa(etm, packet);
		return;
	}
	if (has_new_context || etm->state.phase != ETM3X_FOLLOWING)
		give_context(etm, packet);
	etm->state.phase = ETM3X_FOLLOWING;
	if (packet->has_address)
		give(etm, packet,
		     (struct flow_op){ .kind = OP_ADDRESS,
				       .value = packet->address | packet->thumb });
}

/* Its reason is the only sign that trace was lost, or that code ran untraced. */
static void take_isync(struct etm3x *etm, const struct tw_packet *packet)
{
	const bool goes_on =
		etm->state.phase != ETM3X_UNSYNCED && packet->value == TW_SYNC_PERIODIC;

	if (!goes_on)
		etm3x_commit(etm);
	skipped_report(&etm->state.skipped, etm->follower);
	if (packet->value == TW_SYNC_OVERFLOW) {
		give(etm, packet, (struct flow_op){ .kind = OP_GAP, .value = TW_LOSS_OVERFLOW });
		lose_path(etm, packet, ETM3X_UNSYNCED);
	}
	give(etm, packet, (struct flow_op){ .kind = OP_SYNC });
	if (!goes_on)
		give(etm, packet, (struct flow_op){ .kind = OP_TRACE_ON });
	etm3x_give_cycles(etm, packet);
	update_context(etm, packet);
	go_to_address(etm, packet, true);
}

/* With an exception, the address is the handler's. That of the return is not sent. */
static void take_address(struct etm3x *etm, const struct tw_packet *packet)
{
	const uint64_t a_profile_type = etm->config.m_profile ? 0 : packet->value;
	const bool has_new_context = update_context(etm, packet);

	if (packet->value)
		give(etm, packet,
		     (struct flow_op){ .kind = OP_EXCEPTION,
				       .count = (uint32_t)packet->value,
				       .flags = a_profile_type == ETM3X_SVC
							? OP_AT_POSITION | OP_SYSTEM_CALL
							: OP_AT_POSITION });
	/* A halted core is nowhere, until an I-sync. */
	if (a_profile_type != ETM3X_DEBUG_HALT)
		go_to_address(etm, packet, has_new_context);
}

static void take_while_synced(struct etm3x *etm, const struct tw_packet *packet)
{
	etm->rules->take(etm, packet);
	switch (packet->kind) {
	case TW_PACKET_ADDRESS:
		take_address(etm, packet);
		break;
	case TW_PACKET_CONTEXT:
		update_context(etm, packet);
		give_context(etm, packet);
		break;
	case TW_PACKET_EXCEPTION_RETURN:
		give(etm, packet, (struct flow_op){ .kind = OP_EXCEPTION_RETURN });
		break;
	case TW_PACKET_TIMESTAMP:
		give(etm, packet,
		     (struct flow_op){ .kind = OP_TIMESTAMP,
				       .value = packet->value,
				       .count = packet->cycles,
				       .flags = packet->has_cycles ? OP_HAS_COUNT : 0 });
		break;
	case TW_PACKET_EVENT:
		give(etm, packet, (struct flow_op){ .kind = OP_EVENT, .value = packet->value });
		break;
	default:
		break;
	}
}

/* The gap waits for the next I-sync, so that it gives the cause and all that it cost. */
static void skip(struct etm3x *etm, const struct tw_packet *packet)
{
	struct skipped *skipped = &etm->state.skipped;
	const bool was_synced = etm->state.phase != ETM3X_UNSYNCED;

	if (was_synced)
		lose_path(etm, packet, ETM3X_UNSYNCED);
	if (packet->kind == TW_PACKET_ASYNC || is_known_cut(etm->follower, packet))
		return;
	skipped_add(skipped, packet->bytes, packet->size, packet->offset, ETM3X_IGNORE);
	if (was_synced && packet->problem) {
		skipped->loss = TW_LOSS_BAD_PACKET;
		skipped->problem = packet->problem;
	}
}

void etm3x_take_packet(struct etm3x *etm, const struct tw_packet *packet)
{
	if (packet->kind == TW_PACKET_ISYNC)
		take_isync(etm, packet);
	else if (etm->state.phase == ETM3X_UNSYNCED || etm->state.parser.alignment != ETM3X_ALIGNED)
		skip(etm, packet);
	else
		take_while_synced(etm, packet);
}
