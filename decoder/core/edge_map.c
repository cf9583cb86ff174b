#include "decoder/core/edge_map.h"

static enum tw_status add_filter(struct edge_map *map, struct tw_address_filter filter)
{
	if (filter.end <= filter.start)
		return TW_EINVAL;
	if (!ARRAY_RESERVE(&map->filters, 1) ||
	    (filter.path && !(filter.path = strdup(filter.path))))
		return TW_ENOMEM;
	map->filters.items[map->filters.count++] = filter;
	return TW_OK;
}

enum tw_status edge_map_init(struct edge_map *map, const struct tw_stream_opts *opts)
{
	if (!opts->edge_map || !opts->edge_map_size || opts->edge_map_size > UINT32_MAX ||
	    (opts->filter_count && !opts->filters))
		return TW_EINVAL;
	map->counters = opts->edge_map;
	map->size = (uint32_t)opts->edge_map_size;
	for (size_t i = 0; i < opts->filter_count; i++)
		TRY(add_filter(map, opts->filters[i]));
	return TW_OK;
}

void edge_map_free(struct edge_map *map)
{
	ARRAY_FOR(filter, &map->filters)
		free((char *)filter->path);
	ARRAY_FREE(&map->filters);
}

static bool is_selected(const struct edge_map *map, struct code_place branch)
{
	ARRAY_FOR(filter, &map->filters)
		if (branch.address >= filter->start && branch.address < filter->end &&
		    (!filter->path || !strcmp(filter->path, tw_binary_path(branch.binary))))
			return true;
	return !map->filters.count;
}

/* No folder counts, so that fuzzers with a copy each can share what they find. */
static uint64_t key_of(struct code_place place)
{
	return (place.binary ? binary_name_hash(place.binary) : 0) + place.address;
}

/* Counts an edge and sets *index, unless the filters drop it. Returns how many it counted. */
static ALWAYS_INLINE size_t add_edge(const struct edge_map *map, struct code_place branch,
				     struct code_place to, uint32_t *index)
{
	if (!is_selected(map, branch))
		return 0;
	*index = (uint32_t)(hash_pair(key_of(branch), key_of(to)) * map->size >> 32);
	edges_count(map->counters, index, 1);
	return 1;
}

/* Where a word of a path leads. False if it is no edge, or the jump after it tells. */
static bool find_end(const struct blocks *blocks, const struct block *block, const uint32_t *word,
		     struct code_place *end)
{
	if (*word & PATH_JUMP) {
		const struct code_section *section = &blocks->sections.items[word[1]];

		*end = (struct code_place){ section->binary, section->address + word[2] };
		return true;
	}
	*end = block_waypoint(blocks, block);
	if (!(*word & 1)) {
		end->address += block->last_size;
		return is_branch(block->waypoint);
	}
	end->address += (uint64_t)(int64_t)block->displacement;
	return block->waypoint == TW_WAYPOINT_DIRECT && block->next[true] >= FIRST_BLOCK;
}

size_t edge_map_add_path(const struct edge_map *map, const struct blocks *blocks, uint32_t *path,
			 size_t length)
{
	size_t count = 0;

	for (const uint32_t *word = path; word < path + length;) {
		const bool is_jump = *word & PATH_JUMP;
		const struct block *block =
			&blocks->all.items[is_jump ? *word ^ PATH_JUMP : *word / 2];
		struct code_place end;

		if (find_end(blocks, block, word, &end))
			count += add_edge(map, block_waypoint(blocks, block), end, &path[count]);
		word += is_jump ? PATH_JUMP_LENGTH : 1;
	}
	return count;
}

void edge_map_add_element(const struct edge_map *map, const struct tw_element *element)
{
	const struct tw_target *target = &element->target;
	const struct tw_range *range = &element->range;
	uint32_t index;

	if (element->kind == TW_ELEMENT_TARGET && !target->of_exception) {
		add_edge(map, (struct code_place){ target->from_binary, target->from },
			 (struct code_place){ target->binary, target->binary_address }, &index);
	} else if (element->kind == TW_ELEMENT_RANGE && is_branch(range->waypoint) &&
		   !range->taken) {
		uint64_t end = range->binary_start + (range->end - range->start);

		add_edge(map, (struct code_place){ range->binary, end - range->last_size },
			 (struct code_place){ range->binary, end }, &index);
	}
}
