/* What `info` prints, as tables for people and as JSON Lines. */
#ifndef FORMATS_WRITE_DUMP_INFO_H
#define FORMATS_WRITE_DUMP_INFO_H

#include "analysis/inventory.h"
#include "formats/write/text/out.h"

void inventory_print_text(struct out *out, const struct inventory *inventory);
void inventory_print_json(struct out *out, const struct inventory *inventory);

/* Prints the span of all that is selected. Returns as trace_span_read() does. */
MUST_CHECK enum tw_status print_time_span(struct out *out, const struct tw_capture *capture,
					  const struct tw_decode_opts *opts, bool json);

#define FEATURE_CYCLE_COUNTS "cycle counts"

/* Is it among those that are listed for the unit? */
bool unit_has_feature(const struct tw_unit *unit, const char *name);

#endif
