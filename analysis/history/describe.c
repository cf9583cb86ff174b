/* Makes the public item of one place in a span. */
#include "analysis/history/history.h"

#include "disasm/it_block.h"

enum {
	HALFWORD = 2,
	WORD = 4,
};

struct spot {
	const struct tw_binary *binary; /* NULL: there is no code */
	uint64_t address;		/* in the binary */
	const uint8_t *bytes;
	uint64_t size;
};

static struct spot spot_at(struct tw_history *history, uint64_t address)
{
	struct blocks *blocks = &history->decoder->thread.blocks;
	const struct code_region *region =
		blocks_region(blocks, history->span.entry->context, address);
	const struct code_section *section = &blocks->sections.items[region->section];
	uint64_t distance = address - region->start;

	if (!region->section || !blocks_fetch(blocks, section, distance, 1))
		return (struct spot){ 0 };
	return (struct spot){ section->binary, section->address + distance,
			      section->bytes + distance, section->size - distance };
}

/* Bytes that cannot be read stay as they are. */
static struct spot fetch(struct tw_history *history, uint64_t distance, uint8_t *bytes, size_t size)
{
	uint64_t start = history->span.entry->element.range.start;
	struct spot first = spot_at(history, start + distance);

	if (LIKELY(first.size >= size)) {
		memcpy(bytes, first.bytes, size);
		return first;
	}
	for (size_t i = 0; i < size; i++) {
		struct spot next = spot_at(history, start + distance + i);

		if (next.size)
			bytes[i] = *next.bytes;
	}
	return first;
}

/* T32 can be read only forwards, so a range is measured once for all moves inside it. */
static enum tw_status measure_t32(struct tw_history *history)
{
	const struct item_span *span = &history->span;
	uint32_t distance = 0;

	if (history->starts_of == span->id + 1)
		return TW_OK;
	history->starts.count = history->starts_of = 0;
	if (!ARRAY_RESERVE(&history->starts, span->size + 1))
		return TW_ENOMEM;
	for (uint64_t i = 0; i < span->size; i++) {
		uint8_t first[HALFWORD] = { 0 };

		history->starts.items[i] = distance;
		fetch(history, distance, first, HALFWORD);
		distance += t32_size(first);
	}
	history->starts.items[span->size] = distance;
	history->starts_of = span->id + 1;
	return TW_OK;
}

static void set_address(struct tw_item *item, uint64_t address, struct spot spot)
{
	item->address = address;
	item->binary = spot.binary;
	item->binary_address = spot.address;
}

static enum tw_status describe_instruction(struct tw_history *history, uint64_t number)
{
	const struct tw_range *range = &history->span.entry->element.range;
	struct tw_instruction *instruction = &history->item.instruction;
	uint64_t distance = number * WORD;

	history->item.kind = TW_ITEM_INSTRUCTION;
	instruction->isa = range->isa;
	instruction->size = WORD;
	if (range->isa == TW_ISA_T32) {
		TRY(measure_t32(history));
		distance = history->starts.items[number];
		if (history->starts.items[number + 1] == distance + HALFWORD)
			instruction->size = HALFWORD;
	}
	if (number + 1 == range->instructions) {
		instruction->waypoint = range->waypoint;
		instruction->branch_flags = range->branch_flags;
		instruction->taken = range->taken;
	}
	set_address(&history->item, range->start + distance,
		    fetch(history, distance, instruction->bytes, instruction->size));
	return TW_OK;
}

static void describe_event(struct tw_history *history, const struct tw_element *element)
{
	struct tw_item *item = &history->item;

	if (item->event == TW_EVENT_CONTEXT)
		item->context = element->context;
	else if (item->event == TW_EVENT_UNKNOWN_PATH)
		item->unknown_path = element->unknown_path;
	else if (item->event == TW_EVENT_EXCEPTION)
		item->exception = element->exception;
	if (item->event == TW_EVENT_EXCEPTION && item->exception.has_return_address)
		set_address(item, item->exception.return_address,
			    spot_at(history, item->exception.return_address));
}

enum tw_status history_describe(struct tw_history *history, uint64_t id)
{
	const struct page_entry *entry = history->span.entry;
	const struct tw_element *element = &entry->element;
	struct tw_item *item = &history->item;

	memset(item, 0, sizeof(*item));
	item->id = id;
	item->kind = TW_ITEM_EVENT;
	item->unit = element->unit;
	item->run = element->run;
	item->offset = element->offset;
	item->has_sync = entry->sync;
	item->sync_offset = entry->sync - item->has_sync;
	item->timestamp = history->page->periods.items[entry->period].timestamp;
	item->time = history_time(history, id);
	if (history->span.is_cpu_change) {
		item->event = TW_EVENT_CPU_CHANGE;
		item->order_unknown = history->part->order_is_unknown;
	} else if (element->kind == TW_ELEMENT_RANGE) {
		TRY(describe_instruction(history, id - history->span.id));
	} else if (event_of(element, &item->event)) {
		describe_event(history, element);
	} else {
		item->kind = TW_ITEM_ERROR;
		item->error = element->gap;
		item->fatal = is_fatal(element->gap.reason);
		if (is_about_code(element->gap.reason))
			set_address(item, element->gap.address,
				    spot_at(history, element->gap.address));
	}
	return thread_context_status(&history->decoder->thread);
}
