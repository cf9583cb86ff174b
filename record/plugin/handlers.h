/* The guest's signal handlers. QEMU does not say when it enters one. Any thread may call these. */
#ifndef RECORD_PLUGIN_HANDLERS_H
#define RECORD_PLUGIN_HANDLERS_H

#include "record/plugin/channel.h"

enum {
	HANDLER_FILTER_SIZE = 4096
};

/* Spares most blocks the search. */
extern _Atomic bool handler_filter[HANDLER_FILTER_SIZE];

/* Notes the handler and the flags of a struct sigaction. */
void handlers_install(uint64_t number, uint64_t handler, uint64_t flags);

/*
 * Marks the host thread's mask of signals, unseen by the guest. QEMU sets that mask afresh when it
 * delivers a signal, and in some system calls, so the mark must be renewed after both.
 */
void handlers_mark(void);
/* Before an exec, which would keep it. */
void handlers_unmark(void);

/* For handlers_may_be_entered(). */
bool handlers_search(uint64_t address);

static inline _Atomic bool *handler_filter_entry(uint64_t address)
{
	return &handler_filter[address / A64_SIZE % HANDLER_FILTER_SIZE];
}

/* Whether a signal can have brought the calling thread to this block. */
static inline bool handlers_may_be_entered(uint64_t address)
{
	return UNLIKELY(
		       atomic_load_explicit(handler_filter_entry(address), memory_order_relaxed)) &&
	       handlers_search(address);
}

#endif
