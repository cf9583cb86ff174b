#include "formats/write/report/report.h"

#include "analysis/names.h"
#include "analysis/source/demangle.h"
#include "cli/command.h"
#include "cli/counting.h"
#include "cli/report.h"
#include "decoder/core/capture.h"
#include "decoder/stream/protocols.h"
#include "image/binary.h"

enum {
	DEFAULT_LIMIT = 20,
	DEFAULT_SPE_LIMIT = 10, /* it has many tables */
	DEFAULT_SPE_PAGE_LIMIT = 200,
	FORMAT_HTML = TABLE_CSV + 1,
	/* The choices of --by that follow the rankings of counts: */
	BY_TIME = RANK_BY_INLINED,
	BY_CYCLES,
};

struct report_values {
	size_t by;
	size_t section;
	size_t format;
	struct number limit;
	const char *function;
	bool inlined;
};

static const char *by_name(size_t by)
{
	static const char *const timed[] = { [BY_TIME] = "time", [BY_CYCLES] = "cycles" };

	return by < BY_TIME ? rank_by_name(by) : NAME_AT(timed, by);
}

static enum rank_by ranking_of(const struct report_values *values)
{
	return values->inlined && values->by == RANK_BY_FUNCTION ? RANK_BY_INLINED
								 : (enum rank_by)values->by;
}

static const char *format_name(size_t format)
{
	return format == FORMAT_HTML ? "html" : table_format_name(format);
}

#define FIELD(member) .field = offsetof(struct report_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "by", .value = "WHAT", .type = OPTION_CHOICE, FIELD(by), .choice = by_name,
	  .help = "what to rank" },
	{ "inline", .type = OPTION_FLAG, FIELD(inlined),
	  .help = "rank inlined functions apart from those that hold them" },
	{ "annotate", .value = "FUNCTION", .type = OPTION_TEXT, FIELD(function),
	  .help = "list a function's instructions, with source lines and counts" },
	{ "section", .value = "NAME", .type = OPTION_CHOICE, FIELD(section),
	  .choice = report_section_name, .help = "which part of a report on SPE, ITM or STM" },
	{ "limit", .value = "N", .type = OPTION_NUMBER, FIELD(limit), .most = UINT64_MAX,
	  .help = "how many rows to show (default 20, or 10 for SPE; 0: all)" },
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format),
	  .choice = format_name, .help = "how to print; html is a page with every view" },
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
				  : strcasestr(abridge(brief, &room), name) != NULL)
				phrase_add_item(near, "%.200s",
						abridge(demangle(symbol->name, &room), &room));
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
	return REFUSE(
		"no function is called '%s' in the binaries that ran; it may be "
		"stripped, or inlined and without debug information; 'tracewalk report --limit 0' lists the functions",
		name);
}

static bool print_counts(const struct report_values *values, const struct report *report)
{
	enum tw_status status = values->function ? report_annotation(report, values->function)
						 : report_ranking(report, ranking_of(values));

	if (values->function && status == TW_END)
		return refuse_name(report, values->function);
	return status == TW_OK || REFUSE("%s", tw_status_text(status));
}

static struct report report_of(struct job *job, const struct report_values *values, uint64_t limit)
{
	return (struct report){ .out = &job->output.out,
				.format =
					job->page ? TABLE_JSONL : (enum table_format)values->format,
				.limit = values->limit.given ? values->limit.value : limit };
}

static bool report_on_trace(struct job *job, const struct report_values *values)
{
	struct report report = report_of(job, values, job->page ? 0 : DEFAULT_LIMIT);
	struct counting counting = { .wants_code = true };
	bool done =
		(values->section == SECTION_ALL ||
		 REFUSE("--section is for SPE, ITM and STM, which the input does not hold; use --by")) &&
		count_inputs(job, &counting) &&
		(!counting.has_spe ||
		 REFUSE("only some of the inputs hold SPE; report on those by themselves")) &&
		(!tw_counts_sampled(counting.counts) ||
		 REFUSE("a profile is made of SPE samples, which are not counts of instructions; "
			"report on its captures")) &&
		((values->by != RANK_BY_LINE && !values->inlined) ||
		 check_source_lines(job, &counting, false));

	report.binaries = counting.selected.items;
	report.binary_count = counting.selected.count;
	if (done) {
		done = job->page ? page_print_counts(job, &report) : print_counts(values, &report);
		done = check_counted(&counting) && done;
	}
	counting_free(&counting);
	return done;
}

static bool suits_samples(const struct report_values *values)
{
	return !values->function && values->by <= RANK_BY_ADDRESS;
}

static bool report_on_samples(struct job *job, const struct report_values *values)
{
	uint64_t limit = job->page ? DEFAULT_SPE_PAGE_LIMIT : DEFAULT_SPE_LIMIT;
	struct spe_report report = { .report = report_of(job, values, limit),
				     .by = ranking_of(values) };

	if (suits_samples(values) && values->section != SECTION_EXCEPTIONS)
		return report_spe(job, &report, (enum report_section)values->section);
	if (values->section == SECTION_EXCEPTIONS)
		return REFUSE("--section exceptions is for an ITM, and the input holds SPE");
	return REFUSE("SPE is ranked by function, binary, line or address, and not annotated; "
		      "try --by address --op branch, or 'tracewalk profile --format jsonl'");
}

