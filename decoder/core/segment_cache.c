#include "decoder/core/segment_cache.h"

#include "base/pages.h"

#include <assert.h>

enum {
	MIN_CAPACITY = 4,
	FIRST_ENTRY = 1,
	WAYS = 4,
	FIRST_SHARE_OF_SLOTS = 8,
	/* Fewer would make more entries miss their own slots, and more would miss the cache. */
	SLOTS_PER_ENTRY = 3,
	GROWTH = 4,
	/* Twice what real paths need. */
	MAX_WORDS_PER_ENTRY = 32,
};

static size_t most_slots(const struct segment_cache *cache)
{
	return 2 * cache->capacity;
}

void segment_cache_init(struct segment_cache *cache, struct blocks *blocks, size_t capacity)
{
	*cache = (struct segment_cache){ .capacity = MAX(capacity, MIN_CAPACITY),
					 .counts = { .blocks = blocks } };
	cache->slot_count = MAX(most_slots(cache) / FIRST_SHARE_OF_SLOTS, WAYS);
}

void segment_cache_clear(struct segment_cache *cache)
{
	memset(cache->slots, 0, cache->slot_count * sizeof(*cache->slots));
	cache->count = FIRST_ENTRY;
	cache->paths.count = 0;
}

void segment_cache_release(struct segment_cache *cache)
{
	free(cache->entries);
	free(cache->effects);
	ARRAY_FREE(&cache->paths);
	cache->entries = NULL;
	cache->effects = NULL;
	cache->count = 0;
}

void segment_cache_free(struct segment_cache *cache)
{
	segment_cache_release(cache);
	block_counts_free(&cache->counts);
}

/* What lies beyond the count is never touched, so it costs no memory. */
static bool allocate(struct segment_cache *cache)
{
	cache->entries = pages_alloc(cache->capacity * sizeof(*cache->entries) +
				     most_slots(cache) * sizeof(*cache->slots));
	if (!cache->entries)
		return false;
	cache->slots = (uint32_t *)(cache->entries + cache->capacity);
	cache->entries[0] = (struct segment_entry){ 0 };
	segment_cache_clear(cache);
	return true;
}

static size_t slot_of(const struct segment_cache *cache, const struct segment_entry *entry)
{
	return segment_slot_of_any(segment_hash_of(cache, entry->mode), entry->start, entry->atoms,
				   entry->end);
}

/* It takes the first of its slots that is free. If none is, it evicts the entry in the second. */
static void place(struct segment_cache *cache, size_t slot, size_t number)
{
	size_t way = 0;

	while (way < WAYS && cache->slots[slot ^ way])
		way++;
	cache->slots[way < WAYS ? slot ^ way : partner_of_slot(slot)] =
		(uint32_t)(number * sizeof(struct segment_entry));
}

static void grow_if_crowded(struct segment_cache *cache)
{
	if (cache->count * SLOTS_PER_ENTRY <= cache->slot_count ||
	    cache->slot_count == most_slots(cache))
		return;
	cache->slot_count = MIN(cache->slot_count * GROWTH, most_slots(cache));
	memset(cache->slots, 0, cache->slot_count * sizeof(*cache->slots));
	for (size_t number = FIRST_ENTRY; number < cache->count; number++)
		if (cache->entries[number].mode)
			place(cache, slot_of(cache, &cache->entries[number]), number);
}

bool segment_cache_prepare(struct segment_cache *cache, uint32_t mode)
{
	if (!cache->entries && !allocate(cache))
		return false;
	grow_if_crowded(cache);
	if (mode & MODE_RETURN_STACK && !cache->effects)
		cache->effects = pages_alloc(cache->capacity * sizeof(*cache->effects));
	return cache->effects || !(mode & MODE_RETURN_STACK);
}

