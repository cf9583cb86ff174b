#include "analysis/source/debug_info.h"

#include "analysis/source/line_programs.h"
#include "base/sort.h"
#include "image/binary.h"
#include "image/kernel/module.h"
#include "image/lazy_file.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
	COMPRESSED_BY_ZSTD = 2,			 /* ELFCOMPRESS_ZSTD, which older headers lack */
	MAX_ZSTD_RATIO = ZSTD_BLOCKSIZE_MAX / 4, /* a block of one repeated byte takes four */
};

/* The DWARF of a kernel module gives wrong answers until it is relocated. False if it cannot be. */
static bool relocate(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) &&
	       (header.e_type != ET_REL ||
		(header.e_ident[EI_DATA] == ELFDATA2LSB && module_relocate_dwarf(elf) == TW_OK));
}

/* libdw opens some files by itself, and would wait for a FIFO without end. */
static bool is_special_file(const char *folder, const char *name)
{
	char path[3 * PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", *name == '/' ? "" : folder, name);
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* Where libdw begins to look for those. It lies in room. */
static const char *debug_folder(const struct debug_info *info, char room[PATH_MAX])
{
	return realpath(binary_debug_file(info->binary), room) ? dirname(room) : ".";
}

Dwarf_Die debug_unit_scopes(const struct debug_info *info, struct debug_unit *unit)
{
	char room[PATH_MAX], built_in[2 * PATH_MAX];
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_dwo_name, &attribute));
	Dwarf_Die split;

	if (!name)
		name = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_GNU_dwo_name, &attribute));
	if (!name)
		return unit->die;

	const char *folder = debug_folder(info, room);
	const char *compiled_in = unit->folder ? unit->folder : ".";

	snprintf(built_in, sizeof(built_in), "%s/%s", *compiled_in == '/' ? "" : folder,
		 compiled_in);
	if (is_special_file(folder, name) || is_special_file(built_in, name) ||
	    dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.addr)
		return unit->die;
	return split;
}

/* libdw does this only from 0.189 on. A section that is damaged stays as it is. */
static void unpack_zstd(struct dwarf_file *file, Elf_Scn *section)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr packed;

	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packed) ||
	    packed.ch_type != COMPRESSED_BY_ZSTD ||
	    packed.ch_size / MAX_ZSTD_RATIO > header.sh_size)
		return;

	Elf_Data *data = elf_getdata(section, NULL);
	uint8_t *plain = malloc(packed.ch_size);

	if (!data || !plain || !ARRAY_PUSH(&file->unpacked, plain)) {
		free(plain);
		return;
	}
	if (ZSTD_decompress(plain, packed.ch_size, (const uint8_t *)data->d_buf + skipped,
			    data->d_size - skipped) != packed.ch_size)
		return;
	data->d_buf = plain;
	data->d_type = ELF_T_BYTE;
	header.sh_size = data->d_size = packed.ch_size;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

/*
 * The file is read and not mapped, so a build that rewrites it later does no harm. It is read in
 * one piece, with a zero after it, because libdw follows a string past the end of its section.
 */
