/* Prints the sections on cache lines, sharing and pages. */
#include "formats/write/report/cells.h"
#include "formats/write/report/spe_report.h"

#include <inttypes.h>

enum {
	MAX_THREADS_IN_TEXT = 8 /* of one row's list */
};

struct memory_writer {
	struct spe_report *report;
	struct spe_memory memory;
	struct table_writer table;
	struct bytes text;
	struct out out; /* into text */
};

static const char *const sharing_names[] = {
	[SPE_READ_SHARING] = "read-only",
	[SPE_FALSE_SHARING] = "false",
	[SPE_TRUE_SHARING] = "true",
};

/* Makes a cell of the words in writer->out, each of which has a space before it. */
static void cell_words(struct memory_writer *writer)
{
	out_char(&writer->out, '\0');
	if (!out_flush(&writer->out))
		out_fail(writer->table.out, writer->out.error);
	cell_string(&writer->table, !writer->out.error && writer->text.count > 1
					    ? (const char *)writer->text.items + 1
					    : NULL);
	writer->text.count = 0;
}

static void cell_id(struct table_writer *table, int32_t id)
{
	if (id < 0)
		cell_blank(table);
	else if (table->format == TABLE_TEXT)
		cell_printf(table, "%" PRId32, id);
	else
		cell_count(table, (uint64_t)id);
}

/* clang-format off */
#define ACCESS_COLUMNS \
	SPE_WEIGHT_COLUMNS, { "loads", "loads", true }, { "stores", "stores", true }, \
	{ "from_peers", "peer", true }, { "pid", "pid", true }, { "address", "address", true }
#define THREAD_COLUMNS { "threads", "threads", true }, { "tids", "tids", false }

static const struct table_column page_columns[] = { ACCESS_COLUMNS, THREAD_COLUMNS, { 0 } };

static const struct table_column line_columns[] = {
	ACCESS_COLUMNS, THREAD_COLUMNS, { "sharing", "sharing", false }, { 0 }
};

static const struct table_column sharing_columns[] = {
	ACCESS_COLUMNS, { "sharing", "sharing", false }, { "tid", "tid", true },
	{ "command", "command", false }, { "reads", "reads at", false },
	{ "writes", "writes at", false }, { .key = "binary" }, { .key = "code_address" },
	OFFSET_COLUMNS("", "function"), { 0 }
};
/* clang-format on */

static void print_accesses(struct memory_writer *writer, const struct spe_region *region)
{
	struct table_writer *table = &writer->table;

	spe_cell_weight(writer->report, table, region->weight, writer->memory.records);
	cell_count(table, region->weight.count - region->stores);
	cell_count(table, region->stores);
	cell_count(table, region->from_peers);
	cell_id(table, region->pid);
	cell_address(table, region->address);
}

static void print_page(struct memory_writer *writer, const struct spe_region *region)
{
	size_t most = writer->table.format == TABLE_TEXT ? MAX_THREADS_IN_TEXT : SIZE_MAX;
	size_t threads = 0;

	print_accesses(writer, region);
	ARRAY_FOR(accessor, &writer->memory.accessors) {
		if (accessor > writer->memory.accessors.items &&
		    accessor->thread == accessor[-1].thread)
			continue;
		if (threads < most && accessor->thread->tid >= 0)
			out_format(&writer->out, " %" PRId32, accessor->thread->tid);
		else if (threads == most)
			out_text(&writer->out, " ...");
		threads++;
	}
	cell_count(&writer->table, threads);
	cell_words(writer);
}

static void print_line(struct memory_writer *writer, const struct spe_region *line)
{
	print_page(writer, line);
	cell_string(&writer->table, sharing_names[line->sharing]);
}

static void print_offsets(struct memory_writer *writer, uint64_t offsets)
{
	for (; offsets; offsets &= offsets - 1)
		out_format(&writer->out, " %d", FIELD_SHIFT(offsets));
	cell_words(writer);
}

/* A row for each thread. */
static void print_contenders(struct memory_writer *writer, const struct spe_region *line)
{
	const struct spe_samples *samples = writer->report->samples;
	struct table_writer *table = &writer->table;

	ARRAY_FOR(accessor, &writer->memory.accessors) {
		const struct spe_line_usage *usage = accessor->usage;
		const struct tw_binary *binary = samples->comm_dsos.items[usage->comm_dso].binary;

		print_accesses(writer, &(struct spe_region){ .weight = usage->weight,
							     .address = line->address,
							     .stores = usage->stores,
							     .from_peers = usage->from_peers,
							     .pid = accessor->thread->pid });
		cell_string(table, sharing_names[line->sharing]);
		cell_id(table, accessor->thread->tid);
		cell_string(table, *accessor->thread->command ? accessor->thread->command : NULL);
		print_offsets(writer, usage->read_offsets);
		print_offsets(writer, usage->write_offsets);
		cell_string(table, binary ? tw_binary_path(binary) : NULL);
		cell_address(table, usage->code_address);
		cell_offset(table, binary, usage->code_address);
	}
}

/* clang-format off */
static const struct memory_layout {
	const char *kind;
	const struct table_column *columns;
	void (*print)(struct memory_writer *writer, const struct spe_region *region);
	const char *title;
	const char *title_if_empty;
} layouts[] = {
	[SPE_CACHE_LINES] = { "cache_line", line_columns, print_line, "Cache lines",
			      "No cache line was touched." },
	[SPE_CONTENDED_LINES] = { "sharing", sharing_columns, print_contenders,
				  "Cache lines that one thread writes and another touches",
				  "No cache line was written by one thread and touched by another." },
	[SPE_PAGES] = { "page", page_columns, print_page, "Pages", "No page was touched." },
};
/* clang-format on */

static enum tw_status print_regions(struct memory_writer *writer,
				    const struct memory_layout *layout)
{
	struct spe_report *report = writer->report;
	struct spe_memory *memory = &writer->memory;
	enum tw_status status = TW_OK;

	report_title(&report->report, "%s",
		     memory->region_count ? layout->title : layout->title_if_empty);
	report_begin_table(&report->report, &writer->table, layout->kind, layout->columns);
	ARRAY_FOR(region, &memory->regions) {
		status = spe_memory_list_accessors(memory, region);
		if (status != TW_OK || report->report.out->error)
			break;
		layout->print(writer, region);
	}
	table_writer_end(&writer->table);
	report_footer(&report->report, memory->region_count);
	return status;
}

enum tw_status spe_print_memory(struct spe_report *report, enum spe_memory_view view)
{
	struct memory_writer writer = { .report = report };
	enum tw_status status = spe_memory_rank(&writer.memory, report->samples, view,
						report_shown(&report->report, SIZE_MAX));

	out_to_memory(&writer.out, &writer.text);
	if (status == TW_OK)
		status = print_regions(&writer, &layouts[view]);
	spe_memory_free(&writer.memory);
	ARRAY_FREE(&writer.text);
	return status;
}
