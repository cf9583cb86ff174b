#include "decoder/core/segment_cache.h"

#include "base/pages.h"
#include "decoder/core/element_cache.h"

#include <assert.h>

enum {
	MIN_CAPACITY = 4,
	FIRST_NUMBER = 1,
	WAYS = 4,
	FIRST_SHARE_OF_SLOTS = 8,
	/* With more, entries would push one another out. */
	MAX_FULL_PERCENT = 45,
	GROWTH = 4,
};

static size_t most_slots(const struct segment_cache *cache)
{
	return 2 * cache->capacity;
}

void segment_cache_init(struct segment_cache *cache, struct blocks *blocks, size_t capacity)
{
	assert(capacity <= TAG_NUMBER + 1 &&
	       2 * capacity * SEGMENT_SLOT_SIZE <= BIT(SEGMENT_SLOT_BITS));
	*cache = (struct segment_cache){ .capacity = MAX(capacity, MIN_CAPACITY),
					 .counts = { .blocks = blocks } };
	cache->slot_count = MAX(most_slots(cache) / FIRST_SHARE_OF_SLOTS, WAYS);
}

static struct segment_hash hash_of(const struct segment_cache *cache, uint32_t tag)
{
	uint64_t mixed = FIELD_GET(TAG_MODE, tag) * UINT64_C(0xc2b2ae3d27d4eb4f);

	return (struct segment_hash){ (const uint8_t *)cache->slots,
				      (UINT64_C(0x9e3779b97f4a7c15) ^ mixed >> 8) | 1,
				      (uint32_t)((cache->slot_count - 1) * SEGMENT_SLOT_SIZE) };
}

static size_t size_of_bits(size_t count)
{
	return (count + CHAR_BIT - 1) / CHAR_BIT;
}

void segment_cache_clear(struct segment_cache *cache)
{
	if (!cache->slots)
		return;
	memset(cache->slots, 0, cache->slot_count * sizeof(*cache->slots));
	memset(cache->taken, 0, size_of_bits(cache->slot_count));
	cache->more_counts.count = FIRST_NUMBER;
	cache->paths.count = 0;
}

void segment_cache_release(struct segment_cache *cache)
{
	free(cache->slots);
	free(cache->taken);
	free(cache->effects);
	ARRAY_FREE(&cache->more_counts);
	ARRAY_FREE(&cache->paths);
	table_free(&cache->mode_numbers);
	cache->slots = NULL;
	cache->taken = NULL;
	cache->effects = NULL;
	cache->mode = 0;
	cache->hash = (struct segment_hash){ 0 };
}

void segment_cache_free(struct segment_cache *cache)
{
	segment_cache_release(cache);
	block_counts_free(&cache->counts);
}

/* It takes the first of its slots that is free. If none is, it evicts the entry in the last. */
static void place(struct segment_cache *cache, size_t slot, const struct segment_entry *entry)
{
	size_t way = 0;

	while (way < WAYS - 1 && segment_slot_is_taken(cache->taken, slot, way))
		way++;

	struct segment_entry *there = segment_at(cache->slots, slot, way);
	const size_t bit = (size_t)(there - cache->slots);

	if (segment_slot_is_taken(cache->taken, slot, way))
		cache->more_counts.items[segment_number(there)] += there->count;
	cache->taken[bit / CHAR_BIT] |= (uint8_t)BIT(bit % CHAR_BIT);
	*there = *entry;
}

static bool resize(struct segment_cache *cache, size_t slot_count)
{
	struct segment_entry *old = cache->slots;
	const size_t old_count = old ? cache->slot_count : 0;
	struct segment_entry *fresh = pages_zeroed(slot_count * sizeof(*fresh));
	uint8_t *taken = calloc(1, size_of_bits(slot_count));

	if (!fresh || !taken || !ARRAY_RESERVE(&cache->paths, 1) ||
	    (!old && !ARRAY_PUSH(&cache->more_counts, 0))) {
		free(fresh);
		free(taken);
		return false;
	}
	free(cache->taken);
	cache->taken = taken;
	cache->slots = fresh;
	cache->slot_count = slot_count;
	for (const struct segment_entry *entry = old; old && entry < old + old_count; entry++)
		if (entry->tag)
			place(cache,
			      segment_slot_of_any(hash_of(cache, entry->tag), entry->start,
						  entry->atoms, entry->end),
			      entry);
	free(old);
	return true;
}

static bool is_crowded(const struct segment_cache *cache)
{
	return cache->more_counts.count * 100 > cache->slot_count * MAX_FULL_PERCENT &&
	       cache->slot_count < most_slots(cache);
}

