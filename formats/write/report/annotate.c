/* Prints a function's instructions with their source lines and counts. */
#include "analysis/coverage/matches.h"
#include "analysis/names.h"
#include "analysis/source/demangle.h"
#include "analysis/source/text.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/report.h"
#include "formats/write/text/escape.h"
#include "formats/write/text/inlined.h"

#include <inttypes.h>

enum {
	INSTRUCTION_WIDTH = 32, /* what is said of a branch begins after this */
	MAX_TARGETS_SHOWN = 4,	/* of an indirect branch */
};

struct annotation {
	const struct report *report;
	struct out *out;
	struct matches matches;
	struct source_lines lines;
	struct source_texts texts;
	struct table_writer table; /* unless the format is text */
};

/* clang-format off */
static const struct table_column columns[] = {
	PLACE_COLUMNS,
	{ .key = "text" },
	{ .key = "count" },
	{ .key = "taken" },
	{ .key = "not_taken" },
	{ .key = "to" },
	INLINED_NAME_COLUMNS,
	{ 0 },
};
/* clang-format on */

static const struct tw_binary *binary_of(const struct match *match)
{
	return match->executed->counts->binary;
}

static void print_row(struct annotation *annotation, const struct match *match,
		      const struct listing_item *item, const char *text)
{
	const struct counted_instruction *instruction = &item->instruction;
	struct table_writer *table = &annotation->table;

	cell_place(table, &annotation->lines, binary_of(match), instruction->address);
	cell_string(table, text);
	cell_count_if(table, !item->is_data, instruction->count);
	cell_count_if(table, is_branch(instruction->waypoint), instruction->taken);
	cell_count_if(table, is_branch(instruction->waypoint),
		      instruction->count - instruction->taken);
	if (instruction->waypoint == TW_WAYPOINT_DIRECT)
		cell_address(table, instruction_target(instruction));
	else
		cell_blank(table);
	cell_inlined_name(table, &annotation->lines, binary_of(match), instruction->address);
}

/* Inside the function that is listed, the offset alone. */
static void print_destination(struct out *out, const struct match *match,
			      const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *symbol = binary ? tw_binary_symbol(binary, address) : NULL;
	struct demangled room;

	if (!binary) {
		out_text(out, "[no code]");
		return;
	}
	if (!symbol)
		out_0x(out, address);
	else if (symbol != match->symbol || address == symbol->address)
		out_safe(out, abridge(demangle_briefly(symbol->name, &room), &room));
	if (symbol && address != symbol->address)
		out_format(out, "+0x%" PRIx64, address - symbol->address);
	if (binary != binary_of(match)) {
		out_text(out, " in ");
		out_safe(out, binary_short_name(binary));
	}
}

static void print_edges(struct out *out, const struct match *match, uint64_t from)
{
	const struct tw_branch_count *top[MAX_TARGETS_SHOWN + 1];
	size_t found = commonest_edges(match->executed->counts, from, top, MAX_TARGETS_SHOWN);
	struct grouped room;

	for (size_t i = 0; i < MIN(found, MAX_TARGETS_SHOWN); i++) {
		out_text(out, i ? ", " : "  -> ");
		print_destination(out, match, top[i]->to_binary, top[i]->to);
		out_format(out, " (%s)", group_digits(top[i]->count, &room));
	}
	if (found > MAX_TARGETS_SHOWN)
		out_format(out, " and %zu more", found - MAX_TARGETS_SHOWN);
}

static void print_branch(struct out *out, const struct match *match,
			 const struct counted_instruction *branch)
{
	struct grouped taken, not_taken;

	if (branch->waypoint == TW_WAYPOINT_DIRECT) {
		out_text(out, "  -> ");
		print_destination(out, match, binary_of(match), instruction_target(branch));
	} else {
		print_edges(out, match, branch->address);
	}
	if (branch->count && instruction_is_conditional(branch))
		out_format(out, "  taken %s, not taken %s", group_digits(branch->taken, &taken),
			   group_digits(branch->count - branch->taken, &not_taken));
}

static int count_width(const struct match *match)
{
	struct grouped room;

	return (int)strlen(group_digits(match->highest_count, &room));
}

static void print_instruction(struct out *out, const struct match *match,
			      const struct listing_item *item, const char *text)
{
	const struct counted_instruction *instruction = &item->instruction;
	const struct tw_symbol *symbol = match->symbol;
	const char *idle = item->is_data ? "" : ".";
	struct grouped room;

	out_format(out, "  %*s  0x%" PRIx64 "  +0x%-*" PRIx64 "  ", count_width(match),
		   instruction->count ? group_digits(instruction->count, &room) : idle,
		   instruction->address, (int)hex_digits(symbol->size - 1),
		   instruction->address - symbol->address);

	size_t width = out_safe(out, text);

	if (instruction->waypoint == TW_WAYPOINT_DIRECT ||
	    (instruction->waypoint == TW_WAYPOINT_INDIRECT && instruction->count)) {
		out_padding(out, width, INSTRUCTION_WIDTH);
		print_branch(out, match, instruction);
	}
	out_char(out, '\n');
}

