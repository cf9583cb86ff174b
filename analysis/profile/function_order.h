/* An order for a linker: the functions that ran, each soon after its commonest caller. */
#ifndef ANALYSIS_PROFILE_FUNCTION_ORDER_H
#define ANALYSIS_PROFILE_FUNCTION_ORDER_H

#include "base/array.h"
#include "base/status.h"

#include <tracewalk/counts.h>

struct function_order {
	ARRAY(const struct tw_symbol *) functions; /* the hottest code first */
};

/* sampled is as tw_counts_sampled() says. Returns TW_OK or TW_ENOMEM. Free the array either way. */
MUST_CHECK enum tw_status function_order_make(struct function_order *order,
					      const struct tw_binary_counts *counts, bool sampled);

#endif
