/*
 * Branch lists as a sink of flow ops. No code is needed. But a list cannot say where a return went
 * by the return stack, that a wait had an atom, or where in it a window of time begins. For such
 * trace the code is followed too, wherever it is at hand, and lists are cut to suit.
 */
#include "analysis/branch_lists/lists.h"
#include "decoder/stream/protocols.h"
#include "decoder/stream/run_input.h"
#include "disasm/walk.h"

enum {
	/* A longer list is cut here. It would be 256 MiB of atoms without one address. */
	MAX_ATOMS = INT32_MAX - 64,
	NO_BINARY = -1,
};

/* Where the next atom belongs. */
enum list_state {
	NOWHERE,    /* until an address comes */
	AT_ADDRESS, /* it opens a list */
	IN_LIST,
	UNWANTED, /* in a list that the filters have dropped */
};

/* Run-time addresses that one binary's addresses run in step with. */
struct listed_span {
	uint64_t start;
	uint64_t last;
	uint64_t shift;
	const struct tw_binary *binary;
	uint32_t context;     /* 0: the span is not set */
	int32_t binary_index; /* or NO_BINARY */
	bool is_ambiguous;
};

struct list_source {
	struct follower *follower;
	enum list_state state;
	uint64_t position; /* at run time */
	struct branch_list list;
	struct bytes atoms;
	struct listed_span span; /* of the latest list */
	bool is_doubted;	 /* the open list has been reported as a loss */
};

struct collector {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the collector */
	struct tw_branch_lists *lists;
	const struct tw_capture *capture;
	struct capture_input input;
	struct list_source sources[TRACE_ID_COUNT]; /* beside the decoder's */
	struct table by_offset; /* the binaries that are mapped by file offset */
	struct table binaries;	/* a binary to 1 + its index among the lists' binaries */
};

static const char *caveat_of(const struct flow_config *config)
{
	if (config->return_stack)
		return "the return stack is on, and without the binary a list cannot say where a "
		       "return went; supply it, or record without retstack";
	if (config->waits_are_waypoints)
		return "WFI and WFE have an atom, and without the binary a list cannot leave that "
		       "out; supply it, or write --format jsonl";
	return NULL;
}

const char *tw_branch_lists_caveat(const struct tw_unit *unit)
{
	if (!unit_traces_flow(unit))
		return NULL;

	struct flow_config config = protocol_of(unit->protocol)->flow_config(unit);

	return caveat_of(&config);
}

/* How to give addresses in a binary that is not at hand, and what to add to those of spaces. */
static struct list_binary binary_without_code(const struct collector *collector,
					      const struct tw_binary *binary, uint64_t *shift)
{
	const struct tw_capture *capture = collector->capture;
	struct string_key path = string_key(tw_binary_path(binary));
	const uint64_t *told = table_find(&capture->hints.shifts, path.a, path.b);
	struct list_binary listed = { .binary = binary };

	if (table_find(&collector->by_offset, (uintptr_t)binary, 0)) {
		listed.base = told ? BASE_VIRTUAL : BASE_FILE_OFFSET;
		*shift += told ? *told : 0;
	} else if (binary == capture->hints.kernel && capture->hints.kernel_start) {
		listed.base = capture->hints.kernel_from_head ? BASE_KERNEL_HEAD : BASE_KERNEL_CODE;
		listed.kernel_start = capture->hints.kernel_start;
	}
	return listed;
}

static enum tw_status find_span(struct collector *collector, struct list_source *source)
{
	uint32_t number = source->follower->context;
	const struct code_context *context =
		&source->follower->thread->blocks.contexts.items[number].key;
	struct code code = spaces_find(collector->capture->spaces, &context->view,
				       context->memory_spaces, source->position & ~POSITION_THUMB);
	enum binary_state state = code.binary ? binary_load(code.binary)->state : BINARY_NO_FILE;
	struct list_binary listed = { .binary = code.binary };
	struct listed_span *span = &source->span;
	uint64_t *known;

