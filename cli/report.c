#include "formats/report/report.h"

#include "cli/command.h"
#include "cli/counting.h"
#include "disasm/binary.h"
#include "formats/report/annotate.h"
#include "formats/source/demangle.h"

enum {
	DEFAULT_LIMIT = 20
};

struct report_values {
	size_t by;
	size_t format;
	struct number limit;
	const char *function;
};

#define FIELD(member) .field = offsetof(struct report_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "by", .value = "WHAT", .type = OPTION_CHOICE, FIELD(by), .choice = report_by_name,
	  .help = "what to rank" },
	{ "annotate", .value = "FUNCTION", .type = OPTION_TEXT, FIELD(function),
	  .help = "list a function's instructions, with source lines and counts" },
	{ "limit", .value = "N", .type = OPTION_NUMBER, FIELD(limit), .most = UINT64_MAX,
	  .help = "how many rows to show (default 20; 0: all)" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format),
	  .choice = sheet_format_name, .help = "how to print" },
	{ 0 },
};
/* clang-format on */

/* Lists the names that are a slip of the finger from the given one, or else those that hold it. */
static void list_near_names(const struct report *report, const char *name, bool slips,
			    struct phrase *near)
{
	const struct tw_symbol *symbol;
	struct demangled room;

	for (size_t i = 0; i < report->binary_count; i++) {
		for (size_t j = 0; (symbol = binary_symbol_at(report->binaries[i].binary, j));
		     j++) {
			const char *brief = demangle_briefly(symbol->name, &room);
			struct suggestion suggestion = { .word = name };

			if (slips)
				suggestion_offer(&suggestion, brief);
			if (slips ? suggestion.best && suggestion.distance <= 2
				  : strcasestr(demangle(symbol->name, &room), name) != NULL)
				phrase_add_item(near, "%.200s", demangle(symbol->name, &room));
		}
	}
}

static bool refuse_name(const struct report *report, const char *name)
{
	struct phrase near = { 0 };

	list_near_names(report, name, false, &near);
	if (!near.items)
		list_near_names(report, name, true, &near);
	if (near.items)
		return REFUSE("no function is called '%s'; near names: %s", name,
			      phrase_end_list(&near));
	return REFUSE("no function is called '%s' in the binaries that ran; it may be inlined or "
		      "stripped; 'tracewalk report --limit 0' lists the functions",
		      name);
}

static bool print_counts(const struct report_values *values, const struct report *report)
{
	enum tw_status status = values->function
					? report_annotation(report, values->function)
					: report_ranking(report, (enum report_by)values->by);

	if (status == TW_END)
		return refuse_name(report, values->function);
	return status == TW_OK || REFUSE("%s", tw_status_text(status));
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct report_values *values = own;
	struct counting counting = { 0 };

	if (values->function && values->by != REPORT_BY_FUNCTION) {
		say("--annotate lists one function, and --by ranks many; give one of them");
		return EXIT_USAGE;
	}

	bool done = job_open_output(job) && count_inputs(job, &counting) &&
		    (values->by != REPORT_BY_LINE || check_source_lines(job, &counting, false));

	if (done) {
		struct report report = {
			.out = &job->output.out,
			.format = (enum sheet_format)values->format,
			.limit = values->limit.given ? values->limit.value : DEFAULT_LIMIT,
			.binaries = counting.selected.items,
			.binary_count = counting.selected.count,
		};

		done = print_counts(values, &report);
	}
	counting_free(&counting);
	return job_finish(job, done);
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the instructions ran, and how branches went",
	.operands = "INPUT...",
	.details = "Ranks functions, binaries, source lines or addresses by instructions run;\n"
		   "branches by how often they went their rarer way; or the targets of indirect\n"
		   "calls. All the inputs are added up.\n",
	.examples = "  tracewalk report perf.data --sysroot rootfs --by line\n"
		    "  tracewalk report perf.data --annotate 'Parser::next' | less\n",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct report_values),
	.shared_options = ALL_SHARED_OPTIONS | TIME_OPTIONS,
	.run = run,
};
