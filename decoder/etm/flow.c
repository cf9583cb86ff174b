#include "decoder/etm/flow.h"

#include "decoder/etm/atoms.h"

void flow_start(struct flow *flow, struct workspace *workspace, const struct run *run,
		const struct unit *unit)
{
	memset(&flow->state, 0, sizeof(flow->state));
	flow->queue.items.count = flow->queue.oldest = 0;
	flow->queue.depth = 0;
	follower_start(&flow->follower, workspace, run, unit);
}

void flow_free(struct flow *flow)
{
	ARRAY_FREE(&flow->queue.items);
}

static void skip(struct flow_state *state, const uint8_t *bytes, size_t size, uint64_t offset)
{
	if (!state->skipped)
		state->skipped_from = offset;
	state->skipped += size;
	if (!state->loss && !etm_is_filler(bytes, size))
		state->loss = TW_LOSS_UNSYNCED;
}

static void report_skipped(struct flow *flow)
{
	struct flow_state *state = &flow->state;

	if (state->loss)
		follower_emit_gap(
			&flow->follower, state->skipped_from,
			&(struct tw_gap){ .reason = (enum tw_loss_reason)state->loss,
					  .detail = state->problem,
					  .bytes = (uint32_t)MIN(state->skipped, UINT32_MAX) });
	state->skipped = state->skipped_from = 0;
	state->problem = NULL;
	state->loss = 0;
}

static void drop_uncommitted(struct flow *flow)
{
	speculation_abandon(&flow->queue, &flow->follower);
	flow->state.unfinished = (struct item){ 0 };
}

/* Trace was lost. Decoding stops until the next sync point. */
static void lose_sync(struct flow *flow)
{
	drop_uncommitted(flow);
	follower_lose_track(&flow->follower);
	flow->state.phase = FLOW_UNSYNCED;
}

/* The gap waits for the next sync point, so that one gap gives the cause and all that it cost. */
static void reject(struct flow *flow, const struct tw_packet *packet, enum tw_loss_reason reason,
		   const char *problem)
{
	lose_sync(flow);
	flow->follower.state.marker_seen = false;
	skip(&flow->state, packet->bytes, packet->size, packet->offset);
	flow->state.loss = reason;
	flow->state.problem = problem;
}

/* Where the rest of the run is known to be missing, half a packet is part of that loss. */
static void take_bad(struct flow *flow, const struct tw_packet *packet)
{
	if (packet->problem == etm_cut_packet && flow->follower.run->cut_end)
		reject(flow, packet, TW_LOSS_MISSING_TRACE, NULL);
	else
		reject(flow, packet, TW_LOSS_BAD_PACKET, packet->problem);
}

void flow_take_rest_of_atoms(struct flow *flow, const uint8_t *header, uint64_t offset,
			     uint32_t atoms)
{
	const char *problem =
		follower_apply(&flow->follower, &(struct item){ .kind = ITEM_ATOMS,
								.offset = offset,
								.value = atoms,
								.count = atoms_count(atoms) });

	if (problem)
		reject(flow, &(struct tw_packet){ .bytes = header, .size = 1, .offset = offset },
		       TW_LOSS_BAD_FLOW, problem);
}

static void take_overflow(struct flow *flow, const struct tw_packet *packet)
{
	drop_uncommitted(flow);
	report_skipped(flow);
	follower_emit_gap(&flow->follower, packet->offset,
			  &(struct tw_gap){ .reason = TW_LOSS_OVERFLOW });
	lose_sync(flow);
}

static const char *add(struct flow *flow, const struct item *item)
{
	return speculation_add(&flow->queue, &flow->follower, item);
}

static const char *add_simple(struct flow *flow, const struct tw_packet *packet,
			      enum item_kind kind, bool is_p0)
{
	return add(flow, &(struct item){ .kind = kind, .offset = packet->offset, .p0 = is_p0 });
}

static const char *add_atoms(struct flow *flow, const struct tw_packet *packet)
{
	return add(flow, &(struct item){ .kind = ITEM_ATOMS,
					 .offset = packet->offset,
					 .value = packet->atoms,
					 .count = packet->atom_count,
					 .p0 = packet->atom_count });
}

