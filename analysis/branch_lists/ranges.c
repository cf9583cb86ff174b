/*
 * From branch lists to ranges and branches. Their atoms go to the follower as flow ops. Code that
 * had none is counted here, because it can run through patch sites that the follower stops at.
 */
#include "analysis/branch_lists/lists.h"
#include "analysis/counts/block_counts.h"
#include "analysis/counts/counter.h"
#include "analysis/counts/wrong_images.h"
#include "disasm/walk.h"

#include <limits.h>

static const char past_indirect[] = "a branch list goes on past an indirect branch";
static const char out_of_code[] = "a branch list leads out of its code";

/* Counts one binary's lists. */
struct list_counter {
	const struct list_binary *listed;
	const struct binary_image *image;
	uint64_t shift; /* from a kernel's run-time addresses */
	bool may_pass_returns;
	struct count_table *table;
	struct count_table *edges; /* that lists tell, and that the code does not */
	struct tw_losses *losses;
	struct tw_capture *capture; /* of the binary alone, at its own addresses */
	struct run run;
	struct unit unit;
	struct thread_context thread;
	struct follower follower;
};

static enum tw_status lose(struct list_counter *counter, const struct branch_list *list,
			   enum tw_loss_reason reason, const char *detail)
{
	return losses_add(counter->losses, &(struct tw_loss){ .reason = reason,
							      .count = list->count,
							      .binary = counter->listed->binary,
							      .detail = detail });
}

