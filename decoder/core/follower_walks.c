/*
 * The follower's slow routines: code that is not one whole block with links. That is what ran
 * before an exception, a Q or a Source Address, and any code that is long, missing or wrong.
 */
#include "decoder/core/follower_parts.h"

/* No run of not-taken branches is this long; a Source Address beyond it stands alone. */
#define MAX_SOURCE_DISTANCE ((uint64_t)MAX_WALK_BLOCKS * BLOCK_GRAIN)

static void walk(struct follower *follower, uint64_t position, struct walk_goal goal,
		 struct walk *result)
{
	follower->is_irregular = true;
	walk_from(blocks_of(follower), follower->context, position, goal, result);
}

static void emit_whole_range(struct follower *follower, const struct walk *walked, bool taken)
{
	emit(follower, TW_ELEMENT_RANGE)->range = (struct tw_range){
		.start = walked->start,
		.end = walked->end,
		.binary = walked->binary,
		.binary_start = walked->binary_start,
		.instructions = walked->instructions,
		.isa = walked->last.isa,
		.waypoint = walked->last.waypoint,
		.last_size = walked->last.last_size,
		.branch_flags = walked->last.branch_flags,
		.taken = taken && is_branch(walked->last.waypoint),
	};
}

/* Counts are by binary, so there each mapping gets its own part of a range. */
static void emit_range(struct follower *follower, const struct walk *walked, bool taken)
{
	if (follower->thread->sink != SINK_COUNTS || !walk_is_split(walked)) {
		emit_whole_range(follower, walked, taken);
		return;
	}
	for (uint64_t at = walked->start; at != walked->end;) {
		uint64_t in_region =
			blocks_region(blocks_of(follower), follower->context, at)->last - at;
		struct walk part;

		walk(follower, at | (walked->last.isa == TW_ISA_T32),
		     so_many_bytes(MIN(in_region, walked->end - at - 1) + 1), &part);
		if (!part.instructions || part.end - at > walked->end - at)
			return;
		if (part.end != walked->end)
			part.last.waypoint = TW_WAYPOINT_NONE;
		emit_whole_range(follower, &part, taken);
		at = part.end;
	}
}

/* The one at a run-time address, or NULL. */
static const struct open_instruction *open_at(struct follower *follower, uint64_t address)
{
	const struct code_place place =
		blocks_place(blocks_of(follower), follower->context, address);
	const struct open_instruction *open =
		place.binary ? binary_next_open(place.binary, place.address) : NULL;

	return open && open->address == place.address ? open : NULL;
}

static void emit_unreadable(struct follower *follower, uint64_t address)
{
	static const char is_open[] =
		"the kernel patches an instruction, and the trace does not tell "
		"into what; record with perf record --kcore";
	const struct code_region *region =
		blocks_region(blocks_of(follower), follower->context, address);

	if (open_at(follower, address)) {
		emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){ .reason = TW_LOSS_AMBIGUOUS,
								       .address = address,
								       .binary = region->binary,
								       .detail = is_open };
		return;
	}
	emit(follower, TW_ELEMENT_GAP)->gap =
		(struct tw_gap){ .reason = reason_for_no_code(region->binary, region->is_ambiguous),
				 .address = address,
				 .binary = region->binary };
}

static void emit_impossible(struct follower *follower, uint64_t address, const char *detail)
{
	emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){
		.reason = TW_LOSS_IMPOSSIBLE_ATOM,
		.address = address,
		.binary = blocks_place(blocks_of(follower), follower->context, address).binary,
		.detail = detail,
	};
}

void follower_contradict(struct follower *follower, uint64_t address, const char *detail)
{
	emit_impossible(follower, address, detail);
	if (!follower->thread->capture->has_memory_dumps)
		lose_position(follower);
}

