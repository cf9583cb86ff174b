/* What the follower's own files share. */
#ifndef DECODER_CORE_FOLLOWER_PARTS_H
#define DECODER_CORE_FOLLOWER_PARTS_H

#include "decoder/core/follower.h"
#include "disasm/walk.h"

/* Of a position in a cache. The protocols that have such atoms have 32-bit addresses. */
#define CACHED_ATOMS_AHEAD GENMASK(63, 48)

static ALWAYS_INLINE struct blocks *blocks_of(const struct follower *follower)
{
	return &follower->thread->blocks;
}

static ALWAYS_INLINE const struct block *block_of(const struct follower *follower)
{
	return &blocks_of(follower)->all.items[follower->block];
}

/* The position of the follower's block. */
static ALWAYS_INLINE uint64_t block_position(const struct follower *follower)
{
	const struct block *block = block_of(follower);

	return (follower->base + block->offset) | (block->isa == TW_ISA_T32);
}

/* An M-profile core runs nothing but T32. */
static ALWAYS_INLINE uint64_t position_of(const struct follower *follower, uint64_t address)
{
	return address | follower->config.m_profile;
}

/* A new element, whatever the sink and the filters say. It lasts until the next is made. */
static ALWAYS_INLINE struct tw_element *append(struct follower *follower, enum tw_element_kind kind)
{
	struct thread_context *thread = follower->thread;
	struct element *element;

	if (UNLIKELY(!ARRAY_RESERVE(&thread->elements, 1))) {
		thread->status = TW_ENOMEM;
		return &thread->discarded.info;
	}
	element = &thread->elements.items[thread->elements.count++];
	element->info.kind = kind;
	element->info.tid = follower->attribution.tid;
	element->info.offset = follower->offset;
	element->info.run = &follower->run->info;
	element->info.unit = &follower->unit->info;
	element->context = follower->context;
	return &element->info;
}

/* A new element if it is wanted, and otherwise a place to write it to no effect. */
static ALWAYS_INLINE struct tw_element *emit(struct follower *follower, enum tw_element_kind kind)
{
	struct thread_context *thread = follower->thread;

	if (!(thread->kinds & BIT(kind)))
		return &thread->discarded.info;
	follower->is_irregular = true;
	if (!follower->wanted)
		return &thread->discarded.info;
	if (UNLIKELY(thread->sink == SINK_TOTALS))
		follower_flush(follower);
	return append(follower, kind);
}

static ALWAYS_INLINE void set_pc(struct follower *follower, enum pc_state pc_state,
				 uint64_t position)
{
	follower->state.pc_state = (uint8_t)pc_state;
	follower->state.position = position;
	follower->state.branch = (struct open_branch){ 0 };
	follower->block = NO_BLOCK;
}

/* Code runs that is not followed. Its calls and returns would make later pops wrong. */
static inline void lose_position(struct follower *follower)
{
	set_pc(follower, PC_LOST, 0);
	follower->stack.depth = 0;
	follower->state.stack_incomplete = follower->config.return_stack;
	follower->is_irregular = true;
}

static ALWAYS_INLINE bool can_walk(const struct follower *follower)
{
	return follower_has_position(follower) && follower_knows_context(follower);
}

/* Where an exception returns to depends on when it came, so an edge map leaves that out. */
static ALWAYS_INLINE bool skips_open_branch(const struct follower *follower)
{
	return UNLIKELY(follower->state.branch.returns_from_exception) &&
	       follower->thread->edge_map;
}

/* What trace counts for at present. */
static ALWAYS_INLINE uint64_t weight_of(const struct follower *follower)
{
	return follower->wanted ? follower->thread->weight : 0;
}

/* Counts the path that has been followed, and begins another. */
static inline void count_path(struct follower *follower)
{
	struct thread_context *thread = follower->thread;
	const size_t length = (size_t)(follower->path_end - thread->path);

	if (length && UNLIKELY(thread->edge_map))
		edge_map_add_path(thread->edge_map, &thread->blocks, thread->path, length);
	else if (length && weight_of(follower))
		block_counts_add(&thread->segments.counts, thread->path, length,
				 weight_of(follower));
	follower->path_end = thread->path;
}

/* In follower.c. */

/* Works out the attribution again, for the follower's offset. */
void follower_attribute(struct follower *follower);
void follower_change_context(struct follower *follower, const struct pe_context *context);
/* The trace contradicts itself. Nothing is followed until the next sync point. */
void follower_await_sync(struct follower *follower, const char *problem);

/* In follower_atoms.c. */

/* Follows a word of atoms, as for ATOMS_NONE, from one packet. */
void follow_atoms(struct follower *follower, uint64_t atoms);
/* Takes a due target from the return stack, as the next atom would. */
void follower_pop_target(struct follower *follower);
/* For when it cannot walk. False if that stays so, and atoms say nothing. */
bool follower_regain_position(struct follower *follower);
void follow_address(struct follower *follower, uint64_t address);
/* Follows one segment through the code. target stands for its own, which may have been shifted. */
void walk_segment(struct follower *follower, const struct segment_batch *batch,
		  const struct flow_segment *segment, uint64_t target);
/* Execution is known to go on here. That completes a branch or exception which waited for it. */
void follower_arrive(struct follower *follower, enum pc_state pc_state, uint64_t position);
/* Moves on from a walk that ends in a waypoint, once that has been reported. */
void follower_leave_walk(struct follower *follower, const struct walk *walk, bool taken);
/* Puts the follower where a cache says that segments have led. */
void follower_move(struct follower *follower, enum pc_state pc_state, uint64_t position);

/* In follower_walks.c. */

/* Walks from the position, and changes nothing yet. */
struct walk follower_walk(struct follower *follower, struct walk_goal goal);
/* Reports a walk as what ran, with the outcome of any branch that it ends in, and moves on. */
void follower_take_walk(struct follower *follower, const struct walk *walked, bool taken);
/* Takes an atom that no block with links stands for. */
void walk_to_waypoint(struct follower *follower, bool taken);
/* The trace is impossible for the code at an address. */
void follower_contradict(struct follower *follower, uint64_t address, const char *detail);
/* Reports that an address which was due did not come. Decoding goes on at the next. */
void follower_miss_address(struct follower *follower, const char *detail);
void follow_exception(struct follower *follower, const struct flow_op *op);
void follow_q(struct follower *follower, const struct flow_op *op);
void follow_source_address(struct follower *follower, uint64_t source);

/* In follower_straight.c. */

/* Follows a word of atoms, as for ATOMS_NONE, that are one for each instruction. */
void follow_instructions(struct follower *follower, uint64_t atoms);
/* Reports the instructions whose atoms are ahead of the position, though no waypoint ends them. */
void follower_end_range(struct follower *follower);
void follow_waypoint_update(struct follower *follower, uint64_t last);
void follow_fall_through(struct follower *follower, uint64_t address, bool then_jumps);

/* In follower_segments.c. */

/* What a chunk entry needs to know of its segments. */
struct chunk_notes {
	uint32_t entries[MAX_CHUNK_SIZE];
	uint32_t count;
	uint32_t instructions;
	struct stack_reach reach;
};

/* Is the follower's state one that cache entries start in? If so, sets its part of a state. */
bool follower_segment_state(const struct follower *follower, struct segment_state *state);
/* As follow_segments(). False unless every segment has an entry. */
bool follow_segments_noting(struct follower *follower, struct segment_batch *batch,
			    struct chunk_notes *notes);

#endif
