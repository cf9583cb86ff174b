#include "cli/counting.h"

#include "analysis/counts/counts.h"
#include "analysis/source/lines.h"
#include "cli/losses.h"
#include "decoder/core/capture.h"

static bool has_trace(const struct tw_capture *capture)
{
	const struct tw_run *run;

	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++)
		if (run->size)
			return true;
	return capture->saved;
}

/*
 * A merge takes time for all that a sum holds. So an input is counted apart, and sums are merged
 * when they are of like weight, or at the end.
 */
static bool merge_sums(struct counting *counting, bool all)
{
	while (counting->sums.count > 1) {
		struct tw_counts *last = *ARRAY_LAST(&counting->sums);
		struct tw_counts *before = counting->sums.items[counting->sums.count - 2];

		if (!all && counts_weight(before) > 2 * counts_weight(last))
			break;
		if (counts_move(before, last) != TW_OK)
			return REFUSE("out of memory");
		tw_counts_free(last);
		counting->sums.count--;
	}
	return true;
}

static bool begin_sum(struct counting *counting)
{
	if (!ARRAY_PUSH(&counting->sums, NULL) ||
	    tw_counts_new(ARRAY_LAST(&counting->sums)) != TW_OK)
		return REFUSE("out of memory");
	counting->counts = *ARRAY_LAST(&counting->sums);
	return true;
}

static bool count_capture(struct job *job, void *context, const char *path,
			  const struct tw_capture *capture)
{
	struct counting *counting = context;

	counting->has_trace |= has_trace(capture);
	counting->has_runs |= !capture->saved;
	counting->has_only_records |= capture_has_only(capture, TRACE_RECORDS);
	counting->has_spe |= capture_has_trace(capture, TRACE_SAMPLES);
	counting->has_exact |= has_trace(capture) && !capture_has_trace(capture, TRACE_SAMPLES) &&
			       !(capture->saved && capture->saved->sampled);
	/* The filter may match in another input. */
	if (!job_check_filters(job, path, capture))
		return true;
	counting->passed_filters = true;

	enum tw_status status = tw_counts_add(counting->counts, capture, &job->decode);

	progress_clear(&job->progress);
	if (!check_mapped(capture) || !job_end_decoding(job, path, status))
		return false;

	const struct tw_losses *losses = tw_counts_losses(counting->counts);

	counting->lacks_code |= lacks_code(losses);
	return job_report(job, path, capture, losses);
}

static const char *cause_of_no_counts(const struct job *job, const struct counting *counting)
{
	if (!counting->has_trace)
		return "the input holds no trace; record it again, with an event such as cs_etm//u";
	if (!counting->passed_filters)
		return "the filter matched nothing, as is said above";
	if (counting->has_only_records)
		return "an ITM or STM traces no instructions; 'tracewalk report' ranks its PC "
		       "samples, and 'tracewalk dump' shows its events";
	if (counting->lacks_code)
		return "the binaries that ran were not found; supply them with --sysroot DIR, "
		       "--elf FILE or --image FILE@ADDRESS";
	if (!counting->has_runs)
		return "what was saved holds no counts; copy or make it again";
	if (window_is_given(&job->window))
		return "nothing that is selected ran in the window of --time; 'tracewalk info "
		       "--times' shows the span of the trace";
	if (job->decode.filters || job->decode.buffer)
		return "the filter matched nothing that ran; 'tracewalk info' lists the buffers, "
		       "CPUs and threads";
	if (counting->has_spe)
		return "no SPE record is of a branch that retired; record with "
		       "-e arm_spe_0/branch_filter=1/";
	return "the trace shows no instruction being run; 'tracewalk dump --packets' shows what it "
	       "holds";
}

static bool select_binaries(const struct job *job, struct counting *counting)
{
	const struct tw_binary_counts *counts;
	struct phrase others = { 0 };

	for (size_t i = 0; (counts = tw_counts_binary(counting->counts, i)); i++) {
		if (!counts->range_count && !counts->branch_count)
			continue;
		if (!selects_binary(&job->selection, counts->binary))
			phrase_add_item(&others, "%s", tw_binary_path(counts->binary));
		else if (!ARRAY_PUSH(&counting->selected, *counts))
			return REFUSE("out of memory");
	}
	if (counting->selected.count)
		return true;
	if (others.items)
		return REFUSE(
			"the profile is empty: --binary '%s' matches nothing; there are counts "
			"for: %s",
			job->binary.text, phrase_end_list(&others));
	return REFUSE("the profile is empty: %s", cause_of_no_counts(job, counting));
}

static bool is_other_build(const struct tw_binary *binary)
{
	return binary_load(binary)->state == BINARY_WRONG_BUILD_ID;
}

