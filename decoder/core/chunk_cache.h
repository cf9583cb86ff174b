/*
 * The chunk cache. A chunk's entry holds a dozen segments or so that have come in a row more than
 * once. When its bytes come again, from the same state, they need not even be parsed: the entry
 * says where they lead, and at the end it hands its count to its segments.
 */
#ifndef DECODER_CORE_CHUNK_CACHE_H
#define DECODER_CORE_CHUNK_CACHE_H

#include "base/pages.h"
#include "decoder/core/chunks.h"
#include "decoder/core/segment_cache.h"

enum {
	ADDRESS_HISTORY = 3,
	/* An entry has the segments that begin in its chunk. */
	MAX_CHUNK_ENTRY_BYTES = MAX_CHUNK_SIZE + MAX_SEGMENT_SIZE,
	USUAL_CHUNK_ENTRY_SIZE = 4 * CACHE_LINE_SIZE,
	SIGHTINGS_PER_BUCKET_BITS = 1,
};

/* All but the return stack that decides what the next bytes mean. */
struct segment_state {
	uint64_t position; /* as a segment entry's start */
	/* What the front end expands addresses by, the newest first. */
	uint64_t history[ADDRESS_HISTORY];
	uint32_t mode;
	uint16_t syntax;   /* whatever else the front end parses by */
	uint16_t pc_state; /* enum pc_state */
};

struct chunk_entry {
	uint32_t hash;	/* of its chunk */
	uint32_t older; /* in its bucket */
	uint32_t count; /* as a segment entry's */
	uint8_t size;
	uint8_t pops; /* of entries that were on the stack before it */
	uint8_t pushes;
	uint8_t max_depth;    /* of the stack afterwards */
	uint8_t history_used; /* how many addresses of the state before it matter */
	uint8_t segment_count;
	struct segment_state before;
	struct segment_state after;
	/* The stack entries popped and those pushed, each lowest first; then the bytes. */
	uint64_t words[];
};

static inline const uint8_t *chunk_entry_bytes(const struct chunk_entry *entry)
{
	return (const uint8_t *)(entry->words + entry->pops + entry->pushes);
}

/* Entries are numbered by their places in the words, from 1. */
struct chunk_cache {
	size_t room;
	uint64_t *words;    /* NULL until it is opened */
	uint32_t *newest;   /* by the top of a hash: an entry, which leads to older ones */
	uint8_t *sightings; /* likewise: some more of the hash, and how often it has been seen */
	uint32_t word_count;
	uint32_t word_capacity;
	unsigned shift;		  /* from a hash to its top */
	ARRAY(uint32_t) segments; /* for each entry in turn, the numbers of its segment entries */
	/* Whether it pays: */
	uint32_t tried; /* chunks since that was last judged, and how many of them were known */
	uint32_t known;
	uint32_t pause; /* bytes of trace that it will leave alone */
	uint32_t last_pause;
	/* The source buffer that is being decoded, in chunks: */
	struct chunks chunks;
	uint32_t next_chunk;
};

/* Takes about room bytes, a power of two. False if memory ran out. */
MUST_CHECK bool chunk_cache_open(struct chunk_cache *cache);
/* It can be opened again. Counts that were not flushed are lost. */
void chunk_cache_close(struct chunk_cache *cache);

/* To be called before other bytes are decoded. */
static inline void chunk_cache_forget_buffer(struct chunk_cache *cache)
{
	cache->chunks.count = cache->next_chunk = cache->chunks.items[0].start = 0;
}

static ALWAYS_INLINE struct chunk_entry *chunk_cache_at(const struct chunk_cache *cache,
							uint32_t number)
{
	return (struct chunk_entry *)(cache->words + number);
}

static ALWAYS_INLINE uint32_t *chunk_cache_newest(const struct chunk_cache *cache, uint32_t hash)
{
	return &cache->newest[hash >> cache->shift];
}

static ALWAYS_INLINE uint8_t *chunk_cache_sighting(const struct chunk_cache *cache, uint32_t hash)
{
	return &cache->sightings[hash >> (cache->shift - SIGHTINGS_PER_BUCKET_BITS)];
}

static ALWAYS_INLINE void chunk_cache_prefetch(const struct chunk_cache *cache, uint32_t hash)
{
	const uint8_t *entry =
		(const uint8_t *)chunk_cache_at(cache, *chunk_cache_newest(cache, hash));

	for (size_t at = 0; at < USUAL_CHUNK_ENTRY_SIZE; at += CACHE_LINE_SIZE)
		__builtin_prefetch(entry + at);
	__builtin_prefetch(chunk_cache_sighting(cache, hash));
}

/* Has a chunk been seen often enough to get an entry? If not, this sighting is noted. */
bool chunk_cache_is_due(struct chunk_cache *cache, uint32_t hash);

bool chunk_cache_is_full(const struct chunk_cache *cache);
/* The place for a chunk's entry, in a cache that is not full. */
struct chunk_entry *chunk_cache_blank(struct chunk_cache *cache, uint32_t hash);
/* Keeps what has been written there, with the numbers of its segment entries. */
void chunk_cache_keep(struct chunk_cache *cache, const uint32_t *segments);

/* Hands the counts of all entries to their segment entries. */
void chunk_cache_flush(struct chunk_cache *cache, struct segment_cache *segments);
void chunk_cache_clear(struct chunk_cache *cache);

#endif
