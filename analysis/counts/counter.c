#include "analysis/counts/counter.h"

#include "analysis/counts/block_counts.h"
#include "decoder/stream/run_input.h"

void losses_by_source_drop(struct losses_by_source *losses, struct id_set ids)
{
	ARRAY_FOR(source, &losses->sources) {
		if (id_set_has(ids, source->id))
			losses_free(&source->losses);
	}
}

void losses_by_source_free(struct losses_by_source *losses)
{
	losses_by_source_drop(losses, ALL_IDS);
	ARRAY_FREE(&losses->sources);
}

/* NULL if memory ran out. */
static struct tw_losses *losses_of_source(struct losses_by_source *losses, uint8_t id)
{
	ARRAY_FOR(source, &losses->sources)
		if (source->id == id)
			return &source->losses;
	if (!ARRAY_PUSH(&losses->sources, (struct source_losses){ .id = id }))
		return NULL;
	return &ARRAY_LAST(&losses->sources)->losses;
}

enum tw_status counter_init(struct counter *counter, const struct tw_capture *capture,
			    const struct tw_decode_opts *opts, uint64_t trace_size)
{
	*counter = (struct counter){ .decoder = decoder_new(capture, opts, SINK_COUNTS, trace_size),
				     .table = { .wraps = true } };
	return counter->decoder ? TW_OK : TW_ENOMEM;
}

void counter_free(struct counter *counter)
{
	decoder_free(counter->decoder);
	count_table_free(&counter->table);
}

static enum tw_status count_range(struct count_table *table, const struct tw_range *range,
				  uint64_t weight)
{
	uint64_t end = range->binary_start + (range->end - range->start);

	return count_table_add_range(
		table, range->binary,
		&(struct tw_range_count){
			.start = range->binary_start,
			.last = end - range->last_size,
			.end = end,
			.count = weight,
			.not_taken = is_branch(range->waypoint) && !range->taken ? weight : 0,
			.instructions = range->instructions,
			.isa = range->isa,
		});
}

static enum tw_status count_target(struct count_table *table, const struct tw_target *target,
				   uint64_t weight)
{
	return count_table_add_branch(table, target->from_binary,
				      &(struct tw_branch_count){
					      .from = target->from,
					      .to = target->binary_address,
					      .to_binary = target->binary,
					      .count = weight,
				      });
}

static bool is_same_gap(const struct tw_element *element, const struct tw_gap *gap)
{
	return element->kind == TW_ELEMENT_GAP && element->gap.reason == gap->reason &&
	       element->gap.binary == gap->binary && element->gap.detail == gap->detail &&
	       !element->gap.bytes;
}

/* Code that has no image gives a gap for every address, so a row of equal ones is added at once. */
static enum tw_status count_gaps(const struct element **element, const struct element *end,
				 struct tw_losses *losses)
{
	const struct tw_element *first = &(*element)->info;
	uint64_t count = 1;

	for (; *element + 1 < end && is_same_gap(&(*element)[1].info, &first->gap); ++*element)
		count++;
	return losses ? losses_add_gap(losses, first, count) : TW_OK;
}

enum tw_status count_elements(const struct thread_context *thread, struct count_table *table,
			      struct tw_losses *losses)
{
	const struct element *end = thread->elements.items + thread->elements.count;
	const uint64_t weight = thread->weight;

	for (const struct element *element = thread->elements.items; element < end; element++) {
		const struct tw_element *info = &element->info;

		if (info->kind == TW_ELEMENT_GAP)
			TRY(count_gaps(&element, end, losses));
		else if (info->kind == TW_ELEMENT_RANGE)
			TRY(count_range(table, &info->range, weight));
		else if (!info->target.of_exception)
			TRY(count_target(table, &info->target, weight));
	}
	return TW_OK;
}

static enum tw_status count_until(struct counter *counter, uint64_t offset,
				  struct losses_by_source *by_source)
{
	struct decoder *decoder = counter->decoder;
	enum tw_status status;

	while ((status = decoder_drain_until(decoder, offset)) == TW_OK) {
		struct tw_losses *losses =
			by_source ? losses_of_source(by_source, decoder_source(decoder)->id) : NULL;

		if (by_source && !losses)
			return TW_ENOMEM;
		TRY(count_elements(&decoder->thread, &counter->table, losses));
	}
	return status == TW_END ? TW_OK : status;
}

enum tw_status counter_advance(struct counter *counter, uint64_t offset, uint64_t weight,
			       struct losses_by_source *losses)
{
	struct deformatter *deformatter = &counter->decoder->deformatter;
	struct tw_losses of_framing = { 0 };
	enum tw_status status;

	counter->has_news = true;
	counter->decoder->thread.weight = weight;
	deformatter->losses =
		losses && id_set_has(deformatter->ids, FRAMING_ID) ? &of_framing : NULL;
	status = count_until(counter, offset, losses);
	deformatter->losses = NULL;
	if (status == TW_OK && of_framing.entries.count) {
		struct tw_losses *kept = losses_of_source(losses, FRAMING_ID);

		status = kept ? losses_add_all(kept, &of_framing) : TW_ENOMEM;
	}
	losses_free(&of_framing);
	return status;
}

enum tw_status counter_finish(struct counter *counter)
{
	struct thread_context *thread = &counter->decoder->thread;

	counter->has_news = false;
	thread_context_release_caches(thread);
	TRY(block_counts_move(&thread->segments.counts, &counter->table));
	TRY(count_table_sort(&counter->table));
	return thread_context_status(thread);
}
