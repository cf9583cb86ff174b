/*
 * Random events of an ITM or STM from a seed, and their emulated trace. The benchmark uses it too.
 */
#ifndef TESTS_SUPPORT_RECORD_TRACE_H
#define TESTS_SUPPORT_RECORD_TRACE_H

#include "base/array.h"

#include <tracewalk/elements.h>

/* A timestamp has only record.value, and a sync and an overflow's gap have nothing. */
struct known_event {
	enum tw_element_kind kind;
	uint64_t offset;
	struct tw_record record;
};

struct record_trace {
	struct bytes bytes;
	ARRAY(struct known_event) events;
};

/* It begins with a sync, and is a little longer than size. Aborts if memory runs out. */
struct record_trace record_trace_make(enum tw_protocol protocol, uint64_t seed, size_t size);

void record_trace_free(struct record_trace *trace);

#endif
