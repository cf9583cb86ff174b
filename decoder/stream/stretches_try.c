/* The second pass of dating: it follows each open stretch through the code of each time slice. */
#include "decoder/stream/stretches.h"

/* One time slice's follower, and what it has found. */
struct candidate {
	struct follower follower;
	uint64_t latest; /* the slice's end */
	uint64_t digest; /* of its ranges and their binaries */
};

/* One source's part. Sets of candidates are masks. */
struct stretch_trial {
	struct stretch_of_trace *stretch; /* that is being tried, or NULL */
	size_t next_stretch;
	struct candidate *candidates; /* MAX_TIME_SLICES of them */
	uint64_t all;
	uint64_t possible; /* whose code has not contradicted the trace */
	uint64_t mapped;   /* that had a mapping wherever it went */
	bool has_start;	   /* the stretch has had an address */
};

struct trier {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the trier */
	struct decoder *decoder;
	struct stretches *sources;
	struct thread_context thread; /* the candidates' */
	struct stretch_trial trials[TRACE_ID_COUNT];
};

static bool has_several(uint64_t set)
{
	return set & (set - 1);
}

static void conclude(struct stretch_trial *trial)
{
	struct stretch_of_trace *stretch = trial->stretch;
	uint64_t fitting = trial->possible & trial->mapped;

	if (!stretch)
		return;
	if (!fitting)
		fitting = trial->possible;
	stretch->fitting = fitting ? fitting : trial->all;
	stretch->all_agree = fitting;
	for (uint64_t left = fitting; left; left &= left - 1)
		stretch->all_agree &= trial->candidates[FIELD_SHIFT(left)].digest ==
				      trial->candidates[FIELD_SHIFT(fitting)].digest;
	trial->stretch = NULL;
}

static void start_candidate(struct trier *trier, struct candidate *candidate,
			    const struct time_slice *slice, const struct follower *model)
{
	struct follower *follower = &candidate->follower;

	follower_start(follower, &trier->thread, model->run, model->unit, model->config);
	follower->state.context = model->state.context;
	/* The stretch can return to calls from before it. */
	follower->state.stack_incomplete = true;
	follower_fix_attribution(follower,
				 &(struct attribution){ .view = slice->view, .tid = slice->tid });
	candidate->latest = slice->span.to;
	candidate->digest = 0;
}

static void begin(struct trier *trier, struct stretch_trial *trial,
		  struct stretch_of_trace *stretch, const struct follower *model)
{
	struct time_slices slices;

	attribution_slices(&stretch->query, &slices);
	if (slices.count < 2)
		return;
	if (!trial->candidates)
		trial->candidates = malloc(MAX_TIME_SLICES * sizeof(*trial->candidates));
	if (!trial->candidates) {
		model->thread->status = TW_ENOMEM;
		return;
	}
	for (size_t i = 0; i < slices.count; i++)
		start_candidate(trier, &trial->candidates[i], &slices.items[i], model);
	stretch->tried_span = stretch->query.span;
	trial->stretch = stretch;
	trial->all = trial->possible = trial->mapped = GENMASK(slices.count - 1, 0);
	trial->has_start = false;
}

static bool was_mapped(struct trier *trier, const struct candidate *candidate, uint64_t address)
{
	const struct code_region *region =
		blocks_region(&trier->thread.blocks, candidate->follower.context, address);

	return region->binary && region->since <= candidate->latest;
}

static void weigh(struct trier *trier, struct stretch_trial *trial, size_t number,
		  const struct tw_element *element)
{
	struct candidate *candidate = &trial->candidates[number];
	const struct tw_gap *gap = &element->gap;
	bool is_range = element->kind == TW_ELEMENT_RANGE;

	if (!is_range && element->kind != TW_ELEMENT_GAP)
		return;
	if (!is_range &&
	    (gap->reason == TW_LOSS_IMPOSSIBLE_ATOM || gap->reason == TW_LOSS_BAD_FLOW)) {
		if (gap->binary)
			trial->possible &= ~BIT(number);
		return;
	}
	if (!was_mapped(trier, candidate, is_range ? element->range.start : gap->address))
		trial->mapped &= ~BIT(number);
	candidate->digest =
		candidate->digest * UINT64_C(0x9e3779b97f4a7c15) +
		(is_range ? (uintptr_t)element->range.binary + element->range.binary_start +
				    (element->range.end << 32)
			  : (uintptr_t)gap->binary);
}

static void follow_candidates(struct trier *trier, struct stretch_trial *trial,
			      const struct flow_op *op)
{
	for (uint64_t left = trial->possible; left; left &= left - 1) {
		size_t number = (size_t)FIELD_SHIFT(left);

		trier->thread.elements.count = 0;
		follow_op(&trial->candidates[number].follower, op);
		ARRAY_FOR(element, &trier->thread.elements)
			weigh(trier, trial, number, &element->info);
	}
	/* Atoms with no address before them were not followed, so nothing shows that all agree. */
	trial->has_start |= op->kind == OP_ADDRESS;
	for (uint64_t left = trial->all;
	     (op->kind == OP_ATOMS || op->kind == OP_INSTRUCTIONS) && !trial->has_start && left;
	     left &= left - 1)
		trial->candidates[FIELD_SHIFT(left)].digest += left;
}

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct trier *trier = (struct trier *)sink;
	const struct stretches *stretches = &trier->sources[trier->decoder->current];
	struct stretch_trial *trial = &trier->trials[trier->decoder->current];

	while (trial->next_stretch < stretches->all.count &&
	       stretches->all.items[trial->next_stretch].offset <= op->offset) {
		conclude(trial);
		begin(trier, trial, &stretches->all.items[trial->next_stretch++], follower);
	}
	if (trial->stretch && has_several(trial->possible))
		follow_candidates(trier, trial, op);
}

static void take_segments(struct flow_sink *sink, struct follower *follower,
			  struct segment_batch *batch)
{
	const struct trier *trier = (struct trier *)sink;
	const struct stretch_trial *trial = &trier->trials[trier->decoder->current];
	struct flow_op ops[MAX_SEGMENT_PACKETS + 1];

	/* A stretch can begin only at the first. */
	for (const struct flow_segment *segment = batch->items;
	     segment < batch->end &&
	     (segment == batch->items || (trial->stretch && has_several(trial->possible)));
	     segment++)
		for (size_t i = 0, count = segment_to_ops(batch, segment, ops); i < count; i++)
			take(sink, follower, &ops[i]);
}

enum tw_status try_stretches(struct decoder *decoder, struct stretches sources[TRACE_ID_COUNT])
{
	struct trier *trier = calloc(1, sizeof(*trier));
	enum tw_status status;

	if (!trier)
		return TW_ENOMEM;
	trier->sink = (struct flow_sink){ take, take_segments, true };
	trier->decoder = decoder;
	trier->sources = sources;
	status = thread_context_init(&trier->thread, decoder->thread.capture, decoder->thread.opts,
				     SINK_ELEMENTS, 0);
	if (status == TW_OK)
		status = decode_run_for(decoder, &trier->sink);
	if (status == TW_OK)
		status = thread_context_status(&trier->thread);
	for (size_t i = 0; i < TRACE_ID_COUNT; i++) {
		conclude(&trier->trials[i]);
		free(trier->trials[i].candidates);
	}
	thread_context_free(&trier->thread);
	free(trier);
	return status;
}
