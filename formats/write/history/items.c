/* A history item by item, with disassembly, symbols and source lines. */
#include "analysis/source/demangle.h"
#include "analysis/source/lines.h"
#include "analysis/source/text.h"
#include "decoder/etm4/fields.h"
#include "disasm/it_block.h"
#include "disasm/scanner.h"
#include "formats/write/dump/line.h"
#include "formats/write/history/print.h"
#include "image/binary.h"

#include <inttypes.h>

enum {
	OFFSET_WIDTH = 7, /* "+0x1234" */
};

struct listing {
	struct out *out;
	struct scanner *scanner;
	struct source_lines lines;
	struct source_texts texts;
	struct labels codes;
	enum tw_time_unit time_unit;
	size_t id_width;
	enum tw_status status; /* of what is rendered once, and then copied */
	/* Of the last item with code: */
	const struct tw_binary *binary;
	const struct tw_symbol *symbol;
	struct source_line line;
	/* Of the last instruction in the text, if the next one follows on from it: */
	enum tw_isa isa;
	uint64_t end; /* 0: there is none */
};

struct subject {
	struct listing *listing;
	const struct tw_item *item;
	uint8_t it_state;
};

static void disassemble(const struct subject *subject, struct instruction_text *text)
{
	const struct tw_instruction *instruction = &subject->item->instruction;

	*text->text = '\0';
	if (scanner_text(subject->listing->scanner, instruction->isa, subject->it_state,
			 instruction->bytes, instruction->size, subject->item->address,
			 text) != TW_OK)
		subject->listing->status = TW_ENOMEM;
}

/* Disassembly costs far more than the rest of a line, and the same instructions come again. */
static void out_code(struct listing *listing, const struct tw_item *item, label_renderer *render)
{
	const struct tw_instruction *instruction = &item->instruction;
	uint8_t it_state = it_state_at(item->binary, instruction->isa, item->binary_address);

	out_label(&listing->codes, listing->out, item->address,
		  (uint64_t)load_le32(instruction->bytes) << 32 | (uint64_t)it_state << 8 |
			  instruction->isa,
		  render, &(struct subject){ listing, item, it_state });
}

static void render_text(struct out *out, const void *subject)
{
	struct instruction_text text;

	disassemble(subject, &text);
	out_safe(out, text.text);
}

static void render_json(struct out *out, const void *context)
{
	const struct tw_item *item = ((const struct subject *)context)->item;
	struct instruction_text text;

	disassemble(context, &text);
	json_name(out, "isa", isa_name(item->instruction.isa));
	json_number(out, "size", item->instruction.size);
	json_string(out, "text", text.text);
}

/* Sets the listing's binary, symbol and line to the item's. */
static enum tw_status locate(struct listing *listing, const struct tw_item *item)
{
	const struct source_line *line = &listing->line;
	uint64_t address = item->binary_address;

	if (item->binary != listing->binary || address < line->start || address >= line->end)
		TRY(source_lines_find(&listing->lines, item->binary, address, &listing->line));
	listing->binary = item->binary;
	listing->symbol = tw_binary_symbol(item->binary, address);
	return TW_OK;
}

static void print_function(struct listing *listing)
{
	struct demangled room;

	if (listing->symbol) {
		out_safe(listing->out, demangle(listing->symbol->name, &room));
		out_char(listing->out, ' ');
	}
	out_char(listing->out, '(');
	out_safe(listing->out, binary_short_name(listing->binary));
	out_text(listing->out, ")\n");
}

static enum tw_status print_source_line(struct listing *listing)
{
	const struct source_line *line = &listing->line;
	const char *text;
	struct excerpt room;

	TRY(source_texts_line(&listing->texts, line->file, line->number, &text));
	out_text(listing->out, "  ");
	out_safe(listing->out, text ? basename(line->file) : line->file);
	out_format(listing->out, ":%" PRIu32, line->number);
	if (text) {
		out_text(listing->out, "  ");
		out_safe(listing->out, source_excerpt(text, &room));
	}
	out_char(listing->out, '\n');
	return TW_OK;
}

/* The function and the source line, where they change. */
static enum tw_status print_headings(struct listing *listing, const struct tw_item *item)
{
	const struct tw_binary *binary = listing->binary;
	const struct tw_symbol *symbol = listing->symbol;
	struct source_line line = listing->line;

	TRY(locate(listing, item));

	bool moved = listing->binary != binary || listing->symbol != symbol;