	*span = (struct listed_span){ code.start, code.last, code.address - code.start, code.binary,
				      number,	  NO_BINARY, code.is_ambiguous };
	if (state == BINARY_NO_FILE || (state == BINARY_LOADED && !code.bytes))
		return TW_OK;
	if (!code.bytes)
		listed = binary_without_code(collector, code.binary, &span->shift);
	known = table_put(&collector->binaries, (uintptr_t)code.binary, 0);
	if (!known || state == BINARY_NO_MEMORY)
		return TW_ENOMEM;
	if (!*known) {
		uint32_t index;

		TRY(lists_add_binary(collector->lists, &listed, &index));
		*known = (uint64_t)index + 1;
	}
	span->binary_index = (int32_t)(*known - 1);
	return TW_OK;
}

static enum tw_status lose(struct collector *collector, const struct list_source *source,
			   struct tw_loss loss)
{
	loss.count = 1;
	loss.buffer = source->follower->run->info.buffer;
	loss.run = source->follower->run->info.index;
	loss.offset = source->follower->offset;
	loss.address = source->position;
	return losses_add(&collector->lists->losses, &loss);
}

static enum tw_status cannot_hold(struct collector *collector, const struct list_source *source,
				  const char *detail)
{
	return lose(collector, source,
		    (struct tw_loss){ .reason = TW_LOSS_UNSUPPORTED, .detail = detail });
}

static bool span_holds(const struct list_source *source, uint64_t position)
{
	const struct listed_span *span = &source->span;
	uint64_t address = position & ~POSITION_THUMB;

	return span->context == source->follower->context && address >= span->start &&
	       address <= span->last;
}

static enum tw_status open_list(struct collector *collector, struct list_source *source)
{
	const struct listed_span *span = &source->span;

	source->state = NOWHERE;
	if (!follower_knows_context(source->follower))
		return TW_OK;
	if (!span_holds(source, source->position))
		TRY(find_span(collector, source));
	if (span->binary_index == NO_BINARY)
		return lose(collector, source,
			    (struct tw_loss){
				    .reason = reason_for_no_code(span->binary, span->is_ambiguous),
				    .binary = span->binary });
	source->state = IN_LIST;
	source->is_doubted = false;
	source->list = (struct branch_list){ .position = source->position + span->shift,
					     .count = 1,
					     .binary_index = (uint32_t)span->binary_index };
	return TW_OK;
}

/* Ends the open list, if there is one, and forgets the address. */
static enum tw_status close_list(struct collector *collector, struct list_source *source)
{
	bool is_open = source->state == IN_LIST;

	source->state = NOWHERE;
	return is_open ? lists_add(collector->lists, source->list, source->atoms.items) : TW_OK;
}

static enum tw_status go_to(struct collector *collector, struct list_source *source,
			    uint64_t position)
{
	TRY(close_list(collector, source));
	source->position = position | source->follower->config.m_profile;
	source->state = AT_ADDRESS;
	return TW_OK;
}

/* Appends up to 56 atoms, and clears the bits after them. */
static enum tw_status put_atoms(struct list_source *source, uint64_t atoms, uint32_t count)
{
	struct bytes *bytes = &source->atoms;
	uint32_t first = source->list.atom_count;

	bytes->count = first / 8;
	if (first % 8)
		atoms = atoms << first % 8 | bytes->items[bytes->count];
	bytes_put_le(bytes, atoms, sizeof(atoms));
	source->list.atom_count = first + count;
	return bytes->failed ? TW_ENOMEM : TW_OK;
}

