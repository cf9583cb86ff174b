#include "analysis/source/lines.h"

#include "analysis/source/debug_info.h"
#include "base/sort.h"

/* A row of libdw's table, which is sorted by address, reaches to the next. NULL: it has no line. */
static const char *read_row(Dwarf_Lines *rows, size_t index, struct source_line *line)
{
	Dwarf_Line *row = dwarf_onesrcline(rows, index);
	bool ends_sequence;
	int number;

	if (dwarf_lineendsequence(row, &ends_sequence) || ends_sequence ||
	    dwarf_lineno(row, &number) || number <= 0 || dwarf_lineaddr(row, &line->start) ||
	    dwarf_lineaddr(dwarf_onesrcline(rows, index + 1), &line->end) ||
	    line->start >= line->end)
		return NULL;
	line->number = (uint32_t)number;
	return dwarf_linesrc(row, NULL, NULL);
}

static enum tw_status read_unit(struct source_lines *lines, struct debug_unit *unit)
{
	struct source_line line = { 0 };
	const char *latest_name = NULL;
	Dwarf_Lines *rows;
	size_t count;

	if (unit->has_been_read)
		return TW_OK;
	unit->has_been_read = true;
	memory_watch();
	if (dwarf_getsrclines(&unit->die, &rows, &count))
		return memory_ran_out() ? TW_ENOMEM : TW_OK;
	for (size_t i = 0; i + 1 < count; i++) {
		const char *name = read_row(rows, i, &line);

		if (!name)
			continue;
		if (name != latest_name)
			line.file = source_paths_add(&lines->paths, unit->folder, name);
		latest_name = name;
		if (!line.file || !ARRAY_PUSH(&unit->lines, line))
			return TW_ENOMEM;
	}
	return TW_OK;
}

/* The index of the first line that ends after an address. */
static size_t line_after(const struct debug_unit *unit, uint64_t address)
{
	size_t index;

	PARTITION_POINT(index, unit->lines.count, unit->lines.items[index].end <= address);
	return index;
}

static struct source_line clipped(struct source_line line, const struct unit_range *range)
{
	line.start = MAX(line.start, range->start);
	line.end = MIN(line.end, range->end);
	return line;
}

static enum tw_status find_in_range(struct source_lines *lines, const struct debug_info *info,
				    const struct unit_range *range, struct source_line *line)
{
	struct debug_unit *unit = &info->units.items[range->unit];
	size_t index;

	TRY(read_unit(lines, unit));
	index = line_after(unit, line->start);
	if (index == unit->lines.count)
		line->end = range->end;
	else if (unit->lines.items[index].start > line->start)
		line->end = MIN(unit->lines.items[index].start, range->end);
	else
		*line = clipped(unit->lines.items[index], range);
	return TW_OK;
}

enum tw_status source_lines_find(struct source_lines *lines, const struct tw_binary *binary,
				 uint64_t address, struct source_line *line)
{
	struct debug_info *info = debug_info_of(lines, binary);
	const struct unit_range *range;
	size_t index;

	if (!info)
		return TW_ENOMEM;
	*line = (struct source_line){ .start = address, .end = UINT64_MAX };
	PARTITION_POINT(index, info->ranges.count, info->ranges.items[index].end <= address);
	if (index == info->ranges.count)
		return TW_OK;
	range = &info->ranges.items[index];
	if (range->start <= address)
		return find_in_range(lines, info, range, line);
	line->end = range->start;
	return TW_OK;
}

static enum tw_status walk_range(const struct debug_unit *unit, const struct unit_range *range,
				 source_line_visitor *visit, void *context)
{
	for (size_t index = line_after(unit, range->start);
	     index < unit->lines.count && unit->lines.items[index].start < range->end; index++) {
		struct source_line line = clipped(unit->lines.items[index], range);

		TRY(visit(context, &line));
	}
	return TW_OK;
}

enum tw_status source_lines_walk(struct source_lines *lines, const struct tw_binary *binary,
				 source_line_visitor *visit, void *context)
{
	struct debug_info *info = debug_info_of(lines, binary);

	if (!info)
		return TW_ENOMEM;
	ARRAY_FOR(range, &info->ranges) {
		struct debug_unit *unit = &info->units.items[range->unit];

		TRY(read_unit(lines, unit));
		TRY(walk_range(unit, range, visit, context));
	}
	return TW_OK;
}
