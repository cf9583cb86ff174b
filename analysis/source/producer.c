#include "analysis/source/producer.h"

#include "analysis/source/debug_info.h"

#include <dwarf.h>

/* As "GNU C17 12.2.0 -O2" or "Debian clang version 19.1.7". "GNU AS 2.40" is the assembler. */
static struct compiler compiler_named(const char *producer)
{
	const char *version = strncmp(producer, "GNU ", 4) ? NULL : strchr(producer + 4, ' ');

	if (strstr(producer, "clang") || strstr(producer, "LLVM"))
		return (struct compiler){ COMPILER_LLVM, 0 };
	if (version && strncmp(producer, "GNU AS ", 7) != 0)
		return (struct compiler){ COMPILER_GCC, (uint32_t)strtoul(version, NULL, 10) };
	return (struct compiler){ COMPILER_UNKNOWN, 0 };
}

enum tw_status producer_find(struct source_lines *lines, const struct tw_binary *binary,
			     uint64_t address, struct compiler *producer)
{
	const struct debug_info *info = debug_info_of(lines, binary);
	Dwarf_Attribute attribute;
	const char *name = NULL;
	uint64_t end;

	if (!info)
		return TW_ENOMEM;

	struct debug_unit *unit = debug_unit_at(info, address, &end);

	memory_watch();
	if (unit) {
		Dwarf_Die scopes = debug_unit_scopes(info, unit);

		name = dwarf_formstring(dwarf_attr(&scopes, DW_AT_producer, &attribute));
	}
	*producer = compiler_named(name ? name : "");
	return memory_ran_out() ? TW_ENOMEM : TW_OK;
}
