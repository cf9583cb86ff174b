#include "record/record.h"

#include "decoder/etm4/fields.h"

#include <inttypes.h>

/* Of config. The term "contextid" is one or the other, as the kernel runs at EL1 or EL2. */
#define CONFIG_CONTEXTIDR_EL1 BIT(14)
#define CONFIG_CONTEXTIDR_EL2 BIT(15)

const struct driver *driver_at(size_t index)
{
	static const struct driver *const drivers[] = { &perf_driver, &emulated_driver };

	return index < ARRAY_SIZE(drivers) ? drivers[index] : NULL;
}

void recording_note(const struct record_job *recording, const char *format, ...)
{
	FORMAT_INTO(note, sizeof(struct tw_error), format);
	recording->opts->note(note);
}

void recording_lose(const struct record_job *recording, const char *format, ...)
{
	FORMAT_INTO(cause, sizeof(struct tw_error), format);
	recording->opts->note(cause);
	perf_write_loss(recording->writer, cause);
}

void recording_lose_outliving(const struct record_job *recording, uint64_t threads)
{
	recording_lose(recording,
		       "%" PRIu64 " thread%s of forked processes outlived the program, and went on "
		       "untraced; have the program wait for them",
		       threads, plural(threads));
}

/* perf mem and perf c2c look for these. The kernel's driver pays them no heed. */
static uint64_t memory_items(const struct event *event)
{
	if (event->pmu->kind != PMU_SPE)
		return 0;
	return PERF_SAMPLE_DATA_SRC | (event_term(event, "pa_enable") ? PERF_SAMPLE_PHYS_ADDR : 0);
}

struct perf_event_attr event_attr(const struct event *event)
{
	return (struct perf_event_attr){
		.type = event->pmu->type,
		.size = sizeof(struct perf_event_attr),
		.config = event->words[EVENT_CONFIG],
		.config1 = event->words[EVENT_CONFIG1],
		.config2 = event->words[EVENT_CONFIG2],
		.sample_period = MAX(event->words[EVENT_PERIOD], 1),
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       memory_items(event),
		.sample_id_all = true,
		.exclude_user = event->kernel && !event->user,
		.exclude_kernel = event->user && !event->kernel,
		.exclude_hv = event->user || event->kernel,
	};
}

uint32_t event_trcconfigr(const struct event *event)
{
	uint64_t config = event->words[EVENT_CONFIG];

	return (uint32_t)(TRCCONFIGR_RES1 |
			  (event_term(event, "branch_broadcast") ? TRCCONFIGR_BB : 0) |
			  (event_term(event, "cycacc") ? TRCCONFIGR_CCI : 0) |
			  (event_term(event, "timestamp") ? TRCCONFIGR_TS : 0) |
			  (event_term(event, "retstack") ? TRCCONFIGR_RS : 0) |
			  (config & CONFIG_CONTEXTIDR_EL1 ? TRCCONFIGR_CID : 0) |
			  (config & CONFIG_CONTEXTIDR_EL2 ? TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT
							  : 0));
}

/* Tells of the limit once, and as soon as it costs trace. */
static void tell_of_limit(const struct record_job *recording, bool *told)
{
	if (*told || !recording->stopped_early || perf_writer_failed(recording->writer))
		return;
	recording_lose(recording,
		       "the trace reached its limit of %" PRIu64
		       " bytes, and the rest of the run is untraced; raise --max-size",
		       recording->opts->max_size);
	*told = true;
}

static enum tw_status run(const struct driver *driver, struct record_job *recording, bool *told,
			  struct tw_error *error)
{
	TRY(driver->open(recording, error));
	TRY(child_release(&recording->child, error));
	do {
		TRY(driver->drain(recording, error));
		perf_writer_checkpoint(recording->writer);
		tell_of_limit(recording, told);
	} while (child_is_running(&recording->child));
	return TW_OK;
}

enum tw_status record_run(const struct driver *driver, const struct event *event,
			  const struct record_opts *opts, struct record_result *result,
			  struct tw_error *error)
{
	struct record_job recording = { .opts = opts, .event = *event };
	bool told = false;
	enum tw_status status = run(driver, &recording, &told, error);
	/* The first failure is the one that is told. */
	enum tw_status later = driver->close(&recording, status == TW_OK ? error : NULL);

	status = status == TW_OK ? later : status;
	if (recording.writer) {
		tell_of_limit(&recording, &told);
		later = perf_writer_finish(recording.writer, status == TW_OK ? error : NULL);
		status = status == TW_OK ? later : status;
	}
	*result = (struct record_result){ recording.child.wait_status, recording.trace_size };
	child_close(&recording.child);
	return status;
}