static const char *add_transaction(struct flow *flow, const struct tw_packet *packet,
				   enum tw_transaction step)
{
	return add(flow, &(struct item){ .kind = ITEM_TRANSACTION,
					 .offset = packet->offset,
					 .value = step,
					 .p0 = step == TW_TRANSACTION_START &&
					       flow->follower.config.transaction_start_is_p0 });
}

/* A timestamp, a cycle count or the like. */
static struct item measurement_of(const struct tw_packet *packet, enum item_kind kind)
{
	return (struct item){
		.kind = kind,
		.offset = packet->offset,
		.value = packet->value,
		.count = kind == ITEM_INSTRUMENTATION ? packet->context.exception_level
						      : packet->cycles,
		.has_count = packet->has_cycles,
	};
}

static const char *add_measurement(struct flow *flow, const struct tw_packet *packet,
				   enum item_kind kind)
{
	struct item item = measurement_of(packet, kind);

	return add(flow, &item);
}

static uint64_t address_of(const struct tw_packet *packet)
{
	return packet->address | packet->thumb;
}

static const char *add_context(struct flow *flow, const struct tw_packet *packet)
{
	return add(flow, &(struct item){ .kind = ITEM_CONTEXT,
					 .offset = packet->offset,
					 .context = flow->state.context });
}

static const char *take_context(struct flow *flow, const struct tw_packet *packet)
{
	if (!packet->has_context)
		return NULL;
	note_context(&flow->state.context, &packet->context);
	if (flow->state.unfinished.kind == ITEM_NONE)
		return add_context(flow, packet);
	flow->state.unfinished.context = flow->state.context;
	return NULL;
}

/* An exception's context comes before it. A Q's is that of the address after it. */
static const char *finish_item(struct flow *flow, const struct tw_packet *packet)
{
	struct item item = flow->state.unfinished;
	const char *problem;

	flow->state.unfinished = (struct item){ 0 };
	item.has_address = packet->kind == TW_PACKET_ADDRESS;
	item.value = item.has_address ? address_of(packet) : 0;
	if (item.kind == ITEM_EXCEPTION && !item.has_address)
		return "an exception without its address";
	problem = add(flow, &item);
	if (!problem && item.kind == ITEM_Q && item.context.known)
		return add_context(flow, packet);
	return problem;
}

static const char *take_address(struct flow *flow, const struct tw_packet *packet)
{
	const char *problem = take_context(flow, packet);
	enum item_kind unfinished = flow->state.unfinished.kind;

	if (!problem && unfinished != ITEM_NONE)
		problem = finish_item(flow, packet);
	if (problem || unfinished == ITEM_EXCEPTION)
		return problem;
	return add(flow, &(struct item){ .kind = ITEM_ADDRESS,
					 .offset = packet->offset,
					 .value = address_of(packet) });
}

/* An exception, a Q or a Source Address. */
static const char *take_p0(struct flow *flow, const struct tw_packet *packet, enum item_kind kind)
{
	struct item item = {
		.kind = kind,
		.offset = packet->offset,
		.value = address_of(packet),
		.count = kind == ITEM_EXCEPTION ? (uint32_t)packet->value : packet->count,
		.p0 = 1,
		.has_address = packet->has_address,
		.at_target = packet->at_target,
	};

	if (packet->has_address || packet->kind == TW_PACKET_PE_RESET)
		return add(flow, &item);
	flow->state.unfinished = item;
	return NULL;
}

static const char *take_cancel(struct flow *flow, const struct tw_packet *packet)
{
	const char *problem = packet->atom_count ? add_atoms(flow, packet) : NULL;

	if (!problem)
		problem = speculation_cancel(&flow->queue, &flow->follower, packet->count);
	if (!problem && packet->mispredict)
		problem = speculation_mispredict(&flow->queue);
	return problem;
}

static const char *take_cycle_count(struct flow *flow, const struct tw_packet *packet)
{
	struct item cycles = measurement_of(packet, ITEM_CYCLE_COUNT);
	/* Without speculation, what it commits was committed as it came. */
	uint32_t count = flow->follower.config.max_speculation ? packet->count : 0;

	return speculation_commit(&flow->queue, &flow->follower, count, &cycles);
}

