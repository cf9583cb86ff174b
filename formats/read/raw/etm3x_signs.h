/* Reads bytes as the packets of a supposed ETMv3 or PTM, to see how well the two fit. */
#ifndef FORMATS_READ_RAW_ETM3X_SIGNS_H
#define FORMATS_READ_RAW_ETM3X_SIGNS_H

#include "base/reader.h"

#include <tracewalk/capture.h>

/* Of the bytes from the first A-sync on. */
struct etm3x_signs {
	uint32_t sound;
	uint32_t faulty; /* bytes that faults cost, and some for each packet that is unlikely */
	uint32_t isyncs; /* that are likely */
	uint32_t etmcr;	 /* the bits that packets show, and that change no other packet */
};

/* It gives up once more than most_faulty bytes are. */
struct etm3x_signs etm3x_signs_read(struct reader bytes, const struct tw_unit *unit,
				    uint32_t most_faulty);

#endif
