#include "decoder/history/page.h"

struct loading {
	struct page *page;
	struct reader *reader;
	struct timeline timeline;
	/* The flow's follower is a batch ahead. This copy is kept at the element being taken. */
	struct follower shadow;
	uint64_t end;
	uint64_t bytes;
};

static bool is_done(const struct loading *loading)
{
	return loading->timeline.position >= loading->end;
}

static void follow_scope(struct follower *shadow, const struct tw_element *element)
{
	const struct tw_context *context = &element->context;

	if (element->kind == TW_ELEMENT_CONTEXT)
		follower_set_context(shadow,
				     &(struct context){ .context_id = context->context_id,
							.vmid = context->vmid,
							.exception_level = context->exception_level,
							.security = (uint8_t)context->security,
							.aarch64 = context->aarch64,
							.has_context_id = context->has_context_id,
							.has_vmid = context->has_vmid,
							.known = true });
	else if (element->kind == TW_ELEMENT_TIMESTAMP)
		follower_set_timestamp(shadow, element->timestamp.value);
	else if (element->kind == TW_ELEMENT_DISCARD ||
		 (element->kind == TW_ELEMENT_GAP && !is_about_code(element->gap.reason)))
		follower_lose_track(shadow);
}

static enum tw_status take_other(struct loading *loading, const struct tw_element *element)
{
	uint64_t timestamp = loading->timeline.timestamp;
	struct interval ended;

	follow_scope(&loading->shadow, element);
	if (timeline_take(&loading->timeline, loading->reader->demux.capture, element, &ended) &&
	    !ARRAY_PUSH(&loading->page->periods, (struct period){ ended, timestamp }))
		return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status take_elements(struct loading *loading)
{
	const struct workspace *workspace = &loading->reader->workspace;
	struct timeline *timeline = &loading->timeline;
	struct page *page = loading->page;

	if (!ARRAY_RESERVE(&page->entries, workspace->elements.count))
		return TW_ENOMEM;
	for (size_t i = 0; i < workspace->elements.count && !is_done(loading); i++) {
		const struct tw_element *element = &workspace->elements.items[i];
		uint64_t position = timeline->position;

		if (element->kind == TW_ELEMENT_RANGE)
			timeline_take_range(timeline, &element->range);
		else if (element->kind != TW_ELEMENT_TARGET)
			TRY(take_other(loading, element));
		if (timeline->position == position)
			continue;

		struct entry *entry = &page->entries.items[page->entries.count++];

		entry->element = *element;
		entry->position = position;
		entry->sync = timeline->sync;
		entry->period = (uint32_t)page->periods.count;
		entry->scope = loading->shadow.scope;
	}
	return workspace_status(workspace);
}

static enum tw_status read_run(struct loading *loading)
{
	struct reader *reader = loading->reader;
	const struct demux *demux = &reader->demux;

	while (!is_done(loading) && demux->stop != DEMUX_END) {
		uint64_t offset = demux->offset;
		bool had_source = demux->source_count;

		TRY(reader_step(reader));
		loading->bytes += demux->offset - offset;
		if (demux->source_count && !had_source)
			timeline_start_run(&loading->timeline);
		for (bool more = demux->source_count; more && !is_done(loading);) {
			loading->shadow = reader->flows[0].follower;
			more = reader_decode(reader, 0, NULL);
			TRY(take_elements(loading));
		}
	}
	return TW_OK;
}

static enum tw_status read_window(struct loading *loading, const struct unit *unit,
				  const struct window *window)
{
	struct reader *reader = loading->reader;
	const struct tw_capture *capture = reader->demux.capture;
	const struct run *run = &capture->runs.items[window->run];

	TRY(reader_resume(reader, run, unit, window->offset, window->checkpoint));
	TRY(read_run(loading));
	while (!is_done(loading) && run++ != ARRAY_LAST(&capture->runs)) {
		if (!run_is_selected(run, reader->demux.opts) ||
		    capture_route(capture, run, unit->info.trace_id) != unit)
			continue;
		TRY(reader_resume(reader, run, unit, run->info.offset, NULL));
		TRY(read_run(loading));
	}
	/* The file has changed since it was indexed. */
	if (loading->timeline.position != loading->end)
		return TW_EIO;
	return ARRAY_PUSH(&loading->page->periods,
			  (struct period){ window->last, loading->timeline.timestamp })
		       ? TW_OK
		       : TW_ENOMEM;
}

static size_t memory_of(const struct page *page)
{
	return page->entries.capacity * sizeof(struct entry) +
	       page->periods.capacity * sizeof(struct period);
}

enum tw_status page_load(struct page *page, struct reader *reader, const struct unit *unit,
			 const struct window *window, struct tw_history_stats *stats)
{
	struct loading loading = { page, reader, window->start, .end = window->end };
	size_t memory = memory_of(page);

	page->entries.count = page->periods.count = 0;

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
}
