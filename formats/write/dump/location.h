/* An address in a binary, with its symbol. Each is looked up and escaped once. */
#ifndef FORMATS_WRITE_DUMP_LOCATION_H
#define FORMATS_WRITE_DUMP_LOCATION_H

#include "formats/write/text/labels.h"

#include <tracewalk/code.h>

/* The address is an ELF virtual address. One cache serves only one of these functions. */

/* "memcpy+0x10 (libc.so.6)" or, without a symbol, "0x8f310 (libc.so.6)". */
void out_location(struct labels *cache, struct out *out, const struct tw_binary *binary,
		  uint64_t address);

/* The keys binary, binary_address and, if there is a symbol, symbol and symbol_offset. */
void json_location(struct labels *cache, struct out *out, const struct tw_binary *binary,
		   uint64_t address);

#endif
