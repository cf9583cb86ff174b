/* A line on the terminal that shows how far a long run has come. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	uint64_t next_time; /* in milliseconds: nothing is shown before it */
	bool shown;
};

void progress_start(struct progress *progress);

/* For tw_decode_opts, with a struct progress as its context. */
bool progress_show(void *context, uint64_t bytes_done, uint64_t bytes_total);

/* Wipes the line, so that a message can follow. */
void progress_clear(struct progress *progress);

/* On a clock that never goes back. */
uint64_t milliseconds_now(void);

#endif
