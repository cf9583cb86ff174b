/* Works out how a trace unit was set up, from a sample of its trace. Each protocol has a file. */
#ifndef FORMATS_READ_RAW_INFER_H
#define FORMATS_READ_RAW_INFER_H

#include "base/reader.h"
#include "formats/read/raw/packet_signs.h"
#include "formats/read/raw/trial.h"

/* What is known without the trace. */
struct known_settings {
	uint32_t given; /* enum tw_setting: those of the unit that must stay */
	bool has_m_profile_code;
	bool has_other_code; /* for the A or R profile */
};

/*
 * Fills in the rest of an ETMv4 or ETE unit. A setting of which the sample shows nothing is left
 * plain, unless that could cost trace and the other cannot. *wants_more: a larger sample could
 * change the answer. Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status infer_etm4(const struct trial *trial, struct known_settings known,
				     struct tw_unit *unit, bool *wants_more);

/* Likewise for an ETMv3 or a PTM, whose sample is one piece that may begin anywhere. */
MUST_CHECK enum tw_status infer_etm3x(const struct trial *trial, struct known_settings known,
				      struct tw_unit *unit);

/* Shows nothing unless the bytes are those of some ETMv3 or PTM. */
struct packet_signs recognise_etm3x(struct reader bytes);

#endif
