/* Writes SPE packets and records. It checks nothing, so a test can write what no CPU would. */
#ifndef RECORD_ENCODER_SPE_H
#define RECORD_ENCODER_SPE_H

#include "base/array.h"
#include "decoder/spe/fields.h"

#include <tracewalk/spe.h>

/* A header of one byte, and as much of the payload as the header says. */
void spe_encode_packet(struct bytes *out, unsigned header, uint64_t payload);

/*
 * The packets that record->fields names, in the order of Arm's cores, and an End unless there is a
 * timestamp. The operation is op_class and subclass. Padding before the last packet brings a record
 * that is shorter to size bytes.
 */
void spe_encode_record(struct bytes *out, const struct tw_spe_record *record, size_t size);

#endif
