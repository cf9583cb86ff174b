/* The kernel's events for one recording: what they are asked to do, and opening them. */
#ifndef RECORD_PERF_EVENTS_H
#define RECORD_PERF_EVENTS_H

#include "record/perf/ring.h"
#include "record/record.h"

/*
 * The kernel stops the trace event when its buffer fills. So a second event, which counts nothing,
 * asks for the records of processes and mappings.
 */
enum event_role {
	ROLE_TRACE,
	ROLE_TRACKING,
	EVENT_ROLES,
};

/* How the events are laid out. */
struct event_plan {
	bool per_cpu;	/* a ring for each CPU; otherwise one, for the first thread */
	bool inherit;	/* threads and children are followed */
	bool build_ids; /* the kernel puts them into the records of mappings */
};

/* Both events on one CPU, or for one thread, and the rings that they share. */
struct event_pair {
	struct ring ring;
	const struct pmu *pmu; /* NULL: the CPU cannot be traced, and has only the tracking event */
	int fds[EVENT_ROLES];
	uint64_t ids[EVENT_ROLES];
};

static inline int pair_ring_fd(const struct event_pair *pair)
{
	return pair->fds[pair->pmu ? ROLE_TRACE : ROLE_TRACKING];
}

/* Fills in what the spec left open, as perf record does. */
void event_complete(struct event *event, const char *sysfs, const struct event_plan *plan);

struct perf_event_attr role_attr(const struct event *event, const struct event_plan *plan,
				 enum event_role role);

/*
 * The PMU and the ring's cpu must be set. The events start at the child's exec. It clears the
 * plan's build_ids if the kernel is too old for them. Close the pair whatever happens.
 */
MUST_CHECK enum tw_status pair_open(struct event_pair *pair, const struct record_job *recording,
				    struct event_plan *plan, struct tw_error *error);
void pair_close(struct event_pair *pair);

/* Explains an errno from perf_event_open(). */
enum tw_status explain_refusal(int failure, const struct event *event,
			       const struct record_opts *opts, struct tw_error *error);

#endif
