#include "cli/progress.h"

#include <stdio.h>
#include <time.h>

enum {
	FIRST_DELAY_MS = 500,
	INTERVAL_MS = 100,
	LINE_WIDTH = 48,
};

uint64_t milliseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_start(struct progress *progress)
{
	progress->next_time = milliseconds_now() + FIRST_DELAY_MS;
}

bool progress_show(void *context, uint64_t bytes_done, uint64_t bytes_total)
{
	struct progress *progress = context;
	uint64_t now = milliseconds_now();

	if (now < progress->next_time || !bytes_total)
		return true;
	progress->next_time = now + INTERVAL_MS;
	progress->shown = true;
	fprintf(stderr, "\rtracewalk: decoded %3.0f%% of %.1f MB",
		100 * (double)bytes_done / (double)bytes_total, (double)bytes_total / 1e6);
	return true;
}

void progress_clear(struct progress *progress)
{
	if (progress->shown)
		fprintf(stderr, "\r%*s\r", LINE_WIDTH, "");
	progress->shown = false;
}
