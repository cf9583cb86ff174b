/*
 * SWO's frames often have no FSYNC, and a UART drops bytes in silence. All later frames then begin
 * elsewhere, which shows as unknown IDs and as padding that is not zero.
 */
#ifndef FORMATS_READ_RAW_SLIPS_H
#define FORMATS_READ_RAW_SLIPS_H

#include "decoder/frames/deformatter.h"
#include "formats/read/raw/detect.h"

/*
 * Cuts frames, of sources with these IDs, short at their first slip. *next is where whole frames
 * go on after it; if there is none, their end. Returns TW_OK or TW_EIO.
 */
MUST_CHECK enum tw_status cut_at_slip(const struct store *store, struct id_set ids,
				      struct layout *frames, uint64_t *next);

#endif
