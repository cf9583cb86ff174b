#include "analysis/history/page.h"

#include "decoder/stream/run_input.h"

struct loading {
	struct page *page;
	struct decoder *decoder;
	struct track_timeline timeline;
	uint64_t end;
	uint64_t bytes;
	uint32_t step_size;
	/* Until an item follows the last, whose counts may lie in the next window. */
	bool keeps_cycles;
};

static bool is_full(const struct loading *loading)
{
	return loading->timeline.position >= loading->end;
}

static bool is_done(const struct loading *loading)
{
	return is_full(loading) && !loading->keeps_cycles;
}

static enum tw_status take_cycles(struct loading *loading, const struct tw_element *element)
{
	struct page *page = loading->page;
	enum tw_item_event event;

	if (element->kind == TW_ELEMENT_CYCLE_COUNT && page->cycles.count) {
		uint64_t *sum = ARRAY_LAST(&page->cycles);

		*sum = element->timestamp.has_cycles
			       ? add_saturating(*sum == NO_CYCLE_COUNT ? 0 : *sum,
						element->timestamp.cycles)
			       : UNKNOWN_CYCLE_COUNT;
	} else if (element->kind == TW_ELEMENT_RANGE || element->kind == TW_ELEMENT_GAP ||
		   event_of(element, &event)) {
		loading->keeps_cycles = !is_full(loading);
		if (!ARRAY_PUSH(&page->cycles, NO_CYCLE_COUNT))
			return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status take_other(struct loading *loading, const struct tw_element *element)
{
	uint64_t timestamp = loading->timeline.timestamp;
	struct interval ended;

	if (timeline_take(&loading->timeline, loading->decoder->thread.capture, element, &ended) &&
	    !ARRAY_PUSH(&loading->page->periods, (struct page_period){ ended, timestamp }))
		return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status take_elements(struct loading *loading)
{
	const struct thread_context *thread = &loading->decoder->thread;
	struct track_timeline *timeline = &loading->timeline;
	struct page *page = loading->page;

	if (!ARRAY_RESERVE(&page->entries, thread->elements.count))
		return TW_ENOMEM;
	for (size_t i = 0; i < thread->elements.count && !is_done(loading); i++) {
		const struct tw_element *element = &thread->elements.items[i].info;
		uint64_t position = timeline->position;

		if (UNLIKELY(loading->keeps_cycles)) {
			TRY(take_cycles(loading, element));
			if (is_full(loading))
				continue;
		}
		if (element->kind == TW_ELEMENT_RANGE)
			timeline_take_range(timeline, &element->range);
		else if (element->kind != TW_ELEMENT_TARGET)
			TRY(take_other(loading, element));
		if (timeline->position == position)
			continue;

		struct page_entry *entry = &page->entries.items[page->entries.count++];

		entry->element = *element;
		entry->position = position;
		entry->sync = timeline->sync;
		entry->period = (uint32_t)page->periods.count;
		entry->context = thread->elements.items[i].context;
	}
	return TW_OK;
}

static enum tw_status read_step(struct loading *loading)
{
	const struct deformatter *deformatter = &loading->decoder->deformatter;
	uint64_t size = MIN(run_end(deformatter->run) - deformatter->offset, loading->step_size);
	uint64_t until = deformatter->offset + size;
	bool had_source = deformatter->source_count;
	enum tw_status status;

	loading->bytes += size;
	do {
		status = decoder_drain_until(loading->decoder, until);
		if (deformatter->source_count && !had_source)
			timeline_start_run(&loading->timeline);
		had_source = deformatter->source_count;
		TRY(take_elements(loading));
	} while (status == TW_OK && !is_done(loading));
	return status == TW_END ? TW_OK : status;
}

static enum tw_status read_run(struct loading *loading, const struct run *run,
			       const struct unit *unit, uint64_t offset,
			       const struct checkpoint *checkpoint)
{
	struct id_set id = { 0 };

	id_set_add(&id, run->info.framing == TW_FRAMING_NONE ? TRACE_ID_NONE : unit->info.trace_id);
	decoder_start(loading->decoder, run, offset, id);
	TRY(checkpoint_restore(checkpoint, loading->decoder));
	while (!is_done(loading) && loading->decoder->deformatter.offset < run_end(run))
		TRY(read_step(loading));
	return TW_OK;
}

static enum tw_status read_window(struct loading *loading, const struct unit *unit,
				  const struct track_window *window)
{
	const struct thread_context *thread = &loading->decoder->thread;
	const struct tw_capture *capture = thread->capture;
	const struct run *run = &capture->runs.items[window->run];

	TRY(read_run(loading, run, unit, window->offset, &window->checkpoint));
	while (!is_full(loading) && run++ != ARRAY_LAST(&capture->runs))
		if (run_is_selected(run, thread->opts) &&
		    capture_route(capture, run, unit->info.trace_id) == unit)
			TRY(read_run(loading, run, unit, run->info.offset,
				     &(struct checkpoint){ 0 }));
	/* The file has changed since it was indexed. */
	if (loading->timeline.position != loading->end)
		return TW_EIO;
	return ARRAY_PUSH(&loading->page->periods,
			  (struct page_period){ window->last, loading->timeline.timestamp })
		       ? TW_OK
		       : TW_ENOMEM;
}

static size_t memory_of(const struct page *page)
{
	return page->entries.capacity * sizeof(struct page_entry) +
	       page->periods.capacity * sizeof(struct page_period) +
	       page->cycles.capacity * sizeof(uint64_t);
}

enum tw_status page_load(struct page *page, struct decoder *decoder, const struct unit *unit,
			 const struct track_window *window, uint32_t step_size, bool keeps_cycles,
			 struct tw_history_stats *stats)
{
	struct loading loading = { page, decoder,   window->start, window->end,
				   0,	 step_size, keeps_cycles };
	size_t memory = memory_of(page);

	page->entries.count = page->periods.count = page->cycles.count = 0;

	enum tw_status status = read_window(&loading, unit, window);

	page->window = status == TW_OK ? window : NULL;
	stats->window_bytes += memory_of(page) - memory;
	stats->windows_decoded++;
	stats->items_decoded += loading.timeline.position - window->start.position;
	stats->bytes_decoded += loading.bytes;
	return status;
}

void page_free(struct page *page)
{
	ARRAY_FREE(&page->entries);
	ARRAY_FREE(&page->periods);
	ARRAY_FREE(&page->cycles);
}
