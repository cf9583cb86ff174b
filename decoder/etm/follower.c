#include "decoder/etm/follower.h"

/* No run of not-taken branches is this long; a Source Address beyond it stands alone. */
#define MAX_SOURCE_DISTANCE ((uint64_t)MAX_WALK_BLOCKS * BLOCK_GRAIN)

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

static ALWAYS_INLINE struct tw_element *append(struct follower *follower, enum tw_element_kind kind)
{
	struct workspace *workspace = follower->workspace;
	struct tw_element *element;

	if (UNLIKELY(!ARRAY_RESERVE(&workspace->elements, 1))) {
		workspace->out_of_memory = true;
		return &workspace->discarded;
	}
	element = &workspace->elements.items[workspace->elements.count++];
	element->kind = kind;
	element->tid = follower->tid;
	element->offset = follower->offset;
	element->run = &follower->run->info;
	element->unit = &follower->unit->info;
	return element;
}

static ALWAYS_INLINE struct tw_element *emit(struct follower *follower, enum tw_element_kind kind)
{
	return follower->wanted ? append(follower, kind) : &follower->workspace->discarded;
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

static struct blocks *blocks_of(const struct follower *follower)
{
	return &follower->workspace->blocks;
}

static void set_whereabouts(struct follower *follower, enum whereabouts whereabouts,
			    uint64_t position)
{
	follower->state.whereabouts = whereabouts;
	follower->state.position = position;
	follower->state.branch = (struct open_branch){ 0 };
	follower->block = NO_BLOCK;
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

static void lose_position(struct follower *follower)
{
	set_whereabouts(follower, LOST, 0);
	follower_lose_stack(follower);
}

void follower_lose_track(struct follower *follower)
{
	struct context context = follower->state.context;

	set_whereabouts(follower, LOST, 0);
	empty_stack(&follower->state);
	context.known = false;
	follower_set_context(follower, &context);
}

static bool can_walk(const struct follower *follower)
{
	return follower->state.whereabouts == AT_POSITION && follower_knows_context(follower);
}

static uint64_t position_of(const struct follower *follower, uint64_t address)
{
	return follower->config.m_profile ? address | POSITION_THUMB : address;
}

static void emit_range(struct follower *follower, const struct walk *walk, bool taken)
{
	emit(follower, TW_ELEMENT_RANGE)->range = (struct tw_range){
		.start = walk->start,
		.end = walk->end,
		.binary = walk->binary,
		.binary_start = walk->binary_start,
		.instructions = walk->instructions,
		.isa = walk->last.isa,
		.waypoint = walk->last.waypoint,
		.last_size = walk->last.last_size,
		.branch_flags = walk->last.branch_flags,
		.taken = taken && is_branch(walk->last.waypoint),
	};
}

static void emit_mismatch(struct follower *follower, const struct walk *walk, uint64_t address,
			  const char *detail)
{
	emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){ .reason = TW_LOSS_IMPOSSIBLE_ATOM,
							       .address = address,
							       .binary = walk->binary,
							       .detail = detail };
}

static void emit_unreadable(struct follower *follower, uint64_t address)
{
	const struct region *region = blocks_region(blocks_of(follower), follower->scope, address);

	emit(follower, TW_ELEMENT_GAP)->gap =
		(struct tw_gap){ .reason = reason_for_no_code(region->binary),
				 .address = address,
				 .binary = region->binary };
}

/* Reports a walk that did not arrive, with what it did read. */
static void abandon_walk(struct follower *follower, const struct walk *walk)
{
	if (walk->outcome == WALK_TOO_LONG) {
		emit_mismatch(follower, walk, walk->start, "straight code without an end");
	} else {
		if (walk->instructions)
			emit_range(follower, walk, true);
		emit_unreadable(follower, walk->end);
	}
	lose_position(follower);
}

/* branch is NULL for the target of an exception. */
static void emit_target(struct follower *follower, const struct open_branch *branch,
			uint64_t position)
{
	struct blocks *blocks = blocks_of(follower);
	uint64_t address = position & ~POSITION_THUMB;
	const struct region *region = blocks_region(blocks, follower->scope, address);
	const struct section *section = &blocks->sections.items[region->section];

	emit(follower, TW_ELEMENT_TARGET)->target = (struct tw_target){
		.address = address,
		.binary = section->binary,
		.binary_address = region->section ? section->address + address - region->start : 0,
		.from_binary = branch ? branch->binary : NULL,
		.from = branch ? branch->address : 0,
		.of_exception = !branch,
	};
}

/* Execution is known to go on here. That completes a branch or exception which waited for it. */
static void arrive(struct follower *follower, uint64_t position)
{
	struct follower_state *state = &follower->state;

	if (state->whereabouts == AFTER_BRANCH)
		emit_target(follower, &state->branch, position);
	else if (state->whereabouts == AFTER_EXCEPTION)
		emit_target(follower, NULL, position);
	if (state->branch.has_link)
		return_stack_push(&state->stack, state->branch.link);
	set_whereabouts(follower, AT_POSITION, position);
}

/* A P0 item has come where an indirect branch's target was due: the return stack holds it. */
static const char *pop_target(struct follower *follower)
{
	struct follower_state *state = &follower->state;

	if (state->whereabouts != AFTER_BRANCH || !follower->config.return_stack)
		return NULL;
	if (state->branch.has_prediction) {
		arrive(follower, state->branch.prediction);
	} else if (state->stack.depth) {
		arrive(follower, return_stack_pop(&state->stack));
	} else if (state->stack_incomplete || state->pushes_suspended) {
		/* Just after a sync point the fault lies before it, and its address is due. */
		emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){
			.reason = TW_LOSS_BAD_FLOW,
			.detail = "the return stack was lost in code that could not be followed",
		};
		lose_position(follower);
	} else {
		return "a branch with no address and an empty return stack";
	}
	return NULL;
}

