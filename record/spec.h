/* Event specs in perf's syntax: PMU/TERM[=VALUE],...,@SINK/MODIFIERS */
#ifndef RECORD_SPEC_H
#define RECORD_SPEC_H

#include "record/pmu.h"

/* The bits of config2 that name a CoreSight sink. */
#define EVENT_SINK_ID GENMASK(31, 0)

#define SPEC_ONE_EVENT \
	"only one event can be recorded, because perf.data describes one kind of trace; record twice"

struct event {
	const struct pmu *pmu;
	size_t pmu_count;  /* of it and those that follow it: unlike cores have an SPE PMU each */
	bool is_family;	   /* the spec has "arm_spe", which stands for them all */
	const char *terms; /* what follows the PMU in the spec; NULL if nothing does */
	uint64_t words[EVENT_WORDS];
	uint64_t given[EVENT_WORDS]; /* the bits that the spec set, to either value */
	bool user;		     /* the modifiers u and k; neither, if it has none */
	bool kernel;
};

/* The bytes of a spec that are wrong. */
struct spec_token {
	size_t at;
	size_t length; /* 0: something is missing there */
};

/*
 * Returns TW_OK, TW_EINVAL or, for no such PMU, TW_EUNSUPPORTED. The event points into both inputs.
 */
MUST_CHECK enum tw_status spec_parse(const char *spec, const struct pmus *pmus, struct event *event,
				     struct spec_token *wrong, struct tw_error *error);

/* A term's value. 0 if the PMU has no such term. */
uint64_t event_term(const struct event *event, const char *name);

/* Sets a term, if the PMU has it and the spec left it open. */
void event_default(struct event *event, const char *name, uint64_t value);

#endif
