/*
 * MiniDebugInfo: Fedora and Android strip a binary, and keep the symbols that are not dynamic in
 * its section .gnu_debugdata, as a compressed ELF file.
 */
#ifndef IMAGE_SYMBOLS_MINI_DEBUG_INFO_H
#define IMAGE_SYMBOLS_MINI_DEBUG_INFO_H

#include "image/symbols/elf_symbols.h"

/*
 * Offers those symbols, unless they are damaged. Their names lie in mini, a closed file that the
 * caller closes again. False: no memory.
 */
MUST_CHECK bool symbols_offer_mini_debug_info(struct symbols *symbols, const struct code_file *file,
					      struct code_file *mini);

#endif