void segment_cache_flush(struct segment_cache *cache)
{
	const uint32_t *path = cache->paths.items;

	for (size_t number = FIRST_ENTRY; number < cache->count; number++) {
		struct segment_entry *entry = &cache->entries[number];
		uint32_t length = *path++;

		if (entry->count)
			block_counts_add(&cache->counts, path, length, widen_count(entry->count));
		entry->count = 0;
		path += length;
	}
}

static bool has_key(const struct segment_entry *entry, const struct segment_entry *key)
{
	return entry->start == key->start &&
	       (entry->atoms & ~SEGMENT_ENDS_AFTER_BRANCH) == key->atoms &&
	       entry->mode == key->mode && (key->atoms & SEGMENT_OPEN || entry->end == key->end);
}

/* Is it the entry for the key and for this stack? If so, its effect is applied. */
static ALWAYS_INLINE bool applies(const struct segment_cache *cache,
				  const struct segment_entry *entry,
				  const struct segment_entry *key, struct return_stack *stack)
{
	if (!has_key(entry, key))
		return false;
	if (!(key->mode & MODE_RETURN_STACK))
		return true;

	struct stack_cursor cursor = stack_cursor_of(stack);

	if (!stack_cursor_apply(&cursor, &cache->effects[entry - cache->entries]))
		return false;
	stack_cursor_store(&cursor, stack);
	return true;
}

static void swap_slots(struct segment_cache *cache, size_t a, size_t b)
{
	uint32_t offset = cache->slots[a];

	cache->slots[a] = cache->slots[b];
	cache->slots[b] = offset;
}

/* An entry that is found moves up past one that is less frequent. */
static ALWAYS_INLINE struct segment_entry *find_near(struct segment_cache *cache, size_t slot,
						     const struct segment_entry *key,
						     struct return_stack *stack)
{
	for (size_t way = 0; way < WAYS && cache->slots[slot ^ way]; way++) {
		struct segment_entry *entry = segment_cache_at(cache, slot ^ way);

		if (!applies(cache, entry, key, stack))
			continue;
		if (way && entry->count >= segment_cache_at(cache, slot ^ (way - 1))->count)
			swap_slots(cache, slot ^ way, slot ^ (way - 1));
		return entry;
	}
	return NULL;
}

struct segment_entry *segment_cache_find(struct segment_cache *cache,
					 const struct segment_entry *key,
					 struct return_stack *stack, size_t *slot)
{
	struct segment_entry *found;

	*slot = slot_of(cache, key);
	found = find_near(cache, *slot, key, stack);
	if (found || !stack->depth || !cache->slots[partner_of_slot(*slot)] ||
	    !has_key(segment_cache_at(cache, *slot), key))
		return found;
	/* The same segment, returning to yet another caller. Each has slots of its own. */
	*slot = segment_slot_of_any(segment_hash_of(cache, key->mode),
				    key->start + 2 * return_stack_peek(stack, 0), key->atoms,
				    key->end);
	return find_near(cache, *slot, key, stack);
}

bool segment_cache_is_full(const struct segment_cache *cache)
{
	return cache->count == cache->capacity ||
	       cache->paths.count > cache->capacity * MAX_WORDS_PER_ENTRY;
}

struct segment_entry *segment_cache_add(struct segment_cache *cache, size_t slot,
					const struct segment_entry *entry,
					const struct stack_effect *effect, const uint32_t *path,
					size_t length)
{
	struct segment_entry *added = &cache->entries[cache->count];

	assert(cache->count < cache->capacity);
	if (!ARRAY_RESERVE(&cache->paths, 1 + length)) {
		cache->counts.blocks->out_of_memory = true;
		return NULL;
	}

	uint32_t *words = cache->paths.items + cache->paths.count;

	*words++ = (uint32_t)length;
	memcpy(words, path, length * sizeof(*path));
	cache->paths.count += 1 + length;
	*added = *entry;
	if (effect)
		cache->effects[cache->count] = *effect;
	if (slot == NO_SLOT)
		added->mode = 0;
	else
		place(cache, slot, cache->count);
	cache->count++;
	return added;
}
