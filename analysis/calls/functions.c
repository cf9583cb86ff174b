#include "analysis/calls/functions.h"

#include "analysis/names.h"
#include "analysis/source/debug_info.h"
#include "base/sort.h"
#include "image/binary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* Code has the key (binary, address). The others have an odd first word, which no pointer is. */
#define KEY_OF(kind) (2 * (uint64_t)(kind) + 1)

static struct function *known(const struct functions *functions, uint64_t a, uint64_t b)
{
	const uint64_t *number = table_find(&functions->places, a, b);

	return number && *number ? functions->all.items[*number - 1] : NULL;
}

PRINTF_LIKE(5)
static struct function *find_or_add(struct functions *functions, uint64_t a, uint64_t b,
				    struct function function, const char *format, ...)
{
	uint64_t *number = table_put(&functions->places, a, b);

	if (number && *number)
		return functions->all.items[*number - 1];

	struct function *copy = malloc(sizeof(*copy));
	char *name = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&name, format, arguments) < 0)
		name = NULL;
	va_end(arguments);
	if (!number || !copy || !name || !ARRAY_PUSH(&functions->all, copy)) {
		free(name);
		free(copy);
		return NULL;
	}
	*number = functions->all.count;
	*copy = function;
	copy->name = name;
	return copy;
}

/* Makes a known function known by another key too. */
static struct function *add_alias(struct functions *functions, uint64_t a, uint64_t b,
				  struct string_key alias)
{
	uint64_t number = *table_find(&functions->places, a, b);

	return table_set(&functions->places, alias.a, alias.b, number)
		       ? functions->all.items[number - 1]
		       : NULL;
}

static uint64_t size_of_unnamed(const struct tw_binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);
	uint64_t size = segment ? segment->size - (address - segment->address) : 0;
	const struct tw_symbol *next;
	uint32_t index;

	PARTITION_POINT(index, UINT32_MAX,
			(next = binary_symbol_at(binary, index)) && next->address <= address);
	next = binary_symbol_at(binary, index);
	return next ? MIN(size, next->address - address) : size;
}

static NEVER_INLINE struct function *add_code(struct functions *functions,
					      const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *symbol = tw_binary_symbol(binary, address);
	uint64_t key = (uintptr_t)binary;
	struct demangled room;

	if (!symbol)
		return find_or_add(functions, key, address,
				   (struct function){ NULL, binary, address,
						      size_of_unnamed(binary, address),
						      .kind = FUNCTION_UNNAMED },
				   "%s+0x%" PRIx64, binary_short_name(binary), address);
	if (!known(functions, key, symbol->address) &&
	    !find_or_add(functions, key, symbol->address,
			 (struct function){ NULL, binary, symbol->address, symbol->size,
					    .kind = FUNCTION_NAMED },
			 "%s", demangle_briefly(symbol->name, &room)))
		return NULL;
	return add_alias(functions, key, symbol->address, (struct string_key){ key, address });
}

struct function *function_at(struct functions *functions, const struct tw_binary *binary,
			     uint64_t address)
{
	struct function *function = known(functions, (uintptr_t)binary, address);

	return function ? function : add_code(functions, binary, address);
}

struct function *function_of_unreadable(struct functions *functions, const struct tw_binary *binary)
{
	return find_or_add(functions, KEY_OF(FUNCTION_UNREADABLE), (uintptr_t)binary,
			   (struct function){ .binary = binary, .kind = FUNCTION_UNREADABLE },
			   "[%s]", binary ? binary_short_name(binary) : "unmapped");
}

struct function *function_of_exception(struct functions *functions, const struct tw_unit *unit,
				       uint16_t type)
{
	uint64_t key = (uint64_t)unit->protocol << 32 | (2U * type + unit->m_profile);
	char room[EXCEPTION_NAME_SIZE];
	const char *name = unit_exception_name(unit, type, room);

	return find_or_add(functions, KEY_OF(FUNCTION_EXCEPTION), key,
			   (struct function){ .kind = FUNCTION_EXCEPTION }, "[exception: %s]",
			   name					  ? name
			   : unit_protocol(unit)->exception_types ? "reserved"
								  : "unknown");
}

static NEVER_INLINE struct function *add_inlined(struct functions *functions,
						 const struct tw_binary *binary,
						 const struct function_instance *inlined)
{
	struct string_key key = inlined_function_key(binary, inlined);
	struct demangled room;

	if (!known(functions, key.a, key.b) &&
	    !find_or_add(functions, key.a, key.b,
			 (struct function){ NULL, binary, inlined->entry, .kind = FUNCTION_INLINED,
					    .inlined = inlined },
			 "%s", instance_brief_name(inlined, &room)))
		return NULL;
	return add_alias(functions, key.a, key.b,
			 (struct string_key){ KEY_OF(FUNCTION_INLINED), (uintptr_t)inlined });
}

struct function *function_of_inlined(struct functions *functions, const struct tw_binary *binary,
				     const struct function_instance *inlined)
{
	struct function *function = known(functions, KEY_OF(FUNCTION_INLINED), (uintptr_t)inlined);

	return function ? function : add_inlined(functions, binary, inlined);
}

const struct instance_range *functions_instance_at(struct functions *functions,
						   const struct tw_binary *binary, uint64_t address)
{
	static const struct instance_range none = { .end = UINT64_MAX };

	if (binary == functions->without_dwarf)
		return &none;

	const struct debug_info *info = debug_info_of(&functions->lines, binary);

	if (info && !info->dwarf)
		functions->without_dwarf = binary;

	size_t count = functions->inlined.count;
	size_t number = TABLE_NUMBER(&functions->inlined_numbers, (uintptr_t)binary, address,
				     &functions->inlined, (struct instance_range){ 0 });
	struct instance_range *range = number ? &functions->inlined.items[number - 1] : NULL;

	if (number > count &&
	    function_instances_find(&functions->lines, binary, address, range) != TW_OK)
		return NULL;
	return range;
}

struct function *function_of_gap(struct functions *functions)
{
	return find_or_add(functions, KEY_OF(FUNCTION_GAP), 0,
			   (struct function){ .kind = FUNCTION_GAP }, "[gap]");
}

void functions_free(struct functions *functions)
{
	ARRAY_FOR(function, &functions->all) {
		free((char *)(*function)->name);
		free(*function);
	}
	ARRAY_FREE(&functions->all);
	table_free(&functions->places);
	ARRAY_FREE(&functions->inlined);
	table_free(&functions->inlined_numbers);
	source_lines_free(&functions->lines);
}
