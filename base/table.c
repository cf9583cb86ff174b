#include "base/table.h"

#include "base/pages.h"

enum {
	FIRST_SLOTS = 32
};

static void place(struct table *table, size_t index)
{
	const uint64_t *key = table->entries.items[index].key;
	size_t at = hash_pair(key[0], key[1]);

	while (table->slots[at &= table->mask])
		at++;
	table->slots[at] = (uint32_t)index + 1;
}

static bool grow(struct table *table)
{
	size_t count = table->slots ? (table->mask + 1) * 4 : FIRST_SLOTS;
	uint32_t *slots = count > UINT32_MAX ? NULL : pages_zeroed(count * sizeof(*slots));

	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->mask = count - 1;
	for (size_t i = 0; i < table->entries.count; i++)
		place(table, i);
	return true;
}

uint64_t *table_put(struct table *table, uint64_t a, uint64_t b)
{
	uint64_t *value = table_find(table, a, b);

	if (value)
		return value;
	if ((!table->slots || table->entries.count * 2 >= table->mask) && !grow(table))
		return NULL;
	if (!ARRAY_PUSH(&table->entries, (struct table_entry){ .key = { a, b } }))
		return NULL;
	place(table, table->entries.count - 1);
	return &ARRAY_LAST(&table->entries)->value;
}

struct string_key string_key(const char *string)
{
	struct string_key key = { UINT64_C(0xcbf29ce484222325), 0 };

	for (; *string; string++) {
		key.a = (key.a ^ (uint8_t)*string) * UINT64_C(0x100000001b3);
		key.b = (key.b + (uint8_t)*string) * UINT64_C(0x9e3779b97f4a7c15);
		key.b ^= key.b >> 29;
	}
	return key;
}

void table_free(struct table *table)
{
	ARRAY_FREE(&table->entries);
	free(table->slots);
	*table = (struct table){ 0 };
}
