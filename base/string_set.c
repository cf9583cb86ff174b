#include "base/string_set.h"

const char *string_set_take(struct string_set *set, char *text)
{
	if (!text)
		return NULL;

	struct string_key key = string_key(text);
	const char *kept = NULL;
	uint64_t *number;

	while (!kept && (number = table_put(&set->numbers, key.a, key.b++))) {
		if (!*number) {
			if (!ARRAY_PUSH(&set->texts, text))
				break;
			*number = set->texts.count;
			return text;
		}
		if (!strcmp(set->texts.items[*number - 1], text))
			kept = set->texts.items[*number - 1];
	}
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
