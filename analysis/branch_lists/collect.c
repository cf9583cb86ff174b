/* Branch lists as a sink of flow ops, for binaries that are not at hand. */
#include "analysis/branch_lists/lists.h"
#include "base/pages.h"
#include "decoder/stream/protocols.h"
#include "decoder/stream/run_input.h"

enum {
	/* A longer list is cut here. It would be 256 MiB of atoms without one address. */
	MAX_ATOMS = INT32_MAX - 64,
	NO_BINARY = -1,
	COUNTED_BINARY = -2,
	RECENT_LIST_COUNT = 1 << 16,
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
	int32_t binary_index; /* or NO_BINARY, or COUNTED_BINARY */
	bool is_ambiguous;
};

struct list_source {
	struct follower *follower;
	enum list_state state;
	uint64_t position;  /* at run time */
	uint64_t ran_until; /* likewise, just past a waypoint update since the last atom; or 0 */
	struct branch_list list;
	struct bytes atoms;
	struct listed_span span;       /* of the latest list */
	const struct run *doubted_run; /* whose lists have been reported as a loss */
};

/* A segment that was a whole list lately. Its count is added to that list's when it is replaced. */
struct recent_list {
	uint64_t start;
	uint64_t atoms;
	uint64_t target;
	uint32_t context;
	uint32_t count;
	uint32_t number; /* 1 + an index into the lists; 0: it is of a binary that has none */
};

struct collector {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the collector */
	struct tw_branch_lists *lists;
	const struct tw_capture *capture;
	struct capture_input input;
	struct list_source sources[TRACE_ID_COUNT]; /* beside the decoder's */
	const struct table *counted;
	struct recent_list *recent;
	struct table by_offset; /* the binaries that are mapped by file offset */
	struct table binaries;	/* a binary to 1 + its index among the lists' binaries */
};

