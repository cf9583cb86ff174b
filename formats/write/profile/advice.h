/* What is said after a profile is written. Its consumers answer a useless one with silence. */
#ifndef FORMATS_WRITE_PROFILE_ADVICE_H
#define FORMATS_WRITE_PROFILE_ADVICE_H

#include "formats/write/text/out.h"
#include "image/binary.h"

#include <tracewalk/counts.h>

/* A line about a binary. The text follows its name. */
PRINTF_LIKE(3)
void advise_warning(struct out *notes, const struct tw_binary *binary, const char *format, ...);

/* Is it an ELF file that was found, and of a kind that LLVM's tools read? If not, it warns. */
bool advise_of_file(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* Has it debug information? If not, it warns. */
bool advise_of_dwarf(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* Does that tell rightly of the functions that ran? If not, it warns. */
bool advise_of_functions(struct out *notes, const struct tw_binary_counts *counts,
			 const char *consumer);

/* Has the file itself a symbol table? If not, it warns. */
bool advise_of_symbols(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* A command's line: its start, and the files that it names. The caller ends it. */
void advise_command(struct out *notes, const char *start);
void advise_file(struct out *notes, const char *flag, const char *path);

#endif
