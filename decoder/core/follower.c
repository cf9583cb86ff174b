/* The follower's state, whose trace it is in, and the ops that need no code. */
#include "decoder/core/follower_parts.h"

#include "base/sort.h"
#include "decoder/core/records.h"

#include <assert.h>

_Static_assert(sizeof(struct follower_state) == 88, "the state has no padding");

const char return_stack_was_lost[] = "the return stack was lost in code that could not be followed";

static uint8_t memory_space_of(const struct pe_context *context)
{
	static const uint8_t spaces[][4] = {
		[TW_SECURE] = { MEMORY_SECURE_EL1, MEMORY_SECURE_EL1, MEMORY_SECURE_EL2,
				MEMORY_EL3 },
		[TW_NON_SECURE] = { MEMORY_NON_SECURE_EL1, MEMORY_NON_SECURE_EL1,
				    MEMORY_NON_SECURE_EL2, MEMORY_EL3 },
		[TW_ROOT] = { MEMORY_ROOT, MEMORY_ROOT, MEMORY_ROOT, MEMORY_ROOT },
		[TW_REALM] = { MEMORY_REALM_EL1, MEMORY_REALM_EL1, MEMORY_REALM_EL2, MEMORY_ROOT },
	};

	if (!context->known)
		return MEMORY_ANY;
	if (context->exception_level == TW_LEVEL_UNKNOWN)
		return context->security == TW_SECURE ? MEMORY_SECURE_EL1 | MEMORY_EL3
						      : MEMORY_NON_SECURE_EL1;
	return spaces[context->security][context->exception_level];
}

struct attribution_query follower_attribution_query(const struct follower *follower)
{
	const struct pe_context *context = &follower->state.context;
	struct attribution_query query =
		attribution_query_of(follower->thread->capture, follower->run, follower->unit);

	if (follower->config.thread_field == THREAD_IN_VMID && context->has_vmid)
		query.traced_tid = (int32_t)context->vmid;
	else if (follower->config.thread_field == THREAD_IN_PROCID && context->has_context_id)
		query.traced_tid = (int32_t)FIELD_GET(CONTEXTIDR_PROCID, context->context_id);
	else if (follower->config.thread_field != THREAD_IN_NOTHING && context->has_context_id)
		query.traced_tid = (int32_t)context->context_id;
	query.is_user = context->known && !context->exception_level;
	query.may_be_user = context->exception_level == TW_LEVEL_UNKNOWN;
	return query;
}

static bool is_wanted(const struct follower *follower)
{
	const struct tw_decode_opts *opts = follower->thread->opts;
	uint64_t timestamp = follower->state.timestamp;

	if (opts->filters & TW_FILTER_TID && follower->attribution.tid != opts->tid)
		return false;
	return !(opts->filters & TW_FILTER_TIME) ||
	       (timestamp >= opts->time_from && timestamp < opts->time_to);
}

static void set_code_context(struct follower *follower, uint32_t number)
{
	if (number != follower->context)
		follower->block = NO_BLOCK;
	follower->context = number;
	follower->wanted = is_wanted(follower);
}

static void enter_code_context(struct follower *follower)
{
	const struct pe_context *context = &follower->state.context;
	const struct code_context key = { .view = follower->attribution.view,
					  .memory_spaces = memory_space_of(context),
					  .aarch64 = context->aarch64,
					  .optional_waypoints =
						  follower->config.optional_waypoints };

	set_code_context(follower, blocks_context(blocks_of(follower), &key));
}

/* NULL if there are none. */
static const struct run_dates *dates_of(const struct follower *follower)
{
	struct thread_context *thread = follower->thread;
	const struct run_dates *dates = NULL;

	if (thread->date_run && thread->status == TW_OK)
		thread->status = thread->date_run(thread->capture, follower->run, &dates);
	return dates;
}

/* The state's date for the follower's offset. */
static uint32_t find_date(const struct follower *follower, const struct run_dates *dates)
{
	const struct dated_trace *items = dates->items;
	size_t after;

	PARTITION_POINT(after, dates->count,
			items[after].unit != follower->unit
				? items[after].unit < follower->unit
				: items[after].offset <= follower->offset);
	return after && items[after - 1].unit == follower->unit ? (uint32_t)after : 0;
}

static void take_date(struct follower *follower, const struct run_dates *dates)
{
	const struct dated_trace *date = &dates->items[follower->state.date - 1];

	follower->attribution = date->attribution;
	if (follower->state.date < dates->count && date[1].unit == follower->unit)
		follower->attribution_until = date[1].offset;
}

static void attribute_by_capture(struct follower *follower)
{
	struct attribution_query query = follower_attribution_query(follower);

	follower->attribution_until = attribution_query_at(&query, follower->offset);
	follower->attribution = attribute(&query, &(uint64_t){ 0 });
}

