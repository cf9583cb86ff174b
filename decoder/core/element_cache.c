#include "decoder/core/element_cache.h"

#include <assert.h>

enum {
	SHIFTS_AT_ONCE = 8
};

void element_cache_free(struct element_cache *cache)
{
	ARRAY_FREE(&cache->payloads);
	ARRAY_FREE(&cache->ranges);
	ARRAY_FREE(&cache->references);
	ARRAY_FREE(&cache->offsets);
	ARRAY_FREE(&cache->shifts);
}

static uint32_t last_index_of(const struct segment_batch *batch, const struct flow_segment *segment)
{
	return segment_packet_index(batch, segment, segment_packet_count(segment->atoms));
}

bool element_cache_begin_batch(struct element_cache *cache, const struct segment_batch *batch)
{
	const uint32_t first = segment_packet_index(batch, batch->items, 0);
	const uint32_t size = last_index_of(batch, batch->end - 1) + 1 - first;

	assert(size <= REFERENCE_BYTE);
	/* Each atom can give a range and a target. */
	if (!ARRAY_RESERVE(&cache->references, 2 * MAX_PACKET_ATOMS * size + REFERENCES_AT_ONCE) ||
	    !ARRAY_RESERVE(&cache->offsets, size + SOURCE_FRAME_DATA))
		return false;
	cache->batch_offsets = cache->offsets.count;
	cache->batch_start = first - batch->first_byte;
	source_buffer_list_offsets(batch->buffer, first, size,
				   cache->offsets.items + cache->offsets.count);
	cache->offsets.count += size;
	return true;
}

/* The place in offsets and shifts of a byte of the latest batch, by its index in the buffer. */
static size_t place_of(const struct element_cache *cache, const struct segment_batch *batch,
		       uint32_t index)
{
	return cache->batch_offsets + (index - batch->first_byte - cache->batch_start);
}

bool element_cache_list_shifts(struct element_cache *cache, const struct segment_batch *batch,
			       const struct flow_segment *segment, const uint64_t *shifts)
{
	if (!ARRAY_RESERVE(&cache->shifts,
			   cache->offsets.count - cache->shifts.count + SHIFTS_AT_ONCE))
		return false;
	cache->shifts.count = cache->offsets.count;
	for (; segment < batch->end; segment++, shifts++) {
		/* Writing too many spares a branch, and the next segment writes over them. */
		uint64_t *at = cache->shifts.items +
			       place_of(cache, batch, segment_packet_index(batch, segment, 0));
		uint64_t *address =
			cache->shifts.items + place_of(cache, batch, last_index_of(batch, segment));
		const uint64_t shift = shifts[0];

		do {
			for (size_t i = 0; i < SHIFTS_AT_ONCE; i++)
				*at++ = shift;
		} while (UNLIKELY(at < address));
		*address = shifts[1];
	}
	return true;
}

/* Returns 1 + its number, or 0 if memory ran out. */
static uint32_t add_payload(struct element_cache *cache, const struct element *element,
			    uint64_t shift)
{
	struct tw_element shifted = element->info;

	if (!ARRAY_RESERVE(&cache->payloads, 1))
		return 0;
	element_shift(&shifted, shift);
	memcpy(&cache->payloads.items[cache->payloads.count], &shifted.range,
	       sizeof(union element_payload));
	return (uint32_t)++cache->payloads.count;
}

/* Likewise. Many segments share a range. */
static uint32_t add_range(struct element_cache *cache, const struct element *element,
			  uint64_t shift)
{
	while (cache->ranges.count <= element->number)
		if (!ARRAY_PUSH(&cache->ranges, 0))
			return 0;

	uint32_t *known = &cache->ranges.items[element->number];

	if (!*known ||
	    cache->payloads.items[*known - 1].range.start != element->info.range.start + shift)
		*known = add_payload(cache, element, shift);
	return *known;
}

bool element_cache_add(struct element_cache *cache, const struct walked_elements *walked,
		       uint32_t *references)
{
	uint32_t packet = 0;

	for (const struct element *element = walked->items; element < walked->items + walked->count;
	     element++) {
		const bool is_target = element->info.kind == TW_ELEMENT_TARGET;
		const uint32_t number = is_target
						? add_payload(cache, element, walked->target_shift)
						: add_range(cache, element, walked->range_shift);

		if (!number)
			return false;
		/* Each packet of atoms gives an element, so a new offset is the next packet's. */
		packet +=
			element > walked->items && element->info.offset != element[-1].info.offset;
		*references++ = (uint32_t)(FIELD_PREP(REFERENCE_PAYLOAD, number - 1) |
					   FIELD_PREP(REFERENCE_IS_TARGET, is_target) | packet);
	}
	return true;
}
