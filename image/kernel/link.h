/* Linking the branches of a module, in memory. Until then each leads to itself. */
#ifndef IMAGE_KERNEL_LINK_H
#define IMAGE_KERNEL_LINK_H

#include "base/table.h"
#include "image/kernel/module.h"

/* The vmlinux or a module, where it ran. */
struct kernel_part {
	const struct tw_binary *binary;
	uint64_t shift; /* run-time address - ELF address */
};

/* What modules can refer to: the string key of a name to its run-time address. */
struct kernel_exports {
	struct table addresses;
};

/* Adds the symbols that each part exports. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status exports_gather(struct kernel_exports *exports,
					 const struct kernel_part *parts, size_t count);

/* The ELF address that a relocation refers to, without its addend. False if nothing defines it. */
bool relocation_target(const struct relocation *relocation, const struct kernel_exports *exports,
		       uint64_t shift, uint64_t *address);

/*
 * Lays a module out, gives it its segments, and links it to itself. A branch that leaves it is led
 * to where there is no code. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status module_load(struct code_file *file);

/* Links an AArch64 module anew, as the kernel did. Nothing may be reading it. Returns as above. */
MUST_CHECK enum tw_status module_link(const struct kernel_part *module,
				      const struct kernel_exports *exports);

/* Where an A64 instruction at an address leads: that address, unless it is a direct branch. */
uint64_t a64_branch_target(uint32_t word, uint64_t address);
/* A direct branch with another target. */
uint32_t a64_with_target(uint32_t word, uint64_t address, uint64_t target);

#endif
