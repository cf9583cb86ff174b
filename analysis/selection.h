/* Which parts of a capture the user's filters leave. */
#ifndef ANALYSIS_SELECTION_H
#define ANALYSIS_SELECTION_H

#include "base/table.h"

#include <regex.h>
#include <tracewalk/spe.h>

/* All zeros keeps every record. */
struct spe_filter {
	uint32_t ops;	 /* a bit for each enum tw_spe_op to keep */
	uint32_t events; /* enum tw_spe_event: all of them are needed */
	uint16_t least_latency;
};

struct selection {
	const struct tw_decode_opts *decode;
	const regex_t *binaries; /* matches the paths to keep; NULL keeps all */
	struct spe_filter spe;
};

bool selects_binary(const struct selection *selection, const struct tw_binary *binary);
/* The same, remembered in a table that starts empty. NULL passes only if every binary does. */
bool selects_binary_again(const struct selection *selection, struct table *selected_binaries,
			  const struct tw_binary *binary);
bool selects_unit(const struct selection *selection, const struct tw_unit *unit);

/* The unit that a run's bytes of this trace ID come from, or NULL. Unframed runs ignore the ID. */
const struct tw_unit *unit_of(const struct tw_capture *capture, const struct tw_run *run,
			      uint8_t trace_id);

/* SPE has none, and that of a protocol that is not decoded may be unknown. unit may be NULL. */
bool has_trace_id(const struct tw_unit *unit);

/* False only if the run can hold nothing that is selected: frames may be of any unit. */
bool selects_run(const struct selection *selection, const struct tw_capture *capture,
		 const struct tw_run *run);

static inline bool selects_record(const struct selection *selection,
				  const struct tw_spe_record *record)
{
	const struct spe_filter *filter = &selection->spe;

	return (!filter->ops ||
		(record->fields & TW_SPE_HAS_OP && filter->ops & BIT(record->op))) &&
	       (record->events & filter->events) == filter->events &&
	       record->total_latency >= filter->least_latency;
}

#endif