/* Words a gap for one who has lists, and no trace. */
static enum tw_status lose_gap(struct list_counter *counter, const struct branch_list *list,
			       const struct tw_gap *gap)
{
	if (gap->detail == past_indirect && counter->may_pass_returns)
		return lose(
			counter, list, TW_LOSS_UNSUPPORTED,
			"a branch list goes on past an indirect branch; supply the build that ran, or "
			"record without retstack");
	if (gap->detail == past_indirect)
		return lose(counter, list, TW_LOSS_IMPOSSIBLE_ATOM, past_indirect);
	if (gap->reason == TW_LOSS_IMPOSSIBLE_ATOM)
		return lose(counter, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
	if (gap->reason != TW_LOSS_AMBIGUOUS)
		return lose(counter, list, TW_LOSS_NO_IMAGE, out_of_code);
	return lose(counter, list, TW_LOSS_AMBIGUOUS,
		    "the kernel patches an instruction, and a branch list does not tell into what; "
		    "make the list with vmlinux and the modules at hand");
}

/* Did a walk stop because the kernel may have patched the next instruction? */
static bool is_at_open_site(const struct list_counter *counter, const struct walk *walk)
{
	const struct open_instruction *open = binary_next_open(counter->listed->binary, walk->end);

	return walk->outcome == WALK_UNREADABLE && open && open->address == walk->end;
}

/* False if the list begins outside the binary's code. */
static bool find_start(const struct list_counter *counter, uint64_t *position)
{
	*position += counter->shift;
	if (counter->listed->base != BASE_FILE_OFFSET)
		return true;
	for (size_t i = 0; i < counter->image->segment_count; i++) {
		const struct segment *segment = &counter->image->segments[i];

		if (*position - segment->offset < segment->size) {
			*position += segment->address - segment->offset;
			return true;
		}
	}
	return false;
}

/* Walks code that had no atom, and so had the straight form of each open site. */
static void walk_straight(struct list_counter *counter, uint64_t position, uint64_t end,
			  struct walk *whole)
{
	struct walk walk;

	*whole = (struct walk){ .start = position & ~POSITION_THUMB, .end = position };
	for (unsigned sites = 0; sites < MAX_WALK_BLOCKS; sites++) {
		walk_from(&counter->thread.blocks, counter->follower.context, whole->end,
			  so_many_bytes(end - (whole->end & ~POSITION_THUMB)), &walk);
		whole->end = walk.end;
		whole->instructions += walk.instructions;
		whole->waypoints += walk.waypoints;
		whole->outcome = walk.outcome;
		whole->last = walk.last;
		if (!is_at_open_site(counter, &walk))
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

static enum tw_status lose_not_straight(struct list_counter *counter,
					const struct branch_list *list, const struct walk *walk)
{
	if (walk->outcome != WALK_ARRIVED)
		return lose(counter, list, TW_LOSS_NO_IMAGE, out_of_code);
	return lose(counter, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
}

static enum tw_status count_walk(struct list_counter *counter, const struct branch_list *list,
				 const struct walk *walk, bool falls_through)
{
	return count_table_add_range(
		counter->table, counter->listed->binary,
		&(struct tw_range_count){ .start = walk->start,
					  .last = walk->end - walk->last.last_size,
					  .end = walk->end,
					  .count = list->count,
					  .not_taken = falls_through ? list->count : 0,
					  .instructions = walk->instructions,
					  .isa = walk->last.isa });
}

/* Counts the straight code from a position up to the list's exception, which lies at end. */
static enum tw_status count_to_exception(struct list_counter *counter,
					 const struct branch_list *list, uint64_t position,
					 uint64_t end)
{
	struct walk walk;

	if ((position & ~POSITION_THUMB) == end)
		return TW_OK;
	if ((position & ~POSITION_THUMB) > end)
		return lose(counter, list, TW_LOSS_IMPOSSIBLE_ATOM, NULL);
	walk_straight(counter, position, end, &walk);
	return is_straight(&walk) ? count_walk(counter, list, &walk, false)
				  : lose_not_straight(counter, list, &walk);
}

static enum tw_status count_edge(struct list_counter *counter, const struct branch_list *list,
				 uint64_t from, uint64_t to)
{
	const struct tw_binary *binary = counter->listed->binary;
	const bool is_inside = binary_segment(binary, to);

	return count_table_add_branch(
		counter->edges, binary,
		&(struct tw_branch_count){ .from = from,
					   .to = is_inside ? to : 0,
					   .to_binary = is_inside ? binary : NULL,
					   .count = list->count });
}

/* For a list of one atom that carries its A64 instruction, which the kernel may have patched. */
static enum tw_status count_with_saved_waypoint(struct list_counter *counter,
						const struct branch_list *list, uint64_t position,
						uint64_t target, bool taken)
{
	const uint64_t from = position + list->waypoint_offset;
	struct walk walk = { .start = position, .outcome = WALK_ARRIVED };

	if (list->waypoint_offset)
		walk_straight(counter, position, from, &walk);
	if (!binary_segment(counter->listed->binary, from))
		walk.outcome = WALK_UNREADABLE;
	TRY(block_of_form(counter->thread.blocks.scanner, list->waypoint, &walk.last));
	if (!is_straight(&walk) || !block_allows_atom(&walk.last, taken))
		return lose_not_straight(counter, list, &walk);
	walk.end = from + A64_SIZE;
	walk.instructions++;
	TRY(count_walk(counter, list, &walk, is_branch(walk.last.waypoint) && !taken));
	if (!is_branch(walk.last.waypoint) || !taken)
		return TW_OK;
	return count_edge(counter, list, from,
			  walk.last.waypoint == TW_WAYPOINT_DIRECT ? block_target(&walk.last, from)
								   : target);
}

static void give(struct list_counter *counter, enum flow_op_kind kind, uint64_t value,
		 uint32_t count)
{
	follow_op(&counter->follower,
		  &(struct flow_op){ .kind = (uint16_t)kind, .value = value, .count = count });
}

/* Counts what the follower has made elements of. */
static enum tw_status drain(struct list_counter *counter, const struct branch_list *list)
{
	struct thread_context *thread = &counter->thread;

	ARRAY_FOR(element, &thread->elements)
		if (element->info.kind == TW_ELEMENT_GAP)
			TRY(lose_gap(counter, list, &element->info.gap));
	TRY(count_elements(thread, counter->table, NULL));
	thread_context_drop_elements(thread);
	return thread_context_status(thread);
}

static void begin_list(struct list_counter *counter, const struct branch_list *list,
		       uint64_t position)
{
	/* Plain code does not tell its instruction set. */
	const bool aarch64 =
		counter->image->is_elf ? counter->image->is_64_bit : !(position & POSITION_THUMB);

	counter->thread.weight = list->count;
	give(counter, OP_TRACE_ON, 0, 0);
	follow_op(&counter->follower,
		  &(struct flow_op){
			  .kind = OP_CONTEXT,
			  .context = { .aarch64 = aarch64 || list->waypoint, .known = true } });
	give(counter, OP_ADDRESS, position, 0);
}

static enum tw_status follow(struct list_counter *counter, const struct branch_list *list,
			     const uint8_t *atoms)
{
	const struct follower_state *state = &counter->follower.state;
	uint64_t position = list->position;

	if (!find_start(counter, &position))
		return lose(counter, list, TW_LOSS_NO_IMAGE, NULL);

	const uint64_t shift = position - list->position;
	const uint64_t target = list->target ? list->target + shift : UNKNOWN_TARGET;

	begin_list(counter, list, position);
	if (list->waypoint && list->atom_count)
		return count_with_saved_waypoint(counter, list, position, target, *atoms & 1);
	for (uint32_t done = 0; done < list->atom_count && state->pc_state != PC_LOST;
	     done += CHAR_BIT) {
		give(counter, OP_ATOMS, atoms[done / CHAR_BIT],
		     MIN(list->atom_count - done, CHAR_BIT));
		if (UNLIKELY(counter->thread.elements.count))
			TRY(drain(counter, list));
	}
	if (state->pc_state == PC_AFTER_BRANCH)
		TRY(count_edge(counter, list, state->branch.place.address, target));
	else if (state->pc_state != PC_LOST && list->exception_address)
		TRY(count_to_exception(counter, list, state->position,
				       list->exception_address + shift));
	return drain(counter, list);
}

static enum tw_status start_follower(struct list_counter *counter,
				     const struct tw_decode_opts *opts)
{
	TRY(tw_capture_new(&counter->capture));
	TRY(spaces_map(counter->capture->spaces, PID_SHARED, 0,
		       &(struct mapping){ .last = UINT64_MAX,
					  .binary = counter->listed->binary,
					  .anchor = ANCHOR_ADDRESS }));
	TRY(thread_context_init(&counter->thread, counter->capture, opts, SINK_COUNTS, 0));
	counter->thread.segments.counts.saturates = true;
	counter->run.info.tid = TID_UNKNOWN;
	follower_start(
		&counter->follower, &counter->thread, &counter->run, &counter->unit,
		(struct flow_config){ .lacks_address = past_indirect, .omits_targets = true });
	return TW_OK;
}

/* A JIT's functions lay elsewhere than in its dump, so a direct branch between two misses. */
static void forget_moved_targets(struct count_part *part)
{
	ARRAY_FOR(branch, &part->branches)
		if (branch->to_binary &&
		    !binary_keeps_distance(part->binary, branch->from, branch->to))
			*branch = (struct tw_branch_count){ .from = branch->from,
							    .count = branch->count };
}

static enum tw_status follow_all(struct list_counter *counter, const struct tw_decode_opts *opts,
				 const struct sorted_list *lists, size_t count)
{
	const struct tw_binary *binary = counter->listed->binary;

	if (counter->image->state != BINARY_LOADED ||
	    !list_binary_shift(counter->listed, &counter->shift)) {
		for (size_t i = 0; i < count; i++)
			TRY(lose(counter, lists[i].list, reason_for_no_code(binary, false), NULL));
		return counter->image->state == BINARY_NO_MEMORY ? TW_ENOMEM : TW_OK;
	}
	TRY(start_follower(counter, opts));
	for (size_t i = 0; i < count; i++)
		TRY(follow(counter, lists[i].list, lists[i].atoms));
	TRY(block_counts_move(&counter->thread.segments.counts, counter->table));

	struct count_part *part = count_table_part(counter->table, binary);

	if (part)
		forget_moved_targets(part);
	return part ? thread_context_status(&counter->thread) : TW_ENOMEM;
}

enum tw_status lists_count(const struct tw_branch_lists *lists, enum tw_walker kind,
			   struct count_table *table, struct tw_losses *losses)
{
	const struct tw_decode_opts opts = { .walker = kind };
	struct sorted_list *sorted = lists_sort(lists);
	struct count_table edges = { 0 };
	struct list_counter *counter = malloc(sizeof(*counter));
	enum tw_status status = sorted && counter ? TW_OK : TW_ENOMEM;

	for (size_t first = 0, end = 0; status == TW_OK && first < lists->all.count; first = end) {
		const struct list_binary *listed =
			&lists->binaries.items[sorted[first].list->binary_index];

		while (end < lists->all.count && sorted[end].rank == sorted[first].rank)
			end++;
		memset(counter, 0, sizeof(*counter));
		counter->listed = listed;
		counter->image = binary_load(listed->binary);
		counter->may_pass_returns = lists->may_pass_returns;
		counter->table = table;
		counter->edges = &edges;
		counter->losses = losses;
		status = follow_all(counter, &opts, &sorted[first], end - first);
		thread_context_free(&counter->thread);
		tw_capture_free(counter->capture);
	}
	if (status == TW_OK)
		status = count_table_merge(table, &edges);
	count_table_free(&edges);
	free(counter);
	free(sorted);
	return status == TW_OK ? drop_wrong_images(table, losses) : status;
}
