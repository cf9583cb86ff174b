/* A file of code in memory: an Arm ELF file, an archive of them, or plain bytes. */
#ifndef IMAGE_CODE_FILE_H
#define IMAGE_CODE_FILE_H

#include "base/table.h"
#include "image/binary.h"
#include "image/lazy_file.h"

#include <gelf.h>

enum {
	/* For 64 bytes in hex. Linkers make 8 to 32; longer IDs are cut. */
	BUILD_ID_SIZE = 2 * 64 + 1,
	/* Programs have under ten segments, and a kcore one for each module. */
	MAX_SEGMENTS = 4096,
};

/* The code of a kernel module that stays loaded. See image/kernel/module.h. */
struct module_layout {
	uint64_t start;
	uint64_t size;
	uint8_t *plt;		  /* from malloc(), or NULL */
	struct table far_targets; /* as binary_far_target() gives them */
};

/* All zeros is a closed one. */
struct code_file {
	struct lazy_file *source; /* or NULL, and the bytes are: */
	uint8_t *memory;	  /* from malloc() */
	uint8_t *bytes;		  /* the part in use: the whole, or a member of an archive */
	size_t size;
	Elf *elf; /* NULL unless it is ELF */
	GElf_Ehdr header;
	char build_id[BUILD_ID_SIZE];
	char checksum[CHECKSUM_DIGITS + 1]; /* "" until it is asked for */
	ARRAY(struct segment) segments;
	struct module_layout module;
};

/* Could text in ASCII or UTF-8 hold it? */
static inline bool is_text_byte(uint8_t byte)
{
	return byte >= ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

/* Does it begin like an ELF file? */
bool code_file_is_elf(const struct code_file *file);

/* Each of these names the path in its error, and leaves the file for the caller to close. */

/* Opens a regular file. Its bytes are there once they are fetched. */
MUST_CHECK enum tw_status code_file_open(struct code_file *file, const char *path,
					 struct tw_error *error);
/*
 * Takes its bytes as an Arm ELF file, which may be packed, and reads the header and the build ID.
 */
MUST_CHECK enum tw_status code_file_parse_elf(struct code_file *file, const char *path,
					      struct tw_error *error);
/* Finds the segments of an ELF file. It is an error if they have no code. */
MUST_CHECK enum tw_status code_file_find_code(struct code_file *file, const char *path,
					      struct tw_error *error);
/* All three. */
MUST_CHECK enum tw_status code_file_load_elf(struct code_file *file, const char *path,
					     struct tw_error *error);

void code_file_close(struct code_file *file);

/* Reads as much of a stretch of its bytes as there is. False if the file is stale. */
bool code_file_fetch(const struct code_file *file, uint64_t offset, uint64_t size);
/* As lazy_file_map(), for a stretch of code. */
void code_file_map(const struct code_file *file, uint64_t offset, uint64_t size);

/* Fetches a section, so that libelf can be asked for its data. NULL if it is NULL, or stale. */
Elf_Scn *code_file_fetch_section(const struct code_file *file, Elf_Scn *section);

/* Adds a stretch of its bytes to a CRC-32. False if the file is stale. */
MUST_CHECK bool code_file_crc(const struct code_file *file, uint64_t offset, uint64_t size,
			      uint32_t *crc);

static inline bool code_file_is_stale(const struct code_file *file)
{
	return file->source && lazy_file_is_stale(file->source);
}

/* Sections do not overlap. Headers that all name the same bytes must not multiply the work. */
static inline bool take_room(uint64_t *room, uint64_t size)
{
	if (size > *room)
		return false;
	*room -= size;
	return true;
}

/* Adds a segment, cut to fit the file and the address space, unless nothing is left of it. */
MUST_CHECK enum tw_status code_file_add_segment(struct code_file *file, struct segment segment);

static inline bool holds_code(const GElf_Shdr *section)
{
	return section->sh_type == SHT_PROGBITS && section->sh_flags & SHF_ALLOC &&
	       section->sh_flags & SHF_EXECINSTR;
}

/* "" if it has none. */
const char *code_file_section_name(const struct code_file *file, const GElf_Shdr *header);
/* The first section of this name, with its header, or NULL. */
Elf_Scn *code_file_section(const struct code_file *file, const char *name, GElf_Shdr *header);
/* The first section of this type, with its header, or NULL. */
Elf_Scn *code_file_section_of_type(const struct code_file *file, uint32_t type, GElf_Shdr *header);

/* Of its executable segments, with their addresses, in hex. "" if the file is stale. */
const char *code_file_checksum(struct code_file *file);

/* Address - file offset, for the code of the binary that a debug file describes. */
uint64_t debug_file_shift(const struct code_file *file);

/* As binary_has_dwarf_unit(). */
bool code_file_has_dwarf_unit(const struct code_file *file);

/* Are two IDs in hex equal, but for zero-extension and perf's cutting to 20 bytes? */
bool build_ids_match(const char *a, const char *b);

#endif
