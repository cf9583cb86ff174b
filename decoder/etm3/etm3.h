/* ETMv3, as in the Cortex-M3, M4, R4, R5, A5, A7 and A8. */
#ifndef DECODER_ETM3_ETM3_H
#define DECODER_ETM3_ETM3_H

#include "decoder/etm3x/front_end.h"

etm3x_parse_function etm3_parse;

#endif