/* A gap that is no particular thread's, so that no filter drops it. */
static void emit_gap_of_trace(struct follower *follower, const struct tw_gap *gap)
{
	follower_flush(follower);
	follower->is_irregular = true;
	if (follower->thread->kinds & BIT(TW_ELEMENT_GAP))
		append(follower, TW_ELEMENT_GAP)->gap = *gap;
}

/* The same for one that no flow op stands for, which a flow_sink must hear of too. */
static void report(struct follower *follower, enum tw_loss_reason reason, const char *detail)
{
	struct flow_sink *sink = follower->thread->flow_sink;

	emit_gap_of_trace(follower, &(struct tw_gap){ .reason = reason, .detail = detail });
	if (sink)
		sink->take(sink, follower,
			   &(struct flow_op){ .kind = OP_GAP,
					      .offset = follower->offset,
					      .value = reason,
					      .detail = detail });
}

static void attribute_afresh(struct follower *follower)
{
	const uint32_t old_date = follower->state.date;
	const struct run_dates *dates = NULL;

	if (!follower->attribution_is_fixed)
		attribute_by_capture(follower);
	if (!attribution_is_certain(&follower->attribution) && follower_knows_context(follower))
		dates = dates_of(follower);
	follower->state.date = dates ? find_date(follower, dates) : 0;
	if (follower->state.date)
		take_date(follower, dates);
	enter_code_context(follower);
	if (follower->thread->names_threads && follower->attribution.several_threads &&
	    follower->state.date && follower->state.date != old_date)
		report(follower, TW_LOSS_AMBIGUOUS, AMBIGUOUS_THREAD);
}

/* Threads that take turns often have consecutive IDs, so those are not scrambled. */
static struct recent_attribution *recent_attribution_of(const struct follower *follower)
{
	const struct pe_context *context = &follower->state.context;
	const uint64_t level = context->known + 2U * context->exception_level;

	return &follower->thread->recent[((context->context_id ^ context->vmid) +
					  hash_pair((uintptr_t)follower->unit, level)) %
					 RECENT_ATTRIBUTIONS];
}

void follower_attribute(struct follower *follower)
{
	const struct run_change change =
		run_change_of(follower->run, follower->offset, &follower->attribution_until);
	const struct attribution_key key = { follower->run,
					     follower->unit,
					     change.time,
					     follower->state.context,
					     change.tid,
					     (uint16_t)follower->config.thread_field,
					     follower->config.optional_waypoints };
	struct recent_attribution *recent = recent_attribution_of(follower);

	follower_end_range(follower);
	follower_flush(follower);
	if (!follower->attribution_is_fixed && !memcmp(&recent->key, &key, sizeof(key))) {
		follower->attribution = recent->attribution;
		follower->state.date = 0;
		set_code_context(follower, recent->context);
		return;
	}
	attribute_afresh(follower);
	if (!follower->attribution_is_fixed && attribution_is_certain(&follower->attribution) &&
	    !follower->state.date)
		*recent = (struct recent_attribution){ key, follower->attribution,
						       follower->context };
}

void follower_start(struct follower *follower, struct thread_context *thread, const struct run *run,
		    const struct unit *unit, struct flow_config config)
{
	*follower = (struct follower){ .thread = thread,
				       .run = run,
				       .unit = unit,
				       .config = config,
				       .offset = run->info.offset,
				       .path_end = thread->path };
	follower_attribute(follower);
}

void follower_fix_attribution(struct follower *follower, const struct attribution *attribution)
{
	follower->attribution = *attribution;
	follower->attribution_is_fixed = true;
	follower_attribute(follower);
}

void follower_save(const struct follower *follower, struct bytes *saved)
{
	assert(!follower->instructions && follower->path_end == follower->thread->path);
	bytes_put(saved, &follower->state, sizeof(follower->state));
	bytes_put_le(saved, follower->stack.depth, sizeof(uint8_t));
	for (size_t below = follower->stack.depth; below--;)
		bytes_put_le(saved, return_stack_peek(&follower->stack, below), sizeof(uint64_t));
	if (follower->run->changes.count)
		bytes_put_le(saved, follower->attribution_until, sizeof(uint64_t));
}

void follower_look_up_again(struct follower *follower)
{
	const struct run_dates *dates;

	attribute_by_capture(follower);
	dates = follower->state.date ? dates_of(follower) : NULL;
	if (dates)
		take_date(follower, dates);
	enter_code_context(follower);
	follower->block = NO_BLOCK;
}

void follower_restore(struct follower *follower, struct reader *saved)
{
	memcpy(&follower->state, reader_bytes(saved, sizeof(follower->state)),
	       sizeof(follower->state));
	follower->stack.depth = 0;
	for (uint8_t left = reader_u8(saved); left; left--)
		return_stack_push(&follower->stack, reader_u64(saved));
	if (follower->run->changes.count)
		follower->offset = reader_u64(saved) - 1;
	follower_look_up_again(follower);
}

