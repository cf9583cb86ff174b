/* What the emulated driver makes of a run. Each tracer is told of every range of every thread. */
#ifndef RECORD_EMULATE_TRACER_H
#define RECORD_EMULATE_TRACER_H

#include "record/emulate/mappings.h"

/* Instructions that ran one after the other, up to a waypoint or an exception. */
struct executed_block {
	uint64_t start;
	uint64_t end;		   /* exclusive. It is start, if an exception came first */
	uint64_t target;	   /* of a branch that was taken */
	enum tw_waypoint waypoint; /* NONE: an exception, which returns to end */
	uint16_t exception;	   /* enum etm_exception_type */
	uint8_t branch_flags;	   /* enum tw_branch_flag */
	bool taken;
};

/* A load or a store. */
struct data_access {
	uint64_t pc;
	uint64_t address;
	uint32_t opcode;
	bool is_store;
};

struct guest_thread {
	struct perf_stamp stamp; /* its time is that of the latest report */
	uint64_t mapped_at;	 /* the time of the newest mapping that it has met */
	uint64_t position;	 /* in its ring */
	uint32_t number;	 /* no other thread of the recording has it */
	struct guest_view view;
};

/* Every pointer to void is the tracer's own: one for the recording, and one for each thread. */
struct tracer {
	/* Each of these three gives NULL or false if memory ran out. */
	void *(*open)(struct record_job *recording);
	void *(*begin_thread)(void *tracer, struct guest_thread *thread);
	bool (*range)(void *thread, const struct executed_block *range);
	/* Writes all that it holds of the thread, because mappings are about to change. */
	bool (*flush)(void *thread);
	/* Comes after a flush. */
	void (*end_thread)(void *thread);
	void (*close)(void *tracer);
	/*
	 * May be NULL, which is quicker. An access is told before its range. False if memory ran
	 * out.
	 */
	bool (*access)(void *thread, const struct data_access *access);
};

/* Writes a run of a thread's ring, and moves its position on. flags are PERF_AUX_FLAG_ values. */
void tracer_write_run(const struct record_job *recording, struct guest_thread *thread,
		      const struct bytes *run, uint64_t flags);

/* A PMU of the emulated machine. */
struct emulated_pmu {
	struct pmu pmu;
	const struct pmu_term *terms;
	const struct pmu_sink *sinks;
	const char *time_term; /* the term that turns timestamps on */
	uint64_t default_period;
	const struct tracer *tracer; /* it writes AUXTRACE_INFO, and adds to trace_size */
};

extern const struct emulated_pmu emulated_coresight;
extern const struct emulated_pmu emulated_spe;
extern const struct tracer truth_tracer;

#endif
