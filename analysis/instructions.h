/* The instructions of a binary, by ELF virtual address. Each returns TW_OK or TW_ENOMEM. */
#ifndef ANALYSIS_INSTRUCTIONS_H
#define ANALYSIS_INSTRUCTIONS_H

#include "disasm/scanner.h"

/* As scanner_scan(). The size is 0 where the binary has no bytes. */
MUST_CHECK enum tw_status scan_binary(struct scanner *scanner, const struct tw_binary *binary,
				      enum tw_isa isa, uint64_t address, uint32_t limit,
				      struct stretch *stretch);

/* The text is empty where the binary has no bytes. */
MUST_CHECK enum tw_status disassemble(struct scanner *scanner, const struct tw_binary *binary,
				      enum tw_isa isa, uint64_t address,
				      struct instruction_text *text);

#endif
