#include "formats/profile/writers.h"

/* clang-format off */
static const struct profile_writer writers[] = {
	{ "autofdo", ".autofdo.txt", write_autofdo, advise_autofdo, .needs_layout = true },
	{ "llvm-profgen", ".profgen.txt", write_profgen, advise_profgen, .one_binary = true },
	{ "bolt", ".bolt.txt", write_bolt, advise_bolt, .one_binary = true },
	{ "branch-list", ".branch-list", .write = NULL },
	{ "lcov", ".info", write_lcov, advise_lcov, .needs_lines = true, .needs_trace = true },
	{ "jsonl", ".jsonl", .write = write_profile_jsonl },
};
/* clang-format on */

const struct profile_writer *profile_writer_at(size_t index)
{
	return index < ARRAY_SIZE(writers) ? &writers[index] : NULL;
}
