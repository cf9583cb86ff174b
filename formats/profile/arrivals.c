#include "formats/profile/arrivals.h"

#include "base/sort.h"

static uintptr_t destination(const struct arrival *arrival)
{
	return (uintptr_t)arrival->edge->to_binary;
}

static int compare_arrivals(const void *left, const void *right)
{
	return COMPARE(destination(left), destination(right));
}

enum tw_status arrivals_collect(struct arrivals *arrivals, const struct tw_counts *counts)
{
	const struct tw_binary_counts *source;

	for (size_t i = 0; (source = tw_counts_binary(counts, i)); i++) {
		for (size_t j = 0; j < source->branch_count; j++) {
			const struct tw_branch_count *edge = &source->branches[j];

			if (edge->to_binary && edge->to_binary != source->binary &&
			    !ARRAY_PUSH(&arrivals->list, (struct arrival){ edge }))
				return TW_ENOMEM;
		}
	}
	ARRAY_SORT(&arrivals->list, compare_arrivals);
	return TW_OK;
}

static size_t first_from(const struct arrivals *arrivals, uintptr_t wanted)
{
	size_t i;

	PARTITION_POINT(i, arrivals->list.count, destination(&arrivals->list.items[i]) < wanted);
	return i;
}

const struct arrival *arrivals_in(const struct arrivals *arrivals, const struct tw_binary *binary,
				  size_t *count)
{
	size_t first = arrivals ? first_from(arrivals, (uintptr_t)binary) : 0;

	*count = arrivals ? first_from(arrivals, (uintptr_t)binary + 1) - first : 0;
	return *count ? &arrivals->list.items[first] : NULL;
}
