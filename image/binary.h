/*
 * A binary: its identity as recorded, and its code, which is looked for and loaded on first use.
 * It is reference-counted, and every function here is safe from any thread.
 */
#ifndef IMAGE_BINARY_H
#define IMAGE_BINARY_H

#include "base/status.h"

#include <tracewalk/capture.h>

/* Does it have a place of its own in memory? Otherwise it can stand in for a recorded binary. */
static inline bool is_placed(const struct tw_code_file *file)
{
	return file->has_address || file->is_image;
}

/* Where recorded binaries are looked for: stand-ins, the sysroot, the build-ID cache. */
struct search;
struct archive_member;
struct code_file;
struct lazy_file;
struct symbol_list;
struct symbol_table;

/* Copies what it needs of opts. A code file that cannot be used is an error. */
MUST_CHECK enum tw_status search_new(const struct tw_open_opts *opts, struct search **search,
				     struct tw_error *error);
/* Lets it look for the files of JIT compilers beside an input too. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status search_beside(struct search *search, const char *input);
/* Binaries hold references of their own. Accepts NULL. */
void search_release(struct search *search);

enum {
	RECORDED_ID_DIGITS = 40, /* recorders cut or extend a build ID to this */
	CHECKSUM_DIGITS = 8,
	CODE_CONTEXT = 16, /* covers the rest of an instruction, and the IT before it */
};

enum binary_state {
	BINARY_LOADED,
	BINARY_MISSING,	       /* no usable file was found */
	BINARY_WRONG_BUILD_ID, /* only another build was found */
	BINARY_NO_FILE,	       /* anonymous memory: no file ever stood behind it */
	BINARY_NO_MEMORY,      /* an allocation failed while it was loaded */
};

/* A piece of a binary in which file offsets and virtual addresses run in step. */
struct segment {
	const uint8_t *bytes; /* once fetched; instructions are little-endian, in any file */
	uint64_t address;     /* ELF virtual address */
	uint64_t offset;      /* in the file */
	uint64_t size;
	uint64_t load_address; /* where it is stored on the target; 0 unless it is a PT_LOAD */
	bool executable;
};

struct binary_image {
	enum binary_state state;
	const char *file;		/* that was loaded, or that was rejected; or NULL */
	const char *problem;		/* unless loaded: why not, in words; or NULL */
	const struct segment *segments; /* PT_LOADs with bytes, in the file's order */
	size_t segment_count;
	bool is_contradicted; /* it is known for another build only by binary_reject() */
	bool is_elf;
	bool is_module; /* ET_REL */
	bool is_64_bit;
	bool is_big_endian;
	bool has_fixed_address; /* ET_EXEC: it runs where it was linked */
	bool m_profile;		/* by its build attributes, or the vector table of plain bytes */
	bool armv6_m;
	bool other_profile; /* A or R, by its machine or its build attributes */
};

/* Each constructor gives one reference, or NULL if memory ran out. */

/* A binary that a capture names. build_id is hex, maybe zero-extended; "" if unknown. */
struct tw_binary *binary_recorded(struct search *search, const char *path, const char *build_id);
/* One that is known to have no build ID, so that a file with one is another build. */
struct tw_binary *binary_without_id(struct search *search, const char *path);
/* An ELF file that is read from exactly this path. */
struct tw_binary *binary_new(const char *path);
/* An ELF file or an image that the user gave. */
struct tw_binary *binary_from_code_file(const struct tw_code_file *file);
/* A dump of memory in a file, shown at address. size 0 is the rest of the file. */
struct tw_binary *binary_from_image(const char *name, const char *path, uint64_t offset,
				    uint64_t size, uint64_t address);
/* A copy of plain bytes, shown at address. */
struct tw_binary *binary_from_memory(const char *name, const uint8_t *bytes, size_t size,
				     uint64_t address);

/* Memory that no file stands behind. problem is static, and may end in "; CURE". */
struct tw_binary *binary_without_file(const char *name, const char *problem);

/* Memory that a mapping's function reads, shown at its offset. */
struct tw_binary *binary_from_target(const struct tw_mapping_opts *mapping);

/* One that has a path and no code, in place of a file that has proved to be another build. */
struct tw_binary *binary_name_only(const char *path);

/* Before its first use, and if it has no recorded ID: a file with other code is another build. */
void binary_expect_checksum(struct tw_binary *binary, const char *checksum);

/* Before its first use: no server is to be asked for it. */
void binary_forbid_download(struct tw_binary *binary);

/* Likewise: if its file is not found, its addresses will be offsets in that. */
void binary_expect_offsets(struct tw_binary *binary);

/*
 * Before its first name is asked for: takes over a list of functions, for when it has no full ELF
 * symbol table, and leaves that empty. origin is for people. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status binary_add_symbols(const struct tw_binary *binary,
					     struct symbol_list *list, const char *origin);

/* Where the first such list came from, or NULL if it has none. */
const char *binary_symbols_origin(const struct tw_binary *binary);

/*
 * Without an ELF file, a build's addresses are those of one boot or one process, and only its lists
 * name them. This tells such binaries apart. 0 for one that has such a file or no list.
 */
uint64_t binary_symbols_digest(const struct tw_binary *binary);

/* Before it is shared: the counts show that the file that was loaded is another build. */
void binary_reject(struct tw_binary *binary);

const struct tw_binary *binary_retain(const struct tw_binary *binary);
/* Accepts NULL. */
void binary_release(const struct tw_binary *binary);

