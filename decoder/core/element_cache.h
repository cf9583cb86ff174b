/*
 * The element cache, with which the iterator of elements uses the segment cache too. It keeps the
 * ranges and targets of segments that have been walked, and a segment's entry lists references to
 * them. A hit only copies that list, and the iterator makes each element as it is asked for.
 */
#ifndef DECODER_CORE_ELEMENT_CACHE_H
#define DECODER_CORE_ELEMENT_CACHE_H

#include "decoder/core/flow_op.h"

#include <limits.h>

/* The fields of a reference. */
#define REFERENCE_BYTE	    GENMASK(10, 0) /* its packet, from the segment's or batch's first */
#define REFERENCE_IS_TARGET BIT(11)
#define REFERENCE_PAYLOAD   GENMASK(31, 12)

/*
 * In place of an element's kind: it stands for the next so many references. Its offset is then its
 * batch's first index in the cache's offsets.
 */
#define ELEMENT_REFERENCES ((enum tw_element_kind)INT_MAX)
/* Likewise, for payloads that hold in any process. The cache's shifts give their addresses. */
#define ELEMENT_RELATIVE_REFERENCES ((enum tw_element_kind)(INT_MAX - 1))

struct element {
	struct tw_element info;
	uint32_t context; /* the code context that it ran in */
	/* Of a range that is a whole block, counter_of_outcome(). Of references, how many. */
	uint32_t number;
};

union element_payload {
	struct tw_range range;
	struct tw_target target;
};

enum {
	/* References are copied so many at a time, so their lists have as many to spare. */
	REFERENCES_AT_ONCE = 16,
};

/* All zeros is an empty one. */
struct element_cache {
	ARRAY(union element_payload) payloads;
	ARRAY(uint32_t) ranges; /* by counter_of_outcome(): 1 + the payload that it last had */
	/* For the iterator, until it takes the elements away: */
	ARRAY(uint32_t) references;
	ARRAY(uint64_t) offsets; /* of each byte of each batch */
	/* Beside those of a relative batch: its addresses less the true ones. */
	ARRAY(uint64_t) shifts;
	/* Of the latest batch: its first index in offsets, and its first segment's PLACE_START. */
	size_t batch_offsets;
	uint32_t batch_start;
};

/* Adds to the run-time addresses of a range or a target. */
static ALWAYS_INLINE void element_shift(struct tw_element *element, uint64_t shift)
{
	if (element->kind == TW_ELEMENT_TARGET) {
		element->target.address += shift;
	} else {
		element->range.start += shift;
		element->range.end += shift;
	}
}

void element_cache_free(struct element_cache *cache);

/* Is there no room for another batch's payloads? */
static inline bool element_cache_is_full(const struct element_cache *cache)
{
	return cache->payloads.count > FIELD_GET(REFERENCE_PAYLOAD, UINT32_MAX) / 2;
}

/* Lists a batch's offsets, and makes room for its references. False if memory ran out. */
MUST_CHECK bool element_cache_begin_batch(struct element_cache *cache,
					  const struct segment_batch *batch);

/*
 * Lists the shifts of a relative batch, from a segment on. shifts has that of the segment's start,
 * and then that of each target. False if memory ran out.
 */
MUST_CHECK bool element_cache_list_shifts(struct element_cache *cache,
					  const struct segment_batch *batch,
					  const struct flow_segment *segment,
					  const uint64_t *shifts);

/* The elements that one segment has given. */
struct walked_elements {
	const struct element *items;
	size_t count;
	/* What makes their addresses relative, or 0: */
	uint64_t range_shift;
	uint64_t target_shift;
};

/* Keeps them, and writes a reference to each. False if memory ran out. */
MUST_CHECK bool element_cache_add(struct element_cache *cache, const struct walked_elements *walked,
				  uint32_t *references);

/* Copies an entry's references, and returns their end. place is counted from batch_start. */
static ALWAYS_INLINE uint32_t *references_copy(uint32_t *restrict to, const uint32_t *restrict from,
					       uint32_t count, uint32_t place)
{
	const uint32_t start = (uint32_t)FIELD_GET(PLACE_START, place);
	size_t done = 0;

	do {
		for (size_t i = 0; i < REFERENCES_AT_ONCE; i++)
			to[done + i] = from[done + i] + start;
		done += REFERENCES_AT_ONCE;
	} while (UNLIKELY(done < count));
	for (size_t i = 0; UNLIKELY(place != start) && i < count; i++)
		if (FIELD_GET(REFERENCE_BYTE, from[i]) >= FIELD_GET(PLACE_SPLIT, place))
			to[i] += (uint32_t)FIELD_GET(PLACE_SKIPPED, place);
	return to + count;
}

#endif
