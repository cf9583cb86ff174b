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

struct item_writer {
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
	const struct function_instance *inlined;
	struct source_line line;
	/* Of the last instruction in the text, if the next one follows on from it: */
	enum tw_isa isa;
	uint64_t end; /* 0: there is none */
};

struct instruction_label {
	struct item_writer *writer;
	const struct tw_item *item;
	uint8_t it_state;
};

static void disassemble(const struct instruction_label *subject, struct instruction_text *text)
{
	const struct tw_instruction *instruction = &subject->item->instruction;

	*text->text = '\0';
	if (scanner_text(subject->writer->scanner, instruction->isa, subject->it_state,
			 instruction->bytes, instruction->size, subject->item->address,
			 text) != TW_OK)
		subject->writer->status = TW_ENOMEM;
}

/* Disassembly costs far more than the rest of a line, and the same instructions come again. */
static void out_code(struct item_writer *writer, const struct tw_item *item, label_renderer *render)
{
	const struct tw_instruction *instruction = &item->instruction;
	uint8_t it_state = it_state_at(item->binary, instruction->isa, item->binary_address);

	out_label(&writer->codes, writer->out, item->address,
		  (uint64_t)load_le32(instruction->bytes) << 32 | (uint64_t)it_state << 8 |
			  instruction->isa,
		  render, &(struct instruction_label){ writer, item, it_state });
}

static void render_text(struct out *out, const void *subject)
{
	struct instruction_text text;

	disassemble(subject, &text);
	out_safe(out, text.text);
}

static void render_json(struct out *out, const void *context)
{
	const struct tw_item *item = ((const struct instruction_label *)context)->item;
	struct instruction_text text;

	disassemble(context, &text);
	json_name(out, "isa", isa_name(item->instruction.isa));
	json_number(out, "size", item->instruction.size);
	json_string(out, "text", text.text);
}

/* Sets the writer's binary, functions and line to the item's. */
static enum tw_status locate(struct item_writer *writer, const struct tw_item *item)
{
	const struct source_line *line = &writer->line;
	uint64_t address = item->binary_address;

	if (item->binary != writer->binary || address < line->start || address >= line->end)
		TRY(source_lines_find(&writer->lines, item->binary, address, &writer->line));
	writer->binary = item->binary;
	writer->symbol = tw_binary_symbol(item->binary, address);
	return inlined_function_at(&writer->lines, item->binary, address, &writer->inlined);
}

static void print_function(struct item_writer *writer)
{
	struct demangled room;

	out_inlined_calls(writer->out, writer->inlined);
	if (writer->symbol) {
		out_safe(writer->out, demangle(writer->symbol->name, &room));
		out_char(writer->out, ' ');
	}
	out_char(writer->out, '(');
	out_safe(writer->out, binary_short_name(writer->binary));
	out_text(writer->out, ")\n");
}

static enum tw_status print_source_line(struct item_writer *writer)
{
	const struct source_line *line = &writer->line;
	const char *text;
	struct excerpt room;

	TRY(source_texts_line(&writer->texts, line->file, line->number, &text));
	out_text(writer->out, "  ");
	out_safe(writer->out, text ? basename(line->file) : line->file);
	out_format(writer->out, ":%" PRIu32, line->number);
	if (text) {
		out_text(writer->out, "  ");
		out_safe(writer->out, source_excerpt(text, &room));
	}
	out_char(writer->out, '\n');
	return TW_OK;
}

/* The function and the source line, where they change. */
static enum tw_status print_headings(struct item_writer *writer, const struct tw_item *item)
{
	const struct tw_binary *binary = writer->binary;
	const struct tw_symbol *symbol = writer->symbol;
	const struct function_instance *inlined = writer->inlined;
	struct source_line line = writer->line;

	TRY(locate(writer, item));

	bool moved =
		writer->binary != binary || writer->symbol != symbol || writer->inlined != inlined;

	if (moved)
		print_function(writer);
	if (writer->line.file &&
	    (moved || writer->line.file != line.file || writer->line.number != line.number))
		return print_source_line(writer);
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
static enum tw_status print_interrupted(struct item_writer *writer, const struct tw_item *item)
{
	const struct segment *segment = binary_segment(item->binary, item->binary_address);
	bool is_call = exception_is_call(item->unit, item->exception.type);
	/* In AArch32, a branch may have changed the instruction set. */
	bool knows_isa = writer->end && (writer->isa == TW_ISA_A64 || item->unit->m_profile ||
					 writer->end == item->address);
	struct instruction_text text;

	if (!segment || is_call || !knows_isa)
		return TW_OK;

	uint64_t at = item->binary_address - segment->address;