/* The counts of a saved profile stand, but what only their binary could say of them is lost. */
static bool report_other_builds(struct job *job, const struct counting *counting,
				const char *outcome)
{
	struct tw_losses losses = { 0 };
	enum tw_status status = TW_OK;

	ARRAY_FOR(counts, &counting->selected) {
		struct tw_loss loss = { TW_LOSS_WRONG_BUILD_ID, .count = 1,
					.binary = counts->binary };

		if (status != TW_OK || !is_other_build(counts->binary))
			continue;
		if (binary_load(counts->binary)->is_contradicted)
			loss.reason = TW_LOSS_WRONG_IMAGE;
		status = losses_add(&losses, &loss);
	}
	job->lost |= losses.entries.count > 0;
	if (job->strict || !job->quiet)
		say_losses(outcome, &losses, &(struct loss_shares){ 0 });
	losses_free(&losses);
	return status == TW_OK || REFUSE("out of memory");
}

bool drop_other_builds(struct job *job, struct counting *counting)
{
	size_t kept = 0;

	if (!report_other_builds(job, counting, "no profile"))
		return false;
	ARRAY_FOR(counts, &counting->selected)
		if (!is_other_build(counts->binary))
			counting->selected.items[kept++] = *counts;
	counting->selected.count = kept;
	return kept ? job_check_strict(job)
		    : REFUSE("the profile is empty: the binaries have been rebuilt since they ran; "
			     "supply the builds that ran with --sysroot DIR or --elf FILE");
}

/* A saved profile brings its counts without the files. */
static void warn_of_missing(const struct counting *counting)
{
	struct phrase missing = { 0 };

	ARRAY_FOR(counts, &counting->selected)
		if (binary_load(counts->binary)->state != BINARY_LOADED &&
		    !is_other_build(counts->binary))
			phrase_add_item(&missing, "%s", tw_binary_path(counts->binary));
	if (missing.items)
		say("warning: not found, and so without symbols, lines or instructions: %s; supply "
		    "them with --sysroot DIR or --elf FILE",
		    phrase_end_list(&missing));
}

bool count_inputs(struct job *job, struct counting *counting)
{
	const struct operands *inputs =
		counting->operands.count ? &counting->operands : &job->operands;

	for (size_t i = 0; i < inputs->count; i++)
		if (!begin_sum(counting) ||
		    !job_visit_input(job, inputs->items[i], count_capture, counting) ||
		    !merge_sums(counting, i + 1 == inputs->count))
			return false;
	counting->counts = counting->sums.items[0];
	if (counting->has_exact && tw_counts_sampled(counting->counts))
		return REFUSE(
			"some inputs hold SPE's samples and others exact counts, which do not add "
			"up; give one kind at a time");
	if (!select_binaries(job, counting))
		return false;
	if (counting->wants_code &&
	    !report_other_builds(job, counting, "no symbols, lines or instructions"))
		return false;
	if (counting->wants_code && !job->quiet)
		warn_of_missing(counting);
	return job_check_strict(job);
}

bool check_counted(const struct counting *counting)
{
	const struct tw_binary_counts *counts;

	for (size_t i = 0; (counts = tw_counts_binary(counting->counts, i)); i++)
		if (!check_complete(counts->binary))
			return false;
	return true;
}

bool check_source_lines(const struct job *job, struct counting *counting, bool are_needed)
{
	const char *outcome = are_needed ? "left out for lack of" : "no lines for lack of";
	struct phrase unreadable = { 0 };
	struct phrase lacking = { 0 };
	size_t kept = 0;

	ARRAY_FOR(counts, &counting->selected) {
		bool has_lines = source_has_dwarf(counts->binary);
		const char *file = binary_debug_file(counts->binary);

		if (!check_complete(counts->binary))
			return false;
		if (!has_lines)
			phrase_add_item(file ? &unreadable : &lacking, "%s",
					file ? file : tw_binary_path(counts->binary));
		if (has_lines || !are_needed)
			counting->selected.items[kept++] = *counts;
	}
	counting->selected.count = kept;
	if (kept && job->quiet)
		return true;
	if (unreadable.items)
		say("%s readable debug information: %s; it is damaged, or a kernel module's, which is "
		    "not read",
		    outcome, phrase_end_list(&unreadable));
	if (lacking.items)
		say("%s debug information: %s; build with %s, or put the debug files under the "
		    "sysroot's /usr/lib/debug",
		    kept || unreadable.items ? outcome : "no binary has", phrase_end_list(&lacking),
		    counting->debug_flags ? counting->debug_flags : "-g");
	return kept;
}

bool check_kept(const struct kept_binaries *binaries)
{
	ARRAY_FOR(binary, &binaries->list)
		if (!check_complete(*binary))
			return false;
	return true;
}

void warn_of_missing_lines(const struct job *job, const struct kept_binaries *binaries)
{
	struct counting counting = { 0 };
	bool listed = true;

	ARRAY_FOR(binary, &binaries->list)
		if (listed && selects_binary(&job->selection, *binary))
			listed = ARRAY_PUSH(&counting.selected,
					    (struct tw_binary_counts){ .binary = *binary });
	check_source_lines(job, &counting, false);
	counting_free(&counting);
}

void counting_free(struct counting *counting)
{
	ARRAY_FREE(&counting->selected);
	ARRAY_FOR(sum, &counting->sums)
		tw_counts_free(*sum);
	ARRAY_FREE(&counting->sums);
}