/* Prints the inline stack of an address, unless it is the one that was printed last. */
static enum tw_status print_inlined(struct annotation *annotation, const struct match *match,
				    uint64_t address, const struct function_instance **shown)
{
	const struct function_instance *inlined;
	struct out *out = annotation->out;
	struct demangled room;

	TRY(inlined_function_at(&annotation->lines, binary_of(match), address, &inlined));
	if (inlined == *shown)
		return TW_OK;
	*shown = inlined;
	out_format(out, "  %*s  ", count_width(match), "");
	out_inlined_calls(out, inlined);
	out_safe(out, abridge(demangle_briefly(match->symbol->name, &room), &room));
	out_text(out, ":\n");
	return TW_OK;
}

/* Prints the line of an address, unless it is the one that was printed last. */
static enum tw_status print_source(struct annotation *annotation, const struct match *match,
				   uint64_t address, struct source_line *shown)
{
	struct out *out = annotation->out;
	struct source_line line;
	struct excerpt room;
	const char *text;

	TRY(source_lines_find(&annotation->lines, binary_of(match), address, &line));
	if (line.file == shown->file && line.number == shown->number)
		return TW_OK;
	*shown = line;
	out_format(out, "  %*s  ", count_width(match), "");
	if (!line.file) {
		out_text(out, "[no line]\n");
		return TW_OK;
	}
	TRY(source_texts_line(&annotation->texts, line.file, line.number, &text));
	out_safe(out, basename(line.file));
	out_format(out, ":%" PRIu32, line.number);
	if (text && *source_excerpt(text, &room)) {
		out_text(out, "  ");
		out_safe(out, room.text);
	}
	out_char(out, '\n');
	return TW_OK;
}

static void print_title(struct out *out, const struct match *match)
{
	struct demangled name;
	struct grouped times, instructions;

	out_safe(out, demangle(match->symbol->name, &name));
	out_text(out, " in ");
	out_safe(out, tw_binary_path(binary_of(match)));
	if (match->instructions)
		out_format(out, "\nentered %s time%s, ran %s instruction%s\n\n",
			   group_digits(match->entries, &times), plural(match->entries),
			   group_digits(match->instructions, &instructions),
			   plural(match->instructions));
	else
		out_text(out, "\nnever ran\n\n");
}

static enum tw_status print_function(struct annotation *annotation, const struct match *match)
{
	bool is_text = annotation->report->format == TABLE_TEXT;
	const struct function_instance *inlined = NULL;
	struct source_line shown = { 0 };
	struct instruction_text text;
	struct listing_item item;

	if (is_text)
		print_title(annotation->out, match);
	for (uint64_t at = 0; at < match->symbol->size; at += item.instruction.size) {
		TRY(listing_read(match->executed, match->symbol->address + at, &item));
		if (!item.instruction.size)
			break;
		TRY(listing_text(match->executed, &item, &text));
		if (!is_text) {
			print_row(annotation, match, &item, text.text);
			continue;
		}
		if (!item.is_data) {
			TRY(print_inlined(annotation, match, item.instruction.address, &inlined));
			TRY(print_source(annotation, match, item.instruction.address, &shown));
		}
		print_instruction(annotation->out, match, &item, text.text);
	}
	return TW_OK;
}

static enum tw_status print_matches(struct annotation *annotation)
{
	const struct report *report = annotation->report;
	size_t all = annotation->matches.list.count;
	size_t ran = annotation->matches.ran;
	size_t listed = ran ? ran : all;
	size_t shown = report_shown(report, listed);

	report_begin_table(report, &annotation->table, "instruction", columns);
	for (size_t i = 0; i < shown; i++) {
		if (i && report->format == TABLE_TEXT)
			out_char(report->out, '\n');
		TRY(print_function(annotation, &annotation->matches.list.items[i]));
	}
	table_writer_end(&annotation->table);
	if (shown < all && report->format == TABLE_TEXT)
		out_format(report->out,
			   "\nShown: %zu of %zu functions of this name; %zu never ran%s.\n", shown,
			   all, all - ran, shown < listed ? "; --limit 0 shows more" : "");
	return TW_OK;
}

enum tw_status report_annotation(const struct report *report, const char *name)
{
	struct annotation annotation = { .report = report, .out = report->out };
	enum tw_status status = matches_find(&annotation.matches, report->binaries,
					     report->binary_count, name, &annotation.lines);

	if (status == TW_OK)
		status = print_matches(&annotation);
	matches_free(&annotation.matches);
	source_texts_free(&annotation.texts);
	source_lines_free(&annotation.lines);
	return status;
}
