/* ETMv4 and ETE, as a row of the protocol table. */
#ifndef DECODER_ETM4_ETM4_H
#define DECODER_ETM4_ETM4_H

#include "decoder/core/protocol.h"

extern const struct protocol etm4_protocol;

#endif