void follower_miss_address(struct follower *follower, const char *detail)
{
	/* Without a return stack, the likeliest cause is code that has a branch where none ran. */
	emit(follower, TW_ELEMENT_GAP)->gap = (struct tw_gap){
		.reason = TW_LOSS_BAD_FLOW,
		.binary =
			follower->config.return_stack ? NULL : follower->state.branch.place.binary,
		.detail = detail,
	};
	lose_position(follower);
}

/* Reports a walk that did not arrive, with what it did read. */
static void emit_failed_walk(struct follower *follower, const struct walk *walked)
{
	if (walked->outcome == WALK_TOO_LONG) {
		emit_impossible(follower, walked->start, "straight code without an end");
	} else {
		if (walked->instructions)
			emit_range(follower, walked, true);
		emit_unreadable(follower, walked->end);
	}
}

static void abandon(struct follower *follower, const struct walk *walked)
{
	emit_failed_walk(follower, walked);
	lose_position(follower);
}

struct walk follower_walk(struct follower *follower, struct walk_goal goal)
{
	struct walk walked;

	walk(follower, follower->state.position, goal, &walked);
	return walked;
}

void follower_take_walk(struct follower *follower, const struct walk *walked, bool taken)
{
	if (walked->outcome != WALK_ARRIVED) {
		abandon(follower, walked);
		return;
	}
	emit_range(follower, walked, taken);
	follower_leave_walk(follower, walked, taken);
	if (!taken && !block_can_fall_through(&walked->last))
		follower_contradict(follower, walked->end - walked->last.last_size,
				    "an unconditional branch that was not taken");
}

void walk_to_waypoint(struct follower *follower, bool taken)
{
	struct walk walked = follower_walk(follower, TO_WAYPOINT);
	const struct open_instruction *open =
		walked.outcome == WALK_UNREADABLE && taken ? open_at(follower, walked.end) : NULL;

	if (open && open->taken_distance) {
		emit_failed_walk(follower, &walked);
		set_pc(follower, PC_WALKED, walked.end + open->taken_distance);
		return;
	}
	follower_take_walk(follower, &walked, taken);
}

/* Reports what ran from the position up to an exception's return address. */
static void walk_to_exception(struct follower *follower, uint64_t return_address)
{
	uint64_t start = follower->state.position & ~POSITION_THUMB;
	struct walk walked;

	if (!can_walk(follower) || start == return_address)
		return;
	if (start > return_address) {
		if (follower->state.pc_state == PC_WALKED)
			emit_impossible(follower, start,
					"an exception in code that was not reached");
		return;
	}
	walk(follower, follower->state.position, so_many_bytes(return_address - start), &walked);
	if (walked.outcome != WALK_ARRIVED) {
		abandon(follower, &walked);
		return;
	}
	if (!walked.waypoints || follower->thread->capture->has_memory_dumps)
		emit_range(follower, &walked, true);
	if (walked.waypoints)
		emit_impossible(follower, start, "a branch before an exception that gave no atom");
}

void follow_exception(struct follower *follower, const struct flow_op *op)
{
	uint64_t address = op->value & ~POSITION_THUMB;
	bool has_address = op->flags & OP_HAS_ADDRESS;
	bool is_code = has_address && !(op->flags & OP_NOT_IN_CODE);

	if (op->flags & OP_AT_POSITION) {
		address = follower->state.position & ~POSITION_THUMB;
		has_address = follower_has_position(follower);
	}
	/* An exception can follow an exception return that has neither an address nor a pop. */
	if (follower->config.return_stack && !(op->flags & OP_AT_TARGET) &&
	    !follower->state.branch.returns_from_exception && is_code)
		follower_pop_target(follower);
	if (follower->state.awaits_sync)
		return;
	if (op->context.known)
		follower_change_context(follower, &op->context);
	if (is_code && op->flags & OP_AT_TARGET)
		follow_address(follower, op->value);
	if (is_code)
		walk_to_exception(follower, address);
	emit(follower, TW_ELEMENT_EXCEPTION)->exception = (struct tw_exception){
		.return_address = has_address ? address : 0,
		.type = (uint16_t)op->count,
		.has_return_address = has_address,
	};
	set_pc(follower, PC_AFTER_EXCEPTION, 0);
}

