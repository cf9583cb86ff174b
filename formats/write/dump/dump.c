#include "decoder/core/capture.h"
#include "formats/write/dump/source.h"

/* Lines at one offset come in this order. */
static const struct dump_source_type *const types[] = { &raw_source,	    &packet_source,
							&element_source,    &spe_record_source,
							&spe_packet_source, &port_source };

enum {
	LINES_PER_PROGRESS = 1 << 16
};

struct dump {
	const struct tw_capture *capture;
	const struct dump_opts *opts;
	struct printer printer;
	struct dump_source *sources[ARRAY_SIZE(types)]; /* NULL where the layer is not asked for */
	struct dump_source
		*live[ARRAY_SIZE(types)]; /* those that have an item, in the same order */
	size_t live_count;
	/* For progress: */
	uint64_t total_bytes;
	uint64_t passed_bytes;
	uint32_t passed_runs;
};

static enum tw_status open_source(struct dump *dump, size_t index)
{
	const struct dump_source_type *type = types[index];
	struct dump_source *source = calloc(1, type->size);

	if (!source)
		return TW_ENOMEM;
	*source = (struct dump_source){ .type = type,
					.capture = dump->capture,
					.selection = &dump->opts->selection,
					.port = dump->opts->port,
					.printer = &dump->printer };
	dump->sources[index] = source;
	if (type->open)
		TRY(type->open(source));

	enum tw_status status = type->next(source);

	if (status == TW_OK)
		dump->live[dump->live_count++] = source;
	return status == TW_END ? TW_OK : status;
}

static bool is_before(const struct dump_source *a, const struct dump_source *b)
{
	return a->run->index != b->run->index ? a->run->index < b->run->index
					      : a->offset < b->offset;
}

static size_t earliest(const struct dump *dump)
{
	size_t first = 0;

	for (size_t i = 1; i < dump->live_count; i++)
		if (is_before(dump->live[i], dump->live[first]))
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

static enum tw_status merge(struct dump *dump)
{
	for (uint64_t line = 1; dump->live_count && !dump->printer.out->error; line++) {
		size_t first = earliest(dump);
		struct dump_source *source = dump->live[first];

		if (dump->opts->format == TABLE_JSONL)
			source->type->print_json(source);
		else if (dump->opts->format == TABLE_CSV)
			source->type->print_csv(source);
		else
			source->type->print_text(source);
		if (line % LINES_PER_PROGRESS == 0 && !tell_progress(dump, source))
			return TW_ECANCELED;

		enum tw_status status = source->type->next(source);

		if (status == TW_END)
			memmove(&dump->live[first], &dump->live[first + 1],
				(--dump->live_count - first) * sizeof(*dump->live));
		else if (status != TW_OK)
			return status;
	}
	return TW_OK;
}

static enum tw_status run_dump(struct dump *dump, struct tw_losses *losses)
{
	enum table_format format = dump->opts->format;
	unsigned layers = dump->opts->layers;
	const struct tw_run *run;

	for (size_t i = 0; (run = tw_capture_run(dump->capture, i)); i++)
		dump->total_bytes += run->size;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (!(layers & types[i]->layer) || (format == TABLE_CSV && !types[i]->print_csv))
			continue;
		TRY(open_source(dump, i));
		if (format == TABLE_CSV)
			types[i]->print_csv_heading(dump->printer.out);
	}
	if (dump->live_count && format == TABLE_TEXT && layers != DUMP_PORT)
		print_heading(&dump->printer);
	TRY(merge(dump));
	/* A layer's losses include those of the layers below it. */
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (dump->sources[i] && types[i]->losses && layers < 2 * types[i]->layer)
			TRY(losses_add_all(losses, types[i]->losses(dump->sources[i])));
	return TW_OK;
}

static bool may_be_m_profile(const struct tw_capture *capture)
{
	const struct mapping *mapping;
	int32_t pid;

	if (strcmp(capture->format, "raw") != 0)
		return false;
	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (binary_load(mapping->binary)->is_elf)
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

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (dump.sources[i] && types[i]->close)
			types[i]->close(dump.sources[i]);
		free(dump.sources[i]);
	}
	printer_free(&dump.printer);
	return status;
}
