/*
 * A line's instructions can be scattered over a function, and run unequally often. Its count in one
 * copy of the function is that of its busiest instruction. The copies are then added up.
 */
#include "analysis/coverage/coverage.h"

#include "analysis/coverage/listing.h"
#include "analysis/source/copies.h"
#include "image/binary.h"

struct survey {
	struct coverage *coverage;
	const struct tw_binary *binary;
	struct executed executed;
	struct function_copies copies;
	struct table line_facts; /* a copy and a line to 1 + an index into the facts */
	struct table positions;	 /* a file and a line to a number of their own */
	struct table entered;	 /* an entry and a copy's positions to whether they have a fact */
};

static enum tw_status add_fact(struct survey *survey, struct coverage_fact fact)
{
	return ARRAY_PUSH(&survey->coverage->facts, fact) ? TW_OK : TW_ENOMEM;
}

/* A number that no other position has; 0 if memory ran out. */
static uint64_t number_of(struct survey *survey, struct source_position position)
{
	return table_ordinal(&survey->positions, (uintptr_t)position.file, position.line);
}

/* owner is the copy that the line is in, or else its symbol. */
static enum tw_status note_line(struct survey *survey, const void *owner,
				struct source_position position, uint64_t count)
{
	uint64_t line = number_of(survey, position);
	uint64_t *number = line ? table_put(&survey->line_facts, (uintptr_t)owner, line) : NULL;

	if (!number)
		return TW_ENOMEM;
	if (!*number) {
		TRY(add_fact(survey, (struct coverage_fact){ .file = position.file,
							     .line = position.line,
							     .kind = COVERAGE_LINE }));
		*number = survey->coverage->facts.count;
	}

	struct coverage_fact *fact = &survey->coverage->facts.items[*number - 1];

	fact->count = MAX(fact->count, count);
	return TW_OK;
}

static enum tw_status add_function(struct survey *survey, const char *name,
				   struct source_position position, uint64_t count)
{
	return add_fact(survey, (struct coverage_fact){ .file = position.file,
							.line = position.line,
							.kind = COVERAGE_FUNCTION,
							.count = count,
							.name = name });
}

static bool is_described(const struct function_copy *copy)
{
	return copy && copy->name && copy->declared.file;
}

/* Assembly, and code whose .dwo file is missing, has functions that only symbols tell of. */
static enum tw_status note_instruction(struct survey *survey, struct source_position position,
				       const struct counted_instruction *instruction)
{
	const struct function_copy *copy =
		function_copies_at(&survey->copies, instruction->address);
	const struct tw_symbol *symbol =
		is_described(copy) ? NULL : tw_binary_symbol(survey->binary, instruction->address);

	if (symbol && symbol->address == instruction->address)
		TRY(add_function(survey, symbol->name, position,
				 executed_entries(&survey->executed, symbol)));
	if (instruction_is_conditional(instruction))
		TRY(add_fact(survey,
			     (struct coverage_fact){ .file = position.file,
						     .line = position.line,
						     .kind = COVERAGE_BRANCH,
						     .count = instruction->count,
						     .taken = instruction->taken,
						     .serial = survey->coverage->facts.count }));
	return note_line(survey, copy ? (const void *)copy : symbol, position, instruction->count);
}

static enum tw_status visit_line(void *context, const struct source_line *line)
{
	struct survey *survey = context;
	struct listing_item item;

	for (uint64_t at = line->start; at - line->start < line->end - line->start;
	     at += item.instruction.size) {
		TRY(listing_read(&survey->executed, at, &item));
		if (!item.instruction.size)
			break;
		if (!item.is_data)
			TRY(note_instruction(survey,
					     (struct source_position){ line->file, line->number },
					     &item.instruction));
	}
	return TW_OK;
}

/* A part that gcc splits off a function is entered from the rest of it, which is no call. */
static uint64_t entries_of(const struct survey *survey, const struct function_copy *copy)
{
	const struct tw_symbol *symbol = tw_binary_symbol(survey->binary, copy->entry);
	const struct executed *executed = &survey->executed;
	const struct counted_instruction *first = executed_at(executed, copy->entry);

	if (copy->caller == NO_COPY && symbol && symbol->address == copy->entry)
		return strstr(symbol->name, ".part.") ? 0 : executed_entries(executed, symbol);
	return first ? first->count : 0;
}

/*
 * Every unit that has an inline function can describe the one copy that the linker kept. The last
 * description is the one that function_copies_at() gives, so the copies are taken last to first.
 */
static enum tw_status note_copy(struct survey *survey, const struct function_copy *copy)
{
	uint64_t declared = number_of(survey, copy->declared);
	uint64_t called = number_of(survey, copy->called);
	uint64_t *seen = table_put(&survey->entered, copy->entry, declared << 32 | called);

	if (!declared || !called || !seen)
		return TW_ENOMEM;
	if ((*seen)++)
		return TW_OK;

	uint64_t entries = entries_of(survey, copy);

	if (is_described(copy)) {
		TRY(add_function(survey, copy->name, copy->declared, entries));
		TRY(note_line(survey, copy, copy->declared, entries));
	}
	/* The line of an inlined call may have no instruction of its own. */
	if (copy->called.file)
		TRY(note_line(survey, &survey->copies.copies.items[copy->caller], copy->called,
			      entries));
	return TW_OK;
}

static enum tw_status take_survey(struct survey *survey, const struct tw_binary_counts *counts)
{
	struct source_lines *lines = &survey->coverage->lines;

	TRY(executed_init(&survey->executed, counts));
	TRY(function_copies_read(&survey->copies, lines, survey->binary));
	TRY(source_lines_walk(lines, survey->binary, visit_line, survey));
	for (size_t i = survey->copies.copies.count; i--;)
		TRY(note_copy(survey, &survey->copies.copies.items[i]));
	return TW_OK;
}

enum tw_status coverage_add(struct coverage *coverage, const struct tw_binary_counts *counts)
{
	struct survey survey = { .coverage = coverage, .binary = counts->binary };
	enum tw_status status = take_survey(&survey, counts);

	executed_free(&survey.executed);
	function_copies_free(&survey.copies);
	table_free(&survey.line_facts);
	table_free(&survey.positions);
	table_free(&survey.entered);
	return status;
}

static int compare_facts(const void *left, const void *right)
{
	const struct coverage_fact *a = left, *b = right;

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
	struct coverage_fact *kept = coverage->facts.items;

	ARRAY_SORT(&coverage->facts, compare_facts);
	for (size_t i = 1; i < coverage->facts.count; i++) {
		const struct coverage_fact *fact = &coverage->facts.items[i];

		if (compare_facts(kept, fact))
			*++kept = *fact;
		else
			kept->count = add_saturating(kept->count, fact->count);
	}
	if (coverage->facts.count)
		coverage->facts.count = (size_t)(kept - coverage->facts.items) + 1;
}

void coverage_free(struct coverage *coverage)
{
	ARRAY_FREE(&coverage->facts);
	source_lines_free(&coverage->lines);
}
