/* From branch lists to ranges and branches, by way of the code. */
#include "analysis/branch_lists/lists.h"
#include "analysis/counts/wrong_images.h"
#include "decoder/core/attribution.h"
#include "disasm/walk.h"

/* The range at a position, and how often each atom ended it. */
struct node {
	uint32_t next[2]; /* for N and E: 1 + an index into the nodes; 0 until it is looked up */
	uint64_t counts[2];
	uint64_t with_target; /* of those for E: how many have their own edges */
	uint64_t start;
	uint64_t end;
	uint32_t instructions; /* 0: the code ends before a waypoint */
	struct block last;
	bool can_fall_through;
	bool ends_at_site; /* an open patch site lies at end, before any waypoint */
};

/* The walk through one binary's code. */
struct walker {
	const struct list_binary *listed;
	const struct binary_image *image;
	struct spaces *spaces; /* the binary alone, at its own addresses */
	struct blocks blocks;
	uint32_t contexts[2]; /* for AArch32 and AArch64 */
	uint64_t shift;	      /* from a kernel's run-time addresses */
	ARRAY(struct node) nodes;
	struct table node_index;
	bool may_pass_returns;
	struct count_table *table;
	struct tw_losses *losses;
};

static enum tw_status lose(struct walker *walker, const struct branch_list *list,
			   enum tw_loss_reason reason, const char *detail)
{
	return losses_add(walker->losses, &(struct tw_loss){ .reason = reason,
							     .count = list->count,
							     .binary = walker->listed->binary,
							     .detail = detail });
}

static enum tw_status lose_past_indirect(struct walker *walker, const struct branch_list *list)
{
	if (!walker->may_pass_returns)
		return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM,
			    "a branch list goes on past an indirect branch");
	return lose(walker, list, TW_LOSS_UNSUPPORTED,
		    "a branch list goes on past an indirect branch; supply the build that ran, or "
		    "record without retstack");
}

/* Did a walk stop because the kernel may have patched the next instruction? */
static bool is_at_open_site(const struct walker *walker, const struct walk *walk)
{
	const struct open_instruction *open = binary_next_open(walker->listed->binary, walk->end);

	return walk->outcome == WALK_UNREADABLE && open && open->address == walk->end;
}

/* 1 + the index of the node at a position; 0 if memory ran out. */
static uint32_t node_at(struct walker *walker, bool aarch64, uint64_t position)
{
	uint64_t *number = table_put(&walker->node_index, position, aarch64);
	struct walk walk;

	if (!number || *number)
		return number ? (uint32_t)*number : 0;
	walk_from(&walker->blocks, walker->contexts[aarch64], position, TO_WAYPOINT, &walk);

	struct node node = {
		.start = walk.start,
		.end = walk.end,
		.instructions = walk.outcome == WALK_ARRIVED ? walk.instructions : 0,
		.last = walk.last,
		.can_fall_through = block_can_fall_through(&walk.last),
		.ends_at_site = is_at_open_site(walker, &walk),
	};

	if (walker->blocks.out_of_memory || !ARRAY_PUSH(&walker->nodes, node))
		return 0;
	*number = walker->nodes.count;
	return (uint32_t)*number;
}

/* Where an atom leads, unless it takes an indirect branch. */
static uint64_t successor(const struct node *node, bool taken)
{
	uint64_t position = node->end - node->last.size;

	return taken && node->last.waypoint == TW_WAYPOINT_DIRECT
		       ? block_target(&node->last, position)
		       : block_fall_through(&node->last, position);
}

/* False if the list begins outside the binary's code. */
static bool find_start(const struct walker *walker, uint64_t *position)
{
	*position += walker->shift;
	if (walker->listed->base != BASE_FILE_OFFSET)
		return true;
	for (size_t i = 0; i < walker->image->segment_count; i++) {
		const struct segment *segment = &walker->image->segments[i];

		if (*position - segment->offset < segment->size) {
			*position += segment->address - segment->offset;
			return true;
		}
	}
	return false;
}

/* Walks code that had no atom, and so had the straight form of each open site. */
static void walk_straight(struct walker *walker, bool aarch64, uint64_t position, uint64_t end,
			  struct walk *whole)
{
	struct walk walk;

	*whole = (struct walk){ .start = position & ~POSITION_THUMB, .end = position };
	for (unsigned sites = 0; sites < MAX_WALK_BLOCKS; sites++) {
		walk_from(&walker->blocks, walker->contexts[aarch64], whole->end,
			  so_many_bytes(end - (whole->end & ~POSITION_THUMB)), &walk);
		whole->end = walk.end;
		whole->instructions += walk.instructions;
		whole->waypoints += walk.waypoints;
		whole->outcome = walk.outcome;
		whole->last = walk.last;
		if (!is_at_open_site(walker, &walk))
			return;
		whole->end += A64_SIZE;
		whole->instructions++;
		whole->last = (struct block){ .last_size = A64_SIZE, .isa = TW_ISA_A64 };
		if (whole->end - whole->start >= end - whole->start) {
			whole->outcome = WALK_ARRIVED;
			return;
		}
	}
}

