/* The Program Trace Macrocell of the Cortex-A9, A12, A15 and A17. */
#ifndef DECODER_PTM_PTM_H
#define DECODER_PTM_PTM_H

#include "decoder/etm3x/front_end.h"

etm3x_parse_function ptm_parse;

#endif
