/*
 * A line's instructions can be scattered over a function, and run unequally often. Its count in one
 * instance of the function is that of its busiest instruction. The instances are then added up.
 */
#include "analysis/coverage/coverage.h"

#include "analysis/coverage/listing.h"
#include "analysis/source/instances.h"
#include "image/binary.h"

struct coverage_collector {
	struct coverage *coverage;
	const struct tw_binary *binary;
	struct executed executed;
	struct instance_range innermost; /* of the latest instruction */
	struct table line_items;	 /* an instance and a line to 1 + an index into the items */
	struct table positions;		 /* a file and a line to a number of their own */
	struct table entered; /* an entry and its positions to whether they have an item */
};

static enum tw_status add_item(struct coverage_collector *collector, struct coverage_item item)
{
	return ARRAY_PUSH(&collector->coverage->items, item) ? TW_OK : TW_ENOMEM;
}

/* A number that no other position has; 0 if memory ran out. */
static uint64_t number_of(struct coverage_collector *collector, struct source_position position)
{
	return table_ordinal(&collector->positions, (uintptr_t)position.file, position.line);
}

/* owner is the instance that the line is in, or else its symbol. */
static enum tw_status note_line(struct coverage_collector *collector, const void *owner,
				struct source_position position, uint64_t count)
{
	uint64_t line = number_of(collector, position);
	uint64_t *number = line ? table_put(&collector->line_items, (uintptr_t)owner, line) : NULL;

	if (!number)
		return TW_ENOMEM;
	if (!*number) {
		TRY(add_item(collector, (struct coverage_item){ .file = position.file,
								.line = position.line,
								.kind = COVERAGE_LINE }));
		*number = collector->coverage->items.count;
	}

	struct coverage_item *item = &collector->coverage->items.items[*number - 1];

	item->count = MAX(item->count, count);
	return TW_OK;
}

static enum tw_status add_function(struct coverage_collector *collector, const char *name,
				   struct source_position position, uint64_t count)
{
	return add_item(collector, (struct coverage_item){ .file = position.file,
							   .line = position.line,
							   .kind = COVERAGE_FUNCTION,
							   .count = count,
							   .name = name });
}

static bool is_described(const struct function_instance *instance)
{
	return instance && instance_name(instance) && instance->declared.file;
}

/* Assembly, and code whose .dwo file is missing, has functions that only symbols tell of. */
static enum tw_status note_instruction(struct coverage_collector *collector,
				       struct source_position position,
				       const struct counted_instruction *instruction)
{
	if (instruction->address >= collector->innermost.end)
		TRY(function_instances_find(&collector->coverage->lines, collector->binary,
					    instruction->address, &collector->innermost));

	const struct function_instance *instance = collector->innermost.instance;
	const struct tw_symbol *symbol =
		is_described(instance) ? NULL
				       : tw_binary_symbol(collector->binary, instruction->address);

	if (symbol && symbol->address == instruction->address)
		TRY(add_function(collector, symbol->name, position,
				 executed_entries(&collector->executed, symbol)));
	if (instruction_is_conditional(instruction))
		TRY(add_item(collector,
			     (struct coverage_item){ .file = position.file,
						     .line = position.line,
						     .kind = COVERAGE_BRANCH,
						     .count = instruction->count,
						     .taken = instruction->taken,
						     .serial = collector->coverage->items.count }));
	return note_line(collector, instance ? (const void *)instance : symbol, position,
			 instruction->count);
}

static enum tw_status visit_line(void *context, const struct source_line *line)
{
	struct coverage_collector *collector = context;
	struct listing_item item;

	for (uint64_t at = line->start; at - line->start < line->end - line->start;
	     at += item.instruction.size) {
		TRY(listing_read(&collector->executed, at, &item));
		if (!item.instruction.size)
			break;
		if (!item.is_data)
			TRY(note_instruction(
				collector, (struct source_position){ line->file, line->number, 0 },
				&item.instruction));
	}
	return TW_OK;
}

/* A part that gcc splits off a function is entered from the rest of it, which is no call. */
static uint64_t entries_of(const struct coverage_collector *collector,
			   const struct function_instance *instance)
{
	const struct tw_symbol *symbol = tw_binary_symbol(collector->binary, instance->entry);
	const struct executed *executed = &collector->executed;
	const struct counted_instruction *first = executed_at(executed, instance->entry);

	if (!instance->caller && symbol && symbol->address == instance->entry)
		return strstr(symbol->name, ".part.") ? 0 : executed_entries(executed, symbol);
	return first ? first->count : 0;
}

/* Of several descriptions of one instance, the first counts. */
static enum tw_status visit_instance(void *context, const struct function_instance *instance)
{
	struct coverage_collector *collector = context;
	uint64_t declared = number_of(collector, instance->declared);
	uint64_t called = number_of(collector, instance->called);
	uint64_t *seen = table_put(&collector->entered, instance->entry, declared << 32 | called);

	if (!declared || !called || !seen)
		return TW_ENOMEM;
	if ((*seen)++)
		return TW_OK;

	uint64_t entries = entries_of(collector, instance);

	if (is_described(instance)) {
		TRY(add_function(collector, instance_name(instance), instance->declared, entries));
		TRY(note_line(collector, instance, instance->declared, entries));
	}
	/* The line of an inlined call may have no instruction of its own. */
	if (instance->called.file)
		TRY(note_line(collector, instance->caller, instance->called, entries));
	return TW_OK;
}

static enum tw_status collect(struct coverage_collector *collector,
			      const struct tw_binary_counts *counts)
{
	struct source_lines *lines = &collector->coverage->lines;

	TRY(executed_init(&collector->executed, counts));
	TRY(source_lines_walk(lines, collector->binary, visit_line, collector));
	return function_instances_walk(lines, collector->binary, visit_instance, collector);
}

enum tw_status coverage_add(struct coverage *coverage, const struct tw_binary_counts *counts)
{
	struct coverage_collector collector = { .coverage = coverage, .binary = counts->binary };
	enum tw_status status = collect(&collector, counts);

	executed_free(&collector.executed);
	table_free(&collector.line_items);
	table_free(&collector.positions);
	table_free(&collector.entered);
	return status;
}

static int compare_items(const void *left, const void *right)
{
	const struct coverage_item *a = left, *b = right;

	if (a->file != b->file)
		return strcmp(a->file, b->file);
	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);

	int by_name = a->kind == COVERAGE_FUNCTION ? strcmp(a->name, b->name) : 0;

	if (by_name)
		return by_name;
	return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->serial, b->serial);
}

void coverage_sum(struct coverage *coverage)
{
	struct coverage_item *kept = coverage->items.items;

	ARRAY_SORT(&coverage->items, compare_items);
	for (size_t i = 1; i < coverage->items.count; i++) {
		const struct coverage_item *item = &coverage->items.items[i];

		if (compare_items(kept, item))
			*++kept = *item;
		else
			kept->count = add_saturating(kept->count, item->count);
	}
	if (coverage->items.count)
		coverage->items.count = (size_t)(kept - coverage->items.items) + 1;
}

void coverage_free(struct coverage *coverage)
{
	ARRAY_FREE(&coverage->items);
	source_lines_free(&coverage->lines);
}