static enum tw_status take_atoms(struct collector *collector, struct list_source *source,
				 uint64_t atoms, uint32_t count)
{
	if (!source->follower->wanted) {
		bool had_place = source->state != NOWHERE;

		TRY(close_list(collector, source));
		source->state = had_place ? UNWANTED : NOWHERE;
		return TW_OK;
	}
	if (source->state == UNWANTED) {
		source->state = NOWHERE;
		return cannot_hold(
			collector, source,
			"the window of time begins inside a branch list; supply the binary");
	}
	if (source->state == AT_ADDRESS)
		TRY(open_list(collector, source));
	if (source->state != IN_LIST)
		return TW_OK;
	if (source->list.atom_count < MAX_ATOMS)
		return put_atoms(source, atoms, count);
	TRY(cannot_hold(
		collector, source,
		"a branch list is past the limit of 2^31 atoms; write --format jsonl instead"));
	return close_list(collector, source);
}

static bool follows_code(const struct follower *follower)
{
	return caveat_of(&follower->config) || follower->thread->opts->filters & TW_FILTER_TIME;
}

/* The waypoint that the next atom belongs to; NONE if the code does not tell. */
static enum tw_waypoint next_waypoint(struct follower *follower)
{
	struct walk walk;

	if (!follower_has_position(follower) || !follower_knows_context(follower))
		return TW_WAYPOINT_NONE;
	walk_from(&follower->thread->blocks, follower->context, follower->state.position,
		  TO_WAYPOINT, &walk);
	return walk.outcome == WALK_ARRIVED ? walk.last.waypoint : TW_WAYPOINT_NONE;
}

/* Begins a new list wherever the code shows a position that the open one cannot lead to. */
static enum tw_status catch_up_with_code(struct collector *collector, struct list_source *source)
{
	struct follower *follower = source->follower;
	bool was_after_branch = follower->state.pc_state == PC_AFTER_BRANCH;

	follower_pop_target(follower);
	if (!follower_has_position(follower))
		return was_after_branch ? close_list(collector, source) : TW_OK;
	if (was_after_branch || source->state == UNWANTED ||
	    (source->state == IN_LIST && !span_holds(source, follower->state.position)))
		return go_to(collector, source, follower->state.position);
	return TW_OK;
}

static enum tw_status take_atom_with_code(struct collector *collector, struct list_source *source,
					  const struct flow_op *atom)
{
	struct follower *follower = source->follower;
	bool was_after_branch = follower->state.pc_state == PC_AFTER_BRANCH;

	TRY(catch_up_with_code(collector, source));

	enum tw_waypoint waypoint = next_waypoint(follower);
	bool is_lost = waypoint == TW_WAYPOINT_NONE;

	TRY(waypoint == TW_WAYPOINT_WAIT ? take_atoms(collector, source, 0, 0)
					 : take_atoms(collector, source, atom->value, 1));
	if (is_lost && caveat_of(&follower->config) && follower->wanted &&
	    (was_after_branch || (source->state == IN_LIST && !source->is_doubted))) {
		source->is_doubted = true;
		TRY(cannot_hold(collector, source, caveat_of(&follower->config)));
	}
	follower_walk_op(follower, atom);
	return TW_OK;
}

static enum tw_status take_atoms_with_code(struct collector *collector, struct list_source *source,
					   const struct flow_op *op)
{
	struct flow_op atom = { .kind = OP_ATOMS, .offset = op->offset, .count = 1 };

	for (uint32_t i = 0; i < op->count; i++) {
		atom.value = op->value >> i & 1;
		TRY(take_atom_with_code(collector, source, &atom));
	}
	return TW_OK;
}

/* The code before an exception has no atom, so the list notes where that ended. */
static enum tw_status take_exception(struct collector *collector, struct list_source *source,
				     const struct flow_op *op)
{
	struct follower *follower = source->follower;
	uint64_t address = op->value & ~POSITION_THUMB;

	if ((op->flags & (OP_HAS_ADDRESS | OP_NOT_IN_CODE | OP_AT_TARGET)) != OP_HAS_ADDRESS ||
	    !follower->wanted)
		return TW_OK;
	if (follows_code(follower) && !follower->state.branch.returns_from_exception)
		TRY(catch_up_with_code(collector, source));
	if (source->state == AT_ADDRESS && address > source->position)
		TRY(open_list(collector, source));
	if (source->state == IN_LIST && span_holds(source, address - 1))
		source->list.exception_address = address + source->span.shift;
	return TW_OK;
}

