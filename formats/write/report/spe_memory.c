/* The hottest cache lines and pages, and the lines that threads contend for. */
#include "base/sort.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/spe_report.h"

#include <inttypes.h>

#define KERNEL_HALF BIT(63) /* of the addresses: every process has the same */

enum {
	MAX_THREADS_IN_TEXT = 8 /* of one row's list */
};

/* A line or a page of one process. */
struct block {
	struct spe_weight weight;
	uint64_t address;
	uint64_t stores;
	uint64_t from_peers;
	/* Of a line: */
	uint64_t read_offsets;
	uint64_t write_offsets;
	bool overlaps; /* one thread wrote where another read or wrote */
	uint32_t touch_count;
	uint32_t last_touch;
	int32_t pid; /* -1: unknown, or the kernel's */
};

/* A thread's part in a block. */
struct visit {
	const struct spe_thread *thread;
	const struct spe_touch *touch;
};

struct blocks {
	struct spe_report *report;
	struct table_writer table;
	uint64_t total;
	ARRAY(struct block) rows;
	ARRAY(uint32_t) earlier;    /* for each touch, the one before it in its block */
	ARRAY(struct visit) visits; /* of the row at hand, by thread */
	struct bytes text;
	struct out out; /* into text */
};

static bool add_touch(struct blocks *blocks, struct table *index, uint64_t size,
		      const struct spe_touch *touch)
{
	const struct spe_thread *thread = &blocks->report->samples->threads.items[touch->thread];
	bool in_kernel = touch->address & KERNEL_HALF;
	struct block fresh = { .address = touch->address & ~(size - 1),
			       .pid = in_kernel ? -1 : thread->pid };
	size_t number = TABLE_NUMBER(index, fresh.address,
				     (uint64_t)thread->input << 32 | (uint32_t)fresh.pid,
				     &blocks->rows, fresh);

	if (!number)
		return false;

	struct block *block = &blocks->rows.items[number - 1];

	blocks->total += touch->weight.count;
	spe_weight_add(&block->weight, touch->weight);
	block->stores += touch->stores;
	block->from_peers += touch->from_peers;
	block->overlaps |= block->write_offsets & (touch->read_offsets | touch->write_offsets) ||
			   block->read_offsets & touch->write_offsets;
	block->read_offsets |= touch->read_offsets;
	block->write_offsets |= touch->write_offsets;
	block->touch_count++;
	blocks->earlier.items[blocks->earlier.count] = block->last_touch;
	block->last_touch = (uint32_t)blocks->earlier.count++;
	return true;
}

static enum tw_status gather(struct blocks *blocks, uint64_t size)
{
	const struct spe_samples *samples = blocks->report->samples;
	struct table index = { 0 };
	bool done = ARRAY_RESERVE(&blocks->earlier, samples->touches.count);

	for (size_t i = 0; done && i < samples->touches.count; i++)
		done = add_touch(blocks, &index, size, &samples->touches.items[i]);
	table_free(&index);
	return done ? TW_OK : TW_ENOMEM;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->last_touch, b->last_touch);
}

static int compare_visits(const void *left, const void *right)
{
	const struct spe_thread *a = ((const struct visit *)left)->thread;
	const struct spe_thread *b = ((const struct visit *)right)->thread;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->pid, b->pid);
}

static enum tw_status list_visits(struct blocks *blocks, const struct block *block)
{
	const struct spe_samples *samples = blocks->report->samples;
	uint32_t at = block->last_touch;

	blocks->visits.count = 0;
	for (uint32_t i = 0; i < block->touch_count; i++, at = blocks->earlier.items[at]) {
		const struct spe_touch *touch = &samples->touches.items[at];

		if (!ARRAY_PUSH(&blocks->visits,
				(struct visit){ &samples->threads.items[touch->thread], touch }))
			return TW_ENOMEM;
	}
	ARRAY_SORT(&blocks->visits, compare_visits);
	return TW_OK;
}

