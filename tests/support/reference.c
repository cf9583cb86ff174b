#include "tests/support/reference.h"

#include "decoder/etm4/config.h"
#include "decoder/stream/run_input.h"
#include "tests/support/test.h"

/* Positions have POSITION_THUMB, and are 0 where there is none. */
struct core {
	uint64_t pc;
	bool awaits_target;
	bool returns_from_exception;
	bool after_sync;
	uint64_t link;	     /* of the indirect call that awaits its target */
	uint64_t prediction; /* its target by the stack, from before a sync point */
	ARRAY(uint64_t) stack;
};

struct reference {
	struct flow_sink sink; /* first */
	struct capture_input input;
	struct scanner *scanner;
	struct core cores[TRACE_ID_COUNT];
	const struct follower *source; /* for the unit, its configuration and the thread's memory */
	struct element_list *ranges;
	bool is_whole;
};

static enum tw_isa isa_at(const struct reference *reference, uint64_t position)
{
	if (reference->source->state.context.aarch64)
		return TW_ISA_A64;
	return position & POSITION_THUMB ? TW_ISA_T32 : TW_ISA_A32;
}

static struct stretch instruction_at(struct reference *reference, uint64_t position)
{
	const struct follower *source = reference->source;
	const struct code_context *context =
		&source->thread->blocks.contexts.items[source->context].key;
	uint64_t address = position & ~POSITION_THUMB;
	uint8_t bytes[4] = { 0 };
	struct stretch instruction;

	for (size_t i = 0; i < sizeof(bytes); i++) {
		struct code code = spaces_find(source->thread->capture->spaces, &context->view,
					       context->memory_spaces, address + i);
		const uint8_t *byte = code.bytes ? code.bytes + (address + i - code.start) : NULL;

		REQUIRE(byte || i >= 2, "the reference follower has left the code");
		bytes[i] = byte && binary_fetch(code.binary, byte, 1) ? *byte : 0;
	}
	REQUIRE_OK(scanner_scan(reference->scanner,
				&(struct scan_request){ bytes, sizeof(bytes), 0, 1, address,
							isa_at(reference, position),
							source->config.optional_waypoints },
				&instruction));
	return instruction;
}

/* Runs through the next waypoint, or else up to an address. Returns the last instruction. */
static struct stretch run(struct reference *reference, struct core *core, uint64_t end, bool taken)
{
	struct tw_element element = { TW_ELEMENT_RANGE, .unit = &reference->source->unit->info };
	struct stretch last = { 0 };

	element.range.start = element.range.end = core->pc & ~POSITION_THUMB;
	while (end ? element.range.end < end : last.waypoint == TW_WAYPOINT_NONE) {
		last = instruction_at(reference, core->pc);
		core->pc += last.size;
		element.range.end += last.size;
		element.range.instructions++;
	}
	element.range.taken = taken && is_branch(last.waypoint);
	REQUIRE(!element.range.instructions || ARRAY_PUSH(reference->ranges, element),
		"out of memory");
	return last;
}

static void push(struct core *core, uint64_t link)
{
	REQUIRE(!link || ARRAY_PUSH(&core->stack, link), "out of memory");
}

static uint64_t pop(struct core *core)
{
	return core->stack.count ? core->stack.items[--core->stack.count] : 0;
}

static void go_to(struct core *core, uint64_t position)
{
	push(core, core->link);
	*core = (struct core){ position, .after_sync = core->after_sync, .stack = core->stack };
}

static void pop_target(struct core *core)
{
	if (core->awaits_target)
		go_to(core, core->prediction ? core->prediction : pop(core));
}

static void take_atom(struct reference *reference, struct core *core, bool taken)
{
	pop_target(core);
	if (!core->pc || !follower_knows_context(reference->source))
		return;

	enum tw_isa isa = isa_at(reference, core->pc);
	struct stretch last = run(reference, core, 0, taken);
	uint64_t link = last.branch_flags & TW_BRANCH_CALL && !core->after_sync ? core->pc : 0;

	if (taken && last.waypoint == TW_WAYPOINT_INDIRECT) {
		core->awaits_target = true;
		core->returns_from_exception = last.branch_flags & TW_BRANCH_EXCEPTION_RETURN;
		core->link = link;
	} else if (taken && last.waypoint == TW_WAYPOINT_DIRECT) {
		push(core, link);
		core->pc += (uint64_t)(int64_t)last.displacement - last.size;
		core->pc ^= last.branch_flags & TW_BRANCH_EXCHANGE ? POSITION_THUMB : 0;
		core->pc &= isa == TW_ISA_A64 ? UINT64_MAX : UINT32_MAX;
	}
}

static void take_exception(struct reference *reference, struct core *core, const struct flow_op *op)
{
	if (op->flags & OP_HAS_ADDRESS && !(op->flags & OP_NOT_IN_CODE)) {
		if (op->flags & OP_AT_TARGET)
			go_to(core, op->value | reference->source->config.m_profile);
		else if (reference->source->config.return_stack && !core->returns_from_exception)
			pop_target(core);
		if (core->pc && !core->awaits_target && follower_knows_context(reference->source))
			run(reference, core, op->value & ~POSITION_THUMB, true);
	}
	core->link = 0;
	go_to(core, 0);
}

static void take(struct flow_sink *sink, struct follower *source, const struct flow_op *op)
{
	struct reference *reference = (struct reference *)sink;
	struct core *core = &reference->cores[reference->input.decoder->current];

	reference->source = source;
	reference->is_whole &= op->kind != OP_Q && op->kind != OP_SOURCE_ADDRESS &&
			       etm_is_protocol(source->unit->info.protocol);
	if (!reference->is_whole)
		return;
	if (op->kind == OP_ATOMS) {
		for (uint32_t i = 0; i < op->count; i++)
			take_atom(reference, core, op->value >> i & 1);
	} else if (op->kind == OP_ADDRESS) {
		go_to(core, op->value | source->config.m_profile);
		core->after_sync = false;
	} else if (op->kind == OP_EXCEPTION) {
		take_exception(reference, core, op);
	} else if (op->kind == OP_SYNC) {
		core->prediction =
			core->awaits_target && core->stack.count ? pop(core) : core->prediction;
		core->link = core->stack.count = 0;
		core->after_sync = true;
	} else if (op->kind == OP_TRANSACTION && op->value == TW_TRANSACTION_FAILURE) {
		core->link = 0;
		go_to(core, 0);
	} else if (op->kind == OP_TRACE_ON || op->kind == OP_DISCARD || op->kind == OP_END) {
		go_to(core, 0);
		core->stack.count = 0;
	}
}

bool reference_ranges(const struct tw_capture *capture, struct element_list *ranges)
{
	struct reference reference = { .sink = { take, sink_take_segments_as_ops },
				       .scanner = scanner_new(TW_WALKER_CAPSTONE),
				       .ranges = ranges,
				       .is_whole = true };

	REQUIRE_OK(capture_input_init(&reference.input, capture, NULL, SINK_FLOW_OPS));
	reference.input.decoder->thread.flow_sink = &reference.sink;
	assert_int_equal(capture_input_drain(&reference.input), TW_END);
	FOR_ROWS(core, reference.cores)
		ARRAY_FREE(&core->stack);
	capture_input_free(&reference.input);
	scanner_free(reference.scanner);
	return reference.is_whole;
}
