#include "analysis/source/inline_stack.h"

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
