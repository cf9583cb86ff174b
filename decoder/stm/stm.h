/* The front end of the System Trace Macrocell. */
#ifndef DECODER_STM_STM_H
#define DECODER_STM_STM_H

#include "decoder/core/protocol.h"

extern const struct protocol stm_protocol;

#endif
