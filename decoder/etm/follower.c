#include "decoder/etm/follower_parts.h"

void follower_resume(struct follower *follower, const struct follower_state *state)
{
	follower->state = *state;
	follower_refresh(follower);
}

void follower_start(struct follower *follower, struct workspace *workspace, const struct run *run,
		    const struct unit *unit)
{
	*follower = (struct follower){ .workspace = workspace,
				       .run = run,
				       .unit = unit,
				       .config = etm_config_of(&unit->info) };
	follower_refresh(follower);
}

struct tw_element *follower_emit(struct follower *follower, enum tw_element_kind kind)
{
	return emit(follower, kind);
}

void follower_emit_gap(struct follower *follower, uint64_t offset, const struct tw_gap *gap)
{
	follower->offset = offset;
	append(follower, TW_ELEMENT_GAP)->gap = *gap;
}

static void empty_stack(struct follower_state *state)
{
	state->stack.depth = 0;
	state->stack_incomplete = false;
}

void follower_move_to(struct follower *follower, uint64_t position)
{
	set_whereabouts(follower, AT_POSITION, position);
}

void follower_lose_track(struct follower *follower)
{
	struct context context = follower->state.context;

	set_whereabouts(follower, LOST, 0);
	empty_stack(&follower->state);
	context.known = false;
	follower_set_context(follower, &context);
}

void follower_change_context(struct follower *follower, const struct context *context)
{
	follower_set_context(follower, context);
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

/* The trace unit empties its stack here, but a branch before may already have popped its top. */
static void follow_trace_info(struct follower *follower)
{
	struct follower_state *state = &follower->state;

	if (state->whereabouts == AFTER_BRANCH && state->stack.depth) {
		state->branch.prediction = return_stack_pop(&state->stack);
		state->branch.has_prediction = true;
	}
	state->branch.link = 0;
	state->branch.has_link = false;
	empty_stack(state);
	state->pushes_suspended = follower->config.return_stack;
	emit(follower, TW_ELEMENT_SYNC);
}

static void follow_trace_on(struct follower *follower)
{
	if (follower->state.branch.has_prediction)
		follower_arrive(follower, follower->state.branch.prediction);
	set_whereabouts(follower, LOST, 0);
	empty_stack(&follower->state);
	emit(follower, TW_ELEMENT_TRACE_ON);
}

static void follow_time(struct follower *follower, const struct item *item)
{
	struct tw_timestamp time = { item->value, item->count, item->has_count };

	if (item->kind == ITEM_CYCLE_COUNT) {
		emit(follower, TW_ELEMENT_CYCLE_COUNT)->timestamp = time;
	} else if (item->kind == ITEM_TIMESTAMP_MARKER) {
		follower->state.marker_seen = true;
		emit(follower, TW_ELEMENT_TIMESTAMP_MARKER);
	} else if (follower_heeds_timestamps(follower)) {
		follower_set_timestamp(follower, item->value);
		emit(follower, TW_ELEMENT_TIMESTAMP)->timestamp = time;
	}
}

const char *follower_apply(struct follower *follower, const struct item *item)
{
	follower->offset = item->offset;
	switch ((enum item_kind)item->kind) {
	case ITEM_ATOMS:
		return follow_atoms(follower, item->value, item->count);
	case ITEM_EXCEPTION:
		return follow_exception(follower, item);
	case ITEM_Q:
		return follow_q(follower, item);
	case ITEM_SOURCE_ADDRESS:
		return follow_source_address(follower, item->value);
	case ITEM_ADDRESS:
		follower_arrive(follower, position_of(follower, item->value));
		follower->state.pushes_suspended = false;
		break;
	case ITEM_CONTEXT:
		follower_change_context(follower, &item->context);
		break;
	case ITEM_TRACE_INFO:
		follow_trace_info(follower);
		break;
	case ITEM_TRACE_ON:
		follow_trace_on(follower);
		break;
	case ITEM_EXCEPTION_RETURN:
		follower->state.branch.returns_from_exception =
			follower->state.whereabouts == AFTER_BRANCH;
		emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
		break;
	case ITEM_TRANSACTION:
		emit(follower, TW_ELEMENT_TRANSACTION)->transaction =
			(enum tw_transaction)item->value;
		if (item->value == TW_TRANSACTION_FAILURE)
			set_whereabouts(follower, LOST, 0);
		break;
	case ITEM_TIMESTAMP:
	case ITEM_TIMESTAMP_MARKER:
	case ITEM_CYCLE_COUNT:
		follow_time(follower, item);
		break;
	case ITEM_EVENT:
	case ITEM_INSTRUMENTATION:
		emit(follower,
		     item->kind == ITEM_EVENT ? TW_ELEMENT_EVENT : TW_ELEMENT_INSTRUMENTATION)
			->event = (struct tw_event){ item->value, (uint8_t)item->count };
		break;
	case ITEM_NONE:
	case ITEM_UNSEEN:
	case ITEM_FUNCTION_RETURN:
		break;
	}
	return NULL;
}
