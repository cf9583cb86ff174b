#include "analysis/source/dwarf_defects.h"

#include "analysis/source/debug_info.h"
#include "base/sort.h"

#include <dwarf.h>

static int stop_if_declared(Dwarf_Die *function, void *unused)
{
	(void)unused;
	return dwarf_hasattr_integrate(function, DW_AT_decl_line) ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool is_assembly(struct debug_unit *unit)
{
	return dwarf_srclang(&unit->die) == DW_LANG_Mips_Assembler;
}

/* A unit may have only functions that the compiler made, to construct the variables it declares. */
static bool declares_something(Dwarf_Die unit)
{
	Dwarf_Die child;

	for (int end = dwarf_child(&unit, &child); !end; end = dwarf_siblingof(&child, &child))
		if (dwarf_hasattr(&child, DW_AT_decl_line) || dwarf_tag(&child) == DW_TAG_namespace)
			return true;
	return dwarf_getfuncs(&unit, stop_if_declared, NULL, 0) > 0;
}

static bool has_declarations(const struct debug_info *info, struct debug_unit *unit)
{
	if (!unit->has_sought_declarations)
		unit->has_declarations = declares_something(debug_unit_scopes(info, unit));
	unit->has_sought_declarations = true;
	return unit->has_declarations;
}

enum tw_status unit_has_declarations(struct source_lines *lines, const struct tw_binary *binary,
				     uint64_t address, bool *answer)
{
	const struct debug_info *info = debug_info_of(lines, binary);
	uint64_t end;

	if (!info)
		return TW_ENOMEM;

	struct debug_unit *unit = debug_unit_at(info, address, &end);

	memory_watch();
	*answer = !unit || is_assembly(unit) || (unit->lines.count && has_declarations(info, unit));
	return memory_ran_out() ? TW_ENOMEM : TW_OK;
}

static bool has_run(const struct tw_binary_counts *counts, const struct unit_range *range)
{
	size_t i, k;

	PARTITION_POINT(i, counts->range_count, counts->ranges[i].start < range->start);
	PARTITION_POINT(k, counts->branch_count, counts->branches[k].from < range->start);
	return (i < counts->range_count && counts->ranges[i].start < range->end) ||
	       (k < counts->branch_count && counts->branches[k].from < range->end);
}

static bool declares_functions(const struct debug_info *info, const struct tw_binary_counts *counts)
{
	bool some_do = false;

	ARRAY_FOR(range, &info->ranges) {
		struct debug_unit *unit = &info->units.items[range->unit];

		if (!has_run(counts, range) || is_assembly(unit))
			continue;
		if (!has_declarations(info, unit))
			return false;
		some_do = true;
	}
	return some_do;
}

static int note_discarded(Dwarf_Die *function, void *highest)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		if (!start)
			*(uint64_t *)highest = MAX(*(uint64_t *)highest, end);
	return DWARF_CB_OK;
}

static bool overlaps_live_code(const struct debug_info *info, const struct tw_binary_counts *counts)
{
	struct unit_range discarded = { 0 };

	if (debug_info_is_live(info, 0))
		return false;
	ARRAY_FOR(unit, &info->units) {
		Dwarf_Die scopes = debug_unit_scopes(info, unit);

		(void)dwarf_getfuncs(&scopes, note_discarded, &discarded.end, 0);
	}
	return has_run(counts, &discarded);
}

enum tw_status find_dwarf_defect(const struct tw_binary_counts *counts, enum dwarf_defect *defect)
{
	struct source_lines lines = { 0 };
	const struct debug_info *info = debug_info_of(&lines, counts->binary);
	enum tw_status status = TW_ENOMEM;

	if (info) {
		memory_watch();
		*defect = DWARF_LACKS_DECLARATIONS;
		if (declares_functions(info, counts))
			*defect = overlaps_live_code(info, counts) ? DWARF_OVERLAPS_LIVE_CODE
								   : DWARF_IS_USABLE;
		status = memory_ran_out() ? TW_ENOMEM : TW_OK;
	}
	source_lines_free(&lines);
	return status;
}
