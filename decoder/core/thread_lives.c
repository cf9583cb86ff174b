#include "decoder/core/thread_lives.h"

#define NEVER ((struct time_span){ UINT64_MAX, 0 })

enum tw_status thread_lives_note(struct thread_lives *lives, int32_t tid, uint64_t time,
				 bool is_end)
{
	if (!time)
		return TW_OK;

	size_t number = TABLE_NUMBER(&lives->index, (uint32_t)tid, 0, &lives->all,
				     (struct thread_life){ NEVER, NEVER });

	if (!number)
		return TW_ENOMEM;

	struct thread_life *life = &lives->all.items[number - 1];
	struct time_span *times = is_end ? &life->ends : &life->starts;

	*times = (struct time_span){ MIN(times->from, time), MAX(times->to, time) };
	return TW_OK;
}

struct time_span thread_lives_span(const struct thread_lives *lives, int32_t tid)
{
	const uint64_t *number = table_find(&lives->index, (uint32_t)tid, 0);

	if (!number)
		return (struct time_span){ 0, UINT64_MAX };

	const struct thread_life *life = &lives->all.items[*number - 1];

	return (struct time_span){ life->starts.from <= life->ends.from ? life->starts.from : 0,
				   life->ends.to >= life->starts.to ? life->ends.to : UINT64_MAX };
}

void thread_lives_free(struct thread_lives *lives)
{
	ARRAY_FREE(&lives->all);
	table_free(&lives->index);
}
