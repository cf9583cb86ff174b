#include "cli/report_spe.h"

#include "cli/counting.h"
#include "decoder/core/capture.h"

#include <inttypes.h>

static bool add_capture(struct job *job, struct spe_samples *samples, const char *path,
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

static bool add_inputs(struct job *job, struct tw_capture *capture, struct spe_samples *samples)
{
	bool done = true;

	for (size_t i = 0; done && i < job->operands.count; i++) {
		const char *path = job->operands.items[i];

		done = (capture || job_open_input(job, path, &capture)) &&
		       add_capture(job, samples, path, capture);
		tw_capture_free(capture);
		capture = NULL;
	}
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

static void warn_of_missing_lines(const struct job *job, const struct spe_samples *samples)
{
	struct counting counting = { 0 };
	bool listed = true;

	ARRAY_FOR(binary, &samples->binaries)
		if (listed && selects_binary(&job->selection, *binary))
			listed = ARRAY_PUSH(&counting.selected,
					    (struct tw_binary_counts){ .binary = *binary });
	check_source_lines(job, &counting, false);
	counting_free(&counting);
}

bool report_spe(struct job *job, struct tw_capture *first, struct spe_report *report,
		enum spe_section section)
{
	/* One file of CSV holds one table. */
	if (section == SPE_SECTION_ALL && report->report.format == TABLE_CSV)
		section = SPE_SECTION_HOT_SPOTS;

	struct spe_samples samples = { .without_usages = !spe_section_needs_usages(section) };
	bool done = add_inputs(job, first, &samples) &&
		    (samples.kept || refuse_empty(job, &samples)) && job_check_strict(job);

	report->samples = &samples;
	report->events = job->selection.spe.events;
	if (done && report->by == RANK_BY_LINE)
		warn_of_missing_lines(job, &samples);
	done = done && (spe_report_print(report, section) == TW_OK || REFUSE("out of memory"));
	ARRAY_FOR(binary, &samples.binaries)
		done = done && check_complete(*binary);
	report->samples = NULL;
	spe_samples_free(&samples);
	return done;
}