	TRY(scanner_text(writer->scanner, writer->isa,
			 it_state_at(item->binary, writer->isa, item->binary_address),
			 segment->bytes + at, segment->size - at, item->address, &text));
	out_text(writer->out, ", at: ");
	out_safe(writer->out, text.text);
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

void print_gap(struct out *out, const struct tw_item *item)
{
	if (item->kind == TW_ITEM_ERROR)
		print_error(out, item);
	else
		out_commit(out,
			   put_event(put_text(out_reserve(out, OUT_MAX_RESERVE), "-- "), item) - 1);
}

static enum tw_status print_text(struct item_writer *writer, const struct tw_item *item)
{
	struct out *out = writer->out;
	char room[TIME_TEXT_SIZE];

	if (item->binary)
		TRY(print_headings(writer, item));

	char *start = put_text(out_reserve(out, OUT_MAX_RESERVE), "    ");
	char *at = put_padding(put_decimal(start, item->id), start + writer->id_width + 2);

	if (writer->time_unit != TW_TIME_NONE)
		at = put_text(put_text(at, time_text(item->time, writer->time_unit, room)), "  ");
	if (item->kind == TW_ITEM_INSTRUCTION) {
		start = put_text(put_0x(at, item->address), "  ");
		if (!writer->symbol)
			at = put_0x(start, item->binary_address);
		else
			at = put_0x(put_text(start, "+"),
				    item->binary_address - writer->symbol->address);
		out_commit(out, put_text(put_padding(at, start + OFFSET_WIDTH), "  "));
		out_code(writer, item, render_text);
		writer->isa = item->instruction.isa;
		writer->end = item->address + item->instruction.size;
	} else if (item->kind == TW_ITEM_EVENT) {
		out_commit(out, put_event(put_text(at, "-- "), item) - 1);
		if (item->event == TW_EVENT_EXCEPTION && item->binary)
			TRY(print_interrupted(writer, item));
		if (item->event != TW_EVENT_CLOCK_TICK && item->event != TW_EVENT_SYNC)
			writer->end = 0;
	} else {
		writer->end = 0;
		out_commit(out, at);
		print_error(out, item);
	}
	out_char(out, '\n');
	return TW_OK;
}

static enum tw_status json_code(struct item_writer *writer, const struct tw_item *item)
{
	struct out *out = writer->out;

	TRY(locate(writer, item));
	json_string(out, "binary", tw_binary_path(item->binary));
	json_hex(out, "binary_address", item->binary_address);
	if (writer->symbol) {
		json_string(out, "symbol", writer->symbol->name);
		json_number(out, "symbol_offset", item->binary_address - writer->symbol->address);
	}
	if (writer->line.file) {
		json_string(out, "file", writer->line.file);
		json_number(out, "line", writer->line.number);
	}
	json_inlined_calls(out, writer->inlined);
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

static enum tw_status print_json(struct item_writer *writer, const struct tw_item *item)
{
	static const char *const kinds[] = { [TW_ITEM_INSTRUCTION] = "instruction",
					     [TW_ITEM_EVENT] = "event",
					     [TW_ITEM_ERROR] = "error" };
	struct out *out = writer->out;

	json_begin(out, kinds[item->kind]);
	json_number(out, "id", item->id);
	if (item->kind == TW_ITEM_INSTRUCTION) {
		json_hex(out, "address", item->address);
		out_code(writer, item, render_json);
		if (is_branch(item->instruction.waypoint))
			json_bool(out, "taken", item->instruction.taken);
	} else {
		(item->kind == TW_ITEM_EVENT ? json_event : json_error)(out, item);
	}
	if (item->binary)
		TRY(json_code(writer, item));
	json_id(out, "cpu", item->unit->cpu);
	json_number(out, "offset", item->offset);
	if (item->has_sync)
		json_number(out, "sync_offset", item->sync_offset);
	if (item->timestamp)
		json_hex(out, "timestamp", item->timestamp);
	if (writer->time_unit != TW_TIME_NONE)
		json_number(out, "time", item->time);
	json_end(out);
	return TW_OK;
}

static enum tw_status list(struct item_writer *writer, const struct history_printer *printer)
{
	const struct tw_item *item;

	for (uint64_t id = printer->interval.from; id < printer->interval.to; id++) {
		TRY(tw_history_seek(printer->history, id, &item));
		TRY((printer->format == HISTORY_JSONL ? print_json : print_text)(writer, item));
		TRY(writer->status);
		TRY(status_of_out(writer->out));
	}
	return TW_OK;
}

enum tw_status print_items(const struct history_printer *printer)
{
	char digits[PUT_NUMBER_SIZE];
	struct item_writer writer = {
		.out = printer->out,
		.scanner = scanner_new(TW_WALKER_FAST),
		.time_unit = tw_history_stats(printer->history)->time_unit,
		.id_width = (size_t)(put_decimal(digits, printer->interval.to - 1) - digits),
	};
	enum tw_status status = writer.scanner ? list(&writer, printer) : TW_ENOMEM;

	scanner_free(writer.scanner);
	source_texts_free(&writer.texts);
	source_lines_free(&writer.lines);
	labels_free(&writer.codes);
	return end_is_ok(status);
}
