/* What is said after a profile is written. Its consumers answer a useless one with silence. */
#ifndef FORMATS_PROFILE_ADVICE_H
#define FORMATS_PROFILE_ADVICE_H

#include "disasm/binary.h"
#include "formats/text/out.h"

/* A line about a binary. The text follows its name. */
PRINTF_LIKE(3)
void advise_warning(struct out *notes, const struct tw_binary *binary, const char *format, ...);

/* Is it an ELF file that was found? If not, it warns. */
bool advise_of_file(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* Has it debug information? If not, it warns. */
bool advise_of_dwarf(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* Has the file itself a symbol table? If not, it warns. */
bool advise_of_symbols(struct out *notes, const struct tw_binary *binary, const char *consumer);

/* A command's line: its start, and any arguments. The caller ends it. */
void advise_command(struct out *notes, const char *start);
void advise_argument(struct out *notes, const char *flag, const char *value);
/* An argument that names a new file after the binary. */
void advise_result(struct out *notes, const char *flag, const struct tw_binary *binary,
		   const char *extension);

#endif
