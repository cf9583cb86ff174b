#include "cli/report.h"

#include "cli/counting.h"
#include "decoder/core/capture.h"

#include <inttypes.h>

static bool add_capture(struct job *job, void *summary, const char *path,
			const struct tw_capture *capture)
{
	struct tw_losses losses = { 0 };

	if (!capture_has_trace(capture, TRACE_RECORDS))
		return REFUSE(
			"%s: holds no ITM or STM, unlike the first input; report on it by itself",
			input_name(path));
	/* The filter may match in another input. */
	if (!job_check_filters(job, path, capture))
		return true;

	enum tw_status status = record_summary_add(summary, capture, &job->selection, &losses);
	bool done = job_end_decoding(job, path, status) && job_report(job, path, capture, &losses);

	losses_free(&losses);
	return done;
}

bool summarise_records(struct job *job, struct record_summary *summary)
{
	return job_visit_inputs(job, add_capture, summary) && job_check_strict(job);
}

bool summarise_records_beside_flow(struct job *job, struct record_summary *summary)
{
	struct tw_losses losses = { 0 };
	enum tw_status status = record_summary_add(summary, job->first, &job->selection, &losses);

	/* Counting will meet those of the frames again. */
	ARRAY_FOR(loss, &losses.entries)
		if (status == TW_OK && loss->reason != TW_LOSS_FRAMING)
			status = losses_add(&job->first->losses, loss);
	losses_free(&losses);
	return job_end_decoding(job, job->operands.items[0], status);
}

static bool check_section(const struct record_summary *summary, enum report_section section)
{
	if (section == SECTION_HOT_SPOTS && !summary->events[EVENT_PC_SAMPLE])
		return REFUSE("the report is empty: no PC sample is selected; turn on "
			      "DWT_CTRL.PCSAMPLENA and ITMTCR.TXENA, or loosen the filters");
	if (section == SECTION_EXCEPTIONS && !summary->events[EVENT_EXCEPTION])
		return REFUSE("the report is empty: no exception is selected; turn on "
			      "DWT_CTRL.EXCTRCENA and ITMTCR.TXENA, or loosen the filters");
	return true;
}

static void warn_of_missing_code(const struct job *job, const struct record_summary *summary,
				 enum rank_by by)
{
	uint64_t unplaced = 0;

	ARRAY_FOR(pc, &summary->pcs)
		unplaced += pc->binary ? 0 : pc->count;
	if (unplaced && !job->quiet)
		say("warning: no code is known at %" PRIu64 " PC sample%s; supply it with --elf "
		    "FILE, or see their addresses with --by address",
		    unplaced, plural(unplaced));
	if (by == RANK_BY_LINE)
		warn_of_missing_lines(job, &summary->binaries);
}

bool report_records(const struct job *job, struct report *report,
		    const struct record_summary *summary, enum report_section section,
		    enum rank_by by)
{
	/* One file of CSV holds one table. */
	if (section == SECTION_ALL && report->format == TABLE_CSV)
		section = summary->pcs.count		     ? SECTION_HOT_SPOTS
			  : summary->events[EVENT_EXCEPTION] ? SECTION_EXCEPTIONS
							     : SECTION_EVENTS;
	if (!check_section(summary, section))
		return false;
	if (section == SECTION_ALL || section == SECTION_HOT_SPOTS)
		warn_of_missing_code(job, summary, by);
	return (record_report_print(report, summary, section, by) == TW_OK ||
		REFUSE("out of memory")) &&
	       check_kept(&summary->binaries);
}