static void take_discard(struct flow *flow, const struct tw_packet *packet)
{
	drop_uncommitted(flow);
	flow->follower.offset = packet->offset;
	follower_emit(&flow->follower, TW_ELEMENT_DISCARD);
	follower_lose_track(&flow->follower);
}

/* Does the packet go on with the path, so that an unfinished item will never get its address? */
static bool moves_on(const struct tw_packet *packet)
{
	const uint64_t kinds = BIT(TW_PACKET_ATOM) | BIT(TW_PACKET_SOURCE_ADDRESS) |
			       BIT(TW_PACKET_Q) | BIT(TW_PACKET_EXCEPTION) |
			       BIT(TW_PACKET_PE_RESET) | BIT(TW_PACKET_EXCEPTION_RETURN) |
			       BIT(TW_PACKET_FUNCTION_RETURN) | BIT(TW_PACKET_CANCEL) |
			       BIT(TW_PACKET_MISPREDICT) | BIT(TW_PACKET_TRACE_ON);

	return kinds & BIT(packet->kind);
}

static const char *take_while_decoding(struct flow *flow, const struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_ATOM:
		return add_atoms(flow, packet);
	case TW_PACKET_ADDRESS:
		return take_address(flow, packet);
	case TW_PACKET_CONTEXT:
		return take_context(flow, packet);
	case TW_PACKET_SOURCE_ADDRESS:
		return take_p0(flow, packet, ITEM_SOURCE_ADDRESS);
	case TW_PACKET_Q:
		return take_p0(flow, packet, ITEM_Q);
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_PE_RESET:
		return take_p0(flow, packet, ITEM_EXCEPTION);
	case TW_PACKET_EXCEPTION_RETURN:
		return add_simple(flow, packet, ITEM_EXCEPTION_RETURN,
				  flow->follower.config.m_profile);
	case TW_PACKET_FUNCTION_RETURN:
		return add_simple(flow, packet, ITEM_FUNCTION_RETURN, true);
	case TW_PACKET_TRACE_INFO:
		return add_simple(flow, packet, ITEM_TRACE_INFO, false);
	case TW_PACKET_TRACE_ON:
		return add_simple(flow, packet, ITEM_TRACE_ON, false);
	case TW_PACKET_COMMIT:
		return speculation_commit(&flow->queue, &flow->follower, packet->count, NULL);
	case TW_PACKET_CANCEL:
	case TW_PACKET_MISPREDICT:
		return take_cancel(flow, packet);
	case TW_PACKET_CYCLE_COUNT:
		return take_cycle_count(flow, packet);
	case TW_PACKET_TIMESTAMP:
		return add_measurement(flow, packet, ITEM_TIMESTAMP);
	case TW_PACKET_TIMESTAMP_MARKER:
		return add_measurement(flow, packet, ITEM_TIMESTAMP_MARKER);
	case TW_PACKET_EVENT:
		return add_measurement(flow, packet, ITEM_EVENT);
	case TW_PACKET_INSTRUMENTATION:
		return add_measurement(flow, packet, ITEM_INSTRUMENTATION);
	case TW_PACKET_TRANSACTION_START:
		return add_transaction(flow, packet, TW_TRANSACTION_START);
	case TW_PACKET_TRANSACTION_COMMIT:
		return add_transaction(flow, packet, TW_TRANSACTION_COMMIT);
	case TW_PACKET_TRANSACTION_FAILURE:
		return add_transaction(flow, packet, TW_TRANSACTION_FAILURE);
	case TW_PACKET_DISCARD:
		take_discard(flow, packet);
		return NULL;
	case TW_PACKET_OVERFLOW:
		take_overflow(flow, packet);
		return NULL;
	case TW_PACKET_BAD:
		take_bad(flow, packet);
		return NULL;
	default:
		return NULL;
	}
}

