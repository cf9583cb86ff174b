#include "formats/write/html/listing.h"

#include "analysis/coverage/listing.h"
#include "analysis/source/demangle.h"
#include "base/sort.h"
#include "formats/write/html/parts.h"

#include <stdio.h>

enum {
	MAX_IDLE_SIZE = 256, /* more code than this that never ran is one row */
	MAX_TARGETS = 4,
	CONTEXT_LINES = 2,
	MAX_LINES_BETWEEN = 12, /* that have no code, and are shown all the same */
	MAX_TEXT_SIZE = 400,
};

struct listed_position {
	uint64_t order; /* the number of its file, and then its line */
	struct inline_frame frame;
	size_t caller; /* 1 + an index, or 0 */
};

struct listing_writer {
	struct out *out;
	struct listing_context *context;
	const struct routine *routine;
	const struct executed *executed;
	ARRAY(struct listed_position) positions;
	struct table position_numbers;
	struct table file_numbers;
};

/* *number becomes 1 + an index into the positions, or 0 for code without a line or a function. */
static enum tw_status number_position(struct listing_writer *writer, struct inline_frame frame,
				      size_t *number)
{
	struct listed_position position = { .frame = frame };

	*number = 0;
	if (!frame.function && !frame.at.file)
		return TW_OK;
	if (frame.function && frame.function->caller)
		TRY(number_position(writer, inline_frame_caller(frame), &position.caller));

	uint64_t file = table_ordinal(&writer->file_numbers, (uintptr_t)frame.at.file, 0);

	position.order = file << 32 | frame.at.line;
	*number = TABLE_NUMBER(&writer->position_numbers, (uintptr_t)frame.function, position.order,
			       &writer->positions, position);
	return file && *number ? TW_OK : TW_ENOMEM;
}

/* A JSON string, of no more than is worth showing in a row. */
static void print_shortened(struct out *out, const char *text)
{
	char start[MAX_TEXT_SIZE + sizeof("...")];

	snprintf(start, sizeof(start), "%.*s%s", MAX_TEXT_SIZE, text,
		 strnlen(text, MAX_TEXT_SIZE + 1) > MAX_TEXT_SIZE ? "..." : "");
	out_json_string(out, start);
}

static void print_target(const struct listing_writer *writer, struct json_array *targets,
			 const struct tw_branch_count *edge)
{
	const struct tw_binary *binary = edge->to_binary;
	const uint64_t *number = table_find(&writer->context->binary_numbers, (uintptr_t)binary, 0);
	const struct tw_symbol *symbol = binary ? tw_binary_symbol(binary, edge->to) : NULL;
	struct out *out = writer->out;
	struct demangled room;

	json_array_item(targets, "{\"count\":");
	out_decimal(out, edge->count);
	if (number)
		json_number(out, "binary", *number - 1);
	if (binary)
		json_hex(out, "address", edge->to);
	if (symbol && symbol != writer->routine->symbol) {
		json_key(out, "function");
		print_shortened(out, abridge(demangle_briefly(symbol->name, &room), &room));
		json_number(out, "symbol_offset", edge->to - symbol->address);
	}
	out_char(out, '}');
}

static void print_branch(const struct listing_writer *writer,
			 const struct counted_instruction *branch)
{
	const struct tw_binary_counts *counts = writer->executed->counts;
	const struct tw_branch_count direct = { .to = instruction_target(branch),
						.to_binary = counts->binary };
	const struct tw_branch_count *top[MAX_TARGETS + 1] = { &direct };
	size_t found = branch->waypoint == TW_WAYPOINT_DIRECT
			       ? 1
			       : commonest_edges(counts, branch->address, top, MAX_TARGETS);
	struct json_array targets = { .out = writer->out };

	out_char(writer->out, ',');
	if (instruction_is_conditional(branch))
		out_decimal(writer->out, branch->taken);
	else
		out_text(writer->out, "null");
	out_text(writer->out, ",[");
	for (size_t i = 0; i < MIN(found, MAX_TARGETS); i++)
		print_target(writer, &targets, top[i]);
	out_text(writer->out, "],");
	out_decimal(writer->out, found);
}

/* All of a row but its offset. */
static enum tw_status print_item(struct listing_writer *writer, const struct listing_item *item)
{
	const struct counted_instruction *instruction = &item->instruction;
	struct json_array rest = { writer->out, .has_items = true };
	struct instruction_text text;
	struct inline_stack stack = { 0 };
	size_t position;

	TRY(listing_text(writer->executed, item, &text));
	if (!item->is_data)
		TRY(inline_stack_find(&writer->context->lines, writer->executed->counts->binary,
				      instruction->address, &stack));
	TRY(number_position(writer, stack.innermost, &position));
	json_array_item(&rest, "");
	out_json_string(writer->out, text.text);
	JSON_ARRAY_ADD(&rest, instruction->count, position);
	if (is_branch(instruction->waypoint))
		print_branch(writer, instruction);
	return TW_OK;
}

