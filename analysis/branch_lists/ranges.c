/* From branch lists to ranges and branches: each list is given to the follower as flow ops. */
#include "analysis/branch_lists/lists.h"
#include "analysis/counts/block_counts.h"
#include "analysis/counts/counter.h"
#include "analysis/counts/wrong_images.h"
#include "disasm/walk.h"

#include <limits.h>

static const char past_indirect[] = "a branch list goes on past an indirect branch";
static const char out_of_code[] = "a branch list leads out of its code";

/* The walk through one binary's code. */
struct walker {
	const struct list_binary *listed;
	const struct binary_image *image;
	uint64_t shift; /* from a kernel's run-time addresses */
	bool may_pass_returns;
	struct count_table *table;
	struct tw_losses *losses;
	struct tw_capture *capture; /* of the binary alone, at its own addresses */
	struct run run;
	struct unit unit;
	struct thread_context thread;
	struct follower follower;
};

static enum tw_status lose(struct walker *walker, const struct branch_list *list,
			   enum tw_loss_reason reason, const char *detail)
{
	return losses_add(walker->losses, &(struct tw_loss){ .reason = reason,
							     .count = list->count,
							     .binary = walker->listed->binary,
							     .detail = detail });
}

/* Words a gap for one who has lists, and no trace. */
static enum tw_status lose_gap(struct walker *walker, const struct branch_list *list,
			       const struct tw_gap *gap)
{
	if (gap->detail == past_indirect && walker->may_pass_returns)
		return lose(
			walker, list, TW_LOSS_UNSUPPORTED,
			"a branch list goes on past an indirect branch; supply the build that ran, or "
			"record without retstack");
	if (gap->detail == past_indirect)
		return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, past_indirect);
	if (gap->reason == TW_LOSS_IMPOSSIBLE_ATOM)
		return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
	if (gap->reason != TW_LOSS_AMBIGUOUS)
		return lose(walker, list, TW_LOSS_NO_IMAGE, out_of_code);
	return lose(walker, list, TW_LOSS_AMBIGUOUS,
		    "the kernel patches an instruction, and a branch list does not tell into what; "
		    "make the list with vmlinux and the modules at hand");
}

