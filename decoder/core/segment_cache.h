/*
 * The segment cache: segments that have been followed, each with its path and how often it has
 * occurred. A hit touches one cache line, whose address the trace alone gives.
 */
#ifndef DECODER_CORE_SEGMENT_CACHE_H
#define DECODER_CORE_SEGMENT_CACHE_H

#include "decoder/core/block_counts.h"
#include "decoder/core/stack_effect.h"

#include <limits.h>

/* A mode is all that decides a segment's path, apart from its start and the return stack. */
#define MODE_RETURN_STACK BIT(0)
#define MODE_M_PROFILE	  BIT(1)
#define MODE_PROTOCOL	  GENMASK(5, 2)
#define MODE_ELEMENTS	  BIT(7) /* paths are references to the element cache */
#define MODE_CONTEXT	  GENMASK(31, 8)
/* In place of a context: the entry's positions are places in sections, and hold in any process. */
#define MODE_RELATIVE BIT(6)

/* Entries move, so each has a number too, from 1. Modes are numbered likewise. */
#define TAG_NUMBER GENMASK(17, 0)
#define TAG_MODE   GENMASK(31, 18)

struct segment_entry {
	uint64_t start; /* a position; under SEGMENT_AFTER_BRANCH, that of the block that has run */
	uint64_t atoms;
	uint64_t end; /* the target; for an open segment, the position that it leads to */
	uint32_t tag; /* 0: the slot is free */
	/*
	 * How often it has occurred, signed and wrapping. For SINK_TOTALS, its instructions. For an
	 * edge map or MODE_ELEMENTS, where in paths its path is.
	 */
	uint32_t count;
};

/* When memory runs out, that is noted in the blocks. */
struct segment_cache {
	/*
	 * An entry is in its own slot, in that one's partner, or in the pair beside them; one that
	 * returns to many callers hashes the caller too. An entry that loses its slot keeps its
	 * count, and is made again if it comes again.
	 */
	struct segment_entry *slots;
	/* A bit for each. Reading a free slot would wait for memory, as nothing has used it. */
	uint8_t *taken;
	size_t slot_count;
	size_t capacity;
	/* By number: */
	ARRAY(uint32_t) more_counts;  /* from chunk entries, and of entries without a slot */
	ARRAY(uint32_t) paths;	      /* for each in turn, its path's length and its path */
	struct stack_effect *effects; /* NULL until a return stack is met */
	struct table mode_numbers;
	uint32_t mode; /* that it was last prepared for */
	uint32_t mode_tag;
	struct segment_hash hash; /* likewise */
	struct block_counts counts;
};

/* It holds up to capacity entries, a power of two. It takes no memory until it is prepared. */
void segment_cache_init(struct segment_cache *cache, struct blocks *blocks, size_t capacity);
void segment_cache_free(struct segment_cache *cache);

/* Makes it ready for the segments of a mode. False if memory ran out. */
MUST_CHECK bool segment_cache_prepare(struct segment_cache *cache, uint32_t mode);

static ALWAYS_INLINE uint32_t segment_slot_of_any(struct segment_hash hash, uint64_t start,
						  uint64_t atoms, uint64_t end)
{
	return segment_slot(hash, start, atoms & SEGMENT_PACKETS,
			    end & (FIELD_GET(SEGMENT_OPEN, atoms) - 1));
}

_Static_assert(sizeof(struct segment_entry) == SEGMENT_SLOT_SIZE, "a slot is an entry");

/* Way number 0 of a slot is the slot itself, and 1 its partner in the same cache line. */
static ALWAYS_INLINE struct segment_entry *segment_at(struct segment_entry *slots, size_t slot,
						      size_t way)
{
	return (struct segment_entry *)((uint8_t *)slots + (slot ^ way * SEGMENT_SLOT_SIZE));
}

static ALWAYS_INLINE bool segment_slot_is_taken(const uint8_t *taken, size_t slot, size_t way)
{
	const size_t bit = slot / SEGMENT_SLOT_SIZE ^ way;

	return taken[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}

static ALWAYS_INLINE uint32_t segment_number(const struct segment_entry *entry)
{
	return entry->tag & (uint32_t)TAG_NUMBER;
}

static ALWAYS_INLINE bool has_mode_tag(const struct segment_entry *entry, uint32_t mode_tag)
{
	return (entry->tag ^ mode_tag) <= TAG_NUMBER;
}

/* If so, segment_cache_find() moves it up. The margin keeps two from trading places for ever. */
static ALWAYS_INLINE bool segment_has_overtaken(const struct segment_entry *entry,
						const struct segment_entry *before)
{
	return entry->count / 2 > before->count;
}

/*
 * The entry for a segment of the prepared mode, whose effect is then applied to the stack. If there
 * is none, it returns NULL and sets *slot for segment_cache_add().
 */
struct segment_entry *segment_cache_find(struct segment_cache *cache,
					 const struct segment_entry *key,
					 struct return_stack *stack, size_t *slot);

/* An entry that can be counted, and is never found. */
#define NO_SLOT SIZE_MAX

/*
 * Adds an entry of the prepared mode to a cache that is not full. effect may be NULL. Returns its
 * number, or 0 if memory ran out.
 */
uint32_t segment_cache_add(struct segment_cache *cache, size_t slot, struct segment_entry entry,
			   const struct stack_effect *effect, const uint32_t *path, size_t length);

static inline bool segment_cache_is_full(const struct segment_cache *cache)
{
	const size_t max_words_per_entry = 32; /* twice what real paths need */

	return cache->more_counts.count == cache->capacity ||
	       cache->paths.count > cache->capacity * max_words_per_entry;
}

/* If so, it must be released before it is prepared for another. */
static inline bool segment_cache_has_all_modes(const struct segment_cache *cache)
{
	return cache->mode_numbers.entries.count == FIELD_GET(TAG_MODE, UINT32_MAX);
}

/* Hands the counts of all entries out to the counters of their blocks. */
void segment_cache_flush(struct segment_cache *cache);

/* Forgets all entries. It stays prepared. */
void segment_cache_clear(struct segment_cache *cache);
/* Likewise, but gives their memory back, and must be prepared again. */
void segment_cache_release(struct segment_cache *cache);

#endif
