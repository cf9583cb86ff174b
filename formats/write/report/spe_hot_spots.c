/* For each event, how often it happened, and where. */
#include "base/sort.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/spe_report.h"
#include "formats/write/text/spe_words.h"

struct event {
	uint32_t bit;
	const char *name;
	struct spe_weight weight;
};

enum {
	MAX_EVENTS = 32
};

/* A function, a binary, a line or an address. */
struct place {
	const struct tw_binary *binary;
	uint64_t address; /* the lowest that was sampled */
};

/* A place as one command ran it. */
struct part {
	uint32_t place;
	const char *command;
	struct spe_weight weight; /* in the event at hand */
};

struct hot_spot {
	struct spe_weight weight;
	struct place place;
	const struct part *busiest;
	uint64_t commands;
};

struct hot_spots {
	struct spe_report *report;
	struct source_lines lines;
	struct table_writer table;
	ARRAY(struct place) places;
	ARRAY(struct part) parts;
	ARRAY(uint32_t) part_of_spot;
	struct hot_spot *rows; /* as many as places */
};

/* The events that happened, with perf's two that stand for kinds of record. Returns how many. */
static size_t list_events(const struct spe_samples *samples, struct event events[MAX_EVENTS])
{
	struct spe_weight weights[MAX_EVENTS] = { 0 };
	const struct spe_event_words *words;
	size_t count = 0, kept = 0;

	ARRAY_FOR(spot, &samples->spots)
		for (uint32_t left = spot->events; left; left &= left - 1)
			spe_weight_add(&weights[FIELD_SHIFT(left)], spot->weight);
	events[count++] = (struct event){ SPE_ANY_RECORD, .name = "instructions" };
	events[count++] = (struct event){ SPE_MEMORY_RECORD, .name = "memory" };
	for (size_t i = 0; (words = spe_event_at(i)); i++)
		events[count++] = (struct event){ words->event, .name = words->name };
	for (size_t i = 0; i < count; i++) {
		events[kept] = events[i];
		events[kept].weight = weights[FIELD_SHIFT(events[i].bit)];
		kept += events[kept].weight.count != 0;
	}
	return kept;
}

enum tw_status spe_print_events(struct spe_report *report)
{
	static const struct table_column columns[] = { SPE_WEIGHT_COLUMNS,
						       { "name", "event", false },
						       { 0 } };
	struct event events[MAX_EVENTS];
	size_t count = list_events(report->samples, events);
	struct grouped room;
	struct table_writer table;

	spe_title(report, "Events in %s record%s", group_digits(report->samples->kept, &room),
		  plural(report->samples->kept));
	table_writer_begin(&table, report->report.out, report->report.format, "event_total",
			   columns);
	for (size_t i = 0; i < count; i++) {
		spe_cell_weight(report, &table, events[i].weight, report->samples->kept);
		cell_string(&table, events[i].name);
	}
	table_writer_end(&table);
	return TW_OK;
}

static enum tw_status line_of(struct hot_spots *hot, struct place place, struct source_line *line)
{
	*line = (struct source_line){ 0 };
	return place.binary ? source_lines_find(&hot->lines, place.binary, place.address, line)
			    : TW_OK;
}

static const struct tw_symbol *function_of(struct place place)
{
	return place.binary ? tw_binary_symbol(place.binary, place.address) : NULL;
}

/* Equal keys are one row. Code without a line goes by its function. */
static enum tw_status key_of(struct hot_spots *hot, struct place place, struct table *files,
			     uint64_t key[2])
{
	enum report_by by = hot->report->by;
	struct source_line line = { 0 };

	key[0] = (uintptr_t)place.binary;
	key[1] = by == REPORT_BY_ADDRESS ? place.address : 0;
	if (by == REPORT_BY_LINE)
		TRY(line_of(hot, place, &line));
	if (!line.file) {
		if (by == REPORT_BY_FUNCTION || by == REPORT_BY_LINE)
			key[1] = (uintptr_t)function_of(place);
		return TW_OK;
	}

	uint64_t *file = table_put(files, (uintptr_t)line.file, 0);

	if (!file)
		return TW_ENOMEM;
	if (!*file)
		*file = files->entries.count;
	/* Odd, unlike a pointer to a symbol. */
	key[1] = *file << 33 | (uint64_t)line.number << 1 | 1;
	return TW_OK;
}

