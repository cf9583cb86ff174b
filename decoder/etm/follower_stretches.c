/* Exceptions, Qs and Source Addresses: code that ran without atoms to mark its end. */
#include "decoder/etm/follower_parts.h"

/* No run of not-taken branches is this long; a Source Address beyond it stands alone. */
#define MAX_SOURCE_DISTANCE ((uint64_t)MAX_WALK_BLOCKS * BLOCK_GRAIN)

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
		follower_abandon_walk(follower, &walk);
		return;
	}
	emit_range(follower, &walk, true);
	if (walk.waypoints)
		follower_emit_mismatch(follower, &walk, start,
				       "a branch before an exception that gave no atom");
}

const char *follow_exception(struct follower *follower, const struct item *item)
{
	uint64_t address = item->value & ~POSITION_THUMB;
	bool m_profile = follower->config.m_profile;
	bool has_address = item->has_address && !(m_profile && address == M_PROFILE_TAIL_CHAIN);
	bool is_code = has_address && !(m_profile && address == M_PROFILE_LOCKUP);
	const char *problem = NULL;

	/* An exception can follow an exception return that has neither an address nor a pop. */
	if (follower->config.return_stack && !item->at_target &&
	    !follower->state.branch.returns_from_exception && is_code)
		problem = follower_pop_target(follower);
	if (problem)
		return problem;
	if (item->context.known)
		follower_change_context(follower, &item->context);
	if (is_code && item->at_target)
		follower_arrive(follower, position_of(follower, item->value));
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

const char *follow_q(struct follower *follower, const struct item *item)
{
	const char *problem = follower_pop_target(follower);

	if (problem)
		return problem;
	if (!item->has_address) {
		follower_miss_address(follower, "a Q without its address");
		return NULL;
	}
	if (can_walk(follower))
		walk_q(follower, item->count, item->value & ~POSITION_THUMB);
	else
		set_whereabouts(follower, LOST, 0);
	follower_arrive(follower, position_of(follower, item->value));
	return NULL;
}

/* Makes the walk of one instruction begin at the position instead, if the code between allows. */
static void extend_back(struct follower *follower, struct walk *walk)
{
	uint64_t position = follower->state.position;
	uint64_t distance = walk->start - (position & ~POSITION_THUMB);
	struct walk before = { .instructions = (uint32_t)(distance / sizeof(uint32_t)),
			       .end = walk->start - distance % sizeof(uint32_t),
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
		follower_emit_unreadable(follower, before.end);
		return;
	}
	if (before.end != walk->start) {
		follower_emit_mismatch(follower, walk, walk->start,
				       "a source address inside an instruction");
		return;
	}
	walk->start -= distance;
	walk->instructions += before.instructions;
	walk->binary = before.binary;
	walk->binary_start = before.binary_start;
}

const char *follow_source_address(struct follower *follower, uint64_t source)
{
	const char *problem = follower_pop_target(follower);
	bool placed = follower->state.whereabouts == AT_POSITION;
	struct walk walk;

	if (problem)
		return problem;
	if (placed)
		source = (source & ~POSITION_THUMB) | (follower->state.position & POSITION_THUMB);
	walk_from(blocks_of(follower), follower->scope, source,
		  (struct walk_goal){ STOP_AT_LIMITS, 1, 1 }, &walk);
	if (walk.outcome != WALK_ARRIVED) {
		follower_abandon_walk(follower, &walk);
		return NULL;
	}
	if (placed)
		extend_back(follower, &walk);
	set_whereabouts(follower, AT_POSITION, source);
	follower_take_waypoint(follower, &walk);
	return NULL;
}
