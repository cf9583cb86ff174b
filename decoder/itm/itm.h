/* The front end of a Cortex-M's ITM, whose stream also holds the DWT's packets. */
#ifndef DECODER_ITM_ITM_H
#define DECODER_ITM_ITM_H

#include "decoder/core/protocol.h"

extern const struct protocol itm_protocol;

#endif
