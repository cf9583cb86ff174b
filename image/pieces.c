#include "image/pieces.h"

#include "base/table.h"

enum side {
	BELOW,
	ABOVE,
};

enum {
	/* 2 GiB of nodes. A mapping that replaces another takes about twenty. */
	MAX_PIECES = 1 << 26,
	/* Ranks are hashes, so four million pieces lie about 55 deep. Deeper input was crafted. */
	MAX_DEPTH = 256,
};

static struct piece *node_at(const struct pieces *pieces, uint32_t node)
{
	return &pieces->nodes.items[node];
}

/* A parent outranks its children. The rank is the same in every copy of a node. */
static uint64_t rank(const struct pieces *pieces, uint32_t node)
{
	const struct piece *piece = node_at(pieces, node);

	return hash_pair(piece->extent.start, piece->mapping);
}

/* There is always room: pieces_put() reserves it. */
static uint32_t add_node(struct pieces *pieces, struct piece piece)
{
	pieces->nodes.items[pieces->nodes.count] = piece;
	return (uint32_t)pieces->nodes.count++;
}

static uint32_t add_leaf(struct pieces *pieces, struct extent extent, uint32_t mapping)
{
	return add_node(pieces,
			(struct piece){ .extent = extent, .mapping = mapping, .newest = mapping });
}

/* The node, or a copy of it if it is kept, with another child. */
static uint32_t with_child(struct pieces *pieces, uint32_t node, enum side side, uint32_t child)
{
	struct piece *piece;

	if (node < pieces->kept && node_at(pieces, node)->child[side] == child &&
	    child < pieces->kept)
		return node;
	if (node < pieces->kept)
		node = add_node(pieces, *node_at(pieces, node));
	piece = node_at(pieces, node);
	piece->child[side] = child;
	piece->newest = MAX(piece->mapping, MAX(node_at(pieces, piece->child[BELOW])->newest,
						node_at(pieces, piece->child[ABOVE])->newest));
	return node;
}

static uint32_t join(struct pieces *pieces, uint32_t below, uint32_t above)
{
	if (!below || !above)
		return below | above;
	if (rank(pieces, below) >= rank(pieces, above))
		return with_child(pieces, below, ABOVE,
				  join(pieces, node_at(pieces, below)->child[ABOVE], above));
	return with_child(pieces, above, BELOW,
			  join(pieces, below, node_at(pieces, above)->child[BELOW]));
}

/* The tree of the pieces that lie wholly on one side of an address. */
static uint32_t part(struct pieces *pieces, uint32_t node, enum side side, uint64_t address)
{
	const struct piece *piece = node_at(pieces, node);
	enum side other = side == BELOW ? ABOVE : BELOW;

	if (!node)
		return 0;
	if (side == BELOW ? piece->extent.last >= address : piece->extent.start <= address)
		return part(pieces, piece->child[side], side, address);
	return with_child(pieces, node, other, part(pieces, piece->child[other], side, address));
}

/* The tree of what is left on each side of an extent. */
static void cut(struct pieces *pieces, uint32_t node, struct extent extent, uint32_t sides[2])
{
	const struct piece piece = *node_at(pieces, node);

	if (!node) {
		sides[BELOW] = sides[ABOVE] = 0;
	} else if (piece.extent.last < extent.start) {
		cut(pieces, piece.child[ABOVE], extent, sides);
		sides[BELOW] = with_child(pieces, node, ABOVE, sides[BELOW]);
	} else if (piece.extent.start > extent.last) {
		cut(pieces, piece.child[BELOW], extent, sides);
		sides[ABOVE] = with_child(pieces, node, BELOW, sides[ABOVE]);
	} else {
		sides[BELOW] = part(pieces, piece.child[BELOW], BELOW, extent.start);
		sides[ABOVE] = part(pieces, piece.child[ABOVE], ABOVE, extent.last);
	}
}

