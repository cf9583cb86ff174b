/* What the harnesses of ITM and STM do. */
#ifndef FUZZ_SUPPORT_RECORDS_H
#define FUZZ_SUPPORT_RECORDS_H

#include "fuzz/support/rig.h"

/* Decodes a rig whole and in pieces, sums it up, prints a port, and opens its trace as raw. */
void check_records(const uint8_t *data, size_t size, enum tw_protocol protocol);

#endif
