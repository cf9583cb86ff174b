/* From packets to flow ops: the rules of ETMv4 and ETE on what each packet means. */
#include "decoder/etm4/front_end.h"

void etm4_skip(struct etm4 *etm, const uint8_t *bytes, size_t size, uint64_t offset)
{
	skipped_add(&etm->state.skipped, bytes, size, offset, ETM_IGNORE);
}

static void drop_uncommitted(struct etm4 *etm)
{
	speculation_abandon(&etm->queue);
	etm->state.unfinished = (struct flow_op){ 0 };
}

/* Trace was lost. Decoding stops until the next sync point. */
static void lose_sync(struct etm4 *etm, const struct tw_packet *packet)
{
	drop_uncommitted(etm);
	follow_op(etm->follower, &(struct flow_op){ .kind = OP_LOST, .offset = packet->offset });
	etm->state.phase = PHASE_UNSYNCED;
}

/* The gap waits for the next sync point, so that one gap gives the cause and all that it cost. */
static void reject(struct etm4 *etm, const struct tw_packet *packet, enum tw_loss_reason reason,
		   const char *problem)
{
	lose_sync(etm, packet);
	etm->state.marker_seen = false;
	etm4_skip(etm, packet->bytes, packet->size, packet->offset);
	etm->state.skipped.loss = reason;
	etm->state.skipped.problem = problem;
}

static void take_bad(struct etm4 *etm, const struct tw_packet *packet)
{
	if (is_known_cut(etm->follower, packet))
		lose_sync(etm, packet);
	else
		reject(etm, packet, TW_LOSS_BAD_PACKET, packet->problem);
}

static void take_overflow(struct etm4 *etm, const struct tw_packet *packet)
{
	drop_uncommitted(etm);
	skipped_report(&etm->state.skipped, etm->follower);
	follow_op(etm->follower, &(struct flow_op){ .kind = OP_GAP,
						    .offset = packet->offset,
						    .value = TW_LOSS_OVERFLOW });
	lose_sync(etm, packet);
}

static const char *add_simple(struct etm4 *etm, const struct tw_packet *packet,
			      enum flow_op_kind kind, bool is_p0)
{
	return speculation_add(
		&etm->queue, &(struct flow_op){ .kind = (uint16_t)kind, .offset = packet->offset },
		is_p0);
}

static const char *add_atoms(struct etm4 *etm, const struct tw_packet *packet)
{
	return speculation_add(&etm->queue,
			       &(struct flow_op){ .kind = OP_ATOMS,
						  .offset = packet->offset,
						  .value = packet->atoms,
						  .count = packet->atom_count },
			       packet->atom_count);
}

static const char *add_transaction(struct etm4 *etm, const struct tw_packet *packet,
				   enum tw_transaction step)
{
	return speculation_add(&etm->queue,
			       &(struct flow_op){ .kind = OP_TRANSACTION,
						  .offset = packet->offset,
						  .value = step },
			       step == TW_TRANSACTION_START && etm->config.transaction_start_is_p0);
}

/* A timestamp, a cycle count or the like. */
static struct flow_op measurement_of(const struct tw_packet *packet, enum flow_op_kind kind)
{
	return (struct flow_op){
		.kind = (uint16_t)kind,
		.offset = packet->offset,
		.value = packet->value,
		.count = kind == OP_INSTRUMENTATION ? packet->context.exception_level
						    : packet->cycles,
		.flags = packet->has_cycles ? OP_HAS_COUNT : 0,
	};
}

static const char *add_measurement(struct etm4 *etm, const struct tw_packet *packet,
				   enum flow_op_kind kind)
{
	struct flow_op op = measurement_of(packet, kind);

	return speculation_add(&etm->queue, &op, 0);
}

static const char *take_timestamp(struct etm4 *etm, const struct tw_packet *packet)
{
	if (etm->config.timestamps_need_marker && !etm->state.marker_seen)
		return NULL;
	return add_measurement(etm, packet, OP_TIMESTAMP);
}

static uint64_t address_of(const struct tw_packet *packet)
{
	return packet->address | packet->thumb;
}

static const char *add_context(struct etm4 *etm, const struct tw_packet *packet)
{
	return speculation_add(&etm->queue,
			       &(struct flow_op){ .kind = OP_CONTEXT,
						  .offset = packet->offset,
						  .context = etm->state.context },
			       0);
}

static const char *take_context(struct etm4 *etm, const struct tw_packet *packet)
{
	if (!packet->has_context)
		return NULL;
	/* Its IDs hold from now on, even if it is cancelled. */
	pe_context_update(&etm->state.context, &packet->context);
	if (etm->state.unfinished.kind == OP_NONE)
		return add_context(etm, packet);
	etm->state.unfinished.context = etm->state.context;
	return NULL;
}