static void read_dwarf(struct dwarf_file *file, struct lazy_file *source, bool is_supplement)
{
	size_t size = lazy_file_size(source);
	struct store store;
	bool has_read = lazy_file_borrow(source, &store) && (file->bytes = calloc(size + 1, 1)) &&
			store_read(&store, 0, file->bytes, size) == TW_OK;

	if (lazy_file_return(source, &store) && has_read)
		file->elf = elf_memory(file->bytes, size);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		unpack_zstd(file, section);
	if (file->elf && (is_supplement || relocate(file->elf)))
		file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static void close_dwarf_file(struct dwarf_file *file)
{
	(void)dwarf_end(file->dwarf);
	(void)elf_end(file->elf);
	free(file->bytes);
	ARRAY_FOR(bytes, &file->unpacked)
		free(*bytes);
	ARRAY_FREE(&file->unpacked);
}

static bool has_build_id(Elf *elf, const void *id, size_t size)
{
	const void *its;

	return elf && dwelf_elf_gnu_build_id(elf, &its) == (ssize_t)size && !memcmp(its, id, size);
}

/*
 * Left to itself, libdw maps the supplementary file of dwz, and waits for a FIFO without end.
 * False if that is what the file is.
 */
static bool read_supplement(struct debug_info *info)
{
	char room[PATH_MAX], other[2 * PATH_MAX];
	struct lazy_file *source;
	struct stat status;
	const char *name;
	const void *id;
	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);

	if (id_size <= 0)
		return true;
	snprintf(other, sizeof(other), "%s/%s", *name == '/' ? "" : debug_folder(info, room), name);
	if (lazy_file_open(other, &source, NULL) != TW_OK)
		return stat(other, &status) || S_ISREG(status.st_mode);
	if (lazy_file_fetch(source, 0, SELFMAG) && lazy_file_size(source) >= SELFMAG &&
	    !memcmp(lazy_file_bytes(source), ELFMAG, SELFMAG))
		read_dwarf(&info->supplement, source, true);
	lazy_file_close(source);
	if (has_build_id(info->supplement.elf, id, (size_t)id_size))
		dwarf_setalt(info->dwarf, info->supplement.dwarf);
	return true;
}

/* libdw, unlike libdwfl, never asks a server for a file. No descriptor is kept. */
static void open_dwarf(struct debug_info *info)
{
	struct lazy_file *source = binary_debug_source(info->binary);

	if (!source)
		return;
	memory_watch();
	read_dwarf(&info->own, source, false);
	info->dwarf = info->own.dwarf;
	if (info->dwarf && !memory_ran_out() && !read_supplement(info))
		info->dwarf = NULL;
	if (memory_ran_out())
		binary_mark_incomplete(info->binary);
}

static void close_dwarf(struct debug_info *info)
{
	close_dwarf_file(&info->own);
	close_dwarf_file(&info->supplement);
}

bool source_has_dwarf(const struct tw_binary *binary)
{
	struct debug_info info = { .binary = binary };
	Dwarf_CU *unit;

	/* Opening it reads all of it. */
	if (binary_has_dwarf_unit(binary))
		return true;
	open_dwarf(&info);

	bool has_unit = !dwarf_get_units(info.dwarf, NULL, &unit, NULL, NULL, NULL, NULL);

	if (info.dwarf && memory_ran_out())
		binary_mark_incomplete(binary);
	close_dwarf(&info);
	return has_unit;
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
	Dwarf_Attribute attribute;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start < end && debug_info_is_live(info, start) &&
		    !ARRAY_PUSH(&info->ranges,
				(struct unit_range){ start, end, info->units.count }))
			return false;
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

struct debug_unit *debug_unit_at(const struct debug_info *info, uint64_t address, uint64_t *end)
{
	size_t index;

	PARTITION_POINT(index, info->ranges.count, info->ranges.items[index].end <= address);
	*end = UINT64_MAX;
	if (index == info->ranges.count)
		return NULL;

	const struct unit_range *range = &info->ranges.items[index];

	*end = range->start <= address ? range->end : range->start;
	return range->start <= address ? &info->units.items[range->unit] : NULL;
}

static void debug_info_free(struct debug_info *info)
{
	ARRAY_FOR(unit, &info->units) {
		ARRAY_FREE(&unit->lines);
		ARRAY_FREE(&unit->instances);
		ARRAY_FREE(&unit->code);
		ARRAY_FREE(&unit->innermost);
	}
	ARRAY_FREE(&info->units);
	ARRAY_FREE(&info->ranges);
	table_free(&info->wide_discriminators);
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
	if (info->dwarf && !debug_info_is_live(info, 0))
		move_discarded_lines(info->dwarf);
	if ((info->dwarf && !narrow_discriminators(info->dwarf, &info->wide_discriminators)) ||
	    !index_units(info) || binary_is_incomplete(binary) ||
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
	string_set_free(&lines->paths);
}
