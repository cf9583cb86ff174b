#include "decoder/core/capture.h"
#include "formats/write/dump/source.h"

/* Lines at one offset come in this order. */
static const struct dump_source_type *const types[] = { &raw_source,	    &packet_source,
							&element_source,    &spe_record_source,
							&spe_packet_source, &port_source };

_Static_assert(ARRAY_SIZE(types) == DUMP_SOURCE_COUNT, "a pipe has a place for each");

enum {
	LINES_PER_PROGRESS = 1 << 16,
	/*
	 * While a pipe has more, a line waits until no other can come before it: for so many bytes.
	 */
	ORDER_SIZE = 64 << 10,
};

struct dump {
	const struct tw_capture *capture;
	const struct dump_opts *opts;
	struct printer printer;
	struct dump_source
		*sources[ARRAY_SIZE(types)]; /* those that are asked for, in that order */
	size_t source_count;
	bool has_heading;
	/* For progress: */
	uint64_t total_bytes;
	uint64_t passed_bytes;
	uint32_t passed_runs;
};

static enum tw_status open_source(struct dump *dump, const struct dump_source_type *type)
{
	struct dump_source *source = calloc(1, type->size);

	if (!source)
		return TW_ENOMEM;
	*source = (struct dump_source){ .type = type,
					.capture = dump->capture,
					.selection = &dump->opts->selection,
					.port = dump->opts->port,
					.printer = &dump->printer };
	dump->sources[dump->source_count++] = source;
	return type->open ? type->open(source) : TW_OK;
}

static enum tw_status step(struct dump_source *source)
{
	enum tw_status status = source->type->next(source);

	source->has_item = status == TW_OK;
	return status == TW_END ? TW_OK : status;
}

static bool is_before(const struct dump_source *a, const struct dump_source *b)
{
	return a->run->index != b->run->index ? a->run->index < b->run->index
					      : a->offset < b->offset;
}

/* The number of the source whose item comes first; their count if none has one. */
static size_t earliest(const struct dump *dump)
{
	size_t first = dump->source_count;

	for (size_t i = 0; i < dump->source_count; i++)
		if (dump->sources[i]->has_item &&
		    (first == dump->source_count ||
		     is_before(dump->sources[i], dump->sources[first])))
			first = i;
	return first;
}

static bool tell_progress(struct dump *dump, const struct dump_source *source)
{
	const struct tw_decode_opts *opts = dump->opts->selection.decode;

	while (dump->passed_runs < source->run->index)
		dump->passed_bytes += tw_capture_run(dump->capture, dump->passed_runs++)->size;
	return !opts->progress ||
	       opts->progress(opts->progress_context,
			      dump->passed_bytes + source->offset - source->run->offset,
			      dump->total_bytes);
}

/* Counts a line from a pipe. False if an earlier dump has printed it. */
static bool is_new(struct dump_pipe *pipe, struct dump_place *printed, struct dump_source *source)
{
	struct dump_place *place = &source->place;
	const bool was_behind = place->offset < printed->offset ||
				(place->offset == printed->offset &&
				 place->lines_at_offset < printed->lines_at_offset);

	/* Several units' lines need not be in order, so the place is that of the furthest. */
	place->lines_at_offset = source->offset > place->offset ? 1 : place->lines_at_offset + 1;
	place->offset = MAX(place->offset, source->offset);
	place->lines++;
	if (was_behind && place->offset <= printed->offset)
		return false;
	pipe->was_wrong = !pipe->has_dropped_bytes && place->lines != printed->lines + 1;
	*printed = *place;
	return !pipe->was_wrong;
}

static void print_line(struct dump *dump, struct dump_source *source)
{
	const struct dump_opts *opts = dump->opts;
	bool *has_heading = opts->pipe ? &opts->pipe->has_heading : &dump->has_heading;

	if (UNLIKELY(!*has_heading) && opts->format == TABLE_TEXT && opts->layers != DUMP_PORT)
		print_heading(&dump->printer);
	if (opts->format == TABLE_JSONL)
		source->type->print_json(source);
	else if (opts->format == TABLE_CSV)
		source->type->print_csv(source);
	else
		source->type->print_text(source);
	*has_heading = true;
}

