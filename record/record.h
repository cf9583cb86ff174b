/* From a program to a capture: the table of drivers, and the recording that any of them makes. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "formats/write/perf/writer.h"
#include "formats/write/text/out.h"
#include "record/child.h"
#include "record/spec.h"

struct record_opts {
	const char *const *command; /* the program and its arguments, ended by NULL */
	FILE *file;		    /* empty and seekable */
	const char *file_name;
	uint64_t max_size; /* of the trace, in bytes; 0: no limit */
	/* Called with each thing that the user should know, such as trace that was lost. */
	void (*note)(const char *message);

	/* For the perf driver: */
	const char *sysfs;
	const char *procfs;
	uint64_t buffer_size; /* of each AUX ring, in bytes; 0: the default */
	bool per_thread;

	/* For the emulated driver: */
	const char *search_path; /* as in PATH */
	const char *sysroot;	 /* or NULL */
	struct out *truth;	 /* takes the true counts; or NULL */
};

/* What a driver's operations share. */
struct record_job {
	const struct record_opts *opts;
	struct event event;
	struct child child;
	struct perf_writer *writer;
	uint64_t trace_size; /* so far, in bytes */
	bool stopped_early;  /* the driver left trace out, because the recording was full */
	void *state;	     /* the driver's */
};

struct driver {
	const char *name;
	const char *summary;
	/* Adds the PMUs that it has. Returns TW_OK or TW_ENOMEM. */
	enum tw_status (*list)(const struct record_opts *opts, struct pmus *pmus);
	/*
	 * Returns TW_OK or, with the reason and the cure, TW_EUNSUPPORTED if it cannot trace here.
	 */
	enum tw_status (*check)(const struct record_opts *opts, const struct pmus *pmus,
				struct tw_error *error);
	/* Makes the child, which is held before its exec, and the writer. */
	enum tw_status (*open)(struct record_job *recording, struct tw_error *error);
	/* Waits briefly for trace or for child.signals, and writes what there is. */
	enum tw_status (*drain)(struct record_job *recording, struct tw_error *error);
	/* Writes the rest, and frees the state. It is called after open, even one that failed. */
	enum tw_status (*close)(struct record_job *recording, struct tw_error *error);
};

extern const struct driver perf_driver;
extern const struct driver emulated_driver;

/* The first is the default. NULL past the last. */
const struct driver *driver_at(size_t index);

struct record_result {
	int wait_status; /* the program's, as from waitpid() */
	uint64_t trace_size;
};

/*
 * Runs the program to its end and completes the file. Meanwhile, signals that would end this
 * process go to the program instead. Returns TW_END, with the error set, if the disk filled and the
 * file holds the start of the run.
 */
MUST_CHECK enum tw_status record_run(const struct driver *driver, const struct event *event,
				     const struct record_opts *opts, struct record_result *result,
				     struct tw_error *error);

/* For drivers: */

static inline enum tw_status no_memory(struct tw_error *error)
{
	return FAIL(error, TW_ENOMEM, "out of memory");
}

PRINTF_LIKE(2) void recording_note(const struct record_job *recording, const char *format, ...);

/* Notes why a part of the run has no trace, as "CAUSE; CURE", and says so in the file too. */
PRINTF_LIKE(2) void recording_lose(const struct record_job *recording, const char *format, ...);

/* That loss, for threads that were still running when the program ended. */
void recording_lose_outliving(const struct record_job *recording, uint64_t threads);

/* The start of the message of that failure, and a cause. */
#define NO_TRACE "no trace was recorded: "
#define NO_SAMPLE_CAUSE \
	"no operation was sampled that passes the filters; shorten the period, or filter less"

/* Whether the program has ended without any trace, and not for want of a disk. */
static inline bool recording_lacks_trace(const struct record_job *recording)
{
	return recording->child.ended && !recording->trace_size &&
	       recording->event.pmu->kind != PMU_SOFTWARE && !perf_writer_failed(recording->writer);
}

/* Whether no more trace should be taken: the limit is reached, or the file cannot be written. */
static inline bool recording_is_full(const struct record_job *recording)
{
	return (recording->opts->max_size && recording->trace_size >= recording->opts->max_size) ||
	       perf_writer_failed(recording->writer);
}

/* An attr with the event's words and modifiers. config3 and config4 are left to the caller. */
struct perf_event_attr event_attr(const struct event *event);

/* The TRCCONFIGR that a CoreSight event asks for. */
uint32_t event_trcconfigr(const struct event *event);

#endif