/* The path of a Q is known after all if its instructions hold no branch before the last. */
static void walk_q(struct follower *follower, uint32_t count, uint64_t next)
{
	struct follower_state *state = &follower->state;
	struct walk walked = { .outcome = WALK_UNREADABLE };

	if (count)
		walk(follower, state->position,
		     (struct walk_goal){ STOP_AT_BRANCH, UINT64_MAX, count }, &walked);
	if (walked.outcome != WALK_ARRIVED || walked.instructions != count ||
	    (walked.end != next && !is_branch(walked.last.waypoint))) {
		emit(follower, TW_ELEMENT_UNKNOWN_PATH)->unknown_path =
			(struct tw_unknown_path){ state->position & ~POSITION_THUMB, next, count };
		return;
	}
	emit_range(follower, &walked, true);
	if (walked.last.branch_flags & TW_BRANCH_EXCEPTION_RETURN &&
	    follower->config.implies_exception_returns)
		emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
	if (walked.end != next) {
		set_pc(follower, PC_AFTER_BRANCH, 0);
		state->branch.place =
			(struct code_place){ walked.last_binary, walked.last_address };
	}
}

void follow_q(struct follower *follower, const struct flow_op *op)
{
	follower_pop_target(follower);
	if (follower->state.awaits_sync)
		return;
	if (!(op->flags & OP_HAS_ADDRESS)) {
		follower_miss_address(follower, "a Q without its address");
		return;
	}
	if (can_walk(follower))
		walk_q(follower, op->count, op->value & ~POSITION_THUMB);
	else
		set_pc(follower, PC_LOST, 0);
	follower_arrive(follower, PC_AT_ADDRESS, position_of(follower, op->value));
}

/* Makes the walk of one instruction begin at the position instead, if the code between allows. */
static void extend_back(struct follower *follower, struct walk *walked)
{
	uint64_t position = follower->state.position;
	uint64_t distance = walked->start - (position & ~POSITION_THUMB);
	struct walk before = { .instructions = (uint32_t)(distance / sizeof(uint32_t)),
			       .end = walked->start - distance % sizeof(uint32_t),
			       .binary = walked->binary,
			       .binary_start = walked->binary_start - distance };

	if (!distance || distance > MAX_SOURCE_DISTANCE)
		return;
	if (walked->last.isa == TW_ISA_T32 ||
	    walked->start - distance <
		    blocks_region(blocks_of(follower), follower->context, walked->start)->start)
		walk(follower, position, so_many_bytes(distance), &before);
	if (before.outcome != WALK_ARRIVED) {
		emit_unreadable(follower, before.end);
		return;
	}
	if (before.end != walked->start) {
		emit_impossible(follower, walked->start, "a source address inside an instruction");
		return;
	}
	walked->start -= distance;
	walked->instructions += before.instructions;
	walked->binary = before.binary;
	walked->binary_start = before.binary_start;
}

void follow_source_address(struct follower *follower, uint64_t source)
{
	struct walk walked;

	follower_pop_target(follower);
	if (follower->state.awaits_sync)
		return;

	bool has_position = follower_has_position(follower);

	if (has_position)
		source = (source & ~POSITION_THUMB) | (follower->state.position & POSITION_THUMB);
	walk(follower, source, (struct walk_goal){ STOP_AT_LIMITS, 1, 1 }, &walked);
	if (walked.outcome != WALK_ARRIVED) {
		abandon(follower, &walked);
		return;
	}
	if (has_position)
		extend_back(follower, &walked);
	emit_range(follower, &walked, true);
	follower_leave_walk(follower, &walked, true);
	if (walked.last.waypoint == TW_WAYPOINT_NONE)
		follower_contradict(follower, source & ~POSITION_THUMB,
				    "a source address that is no branch");
}
