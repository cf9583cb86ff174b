#include "analysis/calls/activity.h"

static enum tw_status double_period(struct activity *activity)
{
	struct table finer = activity->buckets;
	bool done = true;

	activity->buckets = (struct table){ 0 };
	activity->shift++;
	TABLE_FOR(bucket, &finer)
		done &= table_add(&activity->buckets, bucket->key[0] / 2, bucket->key[1],
				  bucket->value);
	table_free(&finer);
	return done ? TW_OK : TW_ENOMEM;
}

enum tw_status activity_count(struct activity *activity, uint64_t time,
			      const struct function *subject, uint64_t count)
{
	if (!activity->buckets.entries.count)
		activity->first_time = time;
	activity->last_time = time;
	/* A wider period is of no use once it holds the whole span. */
	if (activity->buckets.entries.count > activity->limit &&
	    (time - activity->first_time) >> activity->shift > 1)
		TRY(double_period(activity));
	return table_add(&activity->buckets, time >> activity->shift, (uintptr_t)subject, count)
		       ? TW_OK
		       : TW_ENOMEM;
}

static void drop_short_calls(struct activity *activity)
{
	size_t kept = 0;

	activity->too_short = 2 * activity->too_short + 1;
	ARRAY_FOR(call, &activity->calls)
		if (call->duration > activity->too_short)
			activity->calls.items[kept++] = *call;
	activity->calls.count = kept;
}

enum tw_status activity_add_call(struct activity *activity, struct long_call call)
{
	if (call.duration > activity->too_short && !ARRAY_PUSH(&activity->calls, call))
		return TW_ENOMEM;
	while (activity->calls.count > activity->limit)
		drop_short_calls(activity);
	return TW_OK;
}

void activity_free(struct activity *activity)
{
	table_free(&activity->buckets);
	ARRAY_FREE(&activity->calls);
}
