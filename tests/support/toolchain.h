/* Makes ELF files with LLVM's tools, so that tests do not depend on our own idea of the format. */
#ifndef TESTS_SUPPORT_TOOLCHAIN_H
#define TESTS_SUPPORT_TOOLCHAIN_H

#include "base/array.h"

/* Runs a shell command in the scratch folder. If it fails, so does the test. */
PRINTF_LIKE(1) void run_in_scratch(const char *format, ...);

/*
 * Assembles source for a target such as "aarch64-linux-gnu" into the scratch file name, and returns
 * its path. flags are lld's; with NULL the object is not linked.
 */
const char *build_elf(const char *name, const char *target, const char *flags, const char *source);

/* The bytes of a file, to be freed with ARRAY_FREE. */
struct bytes bytes_of_file(const char *path);

#endif
