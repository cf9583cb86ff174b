/* The bytes of each run as lines of a dump. */
#include "decoder/capture.h"
#include "formats/dump/source.h"

enum {
	CHUNK_SIZE = 64 * 1024
};

struct raw_source {
	struct source source;
	size_t next_run;
	const struct tw_unit *unit; /* NULL for frames */
	const uint8_t *row;
	size_t row_size;
	uint64_t chunk_offset;
	size_t chunk_size;
	uint8_t chunk[CHUNK_SIZE];
};

static struct raw_source *own(struct source *source)
{
	return (struct raw_source *)source;
}

static enum tw_status open_raw(struct source *source)
{
	(void)source;
	return TW_OK;
}

static bool start_next_run(struct raw_source *self)
{
	struct source *source = &self->source;
	const struct tw_run *run;

	do
		run = tw_capture_run(source->capture, self->next_run++);
	while (run && (!run->size || !selects_run(source->selection, source->capture, run)));
	if (!run)
		return false;
	source->run = run;
	source->offset = self->chunk_offset = run->offset;
	self->chunk_size = 0;
	self->unit = NULL;
	if (run->framing == TW_FRAMING_NONE)
		self->unit = (const struct tw_unit *)capture_route(source->capture,
								   (const struct run *)run, 0);
	return true;
}

static uint64_t bytes_left(const struct source *source)
{
	return source->run ? source->run->offset + source->run->size - source->offset : 0;
}

static enum tw_status next_row(struct source *source)
{
	struct raw_source *self = own(source);

	source->offset += self->row_size;
	if (!bytes_left(source) && !start_next_run(self))
		return TW_END;
	self->row_size = (size_t)MIN(bytes_left(source), RAW_ROW_BYTES);
	if (source->offset + self->row_size > self->chunk_offset + self->chunk_size) {
		self->chunk_offset = source->offset;
		self->chunk_size = (size_t)MIN(bytes_left(source), CHUNK_SIZE);
		TRY(tw_capture_read(source->capture, source->run, source->offset, self->chunk,
				    self->chunk_size));
	}
	self->row = self->chunk + (source->offset - self->chunk_offset);
	return TW_OK;
}

static void print_text(struct source *source)
{
	struct raw_source *self = own(source);
	struct origin origin = { source->run, self->unit, source->offset };
	char *at = begin_text_line(source->printer, &origin, self->row, self->row_size, "raw");

	end_text_line(source->printer, at, NULL, 0);
}

static void print_json(struct source *source)
{
	struct raw_source *self = own(source);
	struct origin origin = { source->run, self->unit, source->offset };

	begin_json_line(source->printer, &origin, "raw");
	json_bytes(source->printer->out, "bytes", self->row, self->row_size);
	json_end(source->printer->out);
}

static void close_raw(struct source *source)
{
	(void)source;
}

const struct source_type raw_source = {
	.layer = DUMP_RAW,
	.size = sizeof(struct raw_source),
	.open = open_raw,
	.next = next_row,
	.print_text = print_text,
	.print_json = print_json,
	.close = close_raw,
};
