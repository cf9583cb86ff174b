/*
 * What packets say, before it is known to have happened. The architecture calls these elements;
 * here that word is kept for what the follower makes of them.
 */
#ifndef DECODER_ETM_ITEM_H
#define DECODER_ETM_ITEM_H

#include "base/bits.h"

#include <tracewalk/packets.h>

enum item_kind {
	ITEM_NONE,
	ITEM_ATOMS,	     /* count atoms in value, the oldest in bit 0 */
	ITEM_UNSEEN,	     /* count P0 items from before the first sync point */
	ITEM_EXCEPTION,	     /* of type count, to return to value; maybe a context */
	ITEM_Q,		     /* count instructions, and then value */
	ITEM_SOURCE_ADDRESS, /* value */
	ITEM_FUNCTION_RETURN,
	ITEM_EXCEPTION_RETURN,
	ITEM_TRANSACTION, /* value is an enum tw_transaction */
	ITEM_ADDRESS,	  /* value */
	ITEM_CONTEXT,
	ITEM_TRACE_ON,
	ITEM_TRACE_INFO,
	/* These tell of time and not of the path, so they hold even if the path is cancelled. */
	ITEM_TIMESTAMP, /* value; maybe count cycles */
	ITEM_TIMESTAMP_MARKER,
	ITEM_CYCLE_COUNT,     /* maybe count */
	ITEM_EVENT,	      /* value */
	ITEM_INSTRUMENTATION, /* value, at exception level count */
};

/* The structs here have no padding: threads compare their states as bytes. */
struct context {
	uint32_t context_id;
	uint32_t vmid;
	uint8_t exception_level;
	uint8_t security; /* enum tw_security */
	bool aarch64;
	bool has_context_id;
	bool has_vmid;
	bool known;
	uint16_t unused;
};

/* An ID that a context leaves out keeps its value, even if the context that gave it is cancelled.
 */
static inline void note_context(struct context *context, const struct tw_context *sent)
{
	context->exception_level = sent->exception_level;
	context->security = (uint8_t)sent->security;
	context->aarch64 = sent->aarch64;
	context->known = true;
	if (sent->has_context_id)
		context->context_id = sent->context_id;
	if (sent->has_vmid)
		context->vmid = sent->vmid;
	context->has_context_id |= sent->has_context_id;
	context->has_vmid |= sent->has_vmid;
}

struct item {
	uint64_t offset;
	uint64_t value; /* addresses have ADDRESS_THUMB */
	struct context context;
	uint32_t count;
	uint32_t p0;   /* how many P0 elements it stands for */
	uint32_t kind; /* enum item_kind */
	bool has_address;
	bool has_count;
	bool at_target;
	bool unused;
};

static inline bool item_survives_cancel(const struct item *item)
{
	return item->kind >= ITEM_TIMESTAMP;
}

#endif
