/*
 * An MTB's ring, dumped as it lies in RAM. Its records are put in order, and offsets count in that.
 */
#ifndef FORMATS_READ_MTB_RING_H
#define FORMATS_READ_MTB_RING_H

#include "base/reader.h"
#include "decoder/core/capture.h"

enum {
	MAX_MTB_RING_MIB = 16
};

/*
 * Adds the trace of a run's unit, whose dump is the whole of the run's store. The registers that
 * the unit has as inferred are worked out. name is for messages.
 * Returns TW_OK, TW_EFORMAT, TW_ELIMIT, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status mtb_add_runs(struct tw_capture *capture, const struct run *run,
				       const char *name, struct tw_error *error);

/* Do the first bytes of a file read as records, from code to code? */
bool mtb_fits_code(struct reader head, const struct spaces *code);

#endif