void follower_flush(struct follower *follower)
{
	uint64_t instructions = follower->instructions;
	struct tw_element *total;

	follower->instructions = 0;
	if (follower->thread->sink != SINK_TOTALS)
		return;
	if (instructions) {
		assert(instructions <= UINT32_MAX);
		total = append(follower, TW_ELEMENT_RANGE);
		total->offset = follower->instructions_offset;
		total->range = (struct tw_range){ .instructions = (uint32_t)instructions };
	}
	follower->instructions_offset = follower->offset;
}

static void set_context(struct follower *follower, const struct pe_context *context)
{
	if (!memcmp(&follower->state.context, context, sizeof(*context)))
		return;
	follower->state.context = *context;
	follower_attribute(follower);
}

void follower_change_context(struct follower *follower, const struct pe_context *context)
{
	/* Only at a sync point is the next address sure to be where the old context had got to. */
	if (follower->state.pc_state == PC_WALKED &&
	    (!follower->state.after_sync ||
	     memcmp(&follower->state.context, context, sizeof(*context)) != 0))
		follower->state.pc_state = PC_AT_ADDRESS;
	set_context(follower, context);
	emit(follower, TW_ELEMENT_CONTEXT)->context = (struct tw_context){
		.context_id = context->context_id,
		.vmid = context->vmid,
		.security = context->security,
		.exception_level = context->exception_level,
		.aarch64 = context->aarch64,
		.has_context_id = context->has_context_id,
		.has_vmid = context->has_vmid,
	};
}

void follower_set_timestamp(struct follower *follower, uint64_t timestamp)
{
	if (!(follower->thread->opts->filters & TW_FILTER_TIME))
		return;
	follower->state.timestamp = timestamp;
	follower->wanted = is_wanted(follower);
}

static void empty_stack(struct follower *follower)
{
	follower->stack.depth = 0;
	follower->state.stack_incomplete = false;
}

static void lose_track(struct follower *follower)
{
	struct pe_context context = follower->state.context;

	set_pc(follower, PC_LOST, 0);
	empty_stack(follower);
	context.known = false;
	set_context(follower, &context);
}

void follower_await_sync(struct follower *follower, const char *problem)
{
	lose_track(follower);
	report(follower, TW_LOSS_BAD_FLOW, problem);
	follower->state.awaits_sync = true;
}

/* The trace unit empties its stack here, but a branch before may already have popped its top. */
static void follow_sync(struct follower *follower)
{
	struct follower_state *state = &follower->state;

	if (state->pc_state == PC_AFTER_BRANCH && follower->stack.depth) {
		state->branch.prediction = return_stack_pop(&follower->stack);
		state->branch.has_prediction = true;
	}
	state->branch.return_to = 0;
	state->branch.is_call = false;
	empty_stack(follower);
	state->after_sync = true;
	state->awaits_sync = false;
	emit(follower, TW_ELEMENT_SYNC);
}

static void follow_trace_on(struct follower *follower)
{
	if (follower->state.branch.has_prediction)
		follower_arrive(follower, PC_WALKED, follower->state.branch.prediction);
	set_pc(follower, PC_LOST, 0);
	empty_stack(follower);
	emit(follower, TW_ELEMENT_TRACE_ON);
}

static struct tw_timestamp time_of(const struct flow_op *op)
{
	return (struct tw_timestamp){ op->value, op->count, op->flags & OP_HAS_COUNT };
}