static const char *caveat_of(const struct flow_config *config)
{
	if (config->atom_scope != ATOM_PER_WAYPOINT)
		return "ETMv3 and the MTB have no atom for each branch, so a list needs the binary; "
		       "supply it";
	if (config->optional_waypoints & BARRIERS_ARE_WAYPOINTS)
		return "DMB and DSB have an atom, and without the binary a list cannot leave that "
		       "out; supply it, or write --format jsonl";
	if (config->return_stack)
		return "the return stack is on, and without the binary a list cannot say where a "
		       "return went; supply it, or record without retstack";
	if (config->optional_waypoints & WAITS_ARE_WAYPOINTS)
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
	if (collector->counted && table_find(collector->counted, (uintptr_t)code.binary, 0)) {
		span->binary_index = COUNTED_BINARY;
		return TW_OK;
	}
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
	/* Counting has found the others. */
	if (collector->counted && loss.reason != TW_LOSS_UNSUPPORTED)
		return TW_OK;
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
	const char *caveat = caveat_of(&source->follower->config);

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
	if (span->binary_index == COUNTED_BINARY)
		return TW_OK;
	if (source->follower->config.atom_scope == ATOM_PER_WAYPOINT) {
		source->state = IN_LIST;
		collector->lists->binaries.items[span->binary_index].runs++;
	}
	source->list = (struct branch_list){ .position = source->position + span->shift,
					     .count = 1,
					     .binary_index = (uint32_t)span->binary_index };
	if (!caveat || source->doubted_run == source->follower->run)
		return TW_OK;
	source->doubted_run = source->follower->run;
	return cannot_hold(collector, source, caveat);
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
	uint64_t address = position & ~POSITION_THUMB;

	if (source->state == IN_LIST && address >= source->span.start &&
	    address <= source->span.last)
		source->list.target = address + source->span.shift;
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

/* The code before an exception has no atom, so the list notes where that ended. */
static enum tw_status take_exception(struct collector *collector, struct list_source *source,
				     const struct flow_op *op)
{
	struct follower *follower = source->follower;
	bool has_address =
		(op->flags & (OP_HAS_ADDRESS | OP_NOT_IN_CODE | OP_AT_TARGET)) == OP_HAS_ADDRESS;
	uint64_t address = has_address ? op->value & ~POSITION_THUMB : source->ran_until;

	if ((!has_address && !address) || !follower->wanted)
		return TW_OK;
	if (source->state == AT_ADDRESS && address > source->position)
		TRY(open_list(collector, source));
	if (source->state == IN_LIST && span_holds(source, address - 1))
		source->list.exception_address = address + source->span.shift;
	return TW_OK;
}

static enum tw_status take_op(struct collector *collector, struct list_source *source,
			      const struct flow_op *op)
{
	if (op->kind == OP_EXCEPTION)
		TRY(take_exception(collector, source, op));
	if (op_runs_code(op->kind) || op->kind == OP_ADDRESS)
		source->ran_until =
			op->kind == OP_WAYPOINT_UPDATE ? (op->value | POSITION_THUMB) + 1 : 0;
	switch (op->kind) {
	case OP_ATOMS:
	case OP_INSTRUCTIONS:
	case OP_FALL_THROUGH:
		return take_atoms(collector, source, op->value, op->count);
	case OP_ADDRESS:
		return go_to(collector, source, op->value);
	case OP_Q:
	case OP_SOURCE_ADDRESS:
		if (source->follower->wanted && !collector->counted)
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

static void retire(struct tw_branch_lists *lists, struct recent_list *recent)
{
	if (recent->number && recent->count) {
		struct branch_list *list = &lists->all.items[recent->number - 1];

		list->count = add_saturating(list->count, recent->count);
		lists->binaries.items[list->binary_index].runs += recent->count;
	}
	recent->count = 0;
}

static struct recent_list *recent_of(const struct collector *collector, uint64_t start,
				     const struct flow_segment *segment)
{
	return &collector->recent[hash_pair(start + (segment->target << 24), segment->atoms) %
				  RECENT_LIST_COUNT];
}

/* Takes a segment op by op. If that gave one whole list or none, and no loss, it is remembered. */
static void learn(struct collector *collector, struct list_source *source,
		  const struct segment_batch *batch, const struct flow_segment *segment)
{
	struct flow_op ops[MAX_SEGMENT_PACKETS + 1];
	const uint64_t start = source->position;
	struct recent_list *recent = recent_of(collector, start, segment);
	bool is_whole = source->state == AT_ADDRESS && !(segment->atoms & SEGMENT_OPEN) &&
			segment->atoms && source->follower->wanted &&
			follower_knows_context(source->follower);

	collector->lists->last_added = 0;
	for (size_t i = 0, count = segment_to_ops(batch, segment, ops); i < count; i++)
		take(&collector->sink, source->follower, &ops[i]);
	if (!is_whole || source->span.binary_index == NO_BINARY)
		return;
	retire(collector->lists, recent);
	*recent = (struct recent_list){ start,
					segment->atoms,
					segment->target,
					source->follower->context,
					0,
					collector->lists->last_added };
}

static void take_segments(struct flow_sink *sink, struct follower *follower,
			  struct segment_batch *batch)
{
	struct collector *collector = (struct collector *)sink;
	struct list_source *source = &collector->sources[collector->input.decoder->current];

	source->follower = follower;
	for (const struct flow_segment *segment = batch->items + 1; segment < batch->end; segment++)
		__builtin_prefetch(recent_of(collector, segment[-1].target, segment));
	for (const struct flow_segment *segment = batch->items; segment < batch->end; segment++) {
		struct recent_list *recent = recent_of(collector, source->position, segment);

		if (source->state != AT_ADDRESS || recent->start != source->position ||
		    recent->atoms != segment->atoms || recent->target != segment->target ||
		    recent->context != follower->context || !follower->wanted) {
			learn(collector, source, batch, segment);
			continue;
		}
		source->position = segment->target | follower->config.m_profile;
		if (++recent->count == UINT32_MAX)
			retire(collector->lists, recent);
	}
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
	collector->recent = pages_zeroed(RECENT_LIST_COUNT * sizeof(*collector->recent));
	if (!collector->recent)
		return TW_ENOMEM;
	TRY(note_anchors(collector, collector->capture->spaces));
	collector->input.decoder->thread.flow_sink = &collector->sink;
	status = capture_input_drain(&collector->input);
	for (size_t i = 0; i < RECENT_LIST_COUNT; i++)
		retire(collector->lists, &collector->recent[i]);
	if (status != TW_END)
		return status;
	return collector->counted
		       ? TW_OK
		       : losses_add_all(&collector->lists->losses, &collector->input.losses);
}

enum tw_status lists_collect(struct tw_branch_lists *lists, const struct tw_capture *capture,
			     const struct tw_decode_opts *opts, const struct table *counted)
{
	struct collector collector = { .sink = { take, take_segments, false },
				       .lists = lists,
				       .capture = capture,
				       .counted = counted };
	enum tw_status status = collect(&collector, opts);

	for (size_t i = 0; i < TRACE_ID_COUNT; i++)
		ARRAY_FREE(&collector.sources[i].atoms);
	capture_input_free(&collector.input);
	free(collector.recent);
	table_free(&collector.by_offset);
	table_free(&collector.binaries);
	return status;
}
