/* Coverage as lcov's tracefile, which genhtml renders: a record for each source file. */
#include "analysis/coverage/coverage.h"
#include "base/store.h"
#include "formats/write/profile/advice.h"
#include "formats/write/profile/writers.h"
#include "formats/write/text/escape.h"

#include <errno.h>
#include <inttypes.h>

/* Items of one file and kind. */
struct coverage_items {
	const struct coverage_item *items;
	size_t count;
};

/*
 * A comma would end the name. Functions are told apart by name alone, so one that has the name of
 * the one before it, as static overloads do, gets its line as well.
 */
static void write_name(struct out *out, struct coverage_items functions, size_t index)
{
	const struct coverage_item *function = &functions.items[index];
	char *name = strdup(function->name);

	if (!name) {
		out_fail(out, ENOMEM);
		return;
	}
	for (char *comma = name; (comma = strchr(comma, ','));)
		*comma = ';';
	out_safe(out, name);
	free(name);
	if (!*function->name || (index && !strcmp(function[-1].name, function->name)))
		out_format(out, "@%" PRIu32, function->line);
	out_char(out, '\n');
}

static void write_functions(struct out *out, struct coverage_items functions)
{
	size_t hit = 0;

	for (size_t i = 0; i < functions.count; i++) {
		out_format(out, "FN:%" PRIu32 ",", functions.items[i].line);
		write_name(out, functions, i);
	}
	for (size_t i = 0; i < functions.count; i++) {
		out_format(out, "FNDA:%" PRIu64 ",", functions.items[i].count);
		write_name(out, functions, i);
		hit += functions.items[i].count > 0;
	}
	out_format(out, "FNF:%zu\nFNH:%zu\n", functions.count, hit);
}

/* Each branch instruction of a line is a block, whose outcome 0 is to fall through. */
static void write_branches(struct out *out, struct coverage_items branches)
{
	size_t block = 0;
	size_t hit = 0;

	for (size_t i = 0; i < branches.count; i++) {
		const struct coverage_item *branch = &branches.items[i];
		const uint64_t outcomes[] = { branch->count - branch->taken, branch->taken };

		block = i && branch[-1].line == branch->line ? block + 1 : 0;
		for (size_t j = 0; j < ARRAY_SIZE(outcomes); j++) {
			out_format(out, "BRDA:%" PRIu32 ",%zu,%zu,", branch->line, block, j);
			if (branch->count)
				out_decimal(out, outcomes[j]);
			out_text(out, branch->count ? "\n" : "-\n");
			hit += outcomes[j] > 0;
		}
	}
	out_format(out, "BRF:%zu\nBRH:%zu\n", 2 * branches.count, hit);
}

static void write_lines(struct out *out, struct coverage_items lines)
{
	size_t hit = 0;

	for (size_t i = 0; i < lines.count; i++) {
		out_format(out, "DA:%" PRIu32 ",%" PRIu64 "\n", lines.items[i].line,
			   lines.items[i].count);
		hit += lines.items[i].count > 0;
	}
	out_format(out, "LF:%zu\nLH:%zu\n", lines.count, hit);
}

/* Takes the items of a file and kind from the front. */
static struct coverage_items take(struct coverage_items *rest, const char *file,
				  enum coverage_kind kind)
{
	struct coverage_items taken = { rest->items, 0 };

	while (taken.count < rest->count && rest->items[taken.count].file == file &&
	       rest->items[taken.count].kind == kind)
		taken.count++;
	rest->items += taken.count;
	rest->count -= taken.count;
	return taken;
}

static void write_records(struct out *out, struct coverage_items rest)
{
	while (rest.count) {
		const char *file = rest.items->file;
		struct stat source;

		/* Its lines are what the tracefile is about, so -o must not take its place. */
		if (stat(file, &source) == 0)
			store_opened(&source);
		out_text(out, "TN:\nSF:");
		out_path(out, file);
		out_char(out, '\n');
		write_functions(out, take(&rest, file, COVERAGE_FUNCTION));
		write_branches(out, take(&rest, file, COVERAGE_BRANCH));
		write_lines(out, take(&rest, file, COVERAGE_LINE));
		out_text(out, "end_of_record\n");
	}
}

enum tw_status write_lcov(struct out *out, const struct profile *profile)
{
	struct coverage coverage = { 0 };
	enum tw_status status = TW_OK;

	for (size_t i = 0; i < profile->count && status == TW_OK; i++)
		status = coverage_add(&coverage, &profile->binaries[i]);
	if (status == TW_OK) {
		coverage_sum(&coverage);
		write_records(
			out, (struct coverage_items){ coverage.items.items, coverage.items.count });
	}
	coverage_free(&coverage);
	return status;
}

void advise_lcov(struct out *notes, const struct profile *profile, const struct next_files *files)
{
	(void)profile;
	if (!files->profile)
		return;
	/*
	 * Otherwise it stops at the first source file that is not on this machine, such as libc's.
	 */
	advise_command(notes, "genhtml --branch-coverage --ignore-errors source");
	advise_file(notes, "", files->profile);
	advise_file(notes, "-o ", files->result);
	out_char(notes, '\n');
}
