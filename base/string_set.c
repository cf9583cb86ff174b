#include "base/string_set.h"

const char *string_set_add(struct string_set *set, const char *text)
{
	struct string_key key = string_key(text);
	uint64_t *number;

	while ((number = table_put(&set->numbers, key.a, key.b++)) && *number)
		if (!strcmp(set->texts.items[*number - 1], text))
			return set->texts.items[*number - 1];

	char *copy = number && ARRAY_RESERVE(&set->texts, 1) ? strdup(text) : NULL;

	if (copy) {
		set->texts.items[set->texts.count++] = copy;
		*number = set->texts.count;
	}
	return copy;
}

const char *string_set_take(struct string_set *set, char *text)
{
	const char *kept = text ? string_set_add(set, text) : NULL;

	free(text);
	return kept;
}

void string_set_free(struct string_set *set)
{
	ARRAY_FOR(text, &set->texts)
		free(*text);
	ARRAY_FREE(&set->texts);
	table_free(&set->numbers);
}
