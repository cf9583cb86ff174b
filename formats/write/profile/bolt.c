/*
 * BOLT's pre-aggregated profile, in virtual addresses. BOLT finds fall-throughs only inside an F
 * line, and a range ends at every branch, so each step from one range into the next gets a line
 * too.
 */
#include "formats/write/profile/advice.h"
#include "formats/write/profile/counted_lines.h"
#include "formats/write/profile/writers.h"

/* Writes F lines or B lines, and empties the pairs. */
static void write_lines(struct out *out, struct address_pairs *pairs, bool are_branches)
{
	pairs_sort(pairs);
	ARRAY_FOR(pair, &pairs->list) {
		char *at = put_bytes(out_reserve(out, MAX_PAIR_LINE_SIZE),
				     are_branches ? "B " : "F ", 2);

		at = put_hex(put_text(put_hex(at, pair->first), " "), pair->second);
		at = put_decimal(put_text(at, " "), pair->count);
		if (are_branches)
			at = put_decimal(put_text(at, " "), pair->mispredicted);
		out_commit(out, put_text(at, "\n"));
	}
	pairs->list.count = 0;
}

enum tw_status write_bolt(struct out *out, const struct profile *profile)
{
	const struct tw_binary_counts *counts = profile->binaries;
	struct address_pairs pairs = { 0 };

	pairs_add_ranges(&pairs, counts);
	if (!profile->sampled)
		pairs_add_not_taken(&pairs, counts, true);
	pairs_add_resumptions(&pairs, counts);
	write_lines(out, &pairs, false);
	pairs_add_edges(&pairs, counts, profile->incoming);
	/*
	 * Only a B line holds mispredictions. Sampled ranges count the fall-throughs inside them.
	 */
	if (profile->sampled)
		pairs_add_not_taken(&pairs, counts, lacks_ranges(counts, profile->sampled));
	write_lines(out, &pairs, true);
	return pairs_finish(&pairs);
}

void advise_bolt(struct out *notes, const struct profile *profile, const struct next_files *files)
{
	const struct tw_binary *binary = profile->binaries->binary;
	const struct binary_image *image = binary_load(binary);
	uint64_t address;

	if (!advise_of_file(notes, binary, "BOLT"))
		return;
	if (!image->is_64_bit) {
		advise_warning(notes, binary, "is 32-bit code, which BOLT does not read");
		return;
	}
	if (!advise_of_symbols(notes, binary, "BOLT"))
		return;
	if (!binary_section_address(binary, ".rela.text", &address))
		advise_warning(notes, binary,
			       "has no relocations, so BOLT cannot reorder its functions; link it "
			       "with -Wl,--emit-relocs and record again");
	if (!files->profile)
		return;
	advise_command(notes, "llvm-bolt");
	advise_file(notes, "", image->file);
	out_text(notes, " --aggregate-only --pa");
	advise_file(notes, "-p ", files->profile);
	advise_file(notes, "-o ", files->result);
	out_char(notes, '\n');
}
