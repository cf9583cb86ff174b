#include "analysis/source/inline_stack.h"

#include <stdio.h>

enum tw_status inline_stack_find(struct source_lines *lines, const struct tw_binary *binary,
				 uint64_t address, struct inline_stack *stack)
{
	struct instance_range range;
	struct source_line line;

	TRY(source_lines_find(lines, binary, address, &line));
	TRY(function_instances_find(lines, binary, address, &range));
	*stack = (struct inline_stack){
		.innermost = { range.instance, { line.file, line.number, line.discriminator } },
		.end = MIN(line.end, range.end),
	};
	return TW_OK;
}

const struct function_instance *inline_stack_root(const struct inline_stack *stack)
{
	const struct function_instance *function = stack->innermost.function;

	while (function && function->caller)
		function = function->caller;
	return function;
}

enum tw_status inlined_function_at(struct source_lines *lines, const struct tw_binary *binary,
				   uint64_t address, const struct function_instance **inlined)
{
	struct instance_range range;

	TRY(function_instances_find(lines, binary, address, &range));
	*inlined = instance_is_inlined(range.instance) ? range.instance : NULL;
	return TW_OK;
}

static const char *name_of(const struct function_instance *instance)
{
	return instance_name(instance) ? instance_name(instance) : "[no name]";
}

struct string_key inlined_function_key(const struct tw_binary *binary,
				       const struct function_instance *inlined)
{
	struct string_key name = string_key(name_of(inlined));

	return (struct string_key){ (name.a + (uintptr_t)binary) | 1,
				    name.b + ((uint64_t)(uintptr_t)inlined->declared.file << 16) +
					    inlined->declared.line };
}

const char *instance_full_name(const struct function_instance *instance, struct demangled *room)
{
	return demangle(name_of(instance), room);
}

const char *instance_brief_name(const struct function_instance *instance, struct demangled *room)
{
	return demangle_briefly(name_of(instance), room);
}

const char *instance_short_name(const struct function_instance *instance, struct demangled *room)
{
	const char *name = instance->name ? instance->name : name_of(instance);
	size_t size = 0;

	while (name[size] && !template_arguments_size(name, size))
		size++;
	snprintf(room->text, sizeof(room->text), "%.*s", (int)MIN(size, sizeof(room->text)), name);
	return room->text;
}