static bool report_on_records(struct job *job, const struct report_values *values)
{
	const enum report_section section = (enum report_section)values->section;
	struct report report = report_of(job, values, DEFAULT_LIMIT);
	struct record_summary summary = { 0 };

	if (job->page)
		return REFUSE(
			"a page shows instruction trace or SPE, and this is an ITM's or STM's; "
			"leave out --format html");
	if (!suits_samples(values) || !is_record_section(section))
		return REFUSE("an ITM or STM has the sections events, hot-spots and exceptions; PC "
			      "samples are ranked by function, binary, line or address, and not "
			      "annotated");

	bool done = summarise_records(job, &summary) &&
		    report_records(job, &report, &summary, section, ranking_of(values));

	record_summary_free(&summary);
	return done;
}

/* Instructions come first. The records follow, if one report can hold both. */
static bool report_on_both(struct job *job, const struct report_values *values)
{
	struct report report = report_of(job, values, DEFAULT_LIMIT);
	struct record_summary summary = { 0 };

	if (job->page || !suits_samples(values))
		return report_on_trace(job, values);
	if (job->operands.count > 1 || report.format == TABLE_CSV) {
		if (!job->quiet)
			say("these are the instructions; for the ITM or STM, add --section events, "
			    "hot-spots or exceptions");
		return report_on_trace(job, values);
	}

	bool done = summarise_records_beside_flow(job, &summary);

	if (done) {
		report.has_printed = report_on_trace(job, values);
		done = report.has_printed;
		done &= report_records(job, &report, &summary, SECTION_ALL, ranking_of(values));
	}
	record_summary_free(&summary);
	return done;
}

static bool selects_some(const struct job *job, bool (*is_of_kind)(const struct tw_unit *unit))
{
	const struct tw_unit *unit;

	for (size_t i = 0; (unit = tw_capture_unit(job->first, i)); i++)
		if (is_of_kind(unit) && selects_unit(&job->selection, unit))
			return true;
	return false;
}

static bool report_on_inputs(struct job *job, const struct report_values *values)
{
	if (!job_open_first(job))
		return false;
	if (capture_has_trace(job->first, TRACE_SAMPLES))
		return report_on_samples(job, values);
	if (!selects_some(job, unit_gives_records))
		return report_on_trace(job, values);
	if (values->section == SECTION_ALL && selects_some(job, unit_traces_flow))
		return report_on_both(job, values);
	return report_on_records(job, values);
}

static bool report_as_page(struct job *job, const struct report_values *values)
{
	struct html_page page;

	job->page = &page;

	bool done = page_begin(job) && report_on_inputs(job, values);

	html_page_free(&page);
	job->page = NULL;
	return done;
}

static enum exit_status report_by_clock(struct job *job, const struct report_values *values)
{
	const struct timing_request request = { report_of(job, values, DEFAULT_LIMIT),
						values->by == BY_CYCLES, values->inlined };

	if (job->operands.count == 1 && !values->section)
		return job_run_on_capture(job, &request, report_on_timing);
	say("--by %s follows the calls of one capture; give one input, and no --section",
	    by_name(values->by));
	return EXIT_USAGE;
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct report_values *values = own;
	bool is_page = values->format == FORMAT_HTML;

	if (values->function && values->by != RANK_BY_FUNCTION) {
		say("--annotate lists one function, and --by ranks many; give one of them");
		return EXIT_USAGE;
	}
	if (is_page && (values->function || values->by || values->section)) {
		say("a page has every view; leave out --annotate, --by and --section");
		return EXIT_USAGE;
	}
	if (values->by >= BY_TIME)
		return report_by_clock(job, values);
	job->adds_inputs = true;
	if (!job_open_output(job))
		return job_finish(job, false);
	return job_finish(job,
			  is_page ? report_as_page(job, values) : report_on_inputs(job, values));
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the instructions ran, and how branches went",
	.operands = "INPUT...",
	.details = "Ranks functions, binaries, source lines or addresses by instructions run;\n"
		   "branches by how often they went their rarer way; or the targets of indirect\n"
		   "calls. All the inputs are added up. --by time and --by cycles give each\n"
		   "function's self and total, and its shortest, median and longest call.\n"
		   "For SPE, it shows each event's hot spots, latencies, data sources, and the\n"
		   "cache lines and pages that threads touch.\n"
		   "For an ITM, it ranks PC samples, and exceptions by the time that they took.\n",
	.examples = "  tracewalk report perf.data --sysroot rootfs --by line\n"
		    "  tracewalk report perf.data --annotate 'Parser::next' | less\n"
		    "  tracewalk report perf.data --format html -o report.html\n"
		    "  tracewalk report spe.data --event llc-miss --by address\n",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct report_values),
	.shared_options = CAPTURE_OPTIONS | SPE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
