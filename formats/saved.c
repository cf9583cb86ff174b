/* The binaries that branch lists and profiles name. */
#include "disasm/code_file.h"
#include "formats/input.h"

bool is_build_id(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	return !text[digits] && digits < BUILD_ID_SIZE;
}

/* The search leaves out files that are given with an address. They are known by their paths. */
static struct tw_binary *placed_file(const struct input *input, const char *path)
{
	for (size_t i = 0; i < input->opts.code_file_count; i++) {
		const struct tw_code_file *file = &input->opts.code_files[i];

		if (file->has_address && strcmp(file->path, path) == 0)
			return file->is_image ? binary_from_image(path, path, 0, 0, file->address)
					      : binary_from_elf(path);
	}
	return NULL;
}

struct tw_binary *input_saved_binary(const struct input *input, const char *path,
				     const char *build_id)
{
	struct tw_binary *named =
		build_id && !*build_id
			? binary_without_id(input->search, path)
			: binary_recorded(input->search, path, build_id ? build_id : "");
	struct tw_binary *placed = named ? placed_file(input, path) : NULL;
	bool stands_in = placed && binary_same(placed, named);

	binary_release(stands_in ? named : placed);
	return stands_in ? placed : named;
}