static bool is_straight(const struct walk *walk)
{
	return walk->outcome == WALK_ARRIVED && !walk->waypoints;
}

static enum tw_status lose_not_straight(struct walker *walker, const struct branch_list *list,
					const struct walk *walk)
{
	if (walker->blocks.out_of_memory)
		return TW_ENOMEM;
	if (walk->outcome != WALK_ARRIVED)
		return lose(walker, list, TW_LOSS_NO_IMAGE, "a branch list leads out of its code");
	return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
}

static enum tw_status count_straight(struct walker *walker, const struct branch_list *list,
				     bool aarch64, uint64_t position, uint64_t end)
{
	struct walk walk;

	if ((position & ~POSITION_THUMB) == end)
		return TW_OK;
	walk_straight(walker, aarch64, position, end, &walk);
	if (!is_straight(&walk))
		return lose_not_straight(walker, list, &walk);
	return count_table_add_range(
		walker->table, walker->listed->binary,
		&(struct tw_range_count){ .start = walk.start,
					  .last = walk.end - walk.last.last_size,
					  .end = walk.end,
					  .count = list->count,
					  .instructions = walk.instructions,
					  .isa = walk.last.isa });
}

/* Counts the straight code from a position up to the list's exception, which lies at end. */
static enum tw_status count_to_exception(struct walker *walker, const struct branch_list *list,
					 bool aarch64, uint64_t position, uint64_t end)
{
	if (!list->exception_address)
		return TW_OK;
	if ((position & ~POSITION_THUMB) > end)
		return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
	return count_straight(walker, list, aarch64, position, end);
}

/* For a node that has no waypoint. */
static enum tw_status stop_at(struct walker *walker, const struct branch_list *list,
			      const struct node *node)
{
	if (!node->ends_at_site)
		return lose(walker, list, TW_LOSS_NO_IMAGE, "a branch list leads out of its code");
	TRY(count_straight(walker, list, true, node->start, node->end));
	return lose(walker, list, TW_LOSS_AMBIGUOUS,
		    "the kernel patches an instruction, and a branch list does not tell into what; "
		    "make the list with vmlinux and the modules at hand");
}

/* position is where the list begins, in the binary's addresses. */
static enum tw_status count_target(struct walker *walker, const struct branch_list *list,
				   struct node *node, uint64_t position)
{
	const struct tw_binary *binary = walker->listed->binary;
	uint64_t target = list->target + (position - list->position);

	if (!list->target || !binary_segment(binary, target))
		return TW_OK;
	node->with_target = add_saturating(node->with_target, list->count);
	return count_table_add_branch(
		walker->table, binary,
		&(struct tw_branch_count){ .from = node->end - node->last.last_size,
					   .to = target,
					   .to_binary = binary,
					   .count = list->count });
}

static enum tw_status count_node(const struct node *node, const struct tw_binary *binary,
				 struct count_table *table)
{
	bool branches = is_branch(node->last.waypoint);
	struct tw_range_count range = {
		.start = node->start,
		.last = node->end - node->last.last_size,
		.end = node->end,
		.count = add_saturating(node->counts[false], node->counts[true]),
		.not_taken = branches ? node->counts[false] : 0,
		.instructions = node->instructions,
		.isa = node->last.isa,
	};
	struct tw_branch_count edge = { .from = range.last,
					.count = node->counts[true] - node->with_target };
	uint64_t target = successor(node, true) & ~POSITION_THUMB;

	if (range.count)
		TRY(count_table_add_range(table, binary, &range));
	if (node->last.waypoint == TW_WAYPOINT_DIRECT && binary_segment(binary, target) &&
	    binary_keeps_distance(binary, edge.from, target)) {
		edge.to = target;
		edge.to_binary = binary;
	}
	return branches && edge.count ? count_table_add_branch(table, binary, &edge) : TW_OK;
}

/* Counts a list that tells its waypoint. */
static enum tw_status count_told(struct walker *walker, const struct branch_list *list,
				 uint64_t position, bool taken)
{
	struct node node = { .start = position,
			     .end = position + list->waypoint_offset + A64_SIZE,
			     .instructions = list->waypoint_offset / A64_SIZE + 1 };
	struct walk walk = { .outcome = WALK_ARRIVED };

	if (list->waypoint_offset)
		walk_straight(walker, true, position, node.end - A64_SIZE, &walk);
	if (!binary_segment(walker->listed->binary, node.end - A64_SIZE))
		walk.outcome = WALK_UNREADABLE;
	TRY(block_of_form(walker->blocks.scanner, list->waypoint, &node.last));
	if (!is_straight(&walk) || !block_allows_atom(&node.last, taken))
		return lose_not_straight(walker, list, &walk);
	node.counts[taken] = list->count;
	if (taken && node.last.waypoint == TW_WAYPOINT_INDIRECT)
		TRY(count_target(walker, list, &node, position));
	return count_node(&node, walker->listed->binary, walker->table);
}

