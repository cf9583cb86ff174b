#include "formats/write/report/diff.h"

#include "cli/command.h"
#include "cli/counting.h"

enum {
	DEFAULT_LIMIT = 20
};

struct diff_values {
	size_t by;
	size_t format;
	struct number limit;
};

#define FIELD(member) .field = offsetof(struct diff_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "by", .value = "WHAT", .type = OPTION_CHOICE, FIELD(by), .choice = diff_by_name,
	  .help = "what to compare" },
	{ "limit", .value = "N", .type = OPTION_NUMBER, FIELD(limit), .most = UINT64_MAX,
	  .help = "how many changes to show (default 20; 0: all)" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format),
	  .choice = table_format_name, .help = "how to print" },
	{ 0 },
};
/* clang-format on */

static bool count_side(struct job *job, enum diff_by by, enum side side, struct counting *counting)
{
	const char *name = input_name(job->operands.items[side]);

	counting->wants_code = true;
	counting->operands = (struct operands){ job->operands.items + side, 1 };
	if (!count_inputs(job, counting))
		return REFUSE("%s cannot be compared", name);
	if (tw_counts_sampled(counting->counts))
		return REFUSE(
			"%s: holds SPE's samples, which are not counts of instructions; record "
			"with -e cs_etm//u, or compare two reports",
			name);
	return by != DIFF_BY_LINE || check_source_lines(job, counting, false);
}

static bool compare(struct job *job, const struct diff_values *values,
		    const struct counting countings[SIDE_COUNT])
{
	struct report report = { .out = &job->output.out,
				 .format = (enum table_format)values->format,
				 .limit = values->limit.given ? values->limit.value
							      : DEFAULT_LIMIT };
	enum diff_by by = (enum diff_by)values->by;
	struct side_counts sides[SIDE_COUNT];
	struct diff diff;

	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		sides[side] = (struct side_counts){ countings[side].selected.items,
						    countings[side].selected.count };

	bool done = (diff_make(&diff, by, sides) == TW_OK || REFUSE("out of memory")) &&
		    check_counted(&countings[BEFORE]) && check_counted(&countings[AFTER]);

	if (done)
		report_diff(&report, &diff, by);
	diff_free(&diff);
	return done;
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct diff_values *values = own;
	struct counting countings[SIDE_COUNT] = { 0 };
	bool done = job_open_output(job);

	for (enum side side = BEFORE; done && side < SIDE_COUNT; side++)
		done = count_side(job, (enum diff_by)values->by, side, &countings[side]);
	done = done && compare(job, values, countings);
	counting_free(&countings[BEFORE]);
	counting_free(&countings[AFTER]);
	return job_finish(job, done);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what changed between two runs, or two builds",
	.operands = "BEFORE AFTER",
	.details =
		"Compares the counts of two captures or saved profiles by function, source line\n"
		"or conditional branch, the greatest change first. They may be of two builds.\n",
	.examples = "  tracewalk diff plain.data optimised.data\n"
		    "  tracewalk diff v1.jsonl v2.jsonl --elf v1/app --elf v2/app --by line\n",
	.least_operands = SIDE_COUNT,
	.most_operands = SIDE_COUNT,
	.options = options,
	.values_size = sizeof(struct diff_values),
	.shared_options = CAPTURE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
