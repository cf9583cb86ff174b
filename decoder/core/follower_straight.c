/*
 * Trace that says how far straight code ran, and not just what each waypoint did: an atom for each
 * instruction, or the address that execution got to. The waypoints passed become ordinary atoms.
 */
#include "decoder/core/follower_parts.h"

enum {
	HALFWORD = 2
};

static void follow_atom(struct follower *follower, bool taken)
{
	follow_atoms(follower, (uint64_t)ATOMS_NONE << 1 | taken);
}

static bool counts_halfwords(const struct follower *follower)
{
	return follower->config.atom_scope == ATOM_PER_HALFWORD &&
	       follower->state.position & POSITION_THUMB;
}

/*
 * Takes the atoms up to the last of some code at the position. False if they end before that;
 * otherwise *taken is that last.
 */
static ALWAYS_INLINE bool take_atoms_of(struct follower *follower, uint64_t size,
					uint64_t instructions, uint64_t *atoms, bool *taken)
{
	struct follower_state *state = &follower->state;
	uint64_t left =
		(counts_halfwords(follower) ? size / HALFWORD : instructions) - state->atoms_ahead;

	if (atoms_count(*atoms) < left) {
		state->atoms_ahead += atoms_count(*atoms);
		state->pc_state = PC_WALKED;
		*atoms = ATOMS_NONE;
		return false;
	}
	*taken = *atoms >> (left - 1) & 1;
	*atoms >>= left;
	state->atoms_ahead = 0;
	return true;
}

/* For code that is missing, or is cut short of a waypoint. */
static NEVER_INLINE void take_atoms_slowly(struct follower *follower, const struct block *block,
					   uint64_t *atoms)
{
	struct walk walked = follower_walk(follower, so_many_bytes(MAX(block->size, 1)));
	bool taken = false;

	if (walked.outcome != WALK_ARRIVED ||
	    take_atoms_of(follower, walked.end - walked.start, walked.instructions, atoms, &taken))
		follower_take_walk(follower, &walked, taken);
}

void follow_instructions(struct follower *follower, uint64_t atoms)
{
	struct blocks *blocks = blocks_of(follower);

	while (atoms != ATOMS_NONE && (can_walk(follower) || follower_regain_position(follower))) {
		uint32_t number = follower->block ? follower->block
						  : blocks_at(blocks, follower->context,
							      follower->state.position);
		const struct block *block = &blocks->all.items[number];
		bool taken;

		if (UNLIKELY(block->waypoint == TW_WAYPOINT_NONE))
			take_atoms_slowly(follower, block, &atoms);
		else if (take_atoms_of(follower, block->size, block->instructions, &atoms, &taken))
			follow_atom(follower, taken);
	}
}

void follower_end_range(struct follower *follower)
{
	const uint64_t ahead = follower->state.atoms_ahead;
	struct walk_goal goal = { STOP_AT_LIMITS, UINT64_MAX, ahead };
	struct walk walked;

	if (!ahead)
		return;
	follower->state.atoms_ahead = 0;
	if (counts_halfwords(follower)) {
		walked = follower_walk(follower, so_many_bytes(ahead * HALFWORD));
		/* Half an instruction has not run. */
		goal.instructions =
			walked.instructions - (walked.end - walked.start > ahead * HALFWORD);
	}
	if (!goal.instructions)
		return;
	walked = follower_walk(follower, goal);
	follower_take_walk(follower, &walked, false);
}

/* The trace does not fit the code from the position on, so none of that is reported. */
static void refuse(struct follower *follower, const char *detail)
{
	follower_contradict(follower, follower->state.position & ~POSITION_THUMB, detail);
	lose_position(follower);
}

void follow_waypoint_update(struct follower *follower, uint64_t last)
{
	static const char detail[] = "a waypoint update that the code does not lead to";
	const uint64_t start = follower->state.position & ~POSITION_THUMB;
	const bool walks_on = follower->thread->capture->has_memory_dumps;

	if (!can_walk(follower))
		return;
	if (last < start) {
		refuse(follower, detail);
		return;
	}

	const struct walk walked = follower_walk(
		follower, (struct walk_goal){ walks_on ? STOP_AT_LIMITS : STOP_AT_BRANCH,
					      last - start + 1, UINT64_MAX });

	if (walked.outcome == WALK_ARRIVED && walked.end - walked.last.last_size != last)
		refuse(follower, detail);
	else
		follower_take_walk(follower, &walked, false);
}

/* Did it get to the address or, if the instruction there ran too, just past that? */
static bool has_reached(const struct walk *walked, uint64_t address, bool then_jumps)
{
	if (then_jumps)
		return walked->end - walked->last.last_size == address;
	return walked->end == address && block_can_fall_through(&walked->last);
}

void follow_fall_through(struct follower *follower, uint64_t address, bool then_jumps)
{
	if (!can_walk(follower) && !follower_regain_position(follower))
		return;

	const uint64_t start = follower->state.position & ~POSITION_THUMB;
	const uint64_t end = address + then_jumps;
	struct walk walked = { .outcome = WALK_ARRIVED };

	if (end == start)
		return;
	if (end > start)
		walked = follower_walk(follower,
				       (struct walk_goal){ STOP_AT_JUMP, end - start, UINT64_MAX });
	if (walked.outcome == WALK_TOO_LONG ||
	    (walked.outcome == WALK_ARRIVED &&
	     (end < start || !has_reached(&walked, address, then_jumps)))) {
		refuse(follower, "a jump from code that was not reached");
		return;
	}

	const bool ends_in_waypoint = walked.last.waypoint != TW_WAYPOINT_NONE;
	const bool is_taken = then_jumps && ends_in_waypoint && walked.outcome == WALK_ARRIVED;

	for (uint32_t left = walked.waypoints; left; left--) {
		follow_atom(follower, is_taken && left == 1);
		count_path(follower);
	}
	if (ends_in_waypoint && walked.outcome == WALK_ARRIVED)
		return;
	walked = follower_walk(follower,
			       so_many_bytes(end - (follower->state.position & ~POSITION_THUMB)));
	follower_take_walk(follower, &walked, false);
}
