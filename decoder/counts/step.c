#include "decoder/counts/step.h"

#include "decoder/etm/atoms.h"

/* One walk along a step. It either tries the step or counts it. */
struct trip {
	struct blocks *blocks;
	struct return_stack *stack;  /* NULL if it is not in use */
	struct block_counts *counts; /* NULL on a try */
	uint64_t count;
	uint64_t position; /* of the block */
	uint32_t scope;
	uint32_t block; /* below FIRST_BLOCK if it has not been looked up */
	bool after_branch;
	/* The stack's height, from where it began: now, at its lowest and at its highest. */
	int32_t height;
	int32_t lowest;
	int32_t highest;
	uint64_t popped[MAX_STEP_POPS];
};

static ALWAYS_INLINE const struct block *block_of(const struct trip *trip)
{
	return &trip->blocks->all.items[trip->block];
}

static ALWAYS_INLINE void push_link(struct trip *trip)
{
	const struct block *block = block_of(trip);

	if (!trip->stack || !(block->branch_flags & TW_BRANCH_CALL))
		return;
	return_stack_push(trip->stack, block_fall_through(block, trip->position));
	trip->height++;
	trip->highest = MAX(trip->highest, trip->height);
}

static ALWAYS_INLINE uint64_t pop_link(struct trip *trip)
{
	uint64_t position = return_stack_pop(trip->stack);

	if (--trip->height < trip->lowest) {
		if (-trip->lowest < MAX_STEP_POPS)
			trip->popped[-trip->lowest] = position;
		trip->lowest--;
	}
	return position;
}

/* Goes on at a position that no link leads to. Such an edge is counted by itself. */
static ALWAYS_INLINE bool jump(struct trip *trip, uint64_t position)
{
	if (trip->counts) {
		uint64_t address = position & ~POSITION_THUMB;
		const struct region *region = blocks_region(trip->blocks, trip->scope, address);
		uint64_t place = region->section ? (uint64_t)region->section << 32 |
							   (address - region->start)
						 : 0;
		uint64_t *sum = table_put(&trip->counts->jumps, trip->block, place);

		if (!sum)
			return false;
		*sum += trip->count;
	}
	push_link(trip);
	trip->position = position;
	trip->block = NO_BLOCK;
	trip->after_branch = false;
	return true;
}

static ALWAYS_INLINE bool take_direct_branch(struct trip *trip)
{
	uint32_t next = blocks_next(trip->blocks, trip->block, true);
	uint64_t target = block_target(block_of(trip), trip->position);

	if (block_target_wraps(block_of(trip), trip->position))
		return false;
	if (next == LINK_OUTSIDE)
		return jump(trip, target);
	push_link(trip);
	trip->position = target;
	trip->block = next;
	return true;
}

static ALWAYS_INLINE bool follow_atom(struct trip *trip, bool taken)
{
	if (trip->after_branch &&
	    (!trip->stack || !trip->stack->depth || !jump(trip, pop_link(trip))))
		return false;
	if (trip->block < FIRST_BLOCK)
		trip->block = blocks_at(trip->blocks, trip->scope, trip->position);

	const struct block *block = block_of(trip);

	if (trip->counts)
		trip->counts->outcomes.items[trip->block].counts[taken] += trip->count;
	else if (block->waypoint == TW_WAYPOINT_NONE || (!taken && !block_can_fall_through(block)))
		return false;
	if (taken && block->waypoint == TW_WAYPOINT_DIRECT)
		return take_direct_branch(trip);
	if (taken && block->waypoint == TW_WAYPOINT_INDIRECT) {
		trip->after_branch = true;
		return true;
	}
	trip->position = block_fall_through(block, trip->position);
	trip->block = blocks_next(trip->blocks, trip->block, taken);
	return true;
}

static ALWAYS_INLINE bool travel(struct trip *trip, const struct step *step)
{
	trip->position = step_position(step->mode, step->start);
	trip->scope = (uint32_t)FIELD_GET(STEP_SCOPE, step->mode);
	trip->after_branch = step->mode & STEP_AFTER_BRANCH;
	if (trip->after_branch)
		trip->block = blocks_at(trip->blocks, trip->scope, trip->position);
	for (uint64_t packets = step->atoms; packets; packets >>= 8)
		for (uint32_t atoms = atoms_of_header((uint8_t)packets); atoms != ATOMS_NONE;
		     atoms >>= 1)
			if (!follow_atom(trip, atoms & 1))
				return false;
	/* An address after anything but an indirect branch only says again where execution is. */
	if (step->mode & STEP_OPEN || !trip->after_branch)
		return true;
	return jump(trip, step_position(step->mode, step->end));
}

static void describe_effect(const struct trip *trip, struct stack_effect *effect)
{
	int32_t pushes = trip->height - trip->lowest;

	*effect = (struct stack_effect){
		.fits = -trip->lowest <= MAX_STEP_POPS && pushes <= MAX_STEP_PUSHES &&
			trip->highest - trip->lowest <= ETM_RETURN_STACK_DEPTH,
	};
	if (!effect->fits)
		return;
	effect->pops = (uint8_t)-trip->lowest;
	effect->pushes = (uint8_t)pushes;
	effect->max_depth = (uint8_t)(ETM_RETURN_STACK_DEPTH - (trip->highest - trip->height));
	memcpy(effect->popped, trip->popped, sizeof(effect->popped));
	for (uint32_t i = 0; i < effect->pushes; i++)
		effect->pushed[i] = return_stack_peek(trip->stack, effect->pushes - 1 - i);
}

bool step_try(struct blocks *blocks, struct step *step, struct return_stack *stack,
	      struct stack_effect *effect)
{
	struct trip trip = { .blocks = blocks,
			     .stack = step->mode & STEP_RETURN_STACK ? stack : NULL };

	if (!travel(&trip, step))
		return false;
	if (step->mode & STEP_OPEN) {
		step->end = trip.position;
		step->mode |= trip.after_branch ? STEP_ENDS_AFTER_BRANCH : 0;
	}
	if (trip.stack)
		describe_effect(&trip, effect);
	return true;
}

bool step_count(struct blocks *blocks, const struct step *step, struct return_stack *stack,
		uint64_t count, struct block_counts *counts)
{
	size_t fresh = blocks->all.count - counts->outcomes.count;
	struct trip trip = { .blocks = blocks,
			     .stack = step->mode & STEP_RETURN_STACK ? stack : NULL,
			     .counts = counts,
			     .count = count };

	/* The try has made every block on the way, unless memory ran out. */
	if (blocks->out_of_memory || !ARRAY_RESERVE(&counts->outcomes, fresh))
		return false;
	if (fresh)
		memset(counts->outcomes.items + counts->outcomes.count, 0,
		       fresh * sizeof(struct outcomes));
	counts->outcomes.count += fresh;
	return travel(&trip, step);
}
