#include "record/emulate/tracer.h"

void tracer_write_run(const struct record_job *recording, struct guest_thread *thread,
		      const struct bytes *run, uint64_t flags)
{
	perf_write_aux(recording->writer, &thread->stamp, thread->position, run->count, flags);
	perf_write_payload(recording->writer, &(struct perf_payload){ .ring = thread->number,
								      .cpu = -1,
								      .tid = thread->stamp.tid,
								      .position = thread->position,
								      .bytes = run->items,
								      .size = run->count });
	thread->position += run->count;
}
