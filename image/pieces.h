/*
 * Which mapping covers each address: a search tree (a treap) of disjoint pieces of mappings.
 * Trees share their nodes, so keeping an old one, or handing one to a child process, costs nothing.
 *
 * Mappings are known by number, from 1, and a newer one has a higher number. A tree is known by
 * its root; 0 is the empty tree.
 */
#ifndef IMAGE_PIECES_H
#define IMAGE_PIECES_H

#include "base/array.h"
#include "base/status.h"

struct extent {
	uint64_t start;
	uint64_t last; /* inclusive */
};

struct piece {
	struct extent extent;
	uint32_t mapping;
	uint32_t newest;   /* the highest mapping in this subtree */
	uint32_t child[2]; /* below and above */
};

/* The nodes of every tree. All zeros is a pool with none. */
struct pieces {
	ARRAY(struct piece) nodes; /* node 0 stands for no node */
	size_t kept;		   /* nodes before this one are copied, never changed */
};

/* Keeps every tree as it now is: pieces_put() will give new roots and leave the old ones valid. */
void pieces_keep(struct pieces *pieces);

/* Lays the newest mapping over a tree. Returns TW_OK, or TW_ENOMEM or TW_ELIMIT with no change. */
MUST_CHECK enum tw_status pieces_put(struct pieces *pieces, uint32_t *root, struct extent extent,
				     uint32_t mapping);

/* The piece that holds an address, else the first above it, else NULL. */
const struct piece *pieces_from(const struct pieces *pieces, uint32_t root, uint64_t address);

/* Narrows an extent round an address to keep out the mappings above floor. None may hold it. */
void pieces_avoid(const struct pieces *pieces, uint32_t root, uint32_t floor, uint64_t address,
		  struct extent *extent);

void pieces_free(struct pieces *pieces);

#endif
