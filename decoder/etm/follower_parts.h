/* What the follower's own files share. */
#ifndef DECODER_ETM_FOLLOWER_PARTS_H
#define DECODER_ETM_FOLLOWER_PARTS_H

#include "decoder/etm/follower.h"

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

static inline struct blocks *blocks_of(const struct follower *follower)
{
	return &follower->workspace->blocks;
}

static inline void set_whereabouts(struct follower *follower, enum whereabouts whereabouts,
				   uint64_t position)
{
	follower->state.whereabouts = whereabouts;
	follower->state.position = position;
	follower->state.branch = (struct open_branch){ 0 };
	follower->block = NO_BLOCK;
}

static inline void lose_position(struct follower *follower)
{
	set_whereabouts(follower, LOST, 0);
	follower_lose_stack(follower);
}

static inline bool can_walk(const struct follower *follower)
{
	return follower->state.whereabouts == AT_POSITION && follower_knows_context(follower);
}

static inline uint64_t position_of(const struct follower *follower, uint64_t address)
{
	return follower->config.m_profile ? address | POSITION_THUMB : address;
}

static inline void emit_range(struct follower *follower, const struct walk *walk, bool taken)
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

static inline struct open_branch branch_at_end_of(const struct walk *walk)
{
	return (struct open_branch){
		.binary = walk->binary,
		.address = walk->binary_start + (walk->end - walk->start) - walk->last.last_size,
	};
}

/* In follower_scope.c. */
void follower_refresh(struct follower *follower);

/* In follower.c. */
void follower_change_context(struct follower *follower, const struct context *context);

/* In follower_atoms.c. Those that return words are as follower_apply(). */

void follower_emit_mismatch(struct follower *follower, const struct walk *walk, uint64_t address,
			    const char *detail);

void follower_emit_unreadable(struct follower *follower, uint64_t address);

/* Reports a walk that did not arrive, with what it did read. */
void follower_abandon_walk(struct follower *follower, const struct walk *walk);

/* Execution is known to go on here. That completes a branch or exception which waited for it. */
void follower_arrive(struct follower *follower, uint64_t position);

/* Reports that an address which was due did not come. Decoding goes on at the next. */
void follower_miss_address(struct follower *follower, const char *detail);

/* A P0 item has come where an indirect branch's target was due: the return stack holds it. */
const char *follower_pop_target(struct follower *follower);

const char *follow_atoms(struct follower *follower, uint64_t atoms, uint32_t count);

/* Reports a walk that ends in a waypoint which was taken, and moves on from it. */
void follower_take_waypoint(struct follower *follower, const struct walk *walk);

/* In follower_stretches.c. */
const char *follow_exception(struct follower *follower, const struct item *item);
const char *follow_q(struct follower *follower, const struct item *item);
const char *follow_source_address(struct follower *follower, uint64_t source);

#endif