static void dispatch(struct follower *follower, const struct flow_op *op)
{
	switch ((enum flow_op_kind)op->kind) {
	case OP_NONE:
		break;
	case OP_ATOMS:
		follow_atoms(follower, op->value | BIT(op->count));
		break;
	case OP_INSTRUCTIONS:
		follow_instructions(follower, op->value | BIT(op->count));
		break;
	case OP_ADDRESS:
		follow_address(follower, op->value);
		break;
	case OP_CONTEXT:
		follower_change_context(follower, &op->context);
		break;
	case OP_EXCEPTION:
		follow_exception(follower, op);
		break;
	case OP_Q:
		follow_q(follower, op);
		break;
	case OP_SOURCE_ADDRESS:
		follow_source_address(follower, op->value);
		break;
	case OP_WAYPOINT_UPDATE:
		follow_waypoint_update(follower, op->value);
		break;
	case OP_FALL_THROUGH:
		follow_fall_through(follower, op->value, op->flags & OP_THEN_JUMPS);
		break;
	case OP_EXCEPTION_RETURN:
		follower->state.branch.returns_from_exception =
			follower->state.pc_state == PC_AFTER_BRANCH;
		emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
		break;
	case OP_TRANSACTION:
		emit(follower, TW_ELEMENT_TRANSACTION)->transaction =
			(enum tw_transaction)op->value;
		if (op->value == TW_TRANSACTION_FAILURE)
			set_pc(follower, PC_LOST, 0);
		break;
	case OP_TRACE_ON:
		follow_trace_on(follower);
		break;
	case OP_SYNC:
		follow_sync(follower);
		break;
	case OP_DISCARD:
		emit(follower, TW_ELEMENT_DISCARD);
		lose_track(follower);
		break;
	case OP_END:
		follower_flush(follower);
		break;
	case OP_LOST:
		lose_track(follower);
		break;
	case OP_GAP:
		emit_gap_of_trace(follower,
				  &(struct tw_gap){ .reason = (enum tw_loss_reason)op->value,
						    .bytes = op->count,
						    .detail = op->detail });
		break;
	case OP_TIMESTAMP:
		follower_set_timestamp(follower, op->value);
		emit(follower, TW_ELEMENT_TIMESTAMP)->timestamp = time_of(op);
		break;
	case OP_TIMESTAMP_MARKER:
		emit(follower, TW_ELEMENT_TIMESTAMP_MARKER);
		break;
	case OP_CYCLE_COUNT:
		emit(follower, TW_ELEMENT_CYCLE_COUNT)->timestamp = time_of(op);
		break;
	case OP_EVENT:
	case OP_INSTRUMENTATION:
		emit(follower, op->kind == OP_EVENT ? TW_ELEMENT_EVENT : TW_ELEMENT_INSTRUMENTATION)
			->event = (struct tw_event){ op->value, (uint8_t)op->count };
		break;
	}
}

/* Completes what earlier ops have left open, if this one needs that. */
static void settle(struct follower *follower, enum flow_op_kind kind)
{
	const uint64_t need_target = BIT(OP_EXCEPTION) | BIT(OP_EXCEPTION_RETURN) |
				     BIT(OP_WAYPOINT_UPDATE) | BIT(OP_SYNC) | BIT(OP_END);

	if (UNLIKELY(follower->state.atoms_ahead) && kind != OP_INSTRUCTIONS && kind < OP_TIMESTAMP)
		follower_end_range(follower);
	if (UNLIKELY(follower->config.pops_at_once) && need_target & BIT(kind))
		follower_pop_target(follower);
}

void follow_segment_op(struct follower *follower, const struct flow_op *op)
{
	if (UNLIKELY(follower->state.awaits_sync) && op->kind != OP_SYNC && op->kind != OP_GAP)
		return;
	follower->offset = op->offset;
	settle(follower, op->kind);
	dispatch(follower, op);
}

static void hand_over(struct follower *follower, const struct flow_op *op)
{
	if (op->kind == OP_CONTEXT || (op->kind == OP_EXCEPTION && op->context.known))
		set_context(follower, &op->context);
	else if (op->kind == OP_TIMESTAMP)
		follower_set_timestamp(follower, op->value);
	else if (op->kind == OP_LOST || op->kind == OP_DISCARD)
		lose_track(follower);
	follower->thread->flow_sink->take(follower->thread->flow_sink, follower, op);
}

static ALWAYS_INLINE void reach_offset(struct follower *follower, uint64_t offset)
{
	follower->offset = offset;
	if (UNLIKELY(offset >= follower->attribution_until))
		follower_attribute(follower);
}

static ALWAYS_INLINE void take_op(struct follower *follower, const struct flow_op *op)
{
	if (follower->thread->flow_sink) {
		hand_over(follower, op);
	} else {
		follow_segment_op(follower, op);
		count_path(follower);
	}
}

void follow_op(struct follower *follower, const struct flow_op *op)
{
	reach_offset(follower, op->offset);
	take_op(follower, op);
}

void follow_overtaking_op(struct follower *follower, const struct flow_op *op)
{
	const uint64_t reached = follower->offset;

	follower->offset = op->offset;
	take_op(follower, op);
	follower->offset = reached;
}

void follower_pass_record(struct follower *follower, enum tw_element_kind kind, uint64_t offset,
			  const struct tw_record *record)
{
	struct code_place place = { 0 };

	reach_offset(follower, offset);
	if (record_has_pc(kind, record))
		place = blocks_place(blocks_of(follower), follower->context, record->value);
	if (kind == TW_ELEMENT_TIMESTAMP) {
		follow_op(follower, &(struct flow_op){ .kind = OP_TIMESTAMP,
						       .offset = offset,
						       .value = record->value });
		return;
	}

	struct tw_record *located = &emit(follower, kind)->record;

	*located = *record;
	located->binary = place.binary;
	located->binary_address = place.address;
}
