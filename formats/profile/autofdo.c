/* AutoFDO's text profile, in file offsets, laid out as simpleperf's inject command does. */
#include "disasm/binary.h"
#include "formats/profile/writers.h"
#include "formats/text/escape.h"

enum {
	BUILD_ID_DIGITS = 40,
	MAX_LINE_SIZE = 4 * PUT_NUMBER_SIZE,
};

struct line {
	uint64_t first;
	uint64_t second;
	uint64_t count;
};

/* The lines of one section, which must be counted before they are written. */
struct section {
	ARRAY(struct line) lines;
	bool unsorted;
	const struct tw_binary *binary;
	struct segment segment; /* the last one that was used */
};

static bool use_segment_of(struct section *section, uint64_t address)
{
	const struct segment *segment = binary_segment(section->binary, address);

	/* No consumer reads a plain image, so its offsets would mean nothing: it keeps addresses.
	 */
	if (!binary_load(section->binary)->is_elf)
		section->segment = (struct segment){ .size = UINT64_MAX };
	else if (segment && segment->executable)
		section->segment = *segment;
	else
		return false;
	return true;
}

/* False if the address lies in no executable segment. */
static ALWAYS_INLINE bool to_offset(struct section *section, uint64_t address, uint64_t *offset)
{
	if (UNLIKELY(address - section->segment.address >= section->segment.size) &&
	    !use_segment_of(section, address))
		return false;
	*offset = address - section->segment.address + section->segment.offset;
	return true;
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;

	return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

/* Appends a line, for which there is room, or adds it to an equal one just before. */
static ALWAYS_INLINE void add_line(struct section *section, struct line line)
{
	if (section->lines.count) {
		struct line *last = ARRAY_LAST(&section->lines);
		int order = compare_lines(last, &line);

		if (!order) {
			last->count = add_saturating(last->count, line.count);
			return;
		}
		section->unsorted |= order > 0;
	}
	section->lines.items[section->lines.count++] = line;
}

static void add_ranges(struct section *section, const struct tw_binary_counts *counts)
{
	for (size_t i = 0; i < counts->range_count; i++) {
		const struct tw_range_count *range = &counts->ranges[i];
		struct line line = { .count = range->count };

		if (to_offset(section, range->start, &line.first) &&
		    to_offset(section, range->last, &line.second))
			add_line(section, line);
	}
}

/* The file offset of a branch's target; 0 if it lies outside the binary. */
static ALWAYS_INLINE uint64_t target_of(struct section *section,
					const struct tw_branch_count *branch)
{
	uint64_t offset = 0;

	if (branch->to_binary == section->binary ||
	    (branch->to_binary && binary_same(branch->to_binary, section->binary)))
		to_offset(section, branch->to, &offset);
	return offset;
}

/* Adds the edges of one branch. Those that leave the binary go first, so that no sort is needed. */
static void add_edges(struct section *section, const struct tw_branch_count *edges, size_t count)
{
	uint64_t from;

	if (!to_offset(section, edges->from, &from))
		return;
	if (count == 1) {
		add_line(section, (struct line){ from, target_of(section, edges), edges->count });
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (!target_of(section, &edges[i]))
			add_line(section, (struct line){ from, 0, edges[i].count });
	for (size_t i = 0; i < count; i++) {
		uint64_t to = target_of(section, &edges[i]);

		if (to)
			add_line(section, (struct line){ from, to, edges[i].count });
	}
}

static void add_branches(struct section *section, const struct tw_binary_counts *counts)
{
	const struct tw_branch_count *branches = counts->branches;

	for (size_t first = 0, end = 0; first < counts->branch_count; first = end) {
		while (end < counts->branch_count && branches[end].from == branches[first].from)
			end++;
		add_edges(section, &branches[first], end - first);
	}
}

/* Counts come in the order of addresses, which is that of offsets in all but odd files. */
static void sort_lines(struct section *section)
{
	size_t count = section->lines.count;

	ARRAY_SORT(&section->lines, compare_lines);
	section->lines.count = 0;
	for (size_t i = 0; i < count; i++)
		add_line(section, section->lines.items[i]);
	section->unsorted = false;
}

/* Writes the section and empties it. */
static ALWAYS_INLINE void write_section(struct out *out, struct section *section,
					const char *separator)
{
	if (section->unsorted)
		sort_lines(section);
	out_decimal(out, section->lines.count);
	out_char(out, '\n');
	ARRAY_FOR(line, &section->lines) {
		char *at = put_hex(out_reserve(out, MAX_LINE_SIZE), line->first);

		at = put_hex(put_text(at, separator), line->second);
		at = put_decimal(put_text(at, ":"), line->count);
		out_commit(out, put_text(at, "\n"));
	}
	section->lines.count = 0;
}

static void write_identity(struct out *out, const struct tw_binary *binary)
{
	const char *build_id = tw_binary_build_id(binary);

	out_text(out, "// build_id: 0x");
	for (size_t digits = out_safe(out, build_id); digits < BUILD_ID_DIGITS; digits++)
		out_char(out, '0');
	out_text(out, "\n// ");
	out_safe(out, tw_binary_path(binary));
	out_text(out, "\n\n");
}

static bool write_binary(struct out *out, const struct tw_binary_counts *counts)
{
	struct section section = { .binary = counts->binary };

	if (!ARRAY_RESERVE(&section.lines, MAX(counts->range_count, counts->branch_count) + 1))
		return false;
	add_ranges(&section, counts);
	write_section(out, &section, "-");
	out_text(out, "0\n"); /* single addresses, which only sampling gives */
	add_branches(&section, counts);
	write_section(out, &section, "->");
	write_identity(out, counts->binary);
	ARRAY_FREE(&section.lines);
	return true;
}

enum tw_status write_autofdo(struct out *out, const struct profile *profile, struct tw_error *error)
{
	/* simpleperf's mark. AutoFDO stops at it, rather than quietly using the first binary. */
	if (profile->count > 1)
		out_text(
			out,
			"// Please split this file. AutoFDO only accepts profile for one binary.\n");
	for (size_t i = 0; i < profile->count; i++)
		if (!write_binary(out, &profile->binaries[i]))
			return FAIL(error, TW_ENOMEM, "out of memory");
	return TW_OK;
}