/* The length of the search for the pieces that are on one side of an extent. */
static size_t depth(const struct pieces *pieces, uint32_t node, struct extent extent,
		    enum side side)
{
	size_t steps = 0;

	for (; node; steps++) {
		const struct piece *piece = node_at(pieces, node);

		node = piece->child[side == BELOW ? piece->extent.last < extent.start
						  : piece->extent.start <= extent.last];
	}
	return steps;
}

/* What stays of the piece at one end of an extent, as a tree. */
static uint32_t remainder_of(struct pieces *pieces, uint32_t root, struct extent extent,
			     enum side side)
{
	const struct piece *piece =
		pieces_from(pieces, root, side == BELOW ? extent.start : extent.last);

	if (piece && side == BELOW && piece->extent.start < extent.start)
		return add_leaf(pieces, (struct extent){ piece->extent.start, extent.start - 1 },
				piece->mapping);
	if (piece && side == ABOVE && piece->extent.start <= extent.last &&
	    piece->extent.last > extent.last)
		return add_leaf(pieces, (struct extent){ extent.last + 1, piece->extent.last },
				piece->mapping);
	return 0;
}

void pieces_keep(struct pieces *pieces)
{
	pieces->kept = pieces->nodes.count;
}

enum tw_status pieces_put(struct pieces *pieces, uint32_t *root, struct extent extent,
			  uint32_t mapping)
{
	/* Only nodes on the two searches are copied, once each. Node 0 and three leaves are new. */
	size_t needed =
		depth(pieces, *root, extent, BELOW) + depth(pieces, *root, extent, ABOVE) + 4;
	uint32_t sides[2];
	uint32_t middle;

	if (needed / 2 > MAX_DEPTH || pieces->nodes.count + needed > MAX_PIECES)
		return TW_ELIMIT;
	if (!ARRAY_RESERVE(&pieces->nodes, needed))
		return TW_ENOMEM;
	if (!pieces->nodes.count)
		add_node(pieces, (struct piece){ 0 });
	middle = remainder_of(pieces, *root, extent, BELOW);
	middle = join(pieces, middle, add_leaf(pieces, extent, mapping));
	middle = join(pieces, middle, remainder_of(pieces, *root, extent, ABOVE));
	cut(pieces, *root, extent, sides);
	*root = join(pieces, join(pieces, sides[BELOW], middle), sides[ABOVE]);
	return TW_OK;
}

const struct piece *pieces_from(const struct pieces *pieces, uint32_t root, uint64_t address)
{
	const struct piece *first = NULL;

	for (uint32_t node = root; node;) {
		const struct piece *piece = node_at(pieces, node);

		if (piece->extent.last >= address)
			first = piece;
		node = piece->child[piece->extent.last < address];
	}
	return first;
}

/* The nearest piece on one side of an address whose mapping is above floor, or NULL. */
static const struct piece *nearest(const struct pieces *pieces, uint32_t node, uint32_t floor,
				   uint64_t address, enum side side)
{
	while (node && node_at(pieces, node)->newest > floor) {
		const struct piece *piece = node_at(pieces, node);

		if (side == BELOW ? piece->extent.last < address : piece->extent.start > address) {
			const struct piece *nearer =
				nearest(pieces, piece->child[side == BELOW], floor, address, side);

			if (nearer || piece->mapping > floor)
				return nearer ? nearer : piece;
		}
		node = piece->child[side];
	}
	return NULL;
}

void pieces_avoid(const struct pieces *pieces, uint32_t root, uint32_t floor, uint64_t address,
		  struct extent *extent)
{
	const struct piece *below = nearest(pieces, root, floor, address, BELOW);
	const struct piece *above = nearest(pieces, root, floor, address, ABOVE);

	if (below)
		extent->start = MAX(extent->start, below->extent.last + 1);
	if (above)
		extent->last = MIN(extent->last, above->extent.start - 1);
}

void pieces_free(struct pieces *pieces)
{
	ARRAY_FREE(&pieces->nodes);
}
