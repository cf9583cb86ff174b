/*
 * BOLT's pre-aggregated profile, in virtual addresses. BOLT finds fall-throughs only inside an F
 * line, and a range ends at every branch, so each step from one range into the next gets a line
 * too.
 */
#include "analysis/instructions.h"
#include "base/sort.h"
#include "disasm/blocks.h"
#include "formats/write/profile/advice.h"
#include "formats/write/profile/rows.h"

/* How many ranges began at an address. */
static uint64_t entries_at(const struct tw_binary_counts *counts, uint64_t address)
{
	uint64_t sum = 0;
	size_t i;

	PARTITION_POINT(i, counts->range_count, counts->ranges[i].start < address);
	for (; i < counts->range_count && counts->ranges[i].start == address; i++)
		sum = add_saturating(sum, counts->ranges[i].count);
	return sum;
}

/* Does the flow come back to the next instruction: after a call, an ISB or an exception? */
static enum tw_status resumes(struct scanner *scanner, const struct tw_binary *binary,
			      const struct tw_range_count *range, bool *answer)
{
	struct stretch last;

	TRY(scan_binary(scanner, binary, range->isa, range->last, 1, &last));
	*answer = last.size && (last.branch_flags & TW_BRANCH_CALL || !is_branch(last.waypoint));
	return TW_OK;
}

/* Some calls never return, so a step counts no more often than its far end was reached. */
static void add_resumptions(struct profile_rows *rows, const struct tw_binary_counts *counts)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	struct profile_rows steps = { .failed = !scanner };

	for (size_t i = 0; !steps.failed && i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];
		bool comes_back = false;

		steps.failed = resumes(scanner, counts->binary, range, &comes_back) != TW_OK;
		if (comes_back && range->count > range->not_taken)
			rows_add(&steps,
				 (struct profile_row){ range->last, range->end,
						       range->count - range->not_taken, 0 });
	}
	rows_sort(&steps);
	ARRAY_FOR(step, &steps.list) {
		step->count = MIN(step->count, entries_at(counts, step->second));
		rows_add(rows, *step);
	}
	rows->failed |= rows_finish(&steps, NULL) != TW_OK;
	scanner_free(scanner);
}

/* With counted false, only their mispredictions are added. */
static void add_not_taken(struct profile_rows *rows, const struct tw_binary_counts *counts,
			  bool counted)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];

		rows_add(rows, (struct profile_row){ range->last, range->end,
						     counted ? range->not_taken : 0,
						     range->mispredicted });
	}
}

/* Writes F lines or B lines, and empties the rows. */
static void write_lines(struct out *out, struct profile_rows *rows, bool are_branches)
{
	rows_sort(rows);
	ARRAY_FOR(row, &rows->list) {
		char *at = put_bytes(out_reserve(out, MAX_ROW_SIZE), are_branches ? "B " : "F ", 2);

		at = put_hex(put_text(put_hex(at, row->first), " "), row->second);
		at = put_decimal(put_text(at, " "), row->count);
		if (are_branches)
			at = put_decimal(put_text(at, " "), row->mispredicted);
		out_commit(out, put_text(at, "\n"));
	}
	rows->list.count = 0;
}

enum tw_status write_bolt(struct out *out, const struct profile *profile, struct tw_error *error)
{
	const struct tw_binary_counts *counts = profile->binaries;
	struct profile_rows rows = { 0 };

	rows_add_ranges(&rows, counts);
	if (!profile->sampled)
		add_not_taken(&rows, counts, true);
	add_resumptions(&rows, counts);
	write_lines(out, &rows, false);
	rows_add_edges(&rows, profile, counts);
	/* Only a B line holds mispredictions. Sampled ranges count the fall-throughs inside them.
	 */
	if (profile->sampled)
		add_not_taken(&rows, counts, lacks_ranges(profile, counts));
	write_lines(out, &rows, true);
	return rows_finish(&rows, error);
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
