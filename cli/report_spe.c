#include "cli/report.h"

#include "cli/counting.h"
#include "decoder/core/capture.h"

#include <inttypes.h>

static bool add_capture(struct job *job, void *samples, const char *path,
			const struct tw_capture *capture)
{
	struct tw_losses losses = { 0 };

	if (!capture_has_trace(capture, TRACE_SAMPLES))
		return REFUSE("%s: holds no SPE, unlike the first input; report on it by itself",
			      input_name(path));
	/* The filter may match in another input. */
	if (!job_check_filters(job, path, capture))
		return true;

	bool done = job_end_decoding(job, path,
				     spe_samples_add(samples, capture, &job->selection, &losses)) &&
		    job_report(job, path, capture, &losses);

	losses_free(&losses);
	return done;
}

static bool refuse_empty(const struct job *job, const struct spe_samples *samples)
{
	if (samples->decoded)
		return REFUSE(
			"the report is empty: --op, --event, --min-latency and --binary leave "
			"none of the %" PRIu64 " records; loosen them",
			samples->decoded);
	if (job->decode.filters || job->decode.buffer)
		return REFUSE("the report is empty: the filter matched no record; 'tracewalk info' "
			      "lists the buffers, CPUs and threads");
	return REFUSE(
		"the report is empty: the input holds no whole SPE record; record for longer, "
		"or with a shorter period");
}

bool report_spe(struct job *job, struct spe_report *report, enum report_section section)
{
	/* One file of CSV holds one table. */
	if (section == SECTION_ALL && report->report.format == TABLE_CSV)
		section = SECTION_HOT_SPOTS;

	struct spe_samples samples = { .without_usages = !spe_section_needs_usages(section) };
	bool done = job_visit_inputs(job, add_capture, &samples) &&
		    (samples.kept || refuse_empty(job, &samples)) && job_check_strict(job);

	report->samples = &samples;
	report->events = job->selection.spe.events;
	if (done && report->by == RANK_BY_LINE)
		warn_of_missing_lines(job, &samples.binaries);
	done = done &&
	       (job->page ? page_print_samples(job, report)
			  : spe_report_print(report, section) == TW_OK || REFUSE("out of memory"));
	done = done && check_kept(&samples.binaries);
	report->samples = NULL;
	spe_samples_free(&samples);
	return done;
}
