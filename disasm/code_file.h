/* A file of code in memory: an Arm ELF file, an archive of them, or plain bytes. */
#ifndef DISASM_CODE_FILE_H
#define DISASM_CODE_FILE_H

#include "base/array.h"
#include "disasm/binary.h"

#include <gelf.h>

/* For 64 bytes in hex. Linkers make 8 to 32; longer IDs are cut. */
enum {
	BUILD_ID_SIZE = 2 * 64 + 1
};

/* All zeros is a closed one. It holds no descriptor. */
struct code_file {
	uint8_t *memory; /* the whole file */
	size_t memory_size;
	bool mapped;	/* else memory is from malloc() */
	uint8_t *bytes; /* the part in use: the whole, or a member of an archive */
	size_t size;
	Elf *elf; /* NULL unless it is ELF */
	GElf_Ehdr header;
	char build_id[BUILD_ID_SIZE];
	ARRAY(struct segment) segments;
};

/* Each of these names the path in its error, and leaves the file for the caller to close. */

/* Brings a regular file into memory. */
MUST_CHECK enum tw_status code_file_open(struct code_file *file, const char *path,
					 struct tw_error *error);
/* Takes its bytes as an Arm ELF file, and reads the header and the build ID. */
MUST_CHECK enum tw_status code_file_parse_elf(struct code_file *file, const char *path,
					      struct tw_error *error);
/* Finds the segments of an ELF file. It is an error if they have no code. */
MUST_CHECK enum tw_status code_file_find_code(struct code_file *file, const char *path,
					      struct tw_error *error);
/* All three. */
MUST_CHECK enum tw_status code_file_load_elf(struct code_file *file, const char *path,
					     struct tw_error *error);

void code_file_close(struct code_file *file);

/* Adds a segment, cut to fit the file and the address space, unless nothing is left of it. */
MUST_CHECK enum tw_status code_file_add_segment(struct code_file *file, struct segment segment);

/* The first section of this name, with its header, or NULL. */
Elf_Scn *code_file_section(const struct code_file *file, const char *name, GElf_Shdr *header);
/* The first section of this type, with its header, or NULL. */
Elf_Scn *code_file_section_of_type(const struct code_file *file, uint32_t type, GElf_Shdr *header);

/* Are two IDs in hex equal, but for zero-extension and perf's cutting to 20 bytes? */
bool build_ids_match(const char *a, const char *b);

#endif