static enum tw_status follow(struct walker *walker, const struct branch_list *list,
			     const uint8_t *atoms)
{
	uint64_t position = list->position;
	/* Plain code does not tell its instruction set. */
	bool aarch64 =
		walker->image->is_elf ? walker->image->is_64_bit : !(position & POSITION_THUMB);

	if (!find_start(walker, &position))
		return lose(walker, list, TW_LOSS_NO_IMAGE, NULL);

	const uint64_t end = list->exception_address + (position - list->position);

	if (!list->atom_count)
		return count_to_exception(walker, list, aarch64, position, end);
	if (list->waypoint)
		return count_told(walker, list, position, *atoms & 1);
	for (uint32_t i = 0, number = node_at(walker, aarch64, position); number;) {
		struct node *node = &walker->nodes.items[number - 1];
		bool taken = atoms[i / 8] >> i % 8 & 1;

		if (UNLIKELY(!node->instructions))
			return stop_at(walker, list, node);
		if (UNLIKELY(!(taken | node->can_fall_through)))
			return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
		node->counts[taken] = add_saturating(node->counts[taken], list->count);
		if (++i == list->atom_count)
			return taken && node->last.waypoint == TW_WAYPOINT_INDIRECT
				       ? count_target(walker, list, node, position)
				       : count_to_exception(walker, list, aarch64,
							    successor(node, taken), end);
		if (LIKELY(node->next[taken])) {
			number = node->next[taken];
			continue;
		}
		if (taken && node->last.waypoint == TW_WAYPOINT_INDIRECT)
			return lose_past_indirect(walker, list);

		uint32_t next = node_at(walker, aarch64, successor(node, taken));

		walker->nodes.items[number - 1].next[taken] = next;
		number = next;
	}
	return TW_ENOMEM;
}

static enum tw_status follow_all(struct walker *walker, enum tw_walker kind,
				 const struct sorted_list *lists, size_t count,
				 struct count_table *table)
{
	const struct tw_binary *binary = walker->listed->binary;

	if (walker->image->state != BINARY_LOADED ||
	    !list_binary_shift(walker->listed, &walker->shift)) {
		for (size_t i = 0; i < count; i++)
			TRY(lose(walker, lists[i].list, reason_for_no_code(binary, false), NULL));
		return walker->image->state == BINARY_NO_MEMORY ? TW_ENOMEM : TW_OK;
	}
	walker->spaces = spaces_new();
	if (!walker->spaces)
		return TW_ENOMEM;
	TRY(spaces_map(walker->spaces, PID_SHARED, 0,
		       &(struct mapping){
			       .last = UINT64_MAX, .binary = binary, .anchor = ANCHOR_ADDRESS }));
	TRY(blocks_init(&walker->blocks, walker->spaces, kind));

	struct code_context context = {
		.view = spaces_view(walker->spaces, TID_UNKNOWN, (struct time_span){ 0 },
				    &(uint64_t){ 0 }),
		.memory_spaces = MEMORY_ANY,
	};

	walker->contexts[false] = blocks_context(&walker->blocks, &context);
	context.aarch64 = true;
	walker->contexts[true] = blocks_context(&walker->blocks, &context);
	for (size_t i = 0; i < count; i++)
		TRY(follow(walker, lists[i].list, lists[i].atoms));
	TRY(blocks_status(&walker->blocks));
	ARRAY_FOR(node, &walker->nodes)
		TRY(count_node(node, binary, table));
	return TW_OK;
}

enum tw_status lists_count(const struct tw_branch_lists *lists, enum tw_walker kind,
			   struct count_table *table, struct tw_losses *losses)
{
	struct sorted_list *sorted = lists_sort(lists);
	enum tw_status status = sorted ? TW_OK : TW_ENOMEM;

	for (size_t first = 0, end = 0; status == TW_OK && first < lists->all.count; first = end) {
		const struct list_binary *listed =
			&lists->binaries.items[sorted[first].list->binary_index];
		struct walker walker = { .listed = listed,
					 .may_pass_returns = lists->may_pass_returns,
					 .table = table,
					 .losses = losses };

		while (end < lists->all.count && sorted[end].rank == sorted[first].rank)
			end++;
		walker.image = binary_load(listed->binary);
		status = follow_all(&walker, kind, &sorted[first], end - first, table);
		ARRAY_FREE(&walker.nodes);
		table_free(&walker.node_index);
		blocks_free(&walker.blocks);
		spaces_free(walker.spaces);
	}
	free(sorted);
	return status == TW_OK ? drop_wrong_images(table, losses) : status;
}
