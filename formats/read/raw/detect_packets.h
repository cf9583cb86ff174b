/* Tells the framing by the sources' packets, for want of the long A-syncs of ETMv4 and ETE. */
#ifndef FORMATS_READ_RAW_DETECT_PACKETS_H
#define FORMATS_READ_RAW_DETECT_PACKETS_H

#include "base/reader.h"
#include "formats/read/raw/detect.h"

/* As detect_layout(), for a window at a multiple of DSTREAM_BLOCK_SIZE. TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status detect_by_packets(struct reader window, enum tw_framing only,
					    struct layout *layout);

#endif
