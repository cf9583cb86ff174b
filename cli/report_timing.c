#include "cli/report.h"

#include "analysis/history/history.h"
#include "formats/write/report/timing_report.h"

/* Shares stay those of the whole, because a function's total includes other binaries. */
static void keep_selected_binaries(const struct job *job, struct durations *durations)
{
	size_t kept = 0;

	ARRAY_FOR(row, &durations->rows)
		if (!job->binary.text || (row->function->binary &&
					  selects_binary(&job->selection, row->function->binary)))
			durations->rows.items[kept++] = *row;
	durations->rows.count = kept;
}

static bool print(const struct job *job, const struct timing_request *request, const char *name,
		  struct timing *timing, enum tw_time_unit time_unit)
{
	struct report report = request->report;

	if (!timing->measured && !timing->unmeasured)
		return REFUSE(
			"%s: the filters leave no trace that shows code being run; 'tracewalk info' shows what the input holds",
			name);
	if (!timing->readings || !timing->durations.now)
		return request->in_cycles
			       ? REFUSE("%s: the trace has no cycle counts; record with cs_etm/cycacc/, or try --by time",
					name)
			       : REFUSE("%s: no code ran between two timestamps; record with cs_etm/timestamp/, or try --by cycles",
					name);
	keep_selected_binaries(job, &timing->durations);
	if (!timing->durations.rows.count)
		return REFUSE("%s: --binary %s matches nothing that ran", name, job->binary.text);
	report_timing(&report, timing, time_unit);
	return true;
}

bool report_on_timing(struct job *job, const void *values, const char *path,
		      const struct tw_capture *capture)
{
	const struct timing_request *request = values;
	struct timing timing = { .in_cycles = request->in_cycles };
	struct tw_decode_opts timeless = job->decode;
	struct tw_history *history = NULL;

	timeless.filters &= ~(uint32_t)TW_FILTER_TIME;

	enum tw_status status = history_new_of_all_threads(capture, &timeless, &history);

	if (status == TW_OK) {
		history->keeps_cycles = request->in_cycles;
		status = timing_of_threads(&timing, history, &job->decode, request->has_inlined);
	}

	bool done = job_end_decoding(job, path, status);

	if (done) {
		done = print(job, request, input_name(path), &timing,
			     tw_history_stats(history)->time_unit);
		done &= job_report(job, path, capture, tw_history_losses(history));
	}
	timing_free(&timing);
	tw_history_free(history);
	return done;
}