static struct open_branch branch_at_end_of(const struct walk *walk)
{
	return (struct open_branch){
		.binary = walk->binary,
		.address = walk->binary_start + (walk->end - walk->start) - walk->last.last_size,
	};
}

static uint64_t last_block_start(const struct walk *walk)
{
	return walk->end - walk->last.size;
}

static uint64_t position_after(const struct walk *walk)
{
	return block_fall_through(&walk->last, last_block_start(walk));
}

static bool pushes_link(const struct follower *follower, const struct walk *walk)
{
	return follower->config.return_stack && walk->last.branch_flags & TW_BRANCH_CALL &&
	       !follower->state.pushes_suspended;
}

static ALWAYS_INLINE void take_direct_branch(struct follower *follower, const struct walk *walk)
{
	struct follower_state *state = &follower->state;

	state->position = block_target(&walk->last, last_block_start(walk));
	if (UNLIKELY(block_target_wraps(&walk->last, last_block_start(walk))))
		follower->block = NO_BLOCK;
	if (pushes_link(follower, walk))
		return_stack_push(&state->stack, position_after(walk));
	if (follower->workspace->direct_targets) {
		struct open_branch branch = branch_at_end_of(walk);

		emit_target(follower, &branch, state->position);
	}
}

/* The trace unit compares the target with its stack before it pushes a call's link. */
static ALWAYS_INLINE void take_indirect_branch(struct follower *follower, const struct walk *walk)
{
	struct open_branch *branch = &follower->state.branch;

	set_whereabouts(follower, AFTER_BRANCH, 0);
	*branch = branch_at_end_of(walk);
	branch->has_link = pushes_link(follower, walk);
	branch->link = branch->has_link ? position_after(walk) : 0;
	branch->returns_from_exception = walk->last.branch_flags & TW_BRANCH_EXCEPTION_RETURN;
	if (branch->returns_from_exception && follower->config.ete)
		emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
}