	if (moved)
		print_function(listing);
	if (listing->line.file &&
	    (moved || listing->line.file != line.file || listing->line.number != line.number))
		return print_source_line(listing);
	return TW_OK;
}

static char *put_event(char *at, const struct tw_item *item)
{
	at = put_text(put_text(at, tw_item_event_name(item->event)), " ");
	switch (item->event) {
	case TW_EVENT_SYNC:
	case TW_EVENT_OVERFLOW:
		return put_named_hex(at, "offset", item->offset);
	case TW_EVENT_CPU_CHANGE:
		at = item->unit->cpu < 0 ? put_named_hex(at, "trace_id", item->unit->trace_id)
					 : put_named_number(at, "cpu", (uint64_t)item->unit->cpu);
		return item->order_unknown ? put_text(at, "(the order of CPUs is not known) ") : at;
	case TW_EVENT_CLOCK_TICK:
		return put_named_hex(at, "timestamp", item->timestamp);
	case TW_EVENT_CONTEXT:
		return put_context(at, &item->context);
	case TW_EVENT_EXCEPTION:
		at = put_exception(at, item->unit, item->exception.type);
		return item->exception.has_return_address
			       ? put_named_hex(at, "return_address", item->address)
			       : at;
	case TW_EVENT_UNKNOWN_PATH:
		at = put_named_number(at, "instructions", item->unknown_path.instructions);
		return put_named_hex(at, "next", item->unknown_path.next);
	default:
		return at;
	}
}

/* The instruction that an exception came before, which after a crash is the one that faulted. */
static enum tw_status print_interrupted(struct listing *listing, const struct tw_item *item)
{
	const struct segment *segment = binary_segment(item->binary, item->binary_address);
	bool is_call = !item->unit->m_profile && item->exception.type == EXCEPTION_CALL;
	/* In AArch32, a branch may have changed the instruction set. */
	bool knows_isa = listing->end && (listing->isa == TW_ISA_A64 || item->unit->m_profile ||
					  listing->end == item->address);
	struct instruction_text text;

	if (!segment || is_call || !knows_isa)
		return TW_OK;

	uint64_t at = item->binary_address - segment->address;

	TRY(scanner_text(listing->scanner, listing->isa,
			 it_state_at(item->binary, listing->isa, item->binary_address),
			 segment->bytes + at, segment->size - at, item->address, &text));
	out_text(listing->out, ", at: ");
	out_safe(listing->out, text.text);
	return TW_OK;
}

static void print_error(struct out *out, const struct tw_item *item)
{
	out_format(out, "!! %s %s offset=0x%" PRIx64, item->fatal ? "fatal error" : "error",
		   tw_loss_name(item->error.reason), item->offset);
	if (item->address || item->error.reason == TW_LOSS_NO_MAPPING)
		out_format(out, " address=0x%" PRIx64, item->address);
	if (item->error.binary) {
		out_text(out, " in ");
		out_safe(out, tw_binary_path(item->error.binary));
	}
	if (item->error.detail)
		out_format(out, ": %s", item->error.detail);
}

static enum tw_status print_text(struct listing *listing, const struct tw_item *item)
{
	struct out *out = listing->out;
	char room[TIME_TEXT_SIZE];

	if (item->binary)
		TRY(print_headings(listing, item));

	char *start = put_text(out_reserve(out, OUT_MAX_RESERVE), "    ");
	char *at = put_padding(put_decimal(start, item->id), start + listing->id_width + 2);

	if (listing->time_unit != TW_TIME_NONE)
		at = put_text(put_text(at, time_text(item->time, listing->time_unit, room)), "  ");
	if (item->kind == TW_ITEM_INSTRUCTION) {
		start = put_text(put_0x(at, item->address), "  ");
		if (!listing->symbol)
			at = put_0x(start, item->binary_address);
		else
			at = put_0x(put_text(start, "+"),
				    item->binary_address - listing->symbol->address);
		out_commit(out, put_text(put_padding(at, start + OFFSET_WIDTH), "  "));
		out_code(listing, item, render_text);
		listing->isa = item->instruction.isa;
		listing->end = item->address + item->instruction.size;
	} else if (item->kind == TW_ITEM_EVENT) {
		out_commit(out, put_event(put_text(at, "-- "), item) - 1);
		if (item->event == TW_EVENT_EXCEPTION && item->binary)
			TRY(print_interrupted(listing, item));
		if (item->event != TW_EVENT_CLOCK_TICK && item->event != TW_EVENT_SYNC)
			listing->end = 0;
	} else {
		listing->end = 0;
		out_commit(out, at);
		print_error(out, item);
	}
	out_char(out, '\n');
	return TW_OK;
}

