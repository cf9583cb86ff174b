/* AutoFDO's text profile, laid out as simpleperf's inject command does. */
#include "formats/write/profile/advice.h"
#include "formats/write/profile/counted_lines.h"
#include "formats/write/profile/writers.h"
#include "formats/write/text/escape.h"

/* The lines of one section, which must be counted before they are written. */
struct autofdo_section {
	struct address_pairs pairs;
	const struct tw_binary *binary;
	enum autofdo_addresses addresses;
	struct segment segment; /* the last one that was used; its offset is the number to print */
};

static uint64_t from_first_segment(const struct tw_binary *binary, const struct segment *segment)
{
	return segment->address - binary_load(binary)->segments[0].address;
}

static bool use_segment_of(struct autofdo_section *section, uint64_t address)
{
	const struct segment *segment = binary_segment(section->binary, address);

	/* No consumer reads a plain image, so it keeps its addresses. */
	if (!binary_load(section->binary)->is_elf) {
		section->segment = (struct segment){ .size = UINT64_MAX };
		return true;
	}
	if (!segment || !segment->executable)
		return false;
	section->segment = *segment;
	if (section->addresses == AUTOFDO_FIRST_SEGMENT)
		section->segment.offset = from_first_segment(section->binary, segment);
	return true;
}

/* False if the address lies in no executable segment. */
static ALWAYS_INLINE bool to_offset(struct autofdo_section *section, uint64_t address,
				    uint64_t *offset)
{
	if (UNLIKELY(address - section->segment.address >= section->segment.size) &&
	    !use_segment_of(section, address))
		return false;
	*offset = address - section->segment.address + section->segment.offset;
	return true;
}

static void add_ranges(struct autofdo_section *section, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];
		struct address_pair pair = { .count = range->count };

		if (to_offset(section, range->start, &pair.first) &&
		    to_offset(section, range->last, &pair.second))
			pairs_add(&section->pairs, pair);
	}
}

/* AutoFDO weighs a range by its end less its start, so each reaches to the last byte. */
static void add_lone_branches(struct autofdo_section *section,
			      const struct tw_binary_counts *counts)
{
	const uint64_t last_byte = sizeof(uint32_t) - 1;
	struct address_pairs lone = { 0 };

	pairs_add_lone_branches(&lone, counts);
	ARRAY_FOR(pair, &lone.list)
		if (to_offset(section, pair->first, &pair->first))
			pairs_add(&section->pairs,
				  (struct address_pair){ pair->first, pair->first + last_byte,
							 pair->count, 0 });
	section->pairs.failed |= pairs_finish(&lone) != TW_OK;
}

/* The file offset of a branch's target; 0 if it lies outside the binary. */
static ALWAYS_INLINE uint64_t target_of(struct autofdo_section *section,
					const struct tw_branch_count *branch)
{
	uint64_t offset = 0;

	if (branch->to_binary == section->binary ||
	    (branch->to_binary && binary_same(branch->to_binary, section->binary)))
		to_offset(section, branch->to, &offset);
	return offset;
}

/* Adds the edges of one branch. Those that leave the binary go first, so that no sort is needed. */
static void add_edges(struct autofdo_section *section, const struct tw_branch_count *edges,
		      size_t count)
{
	uint64_t from;

	if (!to_offset(section, edges->from, &from))
		return;
	if (count == 1) {
		pairs_add(&section->pairs, (struct address_pair){ from, target_of(section, edges),
								  edges->count, 0 });
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (!target_of(section, &edges[i]))
			pairs_add(&section->pairs,
				  (struct address_pair){ from, 0, edges[i].count, 0 });
	for (size_t i = 0; i < count; i++) {
		uint64_t to = target_of(section, &edges[i]);

		if (to)
			pairs_add(&section->pairs,
				  (struct address_pair){ from, to, edges[i].count, 0 });
	}
}

static void add_branches(struct autofdo_section *section, const struct tw_binary_counts *counts)
{
	const struct tw_branch_count *branches = counts->branches;

	for (size_t first = 0, end = 0; first < counts->branch_count; first = end) {
		while (end < counts->branch_count && branches[end].from == branches[first].from)
			end++;
		add_edges(section, &branches[first], end - first);
	}
}

static void write_identity(struct out *out, const struct tw_binary *binary)
{
	const char *build_id = tw_binary_build_id(binary);

	out_text(out, "// build_id: 0x");
	for (size_t digits = out_safe(out, build_id); digits < RECORDED_ID_DIGITS; digits++)
		out_char(out, '0');
	out_text(out, "\n// ");
	out_safe(out, tw_binary_path(binary));
	out_text(out, "\n\n");
}

static enum tw_status write_binary(struct out *out, const struct profile *profile,
				   const struct tw_binary_counts *counts)
{
	struct autofdo_section section = { .binary = counts->binary,
					   .addresses = profile->addresses };

	if (!ARRAY_RESERVE(&section.pairs.list, MAX(counts->range_count, counts->branch_count) + 1))
		return TW_ENOMEM;
	(lacks_ranges(counts, profile->sampled) ? add_lone_branches : add_ranges)(&section, counts);
	write_counted_lines(out, &section.pairs, "-");
	out_text(out, "0\n"); /* single addresses, which AutoFDO reads only in place of ranges */
	add_branches(&section, counts);
	write_counted_lines(out, &section.pairs, "->");
	write_identity(out, counts->binary);
	return pairs_finish(&section.pairs);
}

enum tw_status write_autofdo(struct out *out, const struct profile *profile)
{
	/* simpleperf's mark. AutoFDO stops at it, rather than quietly using the first binary. */
	if (profile->count > 1)
		out_text(
			out,
			"// Please split this file. AutoFDO only accepts profile for one binary.\n");
	for (size_t i = 0; i < profile->count; i++)
		TRY(write_binary(out, profile, &profile->binaries[i]));
	return TW_OK;
}

/*
 * No command is shown. Debian's create_llvm_prof, of AutoFDO 0.19, skips DWARF 5 in silence, adds
 * another base to the addresses, and reads freed memory for the name of each inlined function.
 */
void advise_autofdo(struct out *notes, const struct profile *profile,
		    const struct next_files *files)
{
	const struct tw_binary *binary = profile->binaries->binary;

	(void)files;
	/* This is the default format, and a profile of plain code is not meant for AutoFDO. */
	if (binary_load(binary)->is_elf && advise_of_dwarf(notes, binary, "AutoFDO"))
		out_text(notes, "AutoFDO 0.19 (Debian 12's) misreads most programs; with Debian's "
				"tools, use --format llvm-profgen\n");
}
