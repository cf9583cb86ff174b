#include "analysis/counts/incoming_edges.h"

#include "base/sort.h"

static uintptr_t destination(const struct tw_branch_count *const *edge)
{
	return (uintptr_t)(*edge)->to_binary;
}

static int compare_edges(const void *left, const void *right)
{
	return COMPARE(destination(left), destination(right));
}

enum tw_status incoming_edges_collect(struct incoming_edges *incoming,
				      const struct tw_counts *counts)
{
	const struct tw_binary_counts *source;

	for (size_t i = 0; (source = tw_counts_binary(counts, i)); i++) {
		for (size_t j = 0; j < source->branch_count; j++) {
			const struct tw_branch_count *edge = &source->branches[j];

			if (edge->to_binary && edge->to_binary != source->binary &&
			    !ARRAY_PUSH(&incoming->list, edge))
				return TW_ENOMEM;
		}
	}
	ARRAY_SORT(&incoming->list, compare_edges);
	return TW_OK;
}

static size_t first_from(const struct incoming_edges *incoming, uintptr_t wanted)
{
	size_t i;

	PARTITION_POINT(i, incoming->list.count, destination(&incoming->list.items[i]) < wanted);
	return i;
}

const struct tw_branch_count *const *incoming_edges_of(const struct incoming_edges *incoming,
						       const struct tw_binary *binary,
						       size_t *count)
{
	size_t first = incoming ? first_from(incoming, (uintptr_t)binary) : 0;

	*count = incoming ? first_from(incoming, (uintptr_t)binary + 1) - first : 0;
	return *count ? &incoming->list.items[first] : NULL;
}
