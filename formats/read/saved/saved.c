/* The binaries and the losses that branch lists and profiles name. */
#include "formats/read/input.h"
#include "image/code_file.h"

bool is_build_id(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	return !text[digits] && digits < BUILD_ID_SIZE;
}

bool is_checksum(const char *text)
{
	return is_build_id(text) && (!*text || strlen(text) == CHECKSUM_DIGITS);
}

/* The search leaves out files that have a place of their own. They are known by their paths. */
static const struct tw_code_file *placed_file(const struct input *input, const char *path)
{
	for (size_t i = 0; i < input->opts.code_file_count; i++) {
		const struct tw_code_file *file = &input->opts.code_files[i];

		if (is_placed(file) && strcmp(file->path, path) == 0)
			return file;
	}
	return NULL;
}

static struct tw_binary *binary_with_checksum(const struct input *input, const char *path,
					      const char *checksum)
{
	const struct tw_code_file *file = placed_file(input, path);
	struct tw_binary *binary =
		file ? binary_from_code_file(file) : binary_without_id(input->search, path);

	if (binary)
		binary_expect_checksum(binary, checksum);
	return binary;
}

struct tw_binary *input_saved_binary(const struct input *input, const char *path,
				     const char *build_id, const char *checksum)
{
	if (*checksum && !(build_id && *build_id))
		return binary_with_checksum(input, path, checksum);

	struct tw_binary *named =
		build_id && !*build_id
			? binary_without_id(input->search, path)
			: binary_recorded(input->search, path, build_id ? build_id : "");
	const struct tw_code_file *file = placed_file(input, path);
	struct tw_binary *placed = named && file ? binary_from_code_file(file) : NULL;
	bool stands_in = placed && binary_same(placed, named);

	binary_release(stands_in ? named : placed);
	return stands_in ? placed : named;
}

enum tw_status input_saved_loss(const struct input *input, struct tw_capture *capture,
				const struct saved_loss *saved)
{
	struct tw_loss loss = { .count = saved->count, .bytes = saved->bytes, .inherited = true };
	enum tw_status status;

	while (loss.reason < TW_LOSS_OTHER &&
	       strcasecmp(saved->reason, tw_loss_name(loss.reason)) != 0)
		loss.reason++;
	/* The name is passed on, so that a release that knows it can tell what it means. */
	if (loss.reason != TW_LOSS_OTHER)
		loss.detail = saved->detail;
	else if (strcasecmp(saved->reason, tw_loss_name(TW_LOSS_OTHER)) != 0)
		loss.detail = saved->reason;
	if (loss.detail && !*loss.detail)
		loss.detail = NULL;
	if (saved->path && *saved->path) {
		loss.binary = binary_recorded(input->search, saved->path, "");
		if (!loss.binary)
			return TW_ENOMEM;
	}
	status = losses_add(&capture->losses, &loss);
	binary_release(loss.binary);
	return status;
}

enum tw_status input_saved_cut(struct tw_capture *capture, uint64_t offset)
{
	return losses_add(
		&capture->losses,
		&(struct tw_loss){ .reason = TW_LOSS_TRUNCATED_FILE,
				   .count = 1,
				   .detail = "a profile or branch list is not whole; copy or "
					     "make it again",
				   .offset = offset });
}
