/*
 * Programs move their text to huge pages: they copy it to anonymous or hugetlbfs memory, and put
 * that at the same address. The code is still the file's. No record tells of unmapping, so such a
 * copy must be told from a JIT compiler's memory at an address that a library has left.
 */
#include "formats/read/perf/recording.h"

#include <ctype.h>

#define HUGE_PAGE_MASK GENMASK(20, 0) /* the smallest that Arm has */

/* As /dev/hugepages/, /mnt/huge/, /anon_hugepage and libhugetlbfs do, and no library does. */
static bool says_huge(const struct change *map)
{
	if (map->is_hugetlb)
		return true;
	for (const char *at = map->name; !strstr(map->name, ".so") && (at = strstr(at, "huge"));) {
		at += strlen("huge");
		if (!isalpha((unsigned char)*at) || !strncmp(at, "page", 4) ||
		    !strncmp(at, "tlb", 3))
			return true;
	}
	return false;
}

static bool is_huge(const struct change *map)
{
	return says_huge(map) || !((map->start | (map->last + 1)) & HUGE_PAGE_MASK);
}

/* This loads the binary, so it is asked last. */
static bool is_memory(const struct change *map, const struct tw_binary *binary)
{
	enum binary_state state = binary_load(binary)->state;

	return state == BINARY_NO_FILE || (state == BINARY_MISSING && says_huge(map));
}

static bool is_file(const struct tw_binary *binary)
{
	return binary_load(binary)->state != BINARY_NO_FILE &&
	       !strstr(tw_binary_path(binary), "/libhugetlbfs.tmp");
}

/* A program is never unloaded. */
static bool is_program(const struct recording *recording, int32_t pid, const struct mapping *text)
{
	const uint64_t *program = table_find(&recording->programs, id_key(pid), 0);

	return program && *program &&
	       !strcmp(recording->changes.items[*program - 1].name, tw_binary_path(text->binary));
}

/* Would the file have executable code at an address, if its mapping reached that far? */
static bool has_text_at(const struct mapping *text, uint64_t address)
{
	const struct binary_image *image = binary_load(text->binary);
	uint64_t offset = text->origin + (address - text->start);

	for (size_t i = 0; text->anchor == ANCHOR_FILE_OFFSET && i < image->segment_count; i++)
		if (image->segments[i].executable &&
		    offset - image->segments[i].offset < image->segments[i].size)
			return true;
	return false;
}

static bool replaces_text(const struct recording *recording, const struct change *map,
			  const struct mapping *text)
{
	bool is_inside = map->start >= text->start && map->last <= text->last;

	return is_program(recording, map->pid, text) || says_huge(map) ||
	       (is_inside && is_huge(map));
}

/* The mapping that comes right after one, in a list from /proc. False if there is none. */
static bool find_next(struct recording *recording, const struct change *map, struct mapping *next)
{
	const struct change *after = map + 1;

	if (map == ARRAY_LAST(&recording->changes) || after->kind != CHANGE_USER_MAP ||
	    after->pid != map->pid || after->start != map->last + 1)
		return false;
	*next = (struct mapping){ .start = after->start,
				  .origin = after->offset,
				  .binary = perf_binary(recording, after->name, after->build_id) };
	return next->binary;
}

/* The file whose text it replaces or, in a process that was running already, lies amid. */
static bool find_text(struct recording *recording, const struct change *map, struct mapping *text)
{
	const struct spaces *spaces = recording->capture->spaces;
	const struct mapping *old = spaces_latest_mapping(spaces, map->pid, map->start);

	if (old && old->start <= map->last) {
		*text = *old;
		return replaces_text(recording, map, old);
	}
	if (!is_huge(map))
		return false;
	old = map->start ? spaces_latest_mapping(spaces, map->pid, map->start - 1) : NULL;
	if (old && old->start < map->start && has_text_at(old, map->start)) {
		*text = *old;
		return true;
	}
	return find_next(recording, map, text) && has_text_at(text, map->last);
}

static bool has_text_within(const struct tw_binary *binary, const struct change *map)
{
	const struct binary_image *image = binary_load(binary);

	for (size_t i = 0; image->has_fixed_address && i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		if (segment->executable && segment->address <= map->last &&
		    segment->address + segment->size > map->start)
			return true;
	}
	return false;
}

/* Where all the text was moved before the recording, only the user can say whose it is. */
static enum tw_status use_given_program(struct recording *recording, const struct change *map,
					struct mapping *mapping)
{
	const struct tw_open_opts *opts = &recording->input->opts;

	for (size_t i = 0; i < opts->code_file_count; i++) {
		const struct tw_code_file *file = &opts->code_files[i];

		if (i == recording->given_programs.count &&
		    !ARRAY_PUSH(&recording->given_programs, NULL))
			return TW_ENOMEM;
		if (is_placed(file))
			continue;

		struct tw_binary **program = &recording->given_programs.items[i];

		if (!*program && !(*program = binary_new(file->path)))
			return TW_ENOMEM;
		if (has_text_within(*program, map) && is_memory(map, mapping->binary)) {
			mapping->binary = *program;
			mapping->anchor = ANCHOR_ADDRESS;
			mapping->origin = map->start;
			break;
		}
	}
	return TW_OK;
}

enum tw_status perf_find_copied_text(struct recording *recording, const struct change *map,
				     struct mapping *mapping)
{
	struct mapping text;

	if (map->code)
		return TW_OK;
	if (!find_text(recording, map, &text))
		return is_huge(map) ? use_given_program(recording, map, mapping) : TW_OK;
	if (text.binary == mapping->binary || !is_memory(map, mapping->binary) ||
	    !is_file(text.binary))
		return TW_OK;
	mapping->binary = text.binary;
	mapping->anchor = text.anchor;
	/* Huge pages can begin before the file does. */
	mapping->start = MAX(map->start, text.start - MIN(text.start, text.origin));
	mapping->origin = text.origin + (mapping->start - text.start);
	return TW_OK;
}
