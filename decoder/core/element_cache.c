#include "decoder/core/element_cache.h"

#include <assert.h>

void element_cache_free(struct element_cache *cache)
{
	ARRAY_FREE(&cache->payloads);
	ARRAY_FREE(&cache->ranges);
	ARRAY_FREE(&cache->references);
	ARRAY_FREE(&cache->offsets);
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

bool segment_is_contiguous(const struct segment_batch *batch, const struct flow_segment *segment)
{
	const uint32_t first = segment_packet_index(batch, segment, 0);

	source_buffer_offset(batch->buffer, first);
	return segment->place <= PLACE_START &&
	       source_buffer_in_step(batch->buffer, first) > last_index_of(batch, segment) - first;
}

/* Returns 1 + its number, or 0 if memory ran out. */
static uint32_t add_payload(struct element_cache *cache, const struct tw_element *element)
{
	if (!ARRAY_RESERVE(&cache->payloads, 1))
		return 0;
	memcpy(&cache->payloads.items[cache->payloads.count], &element->range,
	       sizeof(union element_payload));
	return (uint32_t)++cache->payloads.count;
}

/* Likewise. Many segments share a range. */
static uint32_t add_range(struct element_cache *cache, const struct element *element)
{
	while (cache->ranges.count <= element->number)
		if (!ARRAY_PUSH(&cache->ranges, 0))
			return 0;

	uint32_t *known = &cache->ranges.items[element->number];

	if (!*known || cache->payloads.items[*known - 1].range.start != element->info.range.start)
		*known = add_payload(cache, &element->info);
	return *known;
}

bool element_cache_add(struct element_cache *cache, const struct element *elements, size_t count,
		       uint64_t offset, uint32_t *references)
{
	for (const struct element *element = elements; element < elements + count; element++) {
		const bool is_target = element->info.kind == TW_ELEMENT_TARGET;
		const uint32_t number =
			is_target ? add_payload(cache, &element->info) : add_range(cache, element);

		assert(element->info.offset - offset <= MAX_SEGMENT_PACKETS);
		if (!number)
			return false;
		*references++ = (uint32_t)(FIELD_PREP(REFERENCE_PAYLOAD, number - 1) |
					   FIELD_PREP(REFERENCE_IS_TARGET, is_target) |
					   (element->info.offset - offset));
	}
	return true;
}
