/* A made-up kernel with modules, and a perf.data of it. */
#ifndef TESTS_SUPPORT_SMALL_KERNEL_H
#define TESTS_SUPPORT_SMALL_KERNEL_H

#include "record/encoder/path.h"
#include "tests/support/perf_file.h"

#include <tracewalk/tracewalk.h>

/* Where they ran. The first module can branch to the kernel, and the second needs its PLT. */
#define KERNEL_LINKED 0xffff800008000000
#define KERNEL_RAN    0xffffa00020000000
#define NEAR_RAN      0xffffa0001f000000
#define FAR_RAN	      0xffffa00000000000

/*
 * Makes root/vmlinux and, of sources that are not NULL, root/near.ko and root/far.ko. The sources
 * can use these macros, which make the kernel's tables as its own do:
 *
 *	key NAME, TARGET, INVERTS	a static key's site, as a NOP
 *	alt CAPABILITY, "OLD", "NEW"	an alternative
 *	cap CAPABILITY, TARGET		a branch that a callback replaces with a NOP
 *	fentry				ftrace's two NOPs
 */
void build_small_kernel(const char *kernel, const char *near, const char *far);

/* Starts folder/data, with those mapped, and an encoder for its one ETE unit. */
struct perf_file small_kernel_start(uint32_t trcconfigr, struct path_encoder *path);

/* Adds the encoder's packets, and opens a path in the scratch folder. */
struct tw_capture *small_kernel_open(struct perf_file *file, struct path_encoder *path,
				     const char *name);

/*
 * Frees that capture, and opens its branch lists, made with or without the files, with the files.
 */
struct tw_capture *small_kernel_as_lists(struct tw_capture *capture, bool has_files);

#define KERNEL_CONTEXT \
	(&(struct tw_context){ .security = TW_NON_SECURE, .exception_level = 1, .aarch64 = true })

#endif
