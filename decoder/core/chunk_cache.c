#include "decoder/core/chunk_cache.h"

/* Of a hash: bits that do not choose its bucket. */
#define HASH_TAG GENMASK(13, 8)

#define SIGHTING_TAG   GENMASK(7, 2)
#define SIGHTING_COUNT GENMASK(1, 0)

enum {
	MIN_ROOM = 1024,
	ROOM_PER_BUCKET = 64,
	MAX_ENTRY_SIZE = sizeof(struct chunk_entry) + 2 * sizeof(uint64_t[RETURN_STACK_DEPTH]) +
			 MAX_CHUNK_ENTRY_BYTES + sizeof(uint64_t),
	/* Making an entry costs as much as the segments do, and many chunks never come again. */
	SIGHTINGS_BEFORE_ENTRY = 2,
	FIRST_ENTRY = 1,
};

bool chunk_cache_open(struct chunk_cache *cache)
{
	size_t size = MAX(cache->room, MIN_ROOM);
	size_t buckets = size / ROOM_PER_BUCKET;
	size_t index_size =
		buckets * sizeof(*cache->newest) + (buckets << SIGHTINGS_PER_BUCKET_BITS);

	cache->words = pages_alloc(size);
	if (!cache->words)
		return false;
	cache->word_count = FIRST_ENTRY;
	cache->word_capacity = (uint32_t)((size - index_size) / sizeof(*cache->words));
	cache->shift = (unsigned)__builtin_clz((unsigned)buckets) + 1;
	cache->newest = memset(cache->words + cache->word_capacity, 0, index_size);
	cache->sightings = (uint8_t *)(cache->newest + buckets);
	return true;
}

void chunk_cache_close(struct chunk_cache *cache)
{
	free(cache->words);
	ARRAY_FREE(&cache->segments);
	cache->words = NULL;
	cache->word_count = 0;
	chunk_cache_forget_buffer(cache);
}

bool chunk_cache_is_due(struct chunk_cache *cache, uint32_t hash)
{
	uint8_t *sighting = chunk_cache_sighting(cache, hash);
	uint64_t tag = FIELD_PREP(SIGHTING_TAG, FIELD_GET(HASH_TAG, hash));
	uint64_t count = (*sighting & SIGHTING_TAG) == tag ? *sighting & SIGHTING_COUNT : 0;

	if (count == SIGHTINGS_BEFORE_ENTRY)
		return true;
	*sighting = (uint8_t)(tag | (count + 1));
	return false;
}

bool chunk_cache_is_full(const struct chunk_cache *cache)
{
	return (cache->word_capacity - cache->word_count) * sizeof(*cache->words) < MAX_ENTRY_SIZE;
}

struct chunk_entry *chunk_cache_blank(struct chunk_cache *cache, uint32_t hash)
{
	struct chunk_entry *entry = chunk_cache_at(cache, cache->word_count);

	entry->hash = hash;
	return entry;
}

static uint32_t words_of(const struct chunk_entry *entry)
{
	size_t size = (size_t)(chunk_entry_bytes(entry) - (const uint8_t *)entry) + entry->size;

	return (uint32_t)((size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
}

void chunk_cache_keep(struct chunk_cache *cache, const uint32_t *segments)
{
	struct chunk_entry *entry = chunk_cache_at(cache, cache->word_count);
	uint32_t *newest = chunk_cache_newest(cache, entry->hash);

	/* The cache only adds speed, so it can do without an entry. */
	if (!ARRAY_RESERVE(&cache->segments, (size_t)entry->segment_count + 1))
		return;
	memcpy(cache->segments.items + cache->segments.count, segments,
	       entry->segment_count * sizeof(*segments));
	cache->segments.count += entry->segment_count;
	entry->older = *newest;
	*newest = cache->word_count;
	cache->word_count += words_of(entry);
}

void chunk_cache_flush(struct chunk_cache *cache, struct segment_cache *segments)
{
	const uint32_t *numbers = cache->segments.items;

	for (uint32_t at = FIRST_ENTRY; at < cache->word_count;) {
		struct chunk_entry *entry = chunk_cache_at(cache, at);

		for (size_t i = 0; entry->count && i < entry->segment_count; i++)
			segments->more_counts.items[numbers[i]] += entry->count;
		entry->count = 0;
		numbers += entry->segment_count;
		at += words_of(entry);
	}
}

void chunk_cache_clear(struct chunk_cache *cache)
{
	if (!cache->words)
		return;
	memset(cache->newest, 0,
	       ((size_t)(UINT32_MAX >> cache->shift) + 1) * sizeof(*cache->newest));
	cache->word_count = FIRST_ENTRY;
	cache->segments.count = 0;
}
