/* The public iterator of elements. */
#include "decoder/stream/run_input.h"

struct tw_elements {
	/* While it replays references: */
	const uint32_t *reference;
	const uint32_t *absolute_end; /* of the last ELEMENT_REFERENCES */
	const union element_payload *payloads;
	const uint64_t *offsets;
	struct tw_element replayed;
	const uint32_t *end_of_any; /* later, if relative ones have come since */
	const uint64_t *shifts;

	const struct element *next; /* of those that the decoder has made */
	const struct element *end;
	struct capture_input input;
};

static const char *const names[] = {
	[TW_ELEMENT_RANGE] = "range",
	[TW_ELEMENT_TARGET] = "target",
	[TW_ELEMENT_UNKNOWN_PATH] = "unknown_path",
	[TW_ELEMENT_EXCEPTION] = "exception",
	[TW_ELEMENT_EXCEPTION_RETURN] = "exception_return",
	[TW_ELEMENT_CONTEXT] = "context",
	[TW_ELEMENT_SYNC] = "sync",
	[TW_ELEMENT_TRACE_ON] = "trace_on",
	[TW_ELEMENT_TIMESTAMP] = "timestamp",
	[TW_ELEMENT_TIMESTAMP_MARKER] = "timestamp_marker",
	[TW_ELEMENT_CYCLE_COUNT] = "cycle_count",
	[TW_ELEMENT_EVENT] = "event",
	[TW_ELEMENT_INSTRUMENTATION] = "instrumentation",
	[TW_ELEMENT_TRANSACTION] = "transaction",
	[TW_ELEMENT_DISCARD] = "discard",
	[TW_ELEMENT_GAP] = "gap",
	[TW_ELEMENT_STIMULUS] = "instrumentation",
	[TW_ELEMENT_PC_SAMPLE] = "pc_sample",
	[TW_ELEMENT_EXCEPTION_ENTERED] = "exception",
	[TW_ELEMENT_EXCEPTION_EXITED] = "exception_return",
	[TW_ELEMENT_EXCEPTION_RESUMED] = "exception_resume",
	[TW_ELEMENT_WATCHPOINT] = "watchpoint",
	[TW_ELEMENT_COUNTER_WRAP] = "event",
	[TW_ELEMENT_HARDWARE] = "hardware",
	[TW_ELEMENT_LOCAL_TIMESTAMP] = "cycle_count",
	[TW_ELEMENT_TRIGGER] = "event",
	[TW_ELEMENT_FREQUENCY] = "frequency",
};

const char *tw_element_name(enum tw_element_kind kind)
{
	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

enum tw_status tw_elements_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			       struct tw_elements **elements)
{
	struct tw_elements *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status =
		fresh ? capture_input_init(&fresh->input, capture, opts, SINK_ELEMENTS) : TW_ENOMEM;

	if (status != TW_OK) {
		tw_elements_free(fresh);
		return status;
	}
	fresh->input.decoder->merges_by_offset = true;
	fresh->input.decoder->thread.takes_references = true;
	*elements = fresh;
	return TW_OK;
}

enum tw_status record_elements_new(const struct tw_capture *capture,
				   const struct tw_decode_opts *opts, struct tw_elements **elements)
{
	TRY(tw_elements_new(capture, opts, elements));
	(*elements)->input.decoder->deformatter.kinds = TRACE_RECORDS;
	return TW_OK;
}

void tw_elements_free(struct tw_elements *elements)
{
	if (elements)
		capture_input_free(&elements->input);
	free(elements);
}

struct capture_input *elements_input(struct tw_elements *elements)
{
	return &elements->input;
}

const struct tw_losses *tw_elements_losses(struct tw_elements *elements)
{
	losses_sort(&elements->input.losses);
	return &elements->input.losses;
}

static enum tw_status make_more(struct tw_elements *elements)
{
	const struct thread_context *thread = &elements->input.decoder->thread;

	TRY(capture_input_drain(&elements->input));
	elements->next = thread->elements.items;
	elements->end = thread->elements.items + thread->elements.count;
	elements->reference = thread->element_cache.references.items;
	elements->absolute_end = elements->end_of_any = elements->reference;
	elements->payloads = thread->element_cache.payloads.items;
	return TW_OK;
}

static ALWAYS_INLINE enum tw_status replay(struct tw_elements *elements,
					   const struct tw_element **element)
{
	const uint32_t reference = *elements->reference++;
	struct tw_element *replayed = &elements->replayed;

	memcpy(&replayed->range, &elements->payloads[FIELD_GET(REFERENCE_PAYLOAD, reference)],
	       sizeof(union element_payload));
	replayed->kind = reference & REFERENCE_IS_TARGET ? TW_ELEMENT_TARGET : TW_ELEMENT_RANGE;
	replayed->offset = elements->offsets[FIELD_GET(REFERENCE_BYTE, reference)];
	*element = replayed;
	return TW_OK;
}

static ALWAYS_INLINE enum tw_status replay_relative(struct tw_elements *elements,
						    const struct tw_element **element)
{
	const uint64_t shift = elements->shifts[FIELD_GET(REFERENCE_BYTE, *elements->reference)];
	const enum tw_status status = replay(elements, element);

	element_shift(&elements->replayed, -shift);
	return status;
}

static enum tw_status begin_replay(struct tw_elements *elements, const struct element *references,
				   const struct tw_element **element)
{
	const struct element_cache *cache = &elements->input.decoder->thread.element_cache;

	elements->replayed = references->info;
	elements->end_of_any += references->number;
	elements->offsets = cache->offsets.items + references->info.offset;
	if (references->info.kind == ELEMENT_RELATIVE_REFERENCES) {
		elements->shifts = cache->shifts.items + references->info.offset;
		return replay_relative(elements, element);
	}
	elements->absolute_end = elements->end_of_any;
	return replay(elements, element);
}

static NEVER_INLINE enum tw_status take_next(struct tw_elements *elements,
					     const struct tw_element **element)
{
	if (UNLIKELY(elements->next == elements->end))
		TRY(make_more(elements));

	const struct element *next = elements->next++;

	if (next->info.kind == ELEMENT_REFERENCES || next->info.kind == ELEMENT_RELATIVE_REFERENCES)
		return begin_replay(elements, next, element);
	*element = &next->info;
	return UNLIKELY(next->info.kind == TW_ELEMENT_GAP)
		       ? losses_add_gap(&elements->input.losses, *element, 1)
		       : TW_OK;
}

enum tw_status tw_elements_next(struct tw_elements *elements, const struct tw_element **element)
{
	if (LIKELY(elements->reference < elements->absolute_end))
		return replay(elements, element);
	if (elements->reference != elements->end_of_any)
		return replay_relative(elements, element);
	return take_next(elements, element);
}
