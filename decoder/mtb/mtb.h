/* The Micro Trace Buffer of the Cortex-M0+, M23 and M33. */
#ifndef DECODER_MTB_MTB_H
#define DECODER_MTB_MTB_H

#include "decoder/core/protocol.h"

extern const struct protocol mtb_protocol;

#endif
