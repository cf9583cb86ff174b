/* The bytes of each run as lines of a dump, with what each source has in the frames among them. */
#include "decoder/core/capture.h"
#include "decoder/frames/port.h"
#include "formats/write/dump/source.h"

enum {
	CHUNK_SIZE = 64 * 1024
};

struct raw_source {
	struct dump_source source;
	size_t next_run;
	const struct tw_unit *unit; /* NULL for frames */
	const uint8_t *row;
	size_t row_size;
	/* The frame that ends in this row. One is as long as a row, so there are never two. */
	struct frame frame;
	bool is_barrier;
	uint8_t trace_id;
	struct port port;
	uint64_t chunk_offset;
	size_t chunk_size;
	uint8_t chunk[CHUNK_SIZE];
};

static struct raw_source *own(struct dump_source *source)
{
	return (struct raw_source *)source;
}

static bool start_next_run(struct raw_source *self)
{
	struct dump_source *source = &self->source;
	const struct tw_run *run;

	do
		run = tw_capture_run(source->capture, self->next_run++);
	while (run && (!run->size || !selects_run(source->selection, source->capture, run)));
	if (!run)
		return false;
	source->run = run;
	source->offset = run->offset;
	self->unit = run->framing == TW_FRAMING_NONE ? unit_of(source->capture, run, 0) : NULL;
	self->trace_id = TRACE_ID_NONE;
	self->port = (struct port){ 0 };
	self->chunk_size = 0;
	return true;
}

static void decode_port_row(struct raw_source *self)
{
	const struct tw_run *run = self->source.run;

	for (size_t i = 0; i < self->row_size; i++) {
		uint64_t offset = self->source.offset + i;

		if (run->framing == TW_FRAMING_DSTREAM &&
		    (offset - run->offset) % DSTREAM_BLOCK_SIZE >= DSTREAM_DATA_SIZE)
			break;

		enum port_event event = port_put(&self->port, self->row[i], offset);

		if (event == PORT_FRAME)
			frame_decode(self->port.frame, &self->trace_id, &self->frame);
		else if (event == PORT_BROKEN)
			self->trace_id = TRACE_ID_NONE;
	}
}

static void decode_row(struct raw_source *self)
{
	enum tw_framing framing = self->source.run->framing;
	bool is_frame = framing == TW_FRAMING_MEMORY && self->row_size == FRAME_SIZE;

	self->frame.span_count = 0;
	self->is_barrier = is_frame && frame_is_barrier(self->row);
	if (self->is_barrier)
		self->trace_id = TRACE_ID_NONE;
	else if (is_frame)
		frame_decode(self->row, &self->trace_id, &self->frame);
	else if (framing == TW_FRAMING_TPIU || framing == TW_FRAMING_DSTREAM)
		decode_port_row(self);
}

static uint64_t bytes_left(const struct dump_source *source)
{
	return source->run ? source->run->offset + source->run->size - source->offset : 0;
}

static bool is_open(const struct dump_source *source)
{
	return source->run && ((const struct run *)source->run)->is_open;
}

static enum tw_status read_row(struct raw_source *self)
{
	struct dump_source *source = &self->source;

	source->offset += self->row_size;
	self->row_size = 0;
	if (!bytes_left(source) && !is_open(source) && !start_next_run(self))
		return TW_END;
	if (bytes_left(source) < RAW_ROW_BYTES && is_open(source))
		return TW_END;
	self->row_size = (size_t)MIN(bytes_left(source), RAW_ROW_BYTES);
	if (!self->chunk_size ||
	    source->offset + self->row_size > self->chunk_offset + self->chunk_size) {
		self->chunk_offset = source->offset;
		self->chunk_size = (size_t)MIN(bytes_left(source), CHUNK_SIZE);
		TRY(tw_capture_read(source->capture, source->run, source->offset, self->chunk,
				    self->chunk_size));
	}
	self->row = self->chunk + (source->offset - self->chunk_offset);
	decode_row(self);
	return TW_OK;
}

/* When units are filtered, the frames are shown that hold some of their data. */
static bool is_selected(const struct raw_source *self)
{
	const struct dump_source *source = &self->source;

	if (source->run->framing == TW_FRAMING_NONE || self->is_barrier ||
	    !(source->selection->decode->filters & (TW_FILTER_TRACE_ID | TW_FILTER_CPU)))
		return true;
	for (size_t i = 0; i < self->frame.span_count; i++) {
		const struct tw_unit *unit =
			unit_of(source->capture, source->run, self->frame.spans[i].id);

		if (unit && selects_unit(source->selection, unit))
			return true;
	}
	return false;
}

static enum tw_status next_row(struct dump_source *source)
{
	do
		TRY(read_row(own(source)));
	while (!is_selected(own(source)));
	return TW_OK;
}

static const char *kind_of(const struct raw_source *self)
{
	return self->is_barrier ? "barrier" : "raw";
}

static void print_text(struct dump_source *source)
{
	const struct raw_source *self = own(source);
	const struct frame *frame = &self->frame;
	struct origin origin = { source->run, self->unit, source->offset };
	char *at =
		begin_text_line(source->printer, &origin, self->row, self->row_size, kind_of(self));

	for (const struct frame_span *span = frame->spans; span < frame->spans + frame->span_count;
	     span++) {
		bool is_first = span == frame->spans;

		if (is_first || span->id != span[-1].id) {
			at = put_text(at, is_first ? "0x" : " 0x");
			at = put_text(put_hex_digits(at, span->id, 2), ": ");
		}
		at = put_spaced_bytes(at, frame->bytes + span->start, span->size);
	}
	end_text_line(source->printer, at, NULL, 0);
}

static void json_spans(struct out *out, const struct frame *frame)
{
	json_key(out, "data");
	for (size_t i = 0; i < frame->span_count; i++) {
		const struct frame_span *span = &frame->spans[i];

		out_char(out, i ? ',' : '[');
		out_text(out, "{\"trace_id\":");
		out_decimal(out, span->id);
		json_bytes(out, "bytes", frame->bytes + span->start, span->size);
		out_char(out, '}');
	}
	out_char(out, ']');
}

static void print_json(struct dump_source *source)
{
	const struct raw_source *self = own(source);
	struct origin origin = { source->run, self->unit, source->offset };
	struct out *out = source->printer->out;

	begin_json_line(source->printer, &origin, kind_of(self));
	json_bytes(out, "bytes", self->row, self->row_size);
	if (self->frame.span_count)
		json_spans(out, &self->frame);
	json_end(out);
}

const struct dump_source_type raw_source = {
	.layer = DUMP_RAW,
	.size = sizeof(struct raw_source),
	.next = next_row,
	.print_text = print_text,
	.print_json = print_json,
};
