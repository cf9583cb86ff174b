/* When threads began and ended, as far as the recorder tells. All zeros knows nothing. */
#ifndef DECODER_CORE_THREAD_LIVES_H
#define DECODER_CORE_THREAD_LIVES_H

#include "base/table.h"
#include "image/spaces.h"

/* The first and last time of each, since an ID can be used again. */
struct thread_life {
	struct time_span starts;
	struct time_span ends;
};

struct thread_lives {
	ARRAY(struct thread_life) all;
	struct table index; /* a thread's ID to 1 + an index into all */
};

/* In any order. A time of 0 tells nothing. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status thread_lives_note(struct thread_lives *lives, int32_t tid, uint64_t time,
					    bool is_end);

/* Outside it, no thread had this ID. */
struct time_span thread_lives_span(const struct thread_lives *lives, int32_t tid);

void thread_lives_free(struct thread_lives *lives);

#endif
