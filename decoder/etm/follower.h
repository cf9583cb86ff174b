/* Follows committed items through the code, and makes elements of them. */
#ifndef DECODER_ETM_FOLLOWER_H
#define DECODER_ETM_FOLLOWER_H

#include "decoder/capture.h"
#include "decoder/etm/address_forms.h"
#include "decoder/etm/config.h"
#include "decoder/etm/item.h"
#include "decoder/etm/return_stack.h"
#include "disasm/walk.h"

#include <tracewalk/elements.h>

/* What all the followers of one thread share. */
struct workspace {
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	struct blocks blocks;
	struct address_forms forms;
	ARRAY(struct tw_element) elements; /* made, and not yet taken away by the caller */
	struct tw_element discarded;	   /* is filled in when an element is not wanted */
	bool direct_targets;		   /* direct branches get target elements too */
	bool out_of_memory;
};

/* Returns TW_OK or TW_ENOMEM. Free it either way. The options must outlive it. */
MUST_CHECK enum tw_status workspace_init(struct workspace *workspace,
					 const struct tw_capture *capture,
					 const struct tw_decode_opts *opts);
void workspace_free(struct workspace *workspace);

static inline enum tw_status workspace_status(const struct workspace *workspace)
{
	return workspace->out_of_memory || workspace->blocks.out_of_memory ? TW_ENOMEM : TW_OK;
}

enum whereabouts {
	LOST,		 /* until an address comes */
	AT_POSITION,	 /* the next instruction is known */
	AFTER_BRANCH,	 /* an indirect one, whose target is still to come */
	AFTER_EXCEPTION, /* whose handler's address is still to come */
};

/* A taken indirect branch that waits for its target. */
struct open_branch {
	const struct tw_binary *binary;
	uint64_t address;    /* ELF virtual address */
	uint64_t link;	     /* of a call: the position to push, once the target is known */
	uint64_t prediction; /* the top of the return stack, kept across a sync point */
	bool has_link;
	bool has_prediction;
	bool returns_from_exception;
	uint8_t unused[5];
};

/*
 * All that carries over from one item to the next. It has no padding, what does not apply is zero,
 * and it refers to no workspace, so that threads can compare it and hand it on.
 */
struct follower_state {
	uint64_t position; /* if AT_POSITION */
	struct open_branch branch;
	struct return_stack stack;
	struct context context;
	uint64_t timestamp;   /* the latest, if the view or the filters depend on it */
	uint32_t whereabouts; /* enum whereabouts */
	bool pushes_suspended;
	bool stack_incomplete; /* code that could not be followed may have used it */
	bool marker_seen;
	bool unused;
};

struct follower {
	struct follower_state state;
	struct workspace *workspace;
	const struct run *run;
	const struct unit *unit;
	struct etm_config config;
	/* These follow from the state. */
	uint64_t view_from; /* the scope holds for times from this */
	uint64_t view_until;
	uint32_t scope;
	uint32_t block; /* at the position; below FIRST_BLOCK if it has not been looked up */
	int32_t tid;
	bool wanted; /* the filters keep what runs now */
	/* Of the item being followed. */
	uint64_t offset;
};

void follower_start(struct follower *follower, struct workspace *workspace, const struct run *run,
		    const struct unit *unit);

/* Goes on from a state that another follower of this run and unit was in. */
void follower_resume(struct follower *follower, const struct follower_state *state);

/* Returns NULL, or static words on why the item contradicts those before it. */
MUST_CHECK const char *follower_apply(struct follower *follower, const struct item *item);

/* Forgets where execution is, and the context: trace was lost. */
void follower_lose_track(struct follower *follower);

/* A new element, to be filled in. It lasts until the next is made. */
struct tw_element *follower_emit(struct follower *follower, enum tw_element_kind kind);

/* Makes a gap that is no particular thread's, so that no filter drops it. */
void follower_emit_gap(struct follower *follower, uint64_t offset, const struct tw_gap *gap);

/* M-profile cores have one state, and need not send a context. */
static inline bool follower_knows_context(const struct follower *follower)
{
	return follower->state.context.known || follower->config.m_profile;
}

static inline bool follower_heeds_timestamps(const struct follower *follower)
{
	return follower->state.marker_seen || !follower->config.timestamps_need_marker;
}

/* Code runs that is not followed. Its calls and returns would make later pops wrong. */
static inline void follower_lose_stack(struct follower *follower)
{
	follower->state.stack.depth = 0;
	follower->state.stack_incomplete = follower->config.return_stack;
}

/* Why there is no code at an address that this binary, or nothing, is mapped at. */
static inline enum tw_loss_reason reason_for_no_code(const struct tw_binary *binary)
{
	if (!binary)
		return TW_LOSS_NO_MAPPING;
	return binary_load(binary)->state == BINARY_WRONG_BUILD_ID ? TW_LOSS_WRONG_BUILD_ID
								   : TW_LOSS_NO_IMAGE;
}

/* For the counting path, which tells the follower where it has got to. */
void follower_move_to(struct follower *follower, uint64_t position);
/* The block at the position has run, and its indirect branch was taken. */
void follower_await_target(struct follower *follower, uint32_t block);

/* Each works out the thread, the scope and the filters' verdict again, and makes no element. */
void follower_set_context(struct follower *follower, const struct context *context);
void follower_set_timestamp(struct follower *follower, uint64_t timestamp);

#endif