/* Makes a cell of the words in blocks->out, each of which has a space before it. */
static void cell_words(struct blocks *blocks)
{
	out_char(&blocks->out, '\0');
	if (!out_flush(&blocks->out))
		out_fail(blocks->table.out, blocks->out.error);
	cell_string(&blocks->table, !blocks->out.error && blocks->text.count > 1
					    ? (const char *)blocks->text.items + 1
					    : NULL);
	blocks->text.count = 0;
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

/* Only a write makes cores pass a line to and fro. */
static bool is_contended(const struct block *line)
{
	return line->touch_count > 1 && line->stores;
}

static const char *sharing_of(const struct block *line)
{
	if (!is_contended(line))
		return line->touch_count > 1 ? "read-only" : NULL;
	return line->overlaps ? "true" : "false";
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

static void print_accesses(struct blocks *blocks, const struct block *block)
{
	struct table_writer *table = &blocks->table;

	spe_cell_weight(blocks->report, table, block->weight, blocks->total);
	cell_count(table, block->weight.count - block->stores);
	cell_count(table, block->stores);
	cell_count(table, block->from_peers);
	cell_id(table, block->pid);
	cell_address(table, block->address);
}

static void print_page(struct blocks *blocks, const struct block *block)
{
	size_t most = blocks->table.format == TABLE_TEXT ? MAX_THREADS_IN_TEXT : SIZE_MAX;
	size_t threads = 0;

	print_accesses(blocks, block);
	ARRAY_FOR(visit, &blocks->visits) {
		if (visit > blocks->visits.items && visit->thread == visit[-1].thread)
			continue;
		if (threads < most && visit->thread->tid >= 0)
			out_format(&blocks->out, " %" PRId32, visit->thread->tid);
		else if (threads == most)
			out_text(&blocks->out, " ...");
		threads++;
	}
	cell_count(&blocks->table, threads);
	cell_words(blocks);
}

static void print_line(struct blocks *blocks, const struct block *line)
{
	print_page(blocks, line);
	cell_string(&blocks->table, sharing_of(line));
}

static void print_offsets(struct blocks *blocks, uint64_t offsets)
{
	for (; offsets; offsets &= offsets - 1)
		out_format(&blocks->out, " %d", FIELD_SHIFT(offsets));
	cell_words(blocks);
}

/* A row for each thread. */
static void print_contenders(struct blocks *blocks, const struct block *line)
{
	const struct spe_samples *samples = blocks->report->samples;
	struct table_writer *table = &blocks->table;

	ARRAY_FOR(visit, &blocks->visits) {
		const struct spe_touch *touch = visit->touch;
		const struct tw_binary *binary = samples->users.items[touch->user].binary;

		print_accesses(blocks, &(struct block){ .weight = touch->weight,
							.address = line->address,
							.stores = touch->stores,
							.from_peers = touch->from_peers,
							.pid = visit->thread->pid });
		cell_string(table, sharing_of(line));
		cell_id(table, visit->thread->tid);
		cell_string(table, *visit->thread->command ? visit->thread->command : NULL);
		print_offsets(blocks, touch->read_offsets);
		print_offsets(blocks, touch->write_offsets);
		cell_string(table, binary ? tw_binary_path(binary) : NULL);
		cell_address(table, touch->code_address);
		cell_offset(table, binary, touch->code_address);
	}
}

struct block_section {
	uint64_t size;
	bool only_contended;
	const char *kind;
	const char *title;
	const char *title_if_empty;
	const struct table_column *columns;
	void (*print)(struct blocks *blocks, const struct block *block);
};

static enum tw_status print_blocks(struct blocks *blocks, const struct block_section *section)
{
	struct spe_report *report = blocks->report;
	enum tw_status status = TW_OK;
	size_t count = 0;

	if (!section->only_contended || report->samples->threads.count > 1)
		TRY(gather(blocks, section->size));
	ARRAY_FOR(block, &blocks->rows)
		if (!section->only_contended || is_contended(block))
			blocks->rows.items[count++] = *block;

	size_t shown = report_shown(&report->report, count);

	sort_first(blocks->rows.items, count, sizeof(*blocks->rows.items), shown, compare_blocks);
	spe_title(report, "%s", count ? section->title : section->title_if_empty);
	table_writer_begin(&blocks->table, report->report.out, report->report.format, section->kind,
			   section->columns);
	for (size_t i = 0; i < shown && status == TW_OK && !report->report.out->error; i++) {
		status = list_visits(blocks, &blocks->rows.items[i]);
		if (status == TW_OK)
			section->print(blocks, &blocks->rows.items[i]);
	}
	table_writer_end(&blocks->table);
	spe_footer(report, count);
	return status;
}

static enum tw_status print_section(struct spe_report *report, const struct block_section *section)
{
	struct blocks *blocks = calloc(1, sizeof(*blocks));

	if (!blocks)
		return TW_ENOMEM;
	blocks->report = report;
	out_to_memory(&blocks->out, &blocks->text);

	enum tw_status status = print_blocks(blocks, section);

	ARRAY_FREE(&blocks->rows);
	ARRAY_FREE(&blocks->earlier);
	ARRAY_FREE(&blocks->visits);
	ARRAY_FREE(&blocks->text);
	free(blocks);
	return status;
}

enum tw_status spe_print_cache_lines(struct spe_report *report)
{
	return print_section(report,
			     &(struct block_section){ SPE_LINE_SIZE, false, "cache_line",
						      "Cache lines", "No cache line was touched.",
						      line_columns, print_line });
}

enum tw_status spe_print_sharing(struct spe_report *report)
{
	return print_section(
		report, &(struct block_section){
				SPE_LINE_SIZE, true, "sharing",
				"Cache lines that one thread writes and another touches",
				"No cache line was written by one thread and touched by another.",
				sharing_columns, print_contenders });
}

enum tw_status spe_print_pages(struct spe_report *report)
{
	return print_section(report, &(struct block_section){ SPE_PAGE_SIZE, false, "page", "Pages",
							      "No page was touched.", page_columns,
							      print_page });
}