/* Reports a walk that ends in a waypoint, and moves on from it. */
static ALWAYS_INLINE void pass_waypoint(struct follower *follower, const struct walk *walk,
					bool taken)
{
	emit_range(follower, walk, taken);
	follower->block =
		walk->block ? blocks_next(blocks_of(follower), walk->block, taken) : NO_BLOCK;
	if (taken && walk->last.waypoint == TW_WAYPOINT_DIRECT) {
		take_direct_branch(follower, walk);
	} else if (taken && walk->last.waypoint == TW_WAYPOINT_INDIRECT) {
		take_indirect_branch(follower, walk);
	} else {
		follower->state.position = position_after(walk);
		if (UNLIKELY(!taken && !block_can_fall_through(&walk->last)))
			emit_mismatch(follower, walk, walk->end - walk->last.last_size,
				      "an unconditional branch that was not taken");
	}
}

/* The walk through one block, which lies at the position. */
static ALWAYS_INLINE struct walk walk_of_block(const struct follower *follower, uint32_t number)
{
	const struct blocks *blocks = blocks_of(follower);
	const struct block *block = &blocks->all.items[number];
	uint64_t start = follower->state.position & ~POSITION_THUMB;

	return (struct walk){
		.instructions = block->instructions,
		.start = start,
		.end = start + block->size,
		.binary = blocks->sections.items[block->section].binary,
		.binary_start = block_address(blocks, block),
		.block = number,
		.last = *block,
	};
}

void follower_await_target(struct follower *follower, uint32_t block)
{
	struct walk walk = walk_of_block(follower, block);

	take_indirect_branch(follower, &walk);
}

static NEVER_INLINE void follow_long_walk(struct follower *follower, bool taken)
{
	struct walk walk;

	walk_from(blocks_of(follower), follower->scope, follower->state.position, TO_WAYPOINT,
		  &walk);
	if (walk.outcome == WALK_ARRIVED)
		pass_waypoint(follower, &walk, taken);
	else
		abandon_walk(follower, &walk);
}

static ALWAYS_INLINE void follow_atom(struct follower *follower, bool taken)
{
	if (follower->block < FIRST_BLOCK)
		follower->block =
			blocks_at(blocks_of(follower), follower->scope, follower->state.position);

	struct walk walk = walk_of_block(follower, follower->block);

	if (LIKELY(walk.last.waypoint != TW_WAYPOINT_NONE))
		pass_waypoint(follower, &walk, taken);
	else
		follow_long_walk(follower, taken);
}

static const char *follow_atoms(struct follower *follower, uint64_t atoms, uint32_t count)
{
	for (; count; count--, atoms >>= 1) {
		if (UNLIKELY(!can_walk(follower))) {
			const char *problem = pop_target(follower);

			if (problem)
				return problem;
			if (!can_walk(follower)) {
				lose_position(follower);
				continue;
			}
		}
		follow_atom(follower, atoms & 1);
	}
	return NULL;
}

static void emit_context(struct follower *follower, const struct context *context)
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

/* Reports what ran from the position up to an exception's return address. */
static void walk_to_exception(struct follower *follower, uint64_t return_address)
{
	uint64_t start = follower->state.position & ~POSITION_THUMB;
	struct walk walk;

	if (!can_walk(follower) || start >= return_address)
		return;
	walk_from(blocks_of(follower), follower->scope, follower->state.position,
		  (struct walk_goal){ STOP_AT_LIMITS, return_address - start, UINT64_MAX }, &walk);
	if (walk.outcome != WALK_ARRIVED) {
		abandon_walk(follower, &walk);
		return;
	}
	emit_range(follower, &walk, true);
	if (walk.waypoints)
		emit_mismatch(follower, &walk, start,
			      "a branch before an exception that gave no atom");
}

static const char *follow_exception(struct follower *follower, const struct item *item)
{
	uint64_t address = item->value & ~POSITION_THUMB;
	bool m_profile = follower->config.m_profile;
	bool has_address = item->has_address && !(m_profile && address == M_PROFILE_TAIL_CHAIN);
	bool is_code = has_address && !(m_profile && address == M_PROFILE_LOCKUP);
	const char *problem = NULL;

	/* An exception can follow an exception return that has neither an address nor a pop. */
	if (!item->at_target && !follower->state.branch.returns_from_exception && is_code)
		problem = pop_target(follower);
	if (problem)
		return problem;
	if (item->context.known)
		emit_context(follower, &item->context);
	if (is_code && item->at_target)
		arrive(follower, position_of(follower, item->value));
	if (is_code)
		walk_to_exception(follower, address);
	emit(follower, TW_ELEMENT_EXCEPTION)->exception = (struct tw_exception){
		.return_address = has_address ? address : 0,
		.type = (uint16_t)item->count,
		.has_return_address = has_address,
	};
	set_whereabouts(follower, AFTER_EXCEPTION, 0);
	return NULL;
}