/* Prints the lines that the sources have before an offset. */
static enum tw_status merge(struct dump *dump, uint64_t until)
{
	struct dump_pipe *pipe = dump->opts->pipe;
	size_t first;

	for (size_t i = 0; i < dump->source_count; i++)
		if (!dump->sources[i]->has_item)
			TRY(step(dump->sources[i]));
	for (uint64_t line = 1;
	     (first = earliest(dump)) < dump->source_count && !dump->printer.out->error; line++) {
		struct dump_source *source = dump->sources[first];

		if (source->offset >= until)
			break;
		if (!pipe || is_new(pipe, &pipe->printed[first], source))
			print_line(dump, source);
		else if (pipe->was_wrong)
			return TW_ECANCELED;
		if (line % LINES_PER_PROGRESS == 0 && !tell_progress(dump, source))
			return TW_ECANCELED;
		TRY(step(source));
	}
	return TW_OK;
}

static enum tw_status follow_pipe(struct dump *dump, struct dump_pipe *pipe)
{
	while (capture_is_open(dump->capture)) {
		const struct tw_run *run = &ARRAY_LAST(&dump->capture->runs)->info;
		const uint64_t end = run->offset + run->size;
		const uint64_t settled = end - MIN(end, ORDER_SIZE);

		TRY(merge(dump, pipe->has_more ? settled : UINT64_MAX));
		if (!out_flush(dump->printer.out))
			break;
		TRY(pipe->read(pipe, settled - MIN(settled, ORDER_SIZE)));
	}
	return TW_OK;
}

static enum tw_status run_dump(struct dump *dump, struct tw_losses *losses)
{
	enum table_format format = dump->opts->format;
	unsigned layers = dump->opts->layers;
	struct dump_pipe *pipe = dump->opts->pipe;
	const struct tw_run *run;

	for (size_t i = 0; (run = tw_capture_run(dump->capture, i)); i++)
		dump->total_bytes += run->size;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!(layers & types[i]->layer) || (format == TABLE_CSV && !types[i]->print_csv))
			continue;
		TRY(open_source(dump, types[i]));
		if (format == TABLE_CSV && !(pipe && pipe->has_heading))
			types[i]->print_csv_heading(dump->printer.out);
	}
	if (pipe) {
		pipe->has_heading |= format == TABLE_CSV;
		TRY(follow_pipe(dump, pipe));
	}
	TRY(merge(dump, UINT64_MAX));
	/* A layer's losses include those of the layers below it. */
	for (size_t i = 0; i < dump->source_count; i++)
		if (dump->sources[i]->losses && layers < 2 * dump->sources[i]->type->layer)
			TRY(losses_add_all(losses, dump->sources[i]->losses));
	return TW_OK;
}

static bool may_be_m_profile(const struct tw_capture *capture)
{
	const struct mapping *mapping;
	int32_t pid;

	if (strcmp(capture->format, "raw") != 0)
		return false;
	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (mapping->binary && binary_load(mapping->binary)->is_elf)
			return false;
	return true;
}

enum tw_status dump_capture(struct out *out, const struct tw_capture *capture,
			    const struct dump_opts *opts, struct tw_losses *losses)
{
	struct dump dump = { .capture = capture, .opts = opts };
	size_t row_bytes = opts->layers & DUMP_PACKETS ? PACKET_ROW_BYTES : 0;

	printer_init(&dump.printer, out, capture,
		     opts->layers & DUMP_RAW ? RAW_ROW_BYTES : row_bytes);
	dump.printer.may_be_m_profile = may_be_m_profile(capture);

	enum tw_status status = run_dump(&dump, losses);

	for (size_t i = 0; i < dump.source_count; i++) {
		if (dump.sources[i]->type->close)
			dump.sources[i]->type->close(dump.sources[i]);
		free(dump.sources[i]);
	}
	printer_free(&dump.printer);
	return status;
}
