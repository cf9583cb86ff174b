/* What the packets of ETMv4 or ETE tell of the trace unit that made them. */
#ifndef FORMATS_READ_RAW_ETM4_SIGNS_H
#define FORMATS_READ_RAW_ETM4_SIGNS_H

#include "formats/read/raw/etm4_depth.h"
#include "formats/read/raw/trial.h"

enum etm4_sign {
	SIGN_COUNTING_CYCLES, /* says a Trace Info */
	SIGN_CYCLE_COUNT,
	SIGN_CYCLES_F1,	       /* the one format that the commit mode lays out */
	SIGN_CYCLES_F1_OF_TWO, /* with two fields of a byte each */
	SIGN_CYCLES_F1_COMMIT, /* of more than nothing */
	SIGN_TIMESTAMP,
	SIGN_Q,
	SIGN_COMMIT, /* or a Trace Info with elements that await one */
	SIGN_CANCEL, /* or a mispredict */
	SIGN_ONLY_ETE,
	SIGN_INSTRUMENTATION,
	SIGN_TRANSACTION,
	SIGN_EXCEPTION_RETURN,
	SIGN_THUMB,
	SIGN_AARCH64,
	SIGN_M_PROFILE,
	SIGN_OTHER_PROFILE,
	SIGN_COUNT,
};

/* All zeros is none. Free events with ARRAY_FREE. */
struct etm4_signs {
	struct fit fit;
	/* Of the periods that have no bad packet: */
	uint64_t counts[SIGN_COUNT];
	struct depth_events events;
	/* Of all periods: */
	bool has_cycle_count;
	bool has_vmid;
	uint32_t info; /* the bits of INFO that every Trace Info has */
};

/* Reads the sample as the unit's trace. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status etm4_signs_read(struct etm4_signs *signs, const struct trial *trial,
					  const struct tw_unit *unit);

static inline bool etm4_shows(const struct etm4_signs *signs, enum etm4_sign sign)
{
	return fit_is_evidence(&signs->fit, signs->counts[sign]);
}

#endif