static enum tw_status json_code(struct listing *listing, const struct tw_item *item)
{
	struct out *out = listing->out;

	TRY(locate(listing, item));
	json_string(out, "binary", tw_binary_path(item->binary));
	json_hex(out, "binary_address", item->binary_address);
	if (listing->symbol) {
		json_string(out, "symbol", listing->symbol->name);
		json_number(out, "symbol_offset", item->binary_address - listing->symbol->address);
	}
	if (listing->line.file) {
		json_string(out, "file", listing->line.file);
		json_number(out, "line", listing->line.number);
	}
	return TW_OK;
}

static void json_event(struct out *out, const struct tw_item *item)
{
	json_name(out, "event", tw_item_event_name(item->event));
	if (item->event == TW_EVENT_CONTEXT) {
		json_context(out, &item->context);
	} else if (item->event == TW_EVENT_EXCEPTION) {
		json_exception(out, item->unit, item->exception.type);
		if (item->exception.has_return_address)
			json_hex(out, "return_address", item->address);
	} else if (item->event == TW_EVENT_UNKNOWN_PATH) {
		json_hex(out, "start", item->unknown_path.start);
		json_hex(out, "next", item->unknown_path.next);
		json_number(out, "instructions", item->unknown_path.instructions);
	} else if (item->order_unknown) {
		json_bool(out, "order_unknown", true);
	}
}

static void json_error(struct out *out, const struct tw_item *item)
{
	json_name(out, "reason", tw_loss_name(item->error.reason));
	json_bool(out, "fatal", item->fatal);
	json_string(out, "detail", item->error.detail);
	if (item->address || item->error.reason == TW_LOSS_NO_MAPPING)
		json_hex(out, "address", item->address);
	if (item->error.binary && !item->binary)
		json_string(out, "binary", tw_binary_path(item->error.binary));
}

static enum tw_status print_json(struct listing *listing, const struct tw_item *item)
{
	static const char *const kinds[] = { [TW_ITEM_INSTRUCTION] = "instruction",
					     [TW_ITEM_EVENT] = "event",
					     [TW_ITEM_ERROR] = "error" };
	struct out *out = listing->out;

	json_begin(out, kinds[item->kind]);
	json_number(out, "id", item->id);
	if (item->kind == TW_ITEM_INSTRUCTION) {
		json_hex(out, "address", item->address);
		out_code(listing, item, render_json);
		if (item->instruction.waypoint == TW_WAYPOINT_DIRECT ||
		    item->instruction.waypoint == TW_WAYPOINT_INDIRECT)
			json_bool(out, "taken", item->instruction.taken);
	} else {
		(item->kind == TW_ITEM_EVENT ? json_event : json_error)(out, item);
	}
	if (item->binary)
		TRY(json_code(listing, item));
	json_id(out, "cpu", item->unit->cpu);
	json_number(out, "offset", item->offset);
	if (item->has_sync)
		json_number(out, "sync_offset", item->sync_offset);
	if (item->timestamp)
		json_hex(out, "timestamp", item->timestamp);
	if (listing->time_unit != TW_TIME_NONE)
		json_number(out, "time", item->time);
	json_end(out);
	return TW_OK;
}

static enum tw_status list(struct listing *listing, const struct history_printer *printer)
{
	const struct tw_item *item;

	for (uint64_t id = printer->passage.from; id < printer->passage.to; id++) {
		TRY(tw_history_seek(printer->history, id, &item));
		TRY((printer->format == HISTORY_JSONL ? print_json : print_text)(listing, item));
		TRY(listing->status);
		TRY(status_of_out(listing->out));
	}
	return TW_OK;
}

enum tw_status print_items(const struct history_printer *printer)
{
	char digits[PUT_NUMBER_SIZE];
	struct listing listing = {
		.out = printer->out,
		.scanner = scanner_new(TW_WALKER_FAST),
		.time_unit = tw_history_stats(printer->history)->time_unit,
		.id_width = (size_t)(put_decimal(digits, printer->passage.to - 1) - digits),
	};
	enum tw_status status = listing.scanner ? list(&listing, printer) : TW_ENOMEM;

	scanner_free(listing.scanner);
	source_texts_free(&listing.texts);
	source_lines_free(&listing.lines);
	labels_free(&listing.codes);
	return end_is_ok(status);
}
