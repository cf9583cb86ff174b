#include "decoder/counts/step.h"

#include "decoder/etm/atoms.h"

/* One walk along a step. */
struct trip {
	struct blocks *blocks;
	struct return_stack *stack; /* NULL if it is not in use */
	uint32_t *next_word;
	uint32_t scope;
	uint32_t block;	   /* the next to run; after a branch, the one that ran. Or NO_BLOCK */
	uint64_t base;	   /* with a block: the run-time address of its section */
	uint64_t position; /* without one */
	bool after_branch;
	struct stack_reach reach;
	uint64_t popped[MAX_STEP_POPS];
};

static ALWAYS_INLINE const struct block *block_of(const struct trip *trip)
{
	return &trip->blocks->all.items[trip->block];
}

static ALWAYS_INLINE uint64_t position_of(const struct trip *trip)
{
	const struct block *block = block_of(trip);

	return trip->block ? (trip->base + block->offset) | (block->isa == TW_ISA_T32)
			   : trip->position;
}

/* False if there is none that links can be followed from. */
static ALWAYS_INLINE bool find_block(struct trip *trip)
{
	trip->block = blocks_at(trip->blocks, trip->scope, trip->position);
	trip->base = (trip->position & ~POSITION_THUMB) - block_of(trip)->offset;
	return trip->block && blocks_links_hold(trip->blocks, block_of(trip), trip->position);
}

static ALWAYS_INLINE void push_link(struct trip *trip)
{
	if (!trip->stack || !(block_of(trip)->branch_flags & TW_BRANCH_CALL))
		return;
	return_stack_push(trip->stack, block_fall_through(block_of(trip), position_of(trip)));
	trip->reach.height++;
	trip->reach.highest = MAX(trip->reach.highest, trip->reach.height);
}

static ALWAYS_INLINE uint64_t pop_link(struct trip *trip)
{
	uint64_t position = return_stack_pop(trip->stack);

	if (--trip->reach.height < trip->reach.lowest) {
		if (-trip->reach.lowest < MAX_STEP_POPS)
			trip->popped[-trip->reach.lowest] = position;
		trip->reach.lowest--;
	}
	return position;
}

/* Takes the block's branch to a position that no link leads to. */
static ALWAYS_INLINE void jump(struct trip *trip, uint64_t position)
{
	trip->next_word = path_put_jump(trip->next_word, trip->blocks, trip->block, trip->scope,
					position & ~POSITION_THUMB);
	push_link(trip);
	trip->position = position;
	trip->block = NO_BLOCK;
	trip->after_branch = false;
}

static ALWAYS_INLINE void leave_links(struct trip *trip, bool taken)
{
	const struct block *block = block_of(trip);

	if (taken && block->waypoint == TW_WAYPOINT_INDIRECT) {
		trip->after_branch = true;
	} else if (taken && block->waypoint == TW_WAYPOINT_DIRECT) {
		jump(trip, block_target(block, position_of(trip)));
	} else {
		trip->position = block_fall_through(block, position_of(trip));
		trip->block = NO_BLOCK;
	}
}

/* Takes an atom of any kind. */
static ALWAYS_INLINE bool follow_atom(struct trip *trip, bool taken)
{
	uint32_t next = blocks_next(trip->blocks, trip->block, taken);

	*trip->next_word++ = counter_of_outcome(trip->block, taken);
	if (next == LINK_OUTSIDE) {
		if (!block_allows_atom(block_of(trip), taken))
			return false;
		leave_links(trip, taken);
		return true;
	}
	if (trip->stack && taken)
		push_link(trip);
	trip->block = next;
	return true;
}

/* Returns the atoms that are left. They are hard to predict, so no branch here depends on one. */
static ALWAYS_INLINE uint64_t follow_links(struct trip *trip, uint64_t atoms)
{
	const struct block *blocks = trip->blocks->all.items;
	const uint8_t stops = trip->stack ? TW_BRANCH_CALL : 0;

	do {
		const struct block *block = &blocks[trip->block];
		uint32_t next = block->next[atoms & 1];

		if (next < FIRST_BLOCK || block->branch_flags & stops)
			break;
		*trip->next_word++ = counter_of_outcome(trip->block, atoms & 1);
		trip->block = next;
		atoms >>= 1;
	} while (atoms != ATOMS_NONE);
	return atoms;
}

