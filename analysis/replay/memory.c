#include "analysis/replay/memory.h"

#include "analysis/names.h"

/* Has the view any of the mapping's code? A page of it may begin with another segment. */
static bool find_bias(const struct spaces *spaces, const struct view *view,
		      const struct mapping *mapping, uint64_t *bias)
{
	for (uint64_t address = mapping->start;;) {
		struct code code = spaces_find(spaces, view, MEMORY_ANY, address);
		const struct segment *segment = code.bytes && code.binary == mapping->binary
							? binary_segment(code.binary, code.address)
							: NULL;

		*bias = code.start - code.address;
		if (segment && segment->executable)
			return true;
		if (code.last >= mapping->last)
			return false;
		address = code.last + 1;
	}
}

enum tw_status process_memory_list(struct process_memory *memory, const struct view *view)
{
	const struct mapping *mapping;
	struct table listed = { 0 };
	int32_t pid;

	memory->files.count = 0;
	for (size_t i = 0; (mapping = spaces_mapping_at(memory->capture->spaces, i, &pid)); i++) {
		struct loaded_elf file = { mapping->binary, .is_shared = pid == PID_SHARED };

		if (find_bias(memory->capture->spaces, view, mapping, &file.bias) &&
		    binary_load(file.binary)->is_elf &&
		    !TABLE_NUMBER(&listed, (uintptr_t)file.binary, 0, &memory->files, file))
			break;
	}
	table_free(&listed);
	return mapping ? TW_ENOMEM : TW_OK;
}

const struct loaded_elf *process_memory_program(const struct process_memory *memory)
{
	const struct loaded_elf *program = NULL;

	ARRAY_FOR(file, &memory->files) {
		const char *name = binary_short_name(file->binary);
		const char *suffix = strstr(name, ".so");
		bool is_library = (suffix && (!suffix[3] || suffix[3] == '.')) ||
				  (*name == '[' && !file->is_shared);

		if (!is_library && (!program || program->is_shared > file->is_shared))
			program = file;
	}
	return program;
}

static struct reader read_binary(const struct tw_binary *binary, uint64_t address, uint64_t size)
{
	const struct segment *segment = binary_segment(binary, address);

	if (!segment)
		return (struct reader){ 0 };

	const uint8_t *bytes = segment->bytes + (address - segment->address);

	size = MIN(size, segment->size - (address - segment->address));
	size = MIN(size, binary_read_only_size(binary, address));
	return reader_of(bytes, binary_fetch(binary, bytes, size) ? (size_t)size : 0);
}

struct reader process_memory_read(const struct process_memory *memory,
				  const struct code_context *context,
				  const struct tw_binary *running, uint64_t address, uint64_t size)
{
	struct code code = spaces_find(memory->capture->spaces, &context->view,
				       context->memory_spaces, address);
	struct reader found = { 0 };

	/* A snapshot's other dumps may be of the stack or the heap, as they were at its end. */
	if (memory->capture->has_memory_dumps && code.bytes && code.binary != running &&
	    !binary_load(code.binary)->is_elf)
		return found;
	if (code.bytes)
		return read_binary(code.binary, code.address + (address - code.start),
				   MIN(size, add_saturating(code.last - address, 1)));
	/* Recorders note only the mappings of code, and constants may lie in another. */
	for (size_t i = 0; !code.binary && !found.size && i < memory->files.count; i++)
		found = read_binary(memory->files.items[i].binary,
				    address - memory->files.items[i].bias, size);
	return found;
}
