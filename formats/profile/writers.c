#include "formats/profile/writers.h"

static const struct profile_writer writers[] = {
	{ .name = "autofdo", .extension = ".autofdo.txt", .write = write_autofdo },
	{ .name = "lcov", .extension = ".info", .write = write_lcov, .needs_lines = true },
	{ .name = "jsonl", .extension = ".jsonl", .write = write_profile_jsonl },
};

const struct profile_writer *profile_writer_at(size_t index)
{
	return index < ARRAY_SIZE(writers) ? &writers[index] : NULL;
}