static enum tw_status print_rows(struct listing_writer *writer)
{
	const struct routine *routine = writer->routine;
	struct json_array rows = json_array_begin(writer->out, "rows");
	struct listing_item item;

	for (uint64_t at = routine->start; at < routine->end;) {
		const struct counted_instruction *next = executed_from(writer->executed, at);
		uint64_t idle = (next ? MIN(next->address, routine->end) : routine->end) - at;

		TRY(listing_read(writer->executed, at, &item));
		json_array_item(&rows, "[");
		out_decimal(writer->out, at - routine->start);
		if (idle > MAX_IDLE_SIZE || !item.instruction.size) {
			out_text(writer->out, ",\"\",0,0");
			at += MAX(idle, 1);
		} else {
			TRY(print_item(writer, &item));
			at += item.instruction.size;
		}
		out_char(writer->out, ']');
	}
	json_array_end(&rows);
	return TW_OK;
}

static void print_positions(const struct listing_writer *writer)
{
	struct json_array positions = json_array_begin(writer->out, "positions");
	struct demangled room;

	ARRAY_FOR(position, &writer->positions) {
		const struct inline_frame *frame = &position->frame;

		json_array_item(&positions, "{\"line\":");
		out_decimal(writer->out, frame->at.line);
		json_string(writer->out, "file", frame->at.file);
		if (frame->function)
			json_string(writer->out, "function",
				    instance_short_name(frame->function, &room));
		json_number(writer->out, "caller", position->caller);
		out_char(writer->out, '}');
	}
	json_array_end(&positions);
}

/* A line that has code, and those around it. *next is the first that has not been printed. */
static enum tw_status print_lines_around(struct listing_writer *writer, struct json_array *lines,
					 struct source_position at, uint64_t *next)
{
	const char *text;

	if (*next == 1 || at.line > *next + MAX_LINES_BETWEEN)
		*next = MAX(at.line, CONTEXT_LINES + 1) - CONTEXT_LINES;
	TRY(source_texts_line(&writer->context->texts, at.file, at.line, &text));
	if (!text) {
		json_array_item(lines, "[");
		out_decimal(writer->out, at.line);
		out_text(writer->out, ",null]");
	}
	for (; text && *next <= (uint64_t)at.line + CONTEXT_LINES; ++*next) {
		TRY(source_texts_line(&writer->context->texts, at.file, (uint32_t)*next, &text));
		if (!text)
			break;
		json_array_item(lines, "[");
		out_decimal(writer->out, *next);
		out_char(writer->out, ',');
		print_shortened(writer->out, text);
		out_char(writer->out, ']');
	}
	return TW_OK;
}

/* The lines of some positions, which are of one file and in order. */
static enum tw_status print_source(struct listing_writer *writer, struct json_array *sources,
				   size_t first, size_t end)
{
	const struct listed_position *positions = writer->positions.items;
	uint64_t next = 1;

	json_array_item(sources, "{\"file\":");
	out_json_string(writer->out, positions[first].frame.at.file);

	struct json_array lines = json_array_begin(writer->out, "lines");

	for (size_t i = first; i < end; i++)
		if (i == first || positions[i].order != positions[i - 1].order)
			TRY(print_lines_around(writer, &lines, positions[i].frame.at, &next));
	out_text(writer->out, "]}");
	return TW_OK;
}

/* It reorders the positions. The function's own file was met first, and so comes first. */
static enum tw_status print_sources(struct listing_writer *writer)
{
	struct listed_position *positions = writer->positions.items;
	struct json_array sources = json_array_begin(writer->out, "sources");
	size_t count = writer->positions.count;

	if (!sort_by_first_word(positions, count, sizeof(*positions), NULL))
		return TW_ENOMEM;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       positions[end].frame.at.file == positions[first].frame.at.file)
			end++;
		if (positions[first].frame.at.file)
			TRY(print_source(writer, &sources, first, end));
	}
	json_array_end(&sources);
	return TW_OK;
}

enum tw_status html_print_listing(struct out *out, struct listing_context *context,
				  const struct routine *routine)
{
	struct listing_writer writer = {
		out, context, routine,
		.executed = &context->routines.binaries.items[routine->binary]
	};
	struct demangled room;

	json_begin(out, "listing");
	if (routine->symbol)
		json_string(out, "function", demangle(routine->symbol->name, &room));

	enum tw_status status = print_rows(&writer);

	print_positions(&writer);
	if (status == TW_OK)
		status = print_sources(&writer);
	json_end(out);
	ARRAY_FREE(&writer.positions);
	table_free(&writer.position_numbers);
	table_free(&writer.file_numbers);
	return status;
}
