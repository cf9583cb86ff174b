/* Which parts of a capture the user's filters leave. */
#ifndef FORMATS_DUMP_SELECTION_H
#define FORMATS_DUMP_SELECTION_H

#include <regex.h>
#include <tracewalk/capture.h>

struct selection {
	const struct tw_decode_opts *decode;
	const regex_t *binaries; /* matches the paths to keep; NULL keeps all */
};

bool selects_binary(const struct selection *selection, const struct tw_binary *binary);
bool selects_unit(const struct selection *selection, const struct tw_unit *unit);

/* The unit that a run's bytes of this trace ID come from, or NULL. Unframed runs ignore the ID. */
const struct tw_unit *unit_of(const struct tw_capture *capture, const struct tw_run *run,
			      uint8_t trace_id);

/* SPE has none, and that of a protocol that is not decoded may be unknown. unit may be NULL. */
bool has_trace_id(const struct tw_unit *unit);

/* False only if the run can hold nothing that is selected: frames may be of any unit. */
bool selects_run(const struct selection *selection, const struct tw_capture *capture,
		 const struct tw_run *run);

#endif
