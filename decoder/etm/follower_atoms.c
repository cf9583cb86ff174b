/* Atoms: from waypoint to waypoint, and on to where each branch goes. */
#include "decoder/etm/follower_parts.h"

void follower_emit_mismatch(struct follower *follower, const struct walk *walk, uint64_t address,
			    const char *detail)
{
	emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){ .reason = TW_LOSS_IMPOSSIBLE_ATOM,
							       .address = address,
							       .binary = walk->binary,
							       .detail = detail };
}

void follower_emit_unreadable(struct follower *follower, uint64_t address)
{
	const struct region *region = blocks_region(blocks_of(follower), follower->scope, address);

	emit(follower, TW_ELEMENT_GAP)->gap =
		(struct tw_gap){ .reason = reason_for_no_code(region->binary),
				 .address = address,
				 .binary = region->binary };
}

void follower_abandon_walk(struct follower *follower, const struct walk *walk)
{
	if (walk->outcome == WALK_TOO_LONG) {
		follower_emit_mismatch(follower, walk, walk->start, "straight code without an end");
	} else {
		if (walk->instructions)
			emit_range(follower, walk, true);
		follower_emit_unreadable(follower, walk->end);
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

void follower_arrive(struct follower *follower, uint64_t position)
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

void follower_miss_address(struct follower *follower, const char *detail)
{
	emit(follower, TW_ELEMENT_GAP)->gap =
		(struct tw_gap){ .reason = TW_LOSS_BAD_FLOW, .detail = detail };
	lose_position(follower);
}

const char *follower_pop_target(struct follower *follower)
{
	struct follower_state *state = &follower->state;

	if (state->whereabouts != AFTER_BRANCH)
		return NULL;
	if (!follower->config.return_stack) {
		follower_miss_address(
			follower, "an indirect branch with no address; check that this code ran, "
				  "and if the return stack was on, that TRCCONFIGR has bit 12 "
				  "set (--reg, for raw trace)");
	} else if (state->branch.has_prediction) {
		follower_arrive(follower, state->branch.prediction);
	} else if (state->stack.depth) {
		follower_arrive(follower, return_stack_pop(&state->stack));
	} else if (state->stack_incomplete || state->pushes_suspended) {
		/* Just after a sync point the fault lies before it, and its address is due. */
		follower_miss_address(
			follower, "the return stack was lost in code that could not be followed");
	} else {
		return "a branch with no address and an empty return stack";
	}
	return NULL;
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
			follower_emit_mismatch(follower, walk, walk->end - walk->last.last_size,
					       "an unconditional branch that was not taken");
	}
}

void follower_take_waypoint(struct follower *follower, const struct walk *walk)
{
	pass_waypoint(follower, walk, true);
}

/* The walk through one block, which lies at the position. */
static ALWAYS_INLINE struct walk walk_of_block(const struct follower *follower, uint32_t number)
{
	const struct blocks *blocks = blocks_of(follower);
	const struct block *block = &blocks->all.items[number];
	uint64_t start = follower->state.position & ~POSITION_THUMB;
	struct walk walk;

	/* Field by field: an initialiser would clear it first, with a slow string instruction. */
	walk.outcome = WALK_ARRIVED;
	walk.instructions = block->instructions;
	walk.start = start;
	walk.end = start + block->size;
	walk.binary = blocks->sections.items[block->section].binary;
	walk.binary_start = block_address(blocks, block);
	walk.waypoints = 1;
	walk.block = number;
	walk.last = *block;
	return walk;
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
		follower_abandon_walk(follower, &walk);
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

const char *follow_atoms(struct follower *follower, uint64_t atoms, uint32_t count)
{
	for (; count; count--, atoms >>= 1) {
		if (UNLIKELY(!can_walk(follower))) {
			const char *problem = follower_pop_target(follower);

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