/* The tables that grouping needs. */
struct grouping {
	struct table files;
	struct table places;
	struct table parts;
};

static enum tw_status group_spot(struct hot_spots *hot, struct grouping *grouping,
				 const struct spe_spot *spot)
{
	const struct spe_user *user = &hot->report->samples->users.items[spot->user];
	struct place place = { user->binary, spot->address };
	uint64_t key[2];

	TRY(key_of(hot, place, &grouping->files, key));

	size_t number = TABLE_NUMBER(&grouping->places, key[0], key[1], &hot->places, place);

	if (!number || !hot->places.items)
		return TW_ENOMEM;

	struct part part = { .place = (uint32_t)number - 1, .command = user->command };
	struct place *known = &hot->places.items[part.place];

	known->address = MIN(known->address, place.address);
	number = TABLE_NUMBER(&grouping->parts, part.place, (uintptr_t)part.command, &hot->parts,
			      part);
	return number && ARRAY_PUSH(&hot->part_of_spot, (uint32_t)number - 1) ? TW_OK : TW_ENOMEM;
}

static enum tw_status group_spots(struct hot_spots *hot)
{
	const struct spe_samples *samples = hot->report->samples;
	struct grouping grouping = { 0 };
	enum tw_status status = TW_OK;

	for (size_t i = 0; i < samples->spots.count && status == TW_OK; i++)
		status = group_spot(hot, &grouping, &samples->spots.items[i]);
	table_free(&grouping.files);
	table_free(&grouping.places);
	table_free(&grouping.parts);
	TRY(status);
	hot->rows = calloc(hot->places.count + 1, sizeof(*hot->rows));
	return hot->rows ? TW_OK : TW_ENOMEM;
}

static bool is_busier(const struct part *a, const struct part *b)
{
	return a->weight.count != b->weight.count ? a->weight.count > b->weight.count
						  : strcmp(a->command, b->command) < 0;
}

/* Makes the rows of an event. Returns how many there are. */
static size_t weigh(struct hot_spots *hot, uint32_t event)
{
	const struct spe_spot *spots = hot->report->samples->spots.items;
	size_t count = 0;

	memset(hot->rows, 0, hot->places.count * sizeof(*hot->rows));
	ARRAY_FOR(part, &hot->parts)
		part->weight = (struct spe_weight){ 0 };
	for (size_t i = 0; i < hot->part_of_spot.count; i++)
		if (spots[i].events & event)
			spe_weight_add(&hot->parts.items[hot->part_of_spot.items[i]].weight,
				       spots[i].weight);
	ARRAY_FOR(part, &hot->parts) {
		struct hot_spot *row = &hot->rows[part->place];

		if (!part->weight.count)
			continue;
		spe_weight_add(&row->weight, part->weight);
		row->place = hot->places.items[part->place];
		if (!row->commands++ || is_busier(part, row->busiest))
			row->busiest = part;
	}
	for (size_t i = 0; i < hot->places.count; i++)
		if (hot->rows[i].commands)
			hot->rows[count++] = hot->rows[i];
	return count;
}

static const char *path_of(const struct tw_binary *binary)
{
	return binary ? tw_binary_path(binary) : "";
}

static int compare_rows(const void *left, const void *right)
{
	const struct hot_spot *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);

	int order = a->place.binary == b->place.binary
			    ? 0
			    : strcmp(path_of(a->place.binary), path_of(b->place.binary));

	return order ? order : COMPARE(a->place.address, b->place.address);
}

/* clang-format off */
#define FIRST_COLUMNS \
	{ .key = "event" }, SPE_WEIGHT_COLUMNS, { .heading = "command" }, { .key = "command" }, \
	{ .key = "commands" }, BINARY_COLUMNS("", "binary")

