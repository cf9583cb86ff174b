/* Where the data of a load came from. Each maker numbers the places in its own way. */
#ifndef DECODER_SPE_MEANING_H
#define DECODER_SPE_MEANING_H

#include "base/bits.h"

enum {
	SPE_SOURCE_COUNT = 19
};

struct spe_source {
	const char *name; /* NULL: the value is unassigned */
	bool from_peer;	  /* another core held the line, or had modified it */
};

/* The SPE_SOURCE_COUNT sources of a CPU's model, by value; NULL if the model is not known. */
const struct spe_source *spe_sources_of(uint64_t midr);

#endif
