/* What tests encode, and the emulated driver never does. */
#ifndef TESTS_SUPPORT_ENCODING_H
#define TESTS_SUPPORT_ENCODING_H

#include "record/encoder/frames.h"
#include "record/encoder/path.h"
#include "record/encoder/spe.h"

/* Discard, Overflow or Branch Future Flush. */
void encode_extension(struct encoder *encoder, enum etm_extension extension);

void encode_source_address(struct encoder *encoder, struct code_address address);

/*
 * Q packets. One that has no room for its address is followed by an Address packet. After the
 * other two the caller sends the address.
 */
void encode_q(struct encoder *encoder, struct code_address next, uint32_t count);
void encode_q_count(struct encoder *encoder, uint32_t count);
void encode_q_bare(struct encoder *encoder);

/*
 * Adds atoms ("" for none), cancels count elements, then inverts the newest atom if mispredict.
 * Atoms that the packet has no room for go before it. With a count of 0 it is a Mispredict packet.
 */
void encode_cancel(struct encoder *encoder, const char *atoms, uint32_t count, bool mispredict);

/* mask is 1 to 15. */
void encode_event(struct encoder *encoder, uint8_t mask);

void encode_instrumentation(struct encoder *encoder, uint8_t exception_level, uint64_t value);

/* Flushes, and adds the frame with which Linux marks lost data. */
void formatter_barrier(struct formatter *formatter);

/* SPE_ADDRESS or SPE_COUNTER. The header is extended if the index, under 32, needs that. */
void spe_encode_indexed(struct bytes *out, uint8_t header, unsigned index, uint64_t payload);

/* Empties packets.out, once the caller has taken its bytes. */
void path_forget_bytes(struct path_encoder *path);

#endif
