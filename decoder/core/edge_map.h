/*
 * A fuzzer's coverage map. An edge is one outcome of one branch, named by places in binaries, so
 * it needs no state, and neither a load address nor an interrupt changes it.
 */
#ifndef DECODER_CORE_EDGE_MAP_H
#define DECODER_CORE_EDGE_MAP_H

#include "decoder/core/block_counts.h"

#include <tracewalk/stream.h>

struct edge_map {
	uint8_t *counters;
	uint32_t size;
	ARRAY(struct tw_address_filter) filters; /* it owns their paths */
};

/* Returns TW_OK, TW_EINVAL or TW_ENOMEM. It is all zeros; free it either way. */
MUST_CHECK enum tw_status edge_map_init(struct edge_map *map, const struct tw_stream_opts *opts);
void edge_map_free(struct edge_map *map);

/* Adds 1 to some counters, given by their indices. */
static ALWAYS_INLINE void edges_count(uint8_t *counters, const uint32_t *edges, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint8_t *counter = &counters[edges[i]];

		*counter = (uint8_t)(*counter + (*counter != UINT8_MAX));
	}
}

/* Counts the edges on a path, and writes their indices over it. Returns how many. */
size_t edge_map_add_path(const struct edge_map *map, const struct blocks *blocks, uint32_t *path,
			 size_t length);

/* Counts the edge, if any, of a range or a target that was on no path. */
void edge_map_add_element(const struct edge_map *map, const struct tw_element *element);

#endif
