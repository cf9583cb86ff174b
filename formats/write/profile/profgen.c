/*
 * llvm-profgen's unsymbolized profile, in virtual addresses. It has no room for a comment. A branch
 * that was not taken needs no line, because the range after it has its own count.
 */
#include "formats/write/profile/advice.h"
#include "formats/write/profile/counted_lines.h"
#include "formats/write/profile/writers.h"

enum tw_status write_profgen(struct out *out, const struct profile *profile)
{
	struct address_pairs pairs = { 0 };

	if (lacks_ranges(profile->binaries, profile->sampled))
		pairs_add_lone_branches(&pairs, profile->binaries);
	else
		pairs_add_ranges(&pairs, profile->binaries);
	write_counted_lines(out, &pairs, "-");
	pairs_add_edges(&pairs, profile->binaries, profile->incoming);
	write_counted_lines(out, &pairs, "->");
	return pairs_finish(&pairs);
}

void advise_profgen(struct out *notes, const struct profile *profile,
		    const struct next_files *files)
{
	const struct tw_binary *binary = profile->binaries->binary;

	if (!advise_of_file(notes, binary, "llvm-profgen") ||
	    !advise_of_dwarf(notes, binary, "llvm-profgen") ||
	    !advise_of_symbols(notes, binary, "llvm-profgen") || !files->profile ||
	    !advise_of_functions(notes, profile->binaries, "llvm-profgen"))
		return;

	const char *file = binary_load(binary)->file;

	advise_command(notes, "llvm-profgen --use-offset=0");
	advise_file(notes, "--unsymbolized-profile=", files->profile);
	advise_file(notes, "--binary=", file);
	if (strcmp(binary_debug_file(binary), file) != 0)
		advise_file(notes, "--debug-binary=", binary_debug_file(binary));
	advise_file(notes, "--output=", files->result);
	out_char(notes, '\n');
}