/* Finds the block that the next atom belongs to. */
static ALWAYS_INLINE bool reach_block(struct trip *trip)
{
	if (trip->after_branch) {
		if (!trip->stack || !trip->stack->depth)
			return false;
		jump(trip, pop_link(trip));
	}
	return trip->block || find_block(trip);
}

static ALWAYS_INLINE bool follow_atoms(struct trip *trip, uint64_t atoms)
{
	for (; atoms != ATOMS_NONE; atoms >>= 1) {
		if (!reach_block(trip))
			return false;
		atoms = follow_links(trip, atoms);
		if (atoms == ATOMS_NONE)
			break;
		if (!follow_atom(trip, atoms & 1))
			return false;
	}
	return true;
}

/* Takes the atoms of as many packets as fit in a word, which has a 1 above the newest. */
static ALWAYS_INLINE uint64_t take_atoms(uint64_t *packets)
{
	enum {
		MAX_PACKET_ATOMS = 24
	};
	uint64_t atoms = 0;
	uint32_t count = 0;

	for (; *packets && count + MAX_PACKET_ATOMS < 64; *packets >>= 8) {
		uint32_t more = atoms_of_header((uint8_t)*packets);

		atoms |= (more ^ BIT(atoms_count(more))) << count;
		count += atoms_count(more);
	}
	return atoms | BIT(count);
}

static ALWAYS_INLINE bool travel(struct trip *trip, const struct step *step)
{
	if (trip->after_branch && !find_block(trip))
		return false;
	for (uint64_t packets = step->atoms & STEP_PACKETS; packets;)
		if (!follow_atoms(trip, take_atoms(&packets)))
			return false;
	/* An address after anything but an indirect branch only says again where execution is. */
	if (trip->after_branch && !(step->atoms & STEP_OPEN))
		jump(trip, step_position(step->mode, step->end));
	return true;
}

static uint8_t size_of_entries(int32_t count)
{
	return (uint8_t)((size_t)count * sizeof(uint64_t));
}

static void describe_effect(const struct trip *trip, struct stack_effect *effect)
{
	int32_t pushes = trip->reach.height - trip->reach.lowest;

	*effect = (struct stack_effect){ .fit = EFFECT_TOO_GREAT };
	if (stack_reach_is_too_great(&trip->reach))
		return;
	effect->popped_size = size_of_entries(-trip->reach.lowest);
	effect->pushed_size = size_of_entries(pushes);
	effect->max_size = size_of_entries(stack_reach_max_depth(&trip->reach));
	effect->fit = -trip->reach.lowest <= MAX_STEP_POPS && pushes <= MAX_STEP_PUSHES
			      ? EFFECT_FITS
			      : EFFECT_LARGE;
	if (effect->fit != EFFECT_FITS)
		return;
	memcpy(effect->popped, trip->popped, sizeof(effect->popped));
	for (size_t i = 0; i < (size_t)pushes; i++)
		effect->pushed[i] = return_stack_peek(trip->stack, (size_t)pushes - 1 - i);
}

bool step_follow(struct blocks *blocks, struct step *step, struct return_stack *stack,
		 struct stack_effect *effect, struct path *path)
{
	struct trip trip = { .blocks = blocks,
			     .stack = step->mode & STEP_RETURN_STACK ? stack : NULL,
			     .next_word = path->words,
			     .scope = (uint32_t)FIELD_GET(STEP_SCOPE, step->mode),
			     .position = step_position(step->mode, step->start),
			     .after_branch = step->atoms & STEP_AFTER_BRANCH };

	if (!travel(&trip, step))
		return false;
	path->length = (uint32_t)(trip.next_word - path->words);
	if (step->atoms & STEP_OPEN) {
		step->end = position_of(&trip);
		step->atoms |= trip.after_branch ? STEP_ENDS_AFTER_BRANCH : 0;
	}
	if (trip.stack)
		describe_effect(&trip, effect);
	return true;
}
