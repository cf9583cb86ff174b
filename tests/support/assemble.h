/* Turns assembly into code with LLVM's assembler, so that tests do not depend on our encodings. */
#ifndef TESTS_SUPPORT_ASSEMBLE_H
#define TESTS_SUPPORT_ASSEMBLE_H

#include "base/array.h"

/* Each has every extension that adds a waypoint. */
enum assembly_target {
	ASSEMBLE_A64,
	ASSEMBLE_AARCH32, /* A32, or T32 after .thumb */
	ASSEMBLE_M_PROFILE,
};

/*
 * The bytes of the source's .text, to be freed with ARRAY_FREE. Nothing is linked, so targets are
 * local labels or relative to ".". A source that the assembler refuses fails the test.
 */
struct bytes assemble(enum assembly_target target, const char *source);

/* The path of the object file instead. The next call overwrites it. */
const char *assemble_object(enum assembly_target target, const char *source);

/* The bytes of a section of an ELF file, to be freed with ARRAY_FREE. */
struct bytes elf_section_bytes(const char *path, const char *name);

#endif
