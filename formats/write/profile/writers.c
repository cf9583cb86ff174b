#include "formats/write/profile/writers.h"

/* clang-format off */
static const struct profile_writer writers[] = {
	{ "autofdo", ".autofdo.txt", write_autofdo, advise_autofdo, .joined_as = "simpleperf",
	  .one_binary = true, .needs_layout = true },
	{ "llvm", ".prof", write_llvm, advise_llvm, .compiler = COMPILER_LLVM,
	  .one_binary = true, .needs_incoming_edges = true, .needs_lines = true, .needs_code = true },
	{ "gcc", ".afdo", write_gcc, advise_gcc, .compiler = COMPILER_GCC, .is_binary = true,
	  .one_binary = true, .needs_incoming_edges = true, .needs_lines = true, .needs_code = true },
	{ "order", ".order", write_order, advise_order,
	  .one_binary = true, .needs_symbols = true, .needs_code = true },
	{ "section-order", ".section-order", write_section_order, advise_section_order,
	  .one_binary = true, .needs_symbols = true, .needs_code = true },
	{ "simpleperf", ".simpleperf.txt", write_autofdo, .needs_layout = true },
	{ "llvm-profgen", ".profgen.txt", write_profgen, advise_profgen, ".prof",
	  .one_binary = true, .needs_incoming_edges = true },
	{ "bolt", ".bolt.txt", write_bolt, advise_bolt, ".fdata",
	  .one_binary = true, .needs_incoming_edges = true, .needs_code = true },
	{ "branch-list", ".branch-list", .write = NULL },
	{ "lcov", ".info", write_lcov, advise_lcov, ".html",
	  .needs_lines = true, .needs_code = true, .needs_trace = true },
	{ "jsonl", ".jsonl", write_profile_jsonl, .names_builds = true },
};
/* clang-format on */

const struct profile_writer *profile_writer_at(size_t index)
{
	return index < ARRAY_SIZE(writers) ? &writers[index] : NULL;
}
