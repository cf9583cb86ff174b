/*
 * The segment cache: segments that have been followed, each with its path and how often it has
 * occurred. Entries lie in the order in which they first came, so those that recur together share
 * cache lines and pages.
 */
#ifndef DECODER_CORE_SEGMENT_CACHE_H
#define DECODER_CORE_SEGMENT_CACHE_H

#include "decoder/core/block_counts.h"
#include "decoder/core/stack_effect.h"

/* A mode is all that decides a segment's path, apart from its start and the return stack. */
#define MODE_RETURN_STACK BIT(0)
#define MODE_M_PROFILE	  BIT(1)
#define MODE_PROTOCOL	  GENMASK(5, 2)
#define MODE_CONTEXT	  GENMASK(31, 7)
/* In place of a context: the entry's positions are places in sections, and hold in any process. */
#define MODE_RELATIVE BIT(6)

struct segment_entry {
	uint64_t start; /* a position; under SEGMENT_AFTER_BRANCH, that of the block that has run */
	uint64_t atoms;
	uint64_t end;  /* the target; for an open segment, the position that it leads to */
	uint32_t mode; /* never 0 */
	/* How often it has occurred, signed and wrapping; for SINK_TOTALS, its instructions. */
	uint32_t count;
};

/* When memory runs out, that is noted in the blocks. */
struct segment_cache {
	/*
	 * Offsets of entries, by their hashes. An entry is in its own slot, in that one's partner,
	 * or in the pair beside them; one that returns to many callers hashes the caller too. An
	 * entry that loses its slot keeps its count, and is made again if it comes again.
	 */
	uint32_t *slots;
	size_t slot_count;
	size_t capacity;
	size_t count;
	struct segment_entry *entries; /* number 0 equals none */
	struct stack_effect *effects;  /* beside them; NULL until a return stack is met */
	ARRAY(uint32_t) paths;	       /* for each entry in turn, its path's length and its path */
	struct block_counts counts;
};

/* It holds up to capacity entries, a power of two. It takes no memory until it is prepared. */
void segment_cache_init(struct segment_cache *cache, struct blocks *blocks, size_t capacity);
void segment_cache_free(struct segment_cache *cache);

/* Makes it ready for segments of a mode. Hashes may change. False if memory ran out. */
MUST_CHECK bool segment_cache_prepare(struct segment_cache *cache, uint32_t mode);

/* The hash function for the segments of one mode. */
struct segment_hash {
	uint64_t factor;
	unsigned shift;
};

static ALWAYS_INLINE struct segment_hash segment_hash_of(const struct segment_cache *cache,
							 uint32_t mode)
{
	uint64_t mixed = mode * UINT64_C(0xc2b2ae3d27d4eb4f);

	return (struct segment_hash){ (UINT64_C(0x9e3779b97f4a7c15) ^ mixed >> 8) | 1,
				      (unsigned)__builtin_clzll(cache->slot_count) + 1 };
}

/* The slot for packets without flags. An open segment's end counts as 0. */
static ALWAYS_INLINE uint32_t segment_slot(struct segment_hash hash, uint64_t start,
					   uint64_t packets, uint64_t end)
{
	uint64_t ends = start + end * 8;

	return (uint32_t)(((ends << 30 | ends >> 34) + packets) * hash.factor >> hash.shift);
}

static ALWAYS_INLINE uint32_t segment_slot_of_any(struct segment_hash hash, uint64_t start,
						  uint64_t atoms, uint64_t end)
{
	return segment_slot(hash, start, atoms & SEGMENT_PACKETS,
			    end & (FIELD_GET(SEGMENT_OPEN, atoms) - 1));
}

static ALWAYS_INLINE size_t partner_of_slot(size_t slot)
{
	return slot ^ 1;
}

static ALWAYS_INLINE struct segment_entry *segment_cache_at(const struct segment_cache *cache,
							    size_t slot)
{
	return (struct segment_entry *)((uint8_t *)cache->entries + cache->slots[slot]);
}

/*
 * The entry for a segment, whose effect is then applied to the stack. If there is none, it returns
 * NULL and sets *slot for segment_cache_add().
 */
struct segment_entry *segment_cache_find(struct segment_cache *cache,
					 const struct segment_entry *key,
					 struct return_stack *stack, size_t *slot);

/* An entry that can be counted, and is never found. */
#define NO_SLOT SIZE_MAX

/* Adds an entry to a cache that is not full. effect may be NULL. Returns NULL if memory ran out. */
struct segment_entry *segment_cache_add(struct segment_cache *cache, size_t slot,
					const struct segment_entry *entry,
					const struct stack_effect *effect, const uint32_t *path,
					size_t length);

bool segment_cache_is_full(const struct segment_cache *cache);

/* Hands the counts of all entries out to the counters of their blocks. */
void segment_cache_flush(struct segment_cache *cache);

/* Each forgets all entries. The second gives their memory back too. */
void segment_cache_clear(struct segment_cache *cache);
void segment_cache_release(struct segment_cache *cache);

/* A 32-bit count as a 64-bit one. Both wrap, so that a negative count takes one back. */
static inline uint64_t widen_count(uint32_t count)
{
	return (uint64_t)(int64_t)(int32_t)count;
}

#endif
