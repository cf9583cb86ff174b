#include "formats/write/dump/line.h"

#include "analysis/selection.h"
#include "decoder/etm4/fields.h"

enum {
	MIN_OFFSET_DIGITS = 6,
	MAX_BUFFER_WIDTH = 24, /* a longer name pushes its own lines to the right */
	ID_WIDTH = 4,
	KIND_WIDTH = 15,
	GUTTER = 2,
};

/* The subject of a source's label. */
struct source_label {
	const struct printer *printer;
	const struct origin *origin;
};

void printer_init(struct printer *printer, struct out *out, const struct tw_capture *capture,
		  size_t row_bytes)
{
	const struct tw_run *run;

	*printer = (struct printer){ .out = out,
				     .offset_digits = MIN_OFFSET_DIGITS,
				     .buffer_width = strlen("buffer"),
				     .row_bytes = row_bytes };
	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++) {
		unsigned digits = hex_digits(run->offset + run->size);
		size_t width = safe_width(run->buffer);

		printer->offset_digits = MAX(printer->offset_digits, digits);
		printer->buffer_width = MAX(printer->buffer_width, MIN(width, MAX_BUFFER_WIDTH));
	}
}

void printer_free(struct printer *printer)
{
	labels_free(&printer->sources);
}

void print_heading(struct printer *printer)
{
	out_format(printer->out, "%-*s  %-*s  %-*s  ", (int)printer->offset_digits, "offset",
		   (int)printer->buffer_width, "buffer", ID_WIDTH, "id");
	if (printer->row_bytes)
		out_format(printer->out, "%-*s ", (int)printer->row_bytes * BYTE_WIDTH, "bytes");
	out_format(printer->out, "%-*s meaning\n", KIND_WIDTH, "kind");
}

static void render_text_source(struct out *out, const void *subject)
{
	const struct source_label *label = subject;
	const struct origin *origin = label->origin;

	out_padding(out, 0, GUTTER);
	out_padding(out, out_safe(out, origin->run->buffer), label->printer->buffer_width);
	if (has_trace_id(origin->unit))
		out_format(out, "  0x%02x  ", origin->unit->trace_id);
	else
		out_padding(out, 0, GUTTER + ID_WIDTH + GUTTER);
}

static void render_json_source(struct out *out, const void *subject)
{
	const struct origin *origin = ((const struct source_label *)subject)->origin;

	json_string(out, "buffer", origin->run->buffer);
	if (has_trace_id(origin->unit))
		json_number(out, "trace_id", origin->unit->trace_id);
	if (origin->unit)
		json_id(out, "cpu", origin->unit->cpu);
}

static ALWAYS_INLINE void print_source(struct printer *printer, const struct origin *origin,
				       label_renderer *render)
{
	out_label(&printer->sources, printer->out, (uintptr_t)origin->run->buffer,
		  (uintptr_t)origin->unit, render, &(struct source_label){ printer, origin });
}

struct short_text kind_column(const char *kind)
{
	struct short_text column;
	size_t size = strnlen(kind, sizeof(column.text) - 1);

	memset(column.text, ' ', sizeof(column.text));
	memcpy(column.text, kind, size);
	column.size = (uint8_t)(MAX(size, KIND_WIDTH) + 1);
	return column;
}

char *switch_text_source(struct printer *printer, char *at, struct origin origin)
{
	struct out *out = printer->out;

	out_commit(out, at);
	print_source(printer, &origin, render_text_source);

	/* Only a long name can have caused a flush, which makes this size meaningless. */
	size_t size = (size_t)(out->at - at);

	if (size <= sizeof(printer->source.text) &&
	    strnlen(origin.run->buffer, MAX_BUFFER_WIDTH) < MAX_BUFFER_WIDTH) {
		printer->buffer = origin.run->buffer;
		printer->unit = origin.unit;
		memcpy(printer->source.text, at, sizeof(printer->source.text));
		printer->source.size = (uint8_t)size;
	}
	return out_reserve(out, OUT_MAX_RESERVE);
}

char *begin_text_line(struct printer *printer, const struct origin *origin, const uint8_t *bytes,
		      size_t size, const char *kind)
{
	struct short_text column = kind_column(kind);

	return begin_line_fast(printer, *origin, bytes, size, &column);
}

void print_further_rows(struct printer *printer, const uint8_t *bytes, size_t size)
{
	size_t row = printer->row_bytes;

	for (size_t done = row; done < size; done += row) {
		char *at = out_reserve(printer->out, OUT_MAX_RESERVE);

		at = put_padding(at, at + printer->offset_digits + printer->buffer_width +
					     ID_WIDTH + 3 * (size_t)GUTTER);
		end_row(printer->out, put_spaced_bytes(at, bytes + done, MIN(row, size - done)));
	}
}

void begin_json_line(struct printer *printer, const struct origin *origin, const char *kind)
{
	json_begin(printer->out, kind);
	json_number(printer->out, "offset", origin->offset);
	print_source(printer, origin, render_json_source);
}

void json_bytes(struct out *out, const char *key, const uint8_t *bytes, size_t size)
{
	json_key(out, key);
	out_char(out, '"');
	out_hex_bytes(out, bytes, size);
	out_char(out, '"');
}

char *put_context(char *at, const struct tw_context *context)
{
	if (context->exception_level != TW_LEVEL_UNKNOWN)
		at = put_text(put_decimal(put_text(at, "EL"), context->exception_level), " ");
	at = put_text(at, security_name(context->security));
	at = put_text(at, context->aarch64 ? " AArch64 " : " AArch32 ");
	if (context->has_context_id)
		at = put_named_hex(at, "context_id", context->context_id);
	if (context->has_vmid)
		at = put_named_hex(at, "vmid", context->vmid);
	return at;
}

void json_context(struct out *out, const struct tw_context *context)
{
	if (context->exception_level != TW_LEVEL_UNKNOWN)
		json_number(out, "exception_level", context->exception_level);
	json_name(out, "security", security_name(context->security));
	json_bool(out, "aarch64", context->aarch64);
	if (context->has_context_id)
		json_number(out, "context_id", context->context_id);
	if (context->has_vmid)
		json_number(out, "vmid", context->vmid);
}

static const char *name_of_type(const struct tw_unit *unit, uint64_t type,
				char room[EXCEPTION_NAME_SIZE])
{
	/* Only ETE has transactions. */
	if (!unit || (unit->protocol == TW_PROTOCOL_ETM4 && !unit->m_profile &&
		      type == EXCEPTION_TRANSACTION_FAILURE))
		return NULL;
	return unit_exception_name(unit, type, room);
}

static bool tells_type(const struct tw_unit *unit)
{
	return !unit || unit_protocol(unit)->exception_types;
}

char *put_exception(char *at, const struct tw_unit *unit, uint64_t type)
{
	char room[EXCEPTION_NAME_SIZE];
	const char *name = name_of_type(unit, type, room);

	if (name)
		at = put_text(put_text(at, name), " ");
	return tells_type(unit) ? put_named_hex(at, "type", type) : at;
}

void json_exception(struct out *out, const struct tw_unit *unit, uint64_t type)
{
	char room[EXCEPTION_NAME_SIZE];

	if (tells_type(unit))
		json_number(out, "type", type);
	json_string(out, "name", name_of_type(unit, type, room));
}