static enum tw_status take_op(struct collector *collector, struct list_source *source,
			      const struct flow_op *op)
{
	bool with_code = follows_code(source->follower);

	if (op->kind == OP_ATOMS)
		return with_code ? take_atoms_with_code(collector, source, op)
				 : take_atoms(collector, source, op->value, op->count);
	if (op->kind == OP_EXCEPTION)
		TRY(take_exception(collector, source, op));
	if (with_code)
		follower_walk_op(source->follower, op);
	switch (op->kind) {
	case OP_ADDRESS:
		return go_to(collector, source, op->value);
	case OP_Q:
	case OP_SOURCE_ADDRESS:
		if (source->follower->wanted)
			TRY(cannot_hold(
				collector, source,
				"branch lists cannot hold Q or Source Address packets; write "
				"--format jsonl instead"));
		if (op->kind == OP_Q && op->flags & OP_HAS_ADDRESS)
			return go_to(collector, source, op->value);
		return close_list(collector, source);
	case OP_TRANSACTION:
		return op->value == TW_TRANSACTION_FAILURE ? close_list(collector, source) : TW_OK;
	case OP_GAP:
		if (op->value == TW_LOSS_FRAMING)
			return TW_OK;
		return lose(collector, source,
			    (struct tw_loss){ .reason = (enum tw_loss_reason)op->value,
					      .bytes = op->count,
					      .detail = op->detail });
	case OP_EXCEPTION:
	case OP_TRACE_ON:
	case OP_DISCARD:
	case OP_LOST:
	case OP_END:
		return close_list(collector, source);
	default:
		return TW_OK;
	}
}

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct collector *collector = (struct collector *)sink;
	struct list_source *source = &collector->sources[collector->input.decoder->current];

	source->follower = follower;
	follower->offset = op->offset;
	if (follower->thread->status == TW_OK)
		follower->thread->status = take_op(collector, source, op);
}

static void take_segments(struct flow_sink *sink, struct follower *follower,
			  struct segment_batch *batch)
{
	struct flow_op ops[MAX_SEGMENT_PACKETS + 1];

	for (const struct flow_segment *segment = batch->items; segment < batch->end; segment++)
		for (size_t i = 0, count = segment_to_ops(batch, segment, ops); i < count; i++)
			take(sink, follower, &ops[i]);
}

static enum tw_status note_anchors(struct collector *collector, const struct spaces *spaces)
{
	const struct mapping *mapping;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(spaces, i, &pid)); i++)
		if (mapping->anchor == ANCHOR_FILE_OFFSET &&
		    !table_put(&collector->by_offset, (uintptr_t)mapping->binary, 0))
			return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status collect(struct collector *collector, const struct tw_decode_opts *opts)
{
	enum tw_status status;

	TRY(capture_input_init(&collector->input, collector->capture, opts, SINK_FLOW_OPS));
	TRY(note_anchors(collector, collector->capture->spaces));
	collector->input.decoder->thread.flow_sink = &collector->sink;
	status = capture_input_drain(&collector->input);
	return status == TW_END
		       ? losses_add_all(&collector->lists->losses, &collector->input.losses)
		       : status;
}

enum tw_status lists_collect(struct tw_branch_lists *lists, const struct tw_capture *capture,
			     const struct tw_decode_opts *opts)
{
	struct collector collector = { .sink = { take, take_segments, false },
				       .lists = lists,
				       .capture = capture };
	enum tw_status status = collect(&collector, opts);

	for (size_t i = 0; i < TRACE_ID_COUNT; i++)
		ARRAY_FREE(&collector.sources[i].atoms);
	capture_input_free(&collector.input);
	table_free(&collector.by_offset);
	table_free(&collector.binaries);
	return status;
}