static const char *begin_decoding(struct flow *flow, const struct tw_packet *info)
{
	const char *problem = NULL;

	report_skipped(flow);
	flow->state.phase = FLOW_DECODING;
	if (info->count)
		problem = add(flow, &(struct item){ .kind = ITEM_UNSEEN,
						    .offset = info->offset,
						    .count = info->count,
						    .p0 = info->count });
	if (!problem)
		problem = add_simple(flow, info, ITEM_TRACE_INFO, false);
	if (!problem && info->value & TRACE_INFO_IN_TRANSACTION)
		problem = add_transaction(flow, info, TW_TRANSACTION_OPEN);
	return problem;
}

static const char *take_while_stopped(struct flow *flow, const struct tw_packet *packet)
{
	struct flow_state *state = &flow->state;
	bool aligned = state->phase == FLOW_ALIGNED;

	if (packet->kind == TW_PACKET_ASYNC)
		state->phase = FLOW_ALIGNED;
	else if (aligned && packet->kind == TW_PACKET_TRACE_INFO)
		return begin_decoding(flow, packet);
	else if (aligned && packet->kind == TW_PACKET_EVENT && flow->follower.config.ete)
		return add_measurement(flow, packet, ITEM_EVENT);
	else if (packet->kind == TW_PACKET_OVERFLOW)
		take_overflow(flow, packet);
	else
		skip(state, packet->bytes, packet->size, packet->offset);
	return NULL;
}

/* Damage that parsed as packets can show here. Decoding then starts afresh at this sync point. */
static void check_sync_point(struct flow *flow, const struct tw_packet *info)
{
	enum item_kind unfinished = flow->state.unfinished.kind;

	if (unfinished == ITEM_EXCEPTION)
		reject(flow, info, TW_LOSS_BAD_FLOW, "an exception without its address");
	else if (unfinished == ITEM_NONE && flow->follower.config.max_speculation &&
		 info->has_count && info->count != flow->queue.depth)
		reject(flow, info, TW_LOSS_BAD_FLOW, "a sync point with another speculation depth");
	else
		return;
	flow->state.skipped = 0;
	flow->state.phase = FLOW_ALIGNED;
}

static void take(struct flow *flow, const struct tw_packet *packet)
{
	const char *problem = NULL;

	if (UNLIKELY(packet->kind == TW_PACKET_TRACE_INFO) && flow->state.phase == FLOW_DECODING)
		check_sync_point(flow, packet);
	if (UNLIKELY(flow->state.unfinished.kind != ITEM_NONE) && moves_on(packet))
		problem = finish_item(flow, packet);
	if (!problem)
		problem = flow->state.phase == FLOW_DECODING ? take_while_decoding(flow, packet)
							     : take_while_stopped(flow, packet);
	if (UNLIKELY(problem))
		reject(flow, packet, TW_LOSS_BAD_FLOW, problem);
	if (UNLIKELY(flow->state.parser.sync == PARSER_DOUBTING))
		flow->state.phase = FLOW_ALIGNED;
}

bool flow_step(struct flow *flow, struct lane *lane, bool final)
{
	struct flow_state *state = &flow->state;
	const uint8_t *bytes = lane->bytes + lane->at;
	size_t size = lane->size - lane->at;
	struct tw_packet packet;

	if (!size)
		return false;
	if (UNLIKELY(state->parser.sync == PARSER_SEEKING)) {
		size_t skipped = etm_skippable(bytes, size, final);

		if (skipped) {
			skip(state, bytes, skipped, lane_offset(lane, lane->at));
			lane->at += (uint32_t)skipped;
			return true;
		}
	}
	if (!etm_parse(&state->parser, &flow->follower.config, bytes, size, final, &packet))
		return false;
	packet.offset = lane_offset(lane, lane->at);
	lane->at += packet.size;
	take(flow, &packet);
	return true;
}

void flow_finish(struct flow *flow)
{
	struct follower *follower = &flow->follower;

	drop_uncommitted(flow);
	report_skipped(flow);
	flow_start(flow, follower->workspace, follower->run, follower->unit);
}

struct tw_loss loss_of_gap(const struct tw_element *element)
{
	return (struct tw_loss){ .reason = element->gap.reason,
				 .count = 1,
				 .bytes = element->gap.bytes,
				 .binary = element->gap.binary,
				 .detail = element->gap.detail,
				 .buffer = element->run->buffer,
				 .run = element->run->index,
				 .offset = element->offset,
				 .address = element->gap.address };
}