/* The flags that an exception gets with its return address. */
static uint16_t exception_flags(const struct etm_config *config, const struct flow_op *op)
{
	uint64_t address = op->value & ~POSITION_THUMB;

	if (!config->m_profile)
		return op->count == EXCEPTION_CALL ? OP_HAS_ADDRESS | OP_SYSTEM_CALL
						   : OP_HAS_ADDRESS;
	if (address == M_PROFILE_TAIL_CHAIN)
		return 0;
	return address == M_PROFILE_LOCKUP ? OP_HAS_ADDRESS | OP_NOT_IN_CODE : OP_HAS_ADDRESS;
}

/* An exception's context comes before it. A Q's is that of the address after it. */
static const char *finish_op(struct etm4 *etm, const struct tw_packet *packet)
{
	struct flow_op op = etm->state.unfinished;
	const char *problem;

	etm->state.unfinished = (struct flow_op){ 0 };
	if (packet->kind == TW_PACKET_ADDRESS) {
		op.value = address_of(packet);
		op.flags |= op.kind == OP_Q ? OP_HAS_ADDRESS : exception_flags(&etm->config, &op);
	} else if (op.kind == OP_EXCEPTION) {
		return "an exception without its address";
	}
	problem = speculation_add(&etm->queue, &op, 1);
	if (!problem && op.kind == OP_Q && op.context.known)
		return add_context(etm, packet);
	return problem;
}

static const char *take_address(struct etm4 *etm, const struct tw_packet *packet)
{
	const char *problem = take_context(etm, packet);
	enum flow_op_kind unfinished = etm->state.unfinished.kind;

	if (!problem && unfinished != OP_NONE)
		problem = finish_op(etm, packet);
	if (problem || unfinished == OP_EXCEPTION)
		return problem;
	return speculation_add(&etm->queue,
			       &(struct flow_op){ .kind = OP_ADDRESS,
						  .offset = packet->offset,
						  .value = address_of(packet) },
			       0);
}

/* An exception, a Q or a Source Address. */
static const char *take_p0(struct etm4 *etm, const struct tw_packet *packet, enum flow_op_kind kind)
{
	struct flow_op op = {
		.kind = (uint16_t)kind,
		.offset = packet->offset,
		.value = address_of(packet),
		.count = kind == OP_EXCEPTION ? (uint32_t)packet->value : packet->count,
		.flags = (uint16_t)(FIELD_PREP(OP_HAS_ADDRESS, packet->has_address) |
				    FIELD_PREP(OP_AT_TARGET, packet->at_target)),
	};

	if (packet->has_address || packet->kind == TW_PACKET_PE_RESET)
		return speculation_add(&etm->queue, &op, 1);
	etm->state.unfinished = op;
	return NULL;
}

static const char *take_cancel(struct etm4 *etm, const struct tw_packet *packet)
{
	const char *problem = packet->atom_count ? add_atoms(etm, packet) : NULL;

	if (!problem)
		problem = speculation_cancel(&etm->queue, packet->count);
	if (!problem && packet->mispredict)
		problem = speculation_mispredict(&etm->queue);
	return problem;
}

static const char *take_cycle_count(struct etm4 *etm, const struct tw_packet *packet)
{
	struct flow_op cycles = measurement_of(packet, OP_CYCLE_COUNT);

	/* Without speculation, what it commits was committed as it came. */
	return speculation_commit(&etm->queue, etm->config.max_speculation ? packet->count : 0,
				  &cycles);
}

/* Does the packet go on with the path, so that an unfinished op will never get its address? */
static bool moves_on(const struct tw_packet *packet)
{
	const uint64_t kinds = BIT(TW_PACKET_ATOM) | BIT(TW_PACKET_SOURCE_ADDRESS) |
			       BIT(TW_PACKET_Q) | BIT(TW_PACKET_EXCEPTION) |
			       BIT(TW_PACKET_PE_RESET) | BIT(TW_PACKET_EXCEPTION_RETURN) |
			       BIT(TW_PACKET_FUNCTION_RETURN) | BIT(TW_PACKET_CANCEL) |
			       BIT(TW_PACKET_MISPREDICT) | BIT(TW_PACKET_TRACE_ON);

	return kinds & BIT(packet->kind);
}

