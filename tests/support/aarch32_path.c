#include "tests/support/aarch32_encoder.h"

#define EXC_RETURN_TO_THREAD UINT32_C(0xfffffff9)

static bool is_mtb(const struct aarch32_encoder *encoder)
{
	return encoder->unit.protocol == TW_PROTOCOL_MTB;
}

static bool has(const struct aarch32_encoder *encoder, uint64_t option)
{
	return encoder->unit.registers.etmcr & option;
}

static void put_sync_point(struct aarch32_encoder *encoder, enum tw_sync_reason reason)
{
	aarch32_put_async(encoder);
	aarch32_put_isync(encoder, encoder->position, reason);
	if (has(encoder, ETMCR_TIMESTAMPS))
		aarch32_put_timestamp(encoder);
	encoder->stack.depth = encoder->untraced = 0;
	encoder->next_sync = encoder->out.count + encoder->sync_period;
}

void aarch32_trace_on(struct aarch32_encoder *encoder, uint32_t address)
{
	encoder->position = address;
	if (is_mtb(encoder))
		aarch32_put_jump(encoder, address, address, TW_JUMP_START);
	else
		put_sync_point(encoder, TW_SYNC_ENABLED);
}

static void run_mtb(struct aarch32_encoder *encoder, const struct aarch32_range *range)
{
	if (range->branch_flags & TW_BRANCH_EXCEPTION_RETURN) {
		aarch32_put_jump(encoder, range->last, EXC_RETURN_TO_THREAD, 0);
		aarch32_put_jump(encoder, EXC_RETURN_TO_THREAD, range->target, TW_JUMP_EXCEPTION);
	} else if (range->taken) {
		aarch32_put_jump(encoder, range->last, range->target, 0);
	}
}

static bool needs_address(const struct aarch32_encoder *encoder, const struct aarch32_range *range)
{
	return range->taken &&
	       (range->waypoint == TW_WAYPOINT_INDIRECT || has(encoder, ETMCR_BRANCH_BROADCAST));
}

static bool last_is_executed(const struct aarch32_range *range)
{
	return range->taken ||
	       (range->waypoint != TW_WAYPOINT_DIRECT && range->waypoint != TW_WAYPOINT_INDIRECT);
}

static void run_etm3(struct aarch32_encoder *encoder, const struct aarch32_range *range)
{
	for (uint32_t left = range->instructions; left; left--)
		aarch32_put_atom(encoder, left > 1 || last_is_executed(range));
	if (range->branch_flags & TW_BRANCH_EXCEPTION_RETURN)
		aarch32_put_header(encoder, ETM3X_EXCEPTION_RETURN);
	if (needs_address(encoder, range))
		aarch32_put_branch(encoder, range->target, 0, false);
}

static void run_ptm(struct aarch32_encoder *encoder, const struct aarch32_range *range)
{
	struct return_stack *stack = &encoder->stack;
	const bool pops = range->taken && range->waypoint == TW_WAYPOINT_INDIRECT && stack->depth &&
			  return_stack_peek(stack, 0) == range->target;

	encoder->untraced = range->waypoint == TW_WAYPOINT_NONE ? range->last : 0;
	if (pops)
		return_stack_pop(stack);
	if (needs_address(encoder, range) && !pops)
		aarch32_put_branch(encoder, range->target, 0, false);
	else if (!encoder->untraced)
		aarch32_put_atom(encoder, last_is_executed(range));
	if (range->taken && range->branch_flags & TW_BRANCH_CALL && encoder->config.return_stack)
		return_stack_push(stack, range->next);
	if (range->branch_flags & TW_BRANCH_EXCEPTION_RETURN)
		aarch32_put_header(encoder, ETM3X_EXCEPTION_RETURN);
}

void aarch32_run(struct aarch32_encoder *encoder, const struct aarch32_range *range)
{
	if (!is_mtb(encoder) && encoder->sync_period && encoder->out.count >= encoder->next_sync)
		put_sync_point(encoder, TW_SYNC_PERIODIC);
	if (is_mtb(encoder))
		run_mtb(encoder, range);
	else if (encoder->config.is_ptm)
		run_ptm(encoder, range);
	else
		run_etm3(encoder, range);
	encoder->position = range->taken ? range->target : range->next;
}

void aarch32_exception(struct aarch32_encoder *encoder, uint16_t type, uint32_t handler,
		       bool cancel)
{
	cancel &= encoder->unit.protocol == TW_PROTOCOL_ETM3;
	if (encoder->untraced)
		aarch32_put_waypoint_update(encoder, encoder->untraced);
	if (cancel)
		aarch32_put_atom(encoder, true);
	if (is_mtb(encoder))
		aarch32_put_jump(encoder, encoder->position, handler, TW_JUMP_EXCEPTION);
	else
		aarch32_put_branch(encoder, handler, type, cancel);
	if (!is_mtb(encoder) && has(encoder, ETMCR_TIMESTAMPS))
		aarch32_put_timestamp(encoder);
	encoder->position = handler;
	encoder->untraced = 0;
}