/* The path of a Q is known after all if its instructions hold no branch before the last. */
static void walk_q(struct follower *follower, uint32_t count, uint64_t next)
{
	struct follower_state *state = &follower->state;
	struct walk walk = { .outcome = WALK_UNREADABLE };

	if (count)
		walk_from(blocks_of(follower), follower->scope, state->position,
			  (struct walk_goal){ STOP_AT_BRANCH, UINT64_MAX, count }, &walk);
	if (walk.outcome != WALK_ARRIVED || walk.instructions != count ||
	    (walk.end != next && !is_branch(walk.last.waypoint))) {
		emit(follower, TW_ELEMENT_UNKNOWN_PATH)->unknown_path =
			(struct tw_unknown_path){ state->position & ~POSITION_THUMB, next, count };
		return;
	}
	emit_range(follower, &walk, true);
	if (walk.last.branch_flags & TW_BRANCH_EXCEPTION_RETURN && follower->config.ete)
		emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
	if (walk.end != next) {
		set_whereabouts(follower, AFTER_BRANCH, 0);
		state->branch = branch_at_end_of(&walk);
	}
}

static const char *follow_q(struct follower *follower, const struct item *item)
{
	const char *problem = pop_target(follower);

	if (problem)
		return problem;
	if (can_walk(follower) && item->has_address)
		walk_q(follower, item->count, item->value & ~POSITION_THUMB);
	else
		set_whereabouts(follower, LOST, 0);
	if (item->has_address)
		arrive(follower, position_of(follower, item->value));
	return NULL;
}

/* Makes the walk of one instruction begin at the position instead, if the code between allows. */
static void extend_back(struct follower *follower, struct walk *walk)
{
	uint64_t position = follower->state.position;
	uint64_t distance = walk->start - (position & ~POSITION_THUMB);
	struct walk before = { .instructions = (uint32_t)(distance / sizeof(uint32_t)),
			       .binary = walk->binary,
			       .binary_start = walk->binary_start - distance };

	if (!distance || distance > MAX_SOURCE_DISTANCE)
		return;
	if (walk->last.isa == TW_ISA_T32 ||
	    walk->start - distance <
		    blocks_region(blocks_of(follower), follower->scope, walk->start)->start)
		walk_from(blocks_of(follower), follower->scope, position,
			  (struct walk_goal){ STOP_AT_LIMITS, distance, UINT64_MAX }, &before);
	if (before.outcome != WALK_ARRIVED) {
		emit_unreadable(follower, before.end);
		return;
	}
	walk->start -= distance;
	walk->instructions += before.instructions;
	walk->binary = before.binary;
	walk->binary_start = before.binary_start;
}

static const char *follow_source_address(struct follower *follower, uint64_t source)
{
	const char *problem = pop_target(follower);
	bool placed = follower->state.whereabouts == AT_POSITION;
	struct walk walk;

	if (problem)
		return problem;
	if (placed)
		source = (source & ~POSITION_THUMB) | (follower->state.position & POSITION_THUMB);
	walk_from(blocks_of(follower), follower->scope, source,
		  (struct walk_goal){ STOP_AT_LIMITS, 1, 1 }, &walk);
	if (walk.outcome != WALK_ARRIVED) {
		abandon_walk(follower, &walk);
		return NULL;
	}
	if (placed)
		extend_back(follower, &walk);
	set_whereabouts(follower, AT_POSITION, source);
	pass_waypoint(follower, &walk, true);
	return NULL;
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
		arrive(follower, follower->state.branch.prediction);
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
		arrive(follower, position_of(follower, item->value));
		follower->state.pushes_suspended = false;
		break;
	case ITEM_CONTEXT:
		emit_context(follower, &item->context);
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
