/* Segments that the cache knows, for each kind of sink. */
#include "decoder/core/follower_lookup.h"

/* What a loop over hits is compiled for, as bits. */
enum hit_work {
	WITH_STACK = 1 << 0,
	WITH_TOTALS = 1 << 1,
	WITH_NOTES = 1 << 2,
	WITH_EDGES = 1 << 3,
	WITH_ELEMENTS = 1 << 4,
};

/* What that loop works with. It calls nothing, so all this stays in registers. */
struct hits {
	struct stack_cursor stack;
	const struct stack_effect *effects;
	struct chunk_notes *notes;
	const uint32_t *paths;
	uint8_t *edge_counters;
	uint32_t *references;
	uint32_t batch_start;
	uint64_t instructions;
	uint32_t mode_tag;
	uint32_t weight;
	unsigned work; /* enum hit_work */
};

static ALWAYS_INLINE uint32_t *references_end(const struct follower *follower)
{
	const struct element_cache *cache = &follower->thread->element_cache;

	return cache->references.items + cache->references.count;
}

static ALWAYS_INLINE struct hits hits_of(const struct lookup *lookup, unsigned work)
{
	return (struct hits){
		.stack = stack_cursor_of(&lookup->follower->stack),
		.effects = lookup->cache->effects,
		.notes = lookup->notes,
		.paths = lookup->cache->paths.items,
		.edge_counters =
			work & WITH_EDGES ? lookup->follower->thread->edge_map->counters : NULL,
		.references = work & WITH_ELEMENTS ? references_end(lookup->follower) : NULL,
		.batch_start = lookup->follower->thread->element_cache.batch_start,
		.mode_tag = lookup->cache->mode_tag,
		.weight = lookup->weight,
		.work = work
	};
}

/* Makes an element that stands for the references that have just been written. */
static void append_references(struct follower *follower, uint32_t count)
{
	struct element_cache *cache = &follower->thread->element_cache;
	struct element *element =
		(struct element *)append(follower, follower->thread->segments.mode & MODE_RELATIVE
							   ? ELEMENT_RELATIVE_REFERENCES
							   : ELEMENT_REFERENCES);

	element->info.offset = cache->batch_offsets;
	element->number = count;
	cache->references.count += count;
}

static ALWAYS_INLINE void hits_store(const struct hits *hits, struct follower *follower)
{
	follower->instructions += hits->instructions;
	if (hits->work & WITH_ELEMENTS && hits->references != references_end(follower))
		append_references(follower,
				  (uint32_t)(hits->references - references_end(follower)));
}

static ALWAYS_INLINE void count_entry(struct hits *hits, const struct flow_segment *segment,
				      struct segment_entry *entry)
{
	if (hits->work & WITH_TOTALS)
		hits->instructions += entry->count;
	else if (hits->work & WITH_ELEMENTS)
		hits->references = references_copy(hits->references, hits->paths + entry->count + 1,
						   hits->paths[entry->count],
						   segment->place - hits->batch_start);
	else if (hits->work & WITH_EDGES)
		edges_count(hits->edge_counters, hits->paths + entry->count + 1,
			    hits->paths[entry->count]);
	else
		entry->count += hits->weight;
	if (hits->work & WITH_NOTES)
		note_entry(hits->notes, segment_number(entry), entry->count);
	if (hits->work & WITH_NOTES && hits->work & WITH_STACK)
		stack_reach_add(&hits->notes->reach,
				stack_reach_of(&hits->effects[segment_number(entry)]));
}

/* Takes an entry if it is the segment's. */
static ALWAYS_INLINE bool take_if_same(struct hits *hits, const struct flow_segment *segment,
				       struct segment_entry *entry)
{
	if (UNLIKELY(entry->end != segment->target) ||
	    UNLIKELY(entry->start != segment[-1].target) ||
	    UNLIKELY(entry->atoms != segment->atoms) ||
	    UNLIKELY(!has_mode_tag(entry, hits->mode_tag)))
		return false;
	if (hits->work & WITH_STACK &&
	    UNLIKELY(!stack_cursor_apply(&hits->stack, &hits->effects[segment_number(entry)])))
		return false;
	count_entry(hits, segment, entry);
	return true;
}

static ALWAYS_INLINE bool counts_hits(unsigned work)
{
	return !(work & (WITH_TOTALS | WITH_EDGES | WITH_ELEMENTS));
}

/* Fetches what an entry keeps outside its slot. */
static ALWAYS_INLINE void prefetch_rest(const struct hits *hits, const struct segment_entry *entry)
{
	if (hits->work & WITH_STACK)
		__builtin_prefetch(&hits->effects[segment_number(entry)]);
	if (hits->work & WITH_ELEMENTS)
		__builtin_prefetch(&hits->paths[entry->count]);
}

/* The hot loop. */
static ALWAYS_INLINE struct flow_segment *take_hits_as(const struct lookup *lookup,
						       struct flow_segment *segment, unsigned work)
{
	struct segment_entry *slots = lookup->cache->slots;
	const struct flow_segment *end = lookup->batch->end;
	struct hits hits = hits_of(lookup, work);

	for (; segment < end; segment++) {
		struct segment_entry *first = segment_at(slots, segment->slot, 0);

		if (work & (WITH_STACK | WITH_ELEMENTS))
			prefetch_rest(&hits, segment_at(slots, segment[BATCH_LOOK_AHEAD].slot, 0));
		if (LIKELY(take_if_same(&hits, segment, first)))
			continue;

		struct segment_entry *second = segment_at(slots, segment->slot, 1);

		if ((counts_hits(work) && segment_has_overtaken(second, first)) ||
		    !take_if_same(&hits, segment, second))
			break;
	}
	if (work & WITH_STACK)
		stack_cursor_store(&hits.stack, &lookup->follower->stack);
	hits_store(&hits, lookup->follower);
	return segment;
}

static unsigned work_of(const struct lookup *lookup)
{
	return (lookup->mode & MODE_RETURN_STACK ? WITH_STACK : 0U) |
	       (lookup->follower->thread->sink == SINK_TOTALS ? WITH_TOTALS : 0U) |
	       (lookup->notes ? WITH_NOTES : 0U) |
	       (lookup->mode & MODE_ELEMENTS ? WITH_ELEMENTS : 0U) |
	       (lookup->follower->thread->edge_map ? WITH_EDGES : 0U);
}

struct flow_segment *lookup_take_hits(const struct lookup *lookup, struct flow_segment *from)
{
	const unsigned work = work_of(lookup);

	if (LIKELY(!work))
		return take_hits_as(lookup, from, 0);
	if (work == WITH_STACK)
		return take_hits_as(lookup, from, WITH_STACK);
	if (work == WITH_TOTALS)
		return take_hits_as(lookup, from, WITH_TOTALS);
	if (work == WITH_EDGES)
		return take_hits_as(lookup, from, WITH_EDGES);
	if (work == WITH_ELEMENTS)
		return take_hits_as(lookup, from, WITH_ELEMENTS);
	return take_hits_as(lookup, from, work);
}

void lookup_take_entry(const struct lookup *lookup, const struct flow_segment *segment,
		       struct segment_entry *entry)
{
	struct hits hits = hits_of(lookup, work_of(lookup));

	count_entry(&hits, segment, entry);
	hits_store(&hits, lookup->follower);
}