static const char *take_while_decoding(struct etm4 *etm, const struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_ATOM:
		return add_atoms(etm, packet);
	case TW_PACKET_ADDRESS:
		return take_address(etm, packet);
	case TW_PACKET_CONTEXT:
		return take_context(etm, packet);
	case TW_PACKET_SOURCE_ADDRESS:
		return take_p0(etm, packet, OP_SOURCE_ADDRESS);
	case TW_PACKET_Q:
		return take_p0(etm, packet, OP_Q);
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_PE_RESET:
		return take_p0(etm, packet, OP_EXCEPTION);
	case TW_PACKET_EXCEPTION_RETURN:
		return add_simple(etm, packet, OP_EXCEPTION_RETURN, etm->config.m_profile);
	case TW_PACKET_FUNCTION_RETURN:
		return add_simple(etm, packet, OP_NONE, true);
	case TW_PACKET_TRACE_INFO:
		return add_simple(etm, packet, OP_SYNC, false);
	case TW_PACKET_TRACE_ON:
		return add_simple(etm, packet, OP_TRACE_ON, false);
	case TW_PACKET_COMMIT:
		return speculation_commit(&etm->queue, packet->count, NULL);
	case TW_PACKET_CANCEL:
	case TW_PACKET_MISPREDICT:
		return take_cancel(etm, packet);
	case TW_PACKET_CYCLE_COUNT:
		return take_cycle_count(etm, packet);
	case TW_PACKET_TIMESTAMP:
		return take_timestamp(etm, packet);
	case TW_PACKET_TIMESTAMP_MARKER:
		etm->state.marker_seen = true;
		return add_measurement(etm, packet, OP_TIMESTAMP_MARKER);
	case TW_PACKET_EVENT:
		return add_measurement(etm, packet, OP_EVENT);
	case TW_PACKET_INSTRUMENTATION:
		return add_measurement(etm, packet, OP_INSTRUMENTATION);
	case TW_PACKET_TRANSACTION_START:
		return add_transaction(etm, packet, TW_TRANSACTION_START);
	case TW_PACKET_TRANSACTION_COMMIT:
		return add_transaction(etm, packet, TW_TRANSACTION_COMMIT);
	case TW_PACKET_TRANSACTION_FAILURE:
		return add_transaction(etm, packet, TW_TRANSACTION_FAILURE);
	case TW_PACKET_DISCARD:
		drop_uncommitted(etm);
		return add_simple(etm, packet, OP_DISCARD, false);
	case TW_PACKET_OVERFLOW:
		take_overflow(etm, packet);
		return NULL;
	case TW_PACKET_BAD:
		take_bad(etm, packet);
		return NULL;
	default:
		return NULL;
	}
}

static const char *begin_decoding(struct etm4 *etm, const struct tw_packet *info)
{
	const char *problem = NULL;

	skipped_report(&etm->state.skipped, etm->follower);
	etm->state.phase = PHASE_DECODING;
	if (info->count)
		problem = speculation_enqueue(&etm->queue,
					      &(struct pending_op){ .op = { .offset = info->offset,
									    .count = info->count },
								    .p0 = info->count,
								    .is_unseen = true });
	if (!problem)
		problem = add_simple(etm, info, OP_SYNC, false);
	if (!problem && info->value & TRACE_INFO_IN_TRANSACTION)
		problem = add_transaction(etm, info, TW_TRANSACTION_OPEN);
	return problem;
}

static const char *take_while_stopped(struct etm4 *etm, const struct tw_packet *packet)
{
	struct etm4_state *state = &etm->state;
	bool aligned = state->phase == PHASE_ALIGNED;

	if (packet->kind == TW_PACKET_ASYNC)
		state->phase = PHASE_ALIGNED;
	else if (aligned && packet->kind == TW_PACKET_TRACE_INFO)
		return begin_decoding(etm, packet);
	else if (aligned && packet->kind == TW_PACKET_EVENT && etm->config.ete)
		return add_measurement(etm, packet, OP_EVENT);
	else if (packet->kind == TW_PACKET_OVERFLOW)
		take_overflow(etm, packet);
	else
		etm4_skip(etm, packet->bytes, packet->size, packet->offset);
	return NULL;
}

/* Damage that parsed as packets can show here. Decoding then starts afresh at this sync point. */
static void check_sync_point(struct etm4 *etm, const struct tw_packet *info)
{
	enum flow_op_kind unfinished = etm->state.unfinished.kind;

	if (unfinished == OP_EXCEPTION)
		reject(etm, info, TW_LOSS_BAD_FLOW, "an exception without its address");
	else if (unfinished == OP_NONE && etm->config.max_speculation && info->has_count &&
		 info->count != etm->queue.depth)
		reject(etm, info, TW_LOSS_BAD_FLOW, "a sync point with another speculation depth");
	else
		return;
	etm->state.skipped.size = 0;
	etm->state.phase = PHASE_ALIGNED;
}

void etm4_take_packet(struct etm4 *etm, const struct tw_packet *packet)
{
	const char *problem = NULL;

	if (UNLIKELY(packet->kind == TW_PACKET_TRACE_INFO) && etm->state.phase == PHASE_DECODING)
		check_sync_point(etm, packet);
	if (UNLIKELY(etm->state.unfinished.kind != OP_NONE) && moves_on(packet))
		problem = finish_op(etm, packet);
	if (!problem)
		problem = etm->state.phase == PHASE_DECODING ? take_while_decoding(etm, packet)
							     : take_while_stopped(etm, packet);
	if (UNLIKELY(problem))
		reject(etm, packet, TW_LOSS_BAD_FLOW, problem);
	if (UNLIKELY(etm->state.parser.sync == PARSER_DOUBTING))
		etm->state.phase = PHASE_ALIGNED;
}

void etm4_take_end(struct etm4 *etm)
{
	drop_uncommitted(etm);
	skipped_report(&etm->state.skipped, etm->follower);
}