/* Did a walk stop because the kernel may have patched the next instruction? */
static bool is_at_open_site(const struct walker *walker, const struct walk *walk)
{
	const struct open_instruction *open = binary_next_open(walker->listed->binary, walk->end);

	return walk->outcome == WALK_UNREADABLE && open && open->address == walk->end;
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
static void walk_straight(struct walker *walker, uint64_t position, uint64_t end,
			  struct walk *whole)
{
	struct walk walk;

	*whole = (struct walk){ .start = position & ~POSITION_THUMB, .end = position };
	for (unsigned sites = 0; sites < MAX_WALK_BLOCKS; sites++) {
		walk_from(&walker->thread.blocks, walker->follower.context, whole->end,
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
	if (walk->outcome != WALK_ARRIVED)
		return lose(walker, list, TW_LOSS_NO_IMAGE, out_of_code);
	return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
}

static enum tw_status count_walk(struct walker *walker, const struct branch_list *list,
				 const struct walk *walk, bool falls_through)
{
	return count_table_add_range(
		walker->table, walker->listed->binary,
		&(struct tw_range_count){ .start = walk->start,
					  .last = walk->end - walk->last.last_size,
					  .end = walk->end,
					  .count = list->count,
					  .not_taken = falls_through ? list->count : 0,
					  .instructions = walk->instructions,
					  .isa = walk->last.isa });
}

/* Counts the straight code from a position up to the list's exception, which lies at end. */
static enum tw_status count_to_exception(struct walker *walker, const struct branch_list *list,
					 uint64_t position, uint64_t end)
{
	struct walk walk;

	if ((position & ~POSITION_THUMB) == end)
		return TW_OK;
	if ((position & ~POSITION_THUMB) > end)
		return lose(walker, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
	walk_straight(walker, position, end, &walk);
	return is_straight(&walk) ? count_walk(walker, list, &walk, false)
				  : lose_not_straight(walker, list, &walk);
}

/* Counts a list of one atom that tells its waypoint, which need not be the file's. */
static enum tw_status count_told(struct walker *walker, const struct branch_list *list,
				 uint64_t position, uint64_t target, bool taken)
{
	const struct tw_binary *binary = walker->listed->binary;
	struct tw_branch_count edge = { .from = position + list->waypoint_offset,
					.count = list->count };
	struct walk walk = { .start = position, .outcome = WALK_ARRIVED };

	if (list->waypoint_offset)
		walk_straight(walker, position, edge.from, &walk);
	if (!binary_segment(binary, edge.from))
		walk.outcome = WALK_UNREADABLE;
	TRY(block_of_form(walker->thread.blocks.scanner, list->waypoint, &walk.last));
	if (!is_straight(&walk) || !block_allows_atom(&walk.last, taken))
		return lose_not_straight(walker, list, &walk);
	walk.end = edge.from + A64_SIZE;
	walk.instructions++;
	TRY(count_walk(walker, list, &walk, is_branch(walk.last.waypoint) && !taken));
	if (walk.last.waypoint == TW_WAYPOINT_DIRECT)
		target = block_target(&walk.last, edge.from);
	if (binary_segment(binary, target)) {
		edge.to = target;
		edge.to_binary = binary;
	}
	return is_branch(walk.last.waypoint) && taken
		       ? count_table_add_branch(walker->table, binary, &edge)
		       : TW_OK;
}

static void give(struct walker *walker, enum flow_op_kind kind, uint64_t value, uint32_t count)
{
	follow_op(&walker->follower,
		  &(struct flow_op){ .kind = (uint16_t)kind, .value = value, .count = count });
}

/* Counts what the follower has made elements of. */
static enum tw_status drain(struct walker *walker, const struct branch_list *list)
{
	struct thread_context *thread = &walker->thread;

	ARRAY_FOR(element, &thread->elements)
		if (element->info.kind == TW_ELEMENT_GAP)
			TRY(lose_gap(walker, list, &element->info.gap));
	TRY(count_elements(thread, walker->table, NULL));
	thread_context_drop_elements(thread);
	return thread_context_status(thread);
}

static void begin_list(struct walker *walker, const struct branch_list *list, uint64_t position)
{
	/* Plain code does not tell its instruction set. */
	const bool aarch64 =
		walker->image->is_elf ? walker->image->is_64_bit : !(position & POSITION_THUMB);

	walker->thread.weight = list->count;
	give(walker, OP_TRACE_ON, 0, 0);
	follow_op(&walker->follower,
		  &(struct flow_op){
			  .kind = OP_CONTEXT,
			  .context = { .aarch64 = aarch64 || list->waypoint, .known = true } });
	give(walker, OP_ADDRESS, position, 0);
}

static enum tw_status follow(struct walker *walker, const struct branch_list *list,
			     const uint8_t *atoms)
{
	const struct follower_state *state = &walker->follower.state;
	uint64_t position = list->position;

	if (!find_start(walker, &position))
		return lose(walker, list, TW_LOSS_NO_IMAGE, NULL);

	const uint64_t shift = position - list->position;
	const uint64_t target = list->target ? list->target + shift : UNKNOWN_TARGET;

	begin_list(walker, list, position);
	if (list->waypoint && list->atom_count)
		return count_told(walker, list, position, target, *atoms & 1);
	for (uint32_t done = 0; done < list->atom_count && state->pc_state != PC_LOST;
	     done += CHAR_BIT) {
		give(walker, OP_ATOMS, atoms[done / CHAR_BIT],
		     MIN(list->atom_count - done, CHAR_BIT));
		if (UNLIKELY(walker->thread.elements.count))
			TRY(drain(walker, list));
	}
	if (state->pc_state == PC_AFTER_BRANCH)
		give(walker, OP_ADDRESS, target, 0);
	else if (state->pc_state != PC_LOST && list->exception_address)
		TRY(count_to_exception(walker, list, state->position,
				       list->exception_address + shift));
	return drain(walker, list);
}

static enum tw_status start_follower(struct walker *walker, const struct tw_decode_opts *opts)
{
	TRY(tw_capture_new(&walker->capture));
	TRY(spaces_map(walker->capture->spaces, PID_SHARED, 0,
		       &(struct mapping){ .last = UINT64_MAX,
					  .binary = walker->listed->binary,
					  .anchor = ANCHOR_ADDRESS }));
	TRY(thread_context_init(&walker->thread, walker->capture, opts, SINK_COUNTS, 0));
	walker->thread.segments.counts.saturates = true;
	walker->run.info.tid = TID_UNKNOWN;
	follower_start(
		&walker->follower, &walker->thread, &walker->run, &walker->unit,
		(struct flow_config){ .lacks_address = past_indirect, .omits_targets = true });
	return TW_OK;
}

/* A JIT's functions lay elsewhere than in its dump, so a branch between two leads nowhere there. */
static void forget_moved_targets(struct count_part *part)
{
	ARRAY_FOR(branch, &part->branches)
		if (branch->to_binary &&
		    !binary_keeps_distance(part->binary, branch->from, branch->to))
			*branch = (struct tw_branch_count){ .from = branch->from,
							    .count = branch->count };
}

static enum tw_status follow_all(struct walker *walker, const struct tw_decode_opts *opts,
				 const struct sorted_list *lists, size_t count)
{
	const struct tw_binary *binary = walker->listed->binary;

	if (walker->image->state != BINARY_LOADED ||
	    !list_binary_shift(walker->listed, &walker->shift)) {
		for (size_t i = 0; i < count; i++)
			TRY(lose(walker, lists[i].list, reason_for_no_code(binary, false), NULL));
		return walker->image->state == BINARY_NO_MEMORY ? TW_ENOMEM : TW_OK;
	}
	TRY(start_follower(walker, opts));
	for (size_t i = 0; i < count; i++)
		TRY(follow(walker, lists[i].list, lists[i].atoms));
	TRY(block_counts_move(&walker->thread.segments.counts, walker->table));

	struct count_part *part = count_table_part(walker->table, binary);

	if (part)
		forget_moved_targets(part);
	return part ? thread_context_status(&walker->thread) : TW_ENOMEM;
}

enum tw_status lists_count(const struct tw_branch_lists *lists, enum tw_walker kind,
			   struct count_table *table, struct tw_losses *losses)
{
	const struct tw_decode_opts opts = { .walker = kind };
	struct sorted_list *sorted = lists_sort(lists);
	struct walker *walker = malloc(sizeof(*walker));
	enum tw_status status = sorted && walker ? TW_OK : TW_ENOMEM;

	for (size_t first = 0, end = 0; status == TW_OK && first < lists->all.count; first = end) {
		const struct list_binary *listed =
			&lists->binaries.items[sorted[first].list->binary_index];

		while (end < lists->all.count && sorted[end].rank == sorted[first].rank)
			end++;
		memset(walker, 0, sizeof(*walker));
		walker->listed = listed;
		walker->image = binary_load(listed->binary);
		walker->may_pass_returns = lists->may_pass_returns;
		walker->table = table;
		walker->losses = losses;
		status = follow_all(walker, &opts, &sorted[first], end - first);
		thread_context_free(&walker->thread);
		tw_capture_free(walker->capture);
	}
	free(walker);
	free(sorted);
	return status == TW_OK ? drop_wrong_images(table, losses) : status;
}
