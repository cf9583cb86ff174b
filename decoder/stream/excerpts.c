#include "decoder/stream/excerpts.h"

#include "decoder/stream/stretches.h"

enum {
	MAX_ATOM_WORDS = 32,
	/* A busy machine gives some hundred thousands. Later ones only add to the evidence. */
	MAX_EXCERPTS = 1 << 22,
};

/* The one that a source is in. */
struct open_excerpt {
	uint64_t start;
	uint32_t atom_count;
	bool is_open;
	uint64_t atoms[MAX_ATOM_WORDS + 1];
};

struct gatherer {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the gatherer */
	struct decoder *decoder;
	struct excerpts *excerpts;
	struct table seen; /* by the start and a hash of the rest */
	uint8_t memory_spaces;
	struct open_excerpt sources[TRACE_ID_COUNT];
};

static bool is_in_kernel(const struct gatherer *gatherer, const struct follower *follower)
{
	const struct pe_context *context = &follower->state.context;

	return context->known && context->aarch64 && context->exception_level &&
	       follower->thread->blocks.contexts.items[follower->context].key.memory_spaces &
		       gatherer->memory_spaces;
}

static bool keep(struct gatherer *gatherer, const struct open_excerpt *open, struct excerpt excerpt)
{
	const uint32_t words = (open->atom_count + 63) / 64;
	struct excerpts *excerpts = gatherer->excerpts;
	uint64_t hash = excerpt.end ^ ((uint64_t)open->atom_count << 2 | excerpt.ending) << 48;
	uint64_t *is_known;

	for (uint32_t i = 0; i < words; i++) {
		hash *= UINT64_C(0x9e3779b97f4a7c15);
		hash = (hash ^ hash >> 29) + open->atoms[i];
	}
	if (table_find(&gatherer->seen, open->start, hash) || excerpts->all.count == MAX_EXCERPTS)
		return true;
	is_known = table_put(&gatherer->seen, open->start, hash);
	excerpt.first_word = (uint32_t)excerpts->atoms.count;
	for (uint32_t i = 0; i < words; i++)
		if (!ARRAY_PUSH(&excerpts->atoms, open->atoms[i]))
			return false;
	return is_known && ARRAY_PUSH(&excerpts->all, excerpt);
}

static void end_excerpt(struct gatherer *gatherer, const struct follower *follower,
			enum excerpt_ending ending, uint64_t end)
{
	struct open_excerpt *open = &gatherer->sources[gatherer->decoder->current];

	if (open->is_open && (open->atom_count || ending == ENDS_IN_EXCEPTION) &&
	    !keep(gatherer, open,
		  (struct excerpt){ .start = open->start,
				    .end = end,
				    .atom_count = (uint16_t)open->atom_count,
				    .ending = (uint8_t)ending,
				    .return_stack = follower->config.return_stack,
				    .optional_waypoints = follower->config.optional_waypoints }))
		follower->thread->status = TW_ENOMEM;
	open->is_open = false;
}

static void take_address(struct gatherer *gatherer, const struct follower *follower,
			 uint64_t address)
{
	struct open_excerpt *open = &gatherer->sources[gatherer->decoder->current];

	end_excerpt(gatherer, follower, ENDS_AT_ADDRESS, address);
	open->start = address;
	open->atom_count = 0;
	open->atoms[0] = 0;
	open->is_open = is_in_kernel(gatherer, follower);
}

static void take_atoms(struct gatherer *gatherer, const struct follower *follower, uint64_t atoms,
		       uint32_t count)
{
	struct open_excerpt *open = &gatherer->sources[gatherer->decoder->current];
	const uint32_t word = open->atom_count / 64, used = open->atom_count % 64;

	if (open->atom_count + count > 64 * MAX_ATOM_WORDS)
		end_excerpt(gatherer, follower, ENDS_UNTOLD, 0);
	if (!open->is_open)
		return;
	open->atoms[word] |= atoms << used;
	open->atoms[word + 1] = atoms >> 1 >> (63 - used);
	open->atom_count += count;
}

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct gatherer *gatherer = (struct gatherer *)sink;
	const bool is_at_code = op->kind == OP_EXCEPTION && op->flags & OP_HAS_ADDRESS &&
				!(op->flags & OP_NOT_IN_CODE);

	if (op->kind == OP_ATOMS)
		take_atoms(gatherer, follower, op->value, op->count);
	else if (op->kind == OP_ADDRESS)
		take_address(gatherer, follower, op->value);
	else if (is_at_code)
		end_excerpt(gatherer, follower,
			    op->flags & OP_AT_TARGET ? ENDS_AT_ADDRESS : ENDS_IN_EXCEPTION,
			    op->value);
	else if (op->kind != OP_CONTEXT && op->kind != OP_SYNC && op->kind != OP_EXCEPTION_RETURN &&
		 op->kind != OP_NONE && op->kind < OP_TIMESTAMP)
		end_excerpt(gatherer, follower, ENDS_UNTOLD, 0);
}

static void take_segments(struct flow_sink *sink, struct follower *follower,
			  struct segment_batch *batch)
{
	struct gatherer *gatherer = (struct gatherer *)sink;

	if (gatherer->sources[gatherer->decoder->current].is_open ||
	    is_in_kernel(gatherer, follower))
		sink_take_segments_as_ops(sink, follower, batch);
}

static enum tw_status read_runs(struct gatherer *gatherer, const struct tw_capture *capture)
{
	gatherer->decoder->thread.date_run = NULL;
	ARRAY_FOR(run, &capture->runs) {
		decoder_start(gatherer->decoder, run, run->info.offset, ALL_IDS);
		TRY(decode_run_for(gatherer->decoder, &gatherer->sink));
	}
	return TW_OK;
}

enum tw_status excerpts_gather(struct excerpts *excerpts, const struct tw_capture *capture,
			       uint8_t memory_spaces)
{
	static const struct tw_decode_opts everything = { .size = sizeof(everything) };
	struct gatherer gatherer = { .sink = { take, take_segments, false },
				     .decoder = decoder_new(capture, &everything, SINK_FLOW_OPS, 0),
				     .excerpts = excerpts,
				     .memory_spaces = memory_spaces };
	enum tw_status status = gatherer.decoder ? read_runs(&gatherer, capture) : TW_ENOMEM;

	table_free(&gatherer.seen);
	decoder_free(gatherer.decoder);
	return status;
}

void excerpts_free(struct excerpts *excerpts)
{
	ARRAY_FREE(&excerpts->all);
	ARRAY_FREE(&excerpts->atoms);
}
