/* A PMU as an event spec sees it: a name, and terms that are bound to bits of the event's attr. */
#ifndef RECORD_PMU_H
#define RECORD_PMU_H

#include "base/array.h"
#include "base/status.h"

#define PMU_FOLDER "bus/event_source/devices" /* in sysfs */

enum {
	PMU_NAME_SIZE = 64
};

enum pmu_kind {
	PMU_CORESIGHT,
	PMU_SPE,
	PMU_SOFTWARE, /* no trace: only the kernel's records of processes and mappings */
};

/* The words of perf_event_attr that terms set. */
enum event_word {
	EVENT_CONFIG,
	EVENT_CONFIG1,
	EVENT_CONFIG2,
	EVENT_CONFIG3,
	EVENT_CONFIG4,
	EVENT_PERIOD,
	EVENT_WORDS,
};

struct pmu_term {
	char name[PMU_NAME_SIZE];
	enum event_word word;
	uint64_t mask; /* a value's bits fill it from the bottom up */
};

/* Where CoreSight trace is collected. A spec names one with @. */
struct pmu_sink {
	char name[PMU_NAME_SIZE];
	uint32_t id;
};

struct pmu {
	char name[PMU_NAME_SIZE];
	enum pmu_kind kind;
	uint32_t type; /* for perf_event_attr */
	ARRAY(struct pmu_term) terms;
	ARRAY(struct pmu_sink) sinks;
};

/* All zeros is empty. */
struct pmus {
	ARRAY(struct pmu) all;
};

/* Adds the PMUs that tracewalk can record from. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status pmus_read(struct pmus *pmus, const char *sysfs);

/* Adds one that is built in, from a list of its terms and its sinks; each ends in an empty name. */
MUST_CHECK enum tw_status pmus_add(struct pmus *pmus, const struct pmu *pmu,
				   const struct pmu_term *terms, const struct pmu_sink *sinks);

void pmus_free(struct pmus *pmus);

/* Binds a term by the text of a format file, such as "config1:1,6-10". False if it is not that. */
bool pmu_bind_term(struct pmu_term *term, const char *format);

/* "config", "config1", ... "period": each is also a term of every PMU. */
const char *event_word_name(enum event_word word);

#endif
