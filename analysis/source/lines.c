#include "analysis/source/lines.h"

#include "analysis/source/debug_info.h"
#include "analysis/source/line_programs.h"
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
	    line->start >= line->end || dwarf_linediscriminator(row, &line->discriminator))
		return NULL;
	line->number = (uint32_t)number;
	return dwarf_linesrc(row, NULL, NULL);
}

static enum tw_status read_unit(struct source_lines *lines, const struct debug_info *info,
				struct debug_unit *unit)
{
	struct source_line line = { 0 };
	const char *latest_name = NULL;
	Dwarf_Lines *rows;
	size_t count;

	if (unit->has_read_lines)
		return TW_OK;
	unit->has_read_lines = true;
	memory_watch();
	if (dwarf_getsrclines(&unit->die, &rows, &count))
		return memory_ran_out() ? TW_ENOMEM : TW_OK;
	for (size_t i = 0; i + 1 < count; i++) {
		const char *name = read_row(rows, i, &line);

		if (!name)
			continue;
		line.discriminator =
			widen_discriminator(&info->wide_discriminators, line.discriminator);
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

static struct source_line clipped(struct source_line line, uint64_t start, uint64_t end)
{
	line.start = MAX(line.start, start);
	line.end = MIN(line.end, end);
	return line;
}

enum tw_status source_lines_find(struct source_lines *lines, const struct tw_binary *binary,
				 uint64_t address, struct source_line *line)
{
	struct debug_info *info = debug_info_of(lines, binary);

	if (!info)
		return TW_ENOMEM;
	*line = (struct source_line){ .start = address };

	struct debug_unit *unit = debug_unit_at(info, address, &line->end);

	if (!unit)
		return TW_OK;
	TRY(read_unit(lines, info, unit));

	size_t index = line_after(unit, address);

	if (index < unit->lines.count && unit->lines.items[index].start > address)
		line->end = MIN(line->end, unit->lines.items[index].start);
	else if (index < unit->lines.count)
		*line = clipped(unit->lines.items[index], address, line->end);
	return TW_OK;
}

static enum tw_status walk_range(const struct debug_unit *unit, const struct unit_range *range,
				 source_line_visitor *visit, void *context)
{
	for (size_t index = line_after(unit, range->start);
	     index < unit->lines.count && unit->lines.items[index].start < range->end; index++) {
		struct source_line line =
			clipped(unit->lines.items[index], range->start, range->end);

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

		TRY(read_unit(lines, info, unit));
		TRY(walk_range(unit, range, visit, context));
	}
	return TW_OK;
}
