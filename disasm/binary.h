/*
 * A binary: its identity as recorded, and its code, which is looked for and loaded on first use.
 * It is reference-counted, and every function here is safe from any thread.
 */
#ifndef DISASM_BINARY_H
#define DISASM_BINARY_H

#include "base/status.h"

#include <tracewalk/capture.h>

/* Where recorded binaries are looked for: stand-ins, the sysroot, the build-ID cache. */
struct search;

/* Copies what it needs of opts. A code file that cannot be used is an error. */
MUST_CHECK enum tw_status search_new(const struct tw_open_opts *opts, struct search **search,
				     struct tw_error *error);
/* Binaries hold references of their own. Accepts NULL. */
void search_release(struct search *search);

enum {
	RECORDED_ID_DIGITS = 40 /* recorders cut or extend a build ID to this */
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
	const uint8_t *bytes; /* instructions are little-endian here, whatever the file's order */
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
	bool is_elf;
	bool is_64_bit;
	bool m_profile; /* by its build attributes, or the vector table of plain bytes */
	bool armv6_m;
};

/* Each constructor gives one reference, or NULL if memory ran out. */

/* A binary that a capture names. build_id is hex, maybe zero-extended; "" if unknown. */
struct tw_binary *binary_recorded(struct search *search, const char *path, const char *build_id);
/* One that is known to have no build ID, so that a file with one is another build. */
struct tw_binary *binary_without_id(struct search *search, const char *path);
/* An ELF file that is read from exactly this path. */
struct tw_binary *binary_from_elf(const char *path);
/* Plain bytes of a file, shown at address. size 0 is the rest of the file. */
struct tw_binary *binary_from_image(const char *name, const char *path, uint64_t offset,
				    uint64_t size, uint64_t address);
/* A copy of plain bytes, shown at address. */
struct tw_binary *binary_from_memory(const char *name, const uint8_t *bytes, size_t size,
				     uint64_t address);

const struct tw_binary *binary_retain(const struct tw_binary *binary);
/* Accepts NULL. */
void binary_release(const struct tw_binary *binary);

/* Loads it, the first time. Never NULL; it lives as long as the binary. */
const struct binary_image *binary_load(const struct tw_binary *binary);

/* Did memory run out for something that is loaded on first use? Its symbols may then be missing. */
bool binary_is_incomplete(const struct tw_binary *binary);
void binary_mark_incomplete(const struct tw_binary *binary);

/* Does the capture vouch for it? Then no other build is ever loaded. */
bool binary_has_recorded_id(const struct tw_binary *binary);

/* The segment that holds an ELF virtual address, or NULL. */
const struct segment *binary_segment(const struct tw_binary *binary, uint64_t address);

/*
 * Replaces what an ELF file's code has at a stretch of virtual addresses, in memory only. Nothing
 * may be reading the code yet.
 */
void binary_overwrite(const struct tw_binary *binary, uint64_t address, const uint8_t *bytes,
		      uint64_t size);

/* The value of a symbol of any type, such as the kernel's _text. False if there is none. */
bool binary_symbol_value(const struct tw_binary *binary, const char *name, uint64_t *value);

/* The ELF virtual address of a section, such as ".text". False if there is none. */
bool binary_section_address(const struct tw_binary *binary, const char *name, uint64_t *address);

/* Function number index, in the order of their addresses, or NULL past the last. */
const struct tw_symbol *binary_symbol_at(const struct tw_binary *binary, size_t index);

/* The file that holds its DWARF, which is its own or a separate debug file; or NULL. */
const char *binary_debug_file(const struct tw_binary *binary);

/*
 * Are they one binary: the same build ID, but for zero-extension, or none and the same path?
 * Like tw_binary_build_id(), it loads a binary for which no ID was recorded.
 */
bool binary_same(const struct tw_binary *a, const struct tw_binary *b);

#endif