bool segment_cache_prepare(struct segment_cache *cache, uint32_t mode)
{
	if (LIKELY(mode == cache->mode && !is_crowded(cache)))
		return true;

	uint64_t number = table_ordinal(&cache->mode_numbers, mode, 0);

	if (!number || (!cache->slots && !resize(cache, cache->slot_count)) ||
	    (is_crowded(cache) &&
	     !resize(cache, MIN(cache->slot_count * GROWTH, most_slots(cache)))))
		return false;
	/* What lies beyond the last entry's is never touched, so it costs no memory. */
	if (mode & MODE_RETURN_STACK && !cache->effects &&
	    !(cache->effects = pages_alloc(cache->capacity * sizeof(*cache->effects))))
		return false;
	cache->mode = mode;
	cache->mode_tag = (uint32_t)FIELD_PREP(TAG_MODE, number);
	cache->hash = hash_of(cache, cache->mode_tag);
	return true;
}

/* Both sizes of count wrap, so that a negative one takes another back. */
static uint64_t widen_count(uint32_t count)
{
	return (uint64_t)(int64_t)(int32_t)count;
}

void segment_cache_flush(struct segment_cache *cache)
{
	uint32_t *counts = cache->more_counts.items;
	const uint32_t *path = cache->paths.items;

	/* Free slots add nothing to number 0. */
	for (size_t slot = 0; cache->slots && slot < cache->slot_count; slot++) {
		counts[segment_number(&cache->slots[slot])] += cache->slots[slot].count;
		cache->slots[slot].count = 0;
	}
	for (size_t number = FIRST_NUMBER; number < cache->more_counts.count; number++) {
		uint32_t length = *path++;

		if (counts[number])
			block_counts_add(&cache->counts, path, length, widen_count(counts[number]));
		counts[number] = 0;
		path += length;
	}
}

static bool has_key(const struct segment_cache *cache, const struct segment_entry *entry,
		    const struct segment_entry *key)
{
	return entry->start == key->start &&
	       (entry->atoms & ~SEGMENT_ENDS_AFTER_BRANCH) == key->atoms &&
	       has_mode_tag(entry, cache->mode_tag) &&
	       (key->atoms & SEGMENT_OPEN || entry->end == key->end);
}

/* Is it the entry for the key and for this stack? If so, its effect is applied. */
static ALWAYS_INLINE bool applies(const struct segment_cache *cache,
				  const struct segment_entry *entry,
				  const struct segment_entry *key, struct return_stack *stack)
{
	if (!has_key(cache, entry, key))
		return false;
	if (!(cache->mode & MODE_RETURN_STACK))
		return true;

	struct stack_cursor cursor = stack_cursor_of(stack);

	if (!stack_cursor_apply(&cursor, &cache->effects[segment_number(entry)]))
		return false;
	stack_cursor_store(&cursor, stack);
	return true;
}

/* An entry that is found moves up past one with a much lower count. */
static ALWAYS_INLINE struct segment_entry *find_near(struct segment_cache *cache, size_t slot,
						     const struct segment_entry *key,
						     struct return_stack *stack)
{
	for (size_t way = 0; way < WAYS && segment_slot_is_taken(cache->taken, slot, way); way++) {
		struct segment_entry *entry = segment_at(cache->slots, slot, way);

		if (!applies(cache, entry, key, stack))
			continue;

		struct segment_entry *before = segment_at(cache->slots, slot, way > 1);

		if (!way || !segment_has_overtaken(entry, before))
			return entry;

		const struct segment_entry found = *entry;

		*entry = *before;
		*before = found;
		return before;
	}
	return NULL;
}

struct segment_entry *segment_cache_find(struct segment_cache *cache,
					 const struct segment_entry *key,
					 struct return_stack *stack, size_t *slot)
{
	struct segment_entry *found;

	*slot = segment_slot_of_any(cache->hash, key->start, key->atoms, key->end);
	found = find_near(cache, *slot, key, stack);
	if (found || !stack->depth || !segment_slot_is_taken(cache->taken, *slot, 1) ||
	    !has_key(cache, segment_at(cache->slots, *slot, 0), key))
		return found;
	/* The same segment, returning to yet another caller. Each has slots of its own. */
	*slot = segment_slot_of_any(cache->hash, key->start + 2 * return_stack_peek(stack, 0),
				    key->atoms, key->end);
	return find_near(cache, *slot, key, stack);
}

uint32_t segment_cache_add(struct segment_cache *cache, size_t slot, struct segment_entry entry,
			   const struct stack_effect *effect, const uint32_t *path, size_t length)
{
	const uint32_t number = (uint32_t)cache->more_counts.count;

	assert(number < cache->capacity);
	if (!ARRAY_RESERVE(&cache->paths, 1 + length + REFERENCES_AT_ONCE) ||
	    !ARRAY_PUSH(&cache->more_counts, slot == NO_SLOT ? entry.count : 0)) {
		cache->counts.blocks->out_of_memory = true;
		return 0;
	}

	uint32_t *words = cache->paths.items + cache->paths.count;

	PREFETCH_LINES_AFTER(words, 4);
	*words++ = (uint32_t)length;
	memcpy(words, path, length * sizeof(*path));
	cache->paths.count += 1 + length;
	if (effect)
		cache->effects[number] = *effect;
	entry.tag = cache->mode_tag | number;
	if (slot != NO_SLOT)
		place(cache, slot, &entry);
	return number;
}
