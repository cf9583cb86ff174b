#include "formats/read/snapshot/names.h"

#include "base/sort.h"

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left;
	const struct name *b = right;
	int order = strcasecmp(a->text, b->text);

	if (!order)
		order = strcmp(a->text, b->text);
	return order ? order : COMPARE(a->index, b->index);
}

void names_sort(struct names *names)
{
	ARRAY_SORT(names, compare_names);
}

const struct name *names_find(const struct names *names, const char *text)
{
	const struct name wanted = { .text = text };
	size_t low;

	PARTITION_POINT(low, names->count, compare_names(&names->items[low], &wanted) < 0);
	/* The name in another letter case lies on one side of where this one would. */
	if (low < names->count && !strcasecmp(names->items[low].text, text))
		return &names->items[low];
	if (low && !strcasecmp(names->items[low - 1].text, text))
		return &names->items[low - 1];
	return NULL;
}
