#ifndef FUZZ_SUPPORT_AARCH32_H
#define FUZZ_SUPPORT_AARCH32_H

#include "fuzz/support/harness.h"

#include <tracewalk/capture.h>

/* Takes a rig as ETMv3, PTM or MTB. Pieces, the caches and threads must change nothing. */
void check_aarch32(const uint8_t *data, size_t size, enum tw_protocol protocol);

#endif