static const struct table_column *const columns_by[] = {
	[REPORT_BY_FUNCTION] = (const struct table_column[]){
		FIRST_COLUMNS, { .key = "address" }, FUNCTION_COLUMNS("", "function"), { 0 } },
	[REPORT_BY_BINARY] = (const struct table_column[]){ FIRST_COLUMNS, { 0 } },
	[REPORT_BY_LINE] = (const struct table_column[]){
		FIRST_COLUMNS, LINE_COLUMNS("line"), FUNCTION_COLUMNS("", "function"), { 0 } },
	[REPORT_BY_ADDRESS] = (const struct table_column[]){
		FIRST_COLUMNS, { "address", "address", true }, OFFSET_COLUMNS("", "function"), { 0 } },
};
/* clang-format on */

static enum tw_status print_place(struct hot_spots *hot, struct place place)
{
	enum report_by by = hot->report->by;
	struct table_writer *table = &hot->table;
	struct source_line line;

	cell_binary(table, place.binary);
	if (by == REPORT_BY_ADDRESS) {
		cell_address(table, place.address);
		cell_offset(table, place.binary, place.address);
	} else if (by == REPORT_BY_LINE) {
		TRY(line_of(hot, place, &line));
		cell_line(table, &line);
		cell_function(table, function_of(place));
	} else if (by == REPORT_BY_FUNCTION) {
		const struct tw_symbol *function = function_of(place);

		if (function)
			cell_address(table, function->address);
		else
			cell_blank(table);
		cell_function(table, function);
	}
	return TW_OK;
}

static enum tw_status print_row(struct hot_spots *hot, const struct event *event,
				const struct hot_spot *row)
{
	struct table_writer *table = &hot->table;
	const char *command = row->busiest->command;

	cell_string(table, event->name);
	spe_cell_weight(hot->report, table, row->weight, event->weight.count);
	if (row->commands > 1)
		cell_printf(table, "%s +%zu", command, (size_t)row->commands - 1);
	else
		cell_string(table, command);
	cell_string(table, *command ? command : NULL);
	cell_count(table, row->commands);
	return print_place(hot, row->place);
}

static void begin_table(struct hot_spots *hot)
{
	const struct spe_report *report = hot->report;

	table_writer_begin(&hot->table, report->report.out, report->report.format,
			   report_by_name(report->by), columns_by[report->by]);
}

/* In text each event has a table. Otherwise they share one, so that CSV has one heading. */
static enum tw_status print_event(struct hot_spots *hot, const struct event *event)
{
	struct spe_report *report = hot->report;
	bool own_table = report->report.format == TABLE_TEXT;
	size_t count = weigh(hot, event->bit);
	size_t shown = report_shown(&report->report, count);
	enum tw_status status = TW_OK;
	struct grouped room;

	sort_first(hot->rows, count, sizeof(*hot->rows), shown, compare_rows);
	spe_title(report, "%s: %s record%s, by %s", event->name,
		  group_digits(event->weight.count, &room), plural(event->weight.count),
		  report_by_name(report->by));
	if (own_table)
		begin_table(hot);
	for (size_t i = 0; i < shown && status == TW_OK && !report->report.out->error; i++)
		status = print_row(hot, event, &hot->rows[i]);
	if (own_table)
		table_writer_end(&hot->table);
	spe_footer(report, count);
	return status;
}

enum tw_status spe_print_hot_spots(struct spe_report *report)
{
	struct hot_spots hot = { .report = report };
	struct event events[MAX_EVENTS];
	size_t count = list_events(report->samples, events);
	enum tw_status status = group_spots(&hot);

	if (report->report.format != TABLE_TEXT)
		begin_table(&hot);
	for (size_t i = 0; i < count && status == TW_OK; i++)
		if (!report->events || report->events & events[i].bit)
			status = print_event(&hot, &events[i]);
	if (report->report.format != TABLE_TEXT)
		table_writer_end(&hot.table);
	source_lines_free(&hot.lines);
	ARRAY_FREE(&hot.places);
	ARRAY_FREE(&hot.parts);
	ARRAY_FREE(&hot.part_of_spot);
	free(hot.rows);
	return status;
}
