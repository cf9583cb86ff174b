/*
 * The hash table: two 64-bit words to one. All zeros is an empty table. To keep something larger,
 * let the value be an index into an array.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/array.h"

struct table_entry {
	uint64_t key[2];
	uint64_t value;
};

struct table {
	ARRAY(struct table_entry) entries; /* in the order of their making */
	uint32_t *slots;		   /* 1 + an index into entries; 0: free */
	size_t mask;			   /* the number of slots - 1 */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): entry is a name that the macro declares. */
#define TABLE_FOR(entry, table) ARRAY_FOR(entry, &(table)->entries)

static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	uint64_t mixed = (a * UINT64_C(0x9e3779b97f4a7c15)) ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f));

	return ((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93)) >> 32;
}

/* The key's value, or NULL. The pointer lasts until the next table_put(). */
static inline uint64_t *table_find(const struct table *table, uint64_t a, uint64_t b)
{
	if (!table->slots)
		return NULL;
	for (size_t at = hash_pair(a, b); table->slots[at &= table->mask]; at++) {
		struct table_entry *entry = &table->entries.items[table->slots[at] - 1];

		if (entry->key[0] == a && entry->key[1] == b)
			return &entry->value;
	}
	return NULL;
}

/*
 * For a large table, whose look-ups wait for memory. Call the first for a batch of keys, then the
 * second, and then look them up. The second gives 1 + the likeliest entry's index, or 0.
 */
static inline void table_prefetch_slot(const struct table *table, uint64_t a, uint64_t b)
{
	if (table->slots)
		__builtin_prefetch(&table->slots[hash_pair(a, b) & table->mask]);
}

static inline size_t table_prefetch_entry(const struct table *table, uint64_t a, uint64_t b)
{
	size_t number = table->slots ? table->slots[hash_pair(a, b) & table->mask] : 0;

	if (number)
		__builtin_prefetch(&table->entries.items[number - 1]);
	return number;
}

/* The key's value, which is 0 if the key is new. NULL if memory ran out. */
uint64_t *table_put(struct table *table, uint64_t a, uint64_t b);

/* Each is false if memory ran out. */
static inline MUST_CHECK bool table_set(struct table *table, uint64_t a, uint64_t b, uint64_t value)
{
	uint64_t *place = table_put(table, a, b);

	return place && (*place = value, true);
}

static inline MUST_CHECK bool table_add(struct table *table, uint64_t a, uint64_t b, uint64_t value)
{
	uint64_t *place = table_put(table, a, b);

	return place && (*place += value, true);
}

/* Numbers keys from 1, in the order in which they are met. 0 if memory ran out. */
static inline uint64_t table_ordinal(struct table *table, uint64_t a, uint64_t b)
{
	uint64_t *number = table_put(table, a, b);

	if (number && !*number)
		*number = table->entries.count;
	return number ? *number : 0;
}

/*
 * For a table that holds 1 + an index into an array: that number for a key. If the key is new, the
 * remaining arguments are pushed as its item. 0 if memory ran out.
 */
#define TABLE_NUMBER(table, a, b, array, ...)                                           \
	__extension__({                                                                 \
		uint64_t *numbered = table_find(table, a, b);                           \
                                                                                        \
		if (UNLIKELY(!numbered))                                                \
			numbered = table_put(table, a, b);                              \
		if (UNLIKELY(numbered && !*numbered) && ARRAY_PUSH(array, __VA_ARGS__)) \
			*numbered = (array)->count;                                     \
		numbered ? (size_t)*numbered : 0;                                       \
	})

/*
 * A string as a key: two independent 64-bit hashes, table_put(table, key.a, key.b). A table whose
 * strings come from the input must still compare them.
 */
struct string_key {
	uint64_t a;
	uint64_t b;
};

struct string_key string_key(const char *string);

void table_free(struct table *table);

#endif