/* Loads it, the first time. Never NULL; it lives as long as the binary. */
const struct binary_image *binary_load(const struct tw_binary *binary);

/* Did memory run out for something that is loaded on first use? Its symbols may then be missing. */
bool binary_is_incomplete(const struct tw_binary *binary);
void binary_mark_incomplete(const struct tw_binary *binary);

/* Of the last part of its path. It is the same in every process. */
uint64_t binary_name_hash(const struct tw_binary *binary);

/* Does the capture vouch for it? Then no other build is ever loaded. */
bool binary_has_recorded_id(const struct tw_binary *binary);

/*
 * Was its file found changed when more of it was needed? What was read before is all of one build,
 * but code, symbols or lines are then missing.
 */
bool binary_is_stale(const struct tw_binary *binary);

/*
 * Reads bytes of one of its segments from the file, and the CODE_CONTEXT bytes on either side, if
 * they are not there yet. False if it is stale.
 */
MUST_CHECK bool binary_fetch(const struct tw_binary *binary, const uint8_t *bytes, uint64_t size);

static inline const char *path_or_empty(const struct tw_binary *binary)
{
	return binary ? tw_binary_path(binary) : "";
}

/* If not, all that is fetched is readable, and no instruction is open. */
bool binary_may_have_holes(const struct tw_binary *binary);

/* How many bytes from there are code. It is less than was fetched only on a target with holes. */
uint64_t binary_readable(const struct tw_binary *binary, const uint8_t *bytes, uint64_t size);

/* The segment that holds an ELF virtual address, or NULL. It fetches the instruction there. */
const struct segment *binary_segment(const struct tw_binary *binary, uint64_t address);

/*
 * Replaces what an ELF file's code has at a stretch of virtual addresses, in memory only. Nothing
 * may be reading the code yet.
 */
void binary_overwrite(const struct tw_binary *binary, uint64_t address, const uint8_t *bytes,
		      uint64_t size);

/* Did two of its addresses lie as far apart when they ran? A jitdump's functions did not. */
bool binary_keeps_distance(const struct tw_binary *binary, uint64_t from, uint64_t to);

/* As archive_member_at(), if it is an archive. */
bool binary_find_member(const struct tw_binary *binary, uint64_t offset,
			struct archive_member *member);

/* One that was patched at run time, into nobody knows what. */
struct open_instruction {
	uint64_t address;
	uint64_t taken_distance; /* to where an E atom leads in any case; 0 if that is open too */
};

/* Likewise notes one, which lies above those before it. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status binary_leave_open(const struct tw_binary *binary,
					    struct open_instruction open);

/* The first at or above an address, or NULL. */
const struct open_instruction *binary_next_open(const struct tw_binary *binary, uint64_t address);

/*
 * A module without a PLT can have a direct branch whose target is too far for the instruction to
 * hold. This gives the run-time target of the branch at an address if so, and else the usual one.
 */
uint64_t binary_far_target(const struct tw_binary *binary, uint64_t address, uint64_t usual);

/* For the reader that made it, and only until it is shared: its file, and its best ELF symbols. */
struct code_file *binary_code_file(const struct tw_binary *binary);
const struct symbol_table *binary_symbol_table(const struct tw_binary *binary);

/* The value of a symbol of any type, such as the kernel's _text. False if there is none. */
bool binary_symbol_value(const struct tw_binary *binary, const char *name, uint64_t *value);

/* The ELF virtual address of a section, such as ".text". False if there is none. */
bool binary_section_address(const struct tw_binary *binary, const char *name, uint64_t *address);

/* How many bytes from an ELF virtual address on are code or constants. An image is all code. */
uint64_t binary_read_only_size(const struct tw_binary *binary, uint64_t address);

/* Function number index, in the order of their addresses, or NULL past the last. */
const struct tw_symbol *binary_symbol_at(const struct tw_binary *binary, size_t index);

/* A mapping symbol: from here on there is data, or code of one instruction set. */
struct content_mark {
	uint64_t address;
	enum tw_isa isa;
	bool is_data;
};

/* The mark in force at an address, or NULL. *until is the address of the next, or UINT64_MAX. */
const struct content_mark *binary_mark(const struct tw_binary *binary, uint64_t address,
				       uint64_t *until);

/* The file that holds its DWARF, which is its own or a separate debug file; or NULL. */
const char *binary_debug_file(const struct tw_binary *binary);

/* The same, open; or NULL. By now, its path may lead to another build. */
struct lazy_file *binary_debug_source(const struct tw_binary *binary);

/* A quick test, which reads one header. False too if that DWARF is compressed or not linked. */
bool binary_has_dwarf_unit(const struct tw_binary *binary);

/*
 * What tells builds apart that have no build ID: a checksum of the code in hex, as recorded or else
 * of its file, all of whose code this reads. "" if it has an ID, is not at hand, or is a copy of
 * memory. Saved files hold it, so how it is made can never change.
 */
const char *binary_checksum(const struct tw_binary *binary);

/* Orders binaries by their checksums, which it does not make for two of one file. */
int binary_compare_checksums(const struct tw_binary *a, const struct tw_binary *b);

/*
 * May they be one binary: the same build ID, but for zero-extension; or none, the same path, and
 * no checksums that differ? Like tw_binary_build_id(), it loads one for which no ID was recorded.
 */
bool binary_same(const struct tw_binary *a, const struct tw_binary *b);

#endif
