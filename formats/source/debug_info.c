#include "formats/source/debug_info.h"

#include "base/store.h"
#include "disasm/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* The DWARF of a kernel module is not relocated, and would give wrong answers. */
static bool is_linked(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_type != ET_REL;
}

/* libdw opens the supplementary file of dwz by itself, and would wait for a FIFO without end. */
static bool names_special_file(Dwarf *dwarf, const char *path)
{
	char own[PATH_MAX], other[2 * PATH_MAX];
	struct stat status;
	const char *name;
	const void *id;

	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) <= 0 || !realpath(path, own))
		return false;
	snprintf(other, sizeof(other), "%s/%s", *name == '/' ? "" : dirname(own), name);
	return !stat(other, &status) && !S_ISREG(status.st_mode);
}

/* libdw, unlike libdwfl, never asks a server for a file. No descriptor is kept. */
static void open_dwarf(struct debug_info *info)
{
	const char *path = binary_debug_file(info->binary);
	struct store file;

	if (!path || store_open(&file, path, NULL) != TW_OK)
		return;
	memory_watch();
	info->elf = elf_begin(file.fd, ELF_C_READ_MMAP, NULL);
	if (info->elf && is_linked(info->elf))
		info->dwarf = dwarf_begin_elf(info->elf, DWARF_C_READ, NULL);
	(void)elf_cntl(info->elf, ELF_C_FDREAD);
	if (memory_ran_out())
		binary_mark_incomplete(info->binary);
	store_close(&file);
	if (info->dwarf && names_special_file(info->dwarf, path)) {
		(void)dwarf_end(info->dwarf);
		info->dwarf = NULL;
	}
}

static void close_dwarf(struct debug_info *info)
{
	(void)dwarf_end(info->dwarf);
	(void)elf_end(info->elf);
}

unsigned source_dwarf_version(const struct tw_binary *binary)
{
	struct debug_info info = { .binary = binary };
	Dwarf_CU *unit = NULL;
	Dwarf_Half highest = 0;
	Dwarf_Half version;

	open_dwarf(&info);
	while (!dwarf_get_units(info.dwarf, unit, &unit, &version, NULL, NULL, NULL))
		highest = MAX(highest, version);
	if (info.dwarf && memory_ran_out())
		binary_mark_incomplete(binary);
	close_dwarf(&info);
	return highest;
}

bool debug_info_is_live(const struct debug_info *info, uint64_t start)
{
	const struct segment *segment = binary_segment(info->binary, start);

	if (!segment || !segment->executable)
		return false;
	/* What a Cortex-M has at 0 is its vector table. */
	return start ||
	       (tw_binary_symbol(info->binary, 0) && !binary_load(info->binary)->m_profile);
}

/* By the unit's own ranges, because clang writes no .debug_aranges. */
static bool index_unit(struct debug_info *info, Dwarf_Die *die)
{
	struct debug_unit unit = { .die = *die };
	size_t known = info->ranges.count;
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start < end && debug_info_is_live(info, start) &&
		    !ARRAY_PUSH(&info->ranges,
				(struct unit_range){ start, end, info->units.count }))
			return false;
	if (info->ranges.count == known)
		return true;
	unit.folder = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute));
	return ARRAY_PUSH(&info->units, unit);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->unit, b->unit);
}

/* Several units can claim one copy of an inline function. The first has it. */
static void part_ranges(struct debug_info *info)
{
	uint64_t covered = 0;
	size_t kept = 0;

	ARRAY_SORT(&info->ranges, compare_ranges);
	ARRAY_FOR(range, &info->ranges) {
		if (range->end <= covered)
			continue;
		range->start = MAX(range->start, covered);
		covered = range->end;
		info->ranges.items[kept++] = *range;
	}
	info->ranges.count = kept;
}

static bool index_units(struct debug_info *info)
{
	Dwarf_CU *unit = NULL;
	uint8_t type;
	Dwarf_Die die;

	memory_watch();
	while (!dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, NULL))
		if ((type == DW_UT_compile || type == DW_UT_skeleton) && !index_unit(info, &die))
			return false;
	if (memory_ran_out())
		return false;
	part_ranges(info);
	return true;
}

static void debug_info_free(struct debug_info *info)
{
	ARRAY_FOR(unit, &info->units)
		ARRAY_FREE(&unit->lines);
	ARRAY_FREE(&info->units);
	ARRAY_FREE(&info->ranges);
	close_dwarf(info);
	free(info);
}

struct debug_info *debug_info_of(struct source_lines *lines, const struct tw_binary *binary)
{
	uint64_t *number = table_put(&lines->numbers, (uintptr_t)binary, 0);
	struct debug_info *info;

	if (!number)
		return NULL;
	if (*number)
		return lines->binaries.items[*number - 1];
	info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;
	info->binary = binary;
	open_dwarf(info);
	if (!index_units(info) || binary_is_incomplete(binary) ||
	    !ARRAY_PUSH(&lines->binaries, info)) {
		debug_info_free(info);
		return NULL;
	}
	*number = lines->binaries.count;
	return info;
}

void source_lines_free(struct source_lines *lines)
{
	ARRAY_FOR(info, &lines->binaries)
		debug_info_free(*info);
	ARRAY_FREE(&lines->binaries);
	table_free(&lines->numbers);
	source_paths_free(&lines->paths);
}
