#include "analysis/calls/durations.h"

enum {
	SIGNIFICANT_BITS = 10
};

/* The middle of the durations that have the same leading bits. */
static uint64_t rounded(uint64_t duration)
{
	int dropped = 64 - SIGNIFICANT_BITS - __builtin_clzll(duration | 1);

	return dropped > 0 ? duration >> dropped << dropped | BIT(dropped - 1) : duration;
}

void durations_advance(struct durations *durations, uint64_t elapsed)
{
	if (!durations->stack.count)
		return;
	durations->rows.items[ARRAY_LAST(&durations->stack)->row].self += elapsed;
	durations->now += elapsed;
}

enum tw_status durations_enter(struct durations *durations, const struct function *function,
			       bool is_exact)
{
	size_t number = TABLE_NUMBER(
		&durations->row_numbers, (uintptr_t)function, 0, &durations->rows,
		(struct function_durations){ .function = function, .shortest = UINT64_MAX });

	if (!number || !ARRAY_PUSH(&durations->stack,
				   (struct open_call){ number - 1, durations->now, is_exact }))
		return TW_ENOMEM;

	struct function_durations *row = &durations->rows.items[number - 1];

	if (!row->frames++)
		row->entered = durations->now;
	return TW_OK;
}

enum tw_status durations_leave(struct durations *durations, bool is_exact)
{
	const struct open_call *call = &durations->stack.items[--durations->stack.count];
	struct function_durations *row = &durations->rows.items[call->row];
	uint64_t duration = durations->now - call->start;
	bool is_cut = durations->stack.count < durations->cut_calls;

	durations->cut_calls -= is_cut;
	if (!--row->frames)
		row->total += durations->now - row->entered;
	if (is_cut || !is_exact || !call->start_is_exact)
		return TW_OK;
	if (!table_add(&durations->histogram, call->row, rounded(duration), 1))
		return TW_ENOMEM;
	row->calls++;
	row->shortest = MIN(row->shortest, duration);
	row->longest = MAX(row->longest, duration);
	return TW_OK;
}

static int by_row_and_duration(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;

	return a->key[0] != b->key[0] ? COMPARE(a->key[0], b->key[0])
				      : COMPARE(a->key[1], b->key[1]);
}

static int by_self(const void *left, const void *right)
{
	const struct function_durations *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return strcmp(a->function->name, b->function->name);
}

void durations_finish(struct durations *durations)
{
	uint64_t shorter = 0;

	ARRAY_SORT(&durations->histogram.entries, by_row_and_duration);
	TABLE_FOR(bucket, &durations->histogram) {
		struct function_durations *row = &durations->rows.items[bucket->key[0]];

		if (2 * shorter < row->calls)
			row->median = MIN(MAX(bucket->key[1], row->shortest), row->longest);
		shorter = shorter + bucket->value < row->calls ? shorter + bucket->value : 0;
	}
	table_free(&durations->histogram);
	ARRAY_SORT(&durations->rows, by_self);
}

void durations_free(struct durations *durations)
{
	ARRAY_FREE(&durations->rows);
	table_free(&durations->row_numbers);
	table_free(&durations->histogram);
	ARRAY_FREE(&durations->stack);
}
