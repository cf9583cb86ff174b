/*
 * Writes ETMv4 and ETE packets. It keeps what the packets are compressed against, and checks
 * nothing else, so a test can also write what no trace unit would.
 *
 *	struct encoder encoder = { .config = etm_config_of(&unit) };
 *
 *	encode_async(&encoder);
 *	...
 *	encode_flush(&encoder);		the packets are now in encoder.out, unless out.failed
 *	ARRAY_FREE(&encoder.out);
 */
#ifndef RECORD_ENCODER_PACKETS_H
#define RECORD_ENCODER_PACKETS_H

#include "base/array.h"
#include "decoder/etm4/config.h"

#include <tracewalk/packets.h>

struct code_address {
	uint64_t value;
	bool thumb;
};

static inline bool same_address(struct code_address a, struct code_address b)
{
	return a.value == b.value && a.thumb == b.thumb;
}

/* From shortest to longest. One that the packet lacks, or that is too short, gives way upwards. */
enum encoded_address_form {
	ADDRESS_FORM_BEST,
	ADDRESS_FORM_SHORT_1, /* one byte of payload */
	ADDRESS_FORM_SHORT_2,
	ADDRESS_FORM_32,
	ADDRESS_FORM_64,
};

struct encoder {
	struct etm_config config;
	struct bytes out; /* may be emptied between calls */

	/* Forms to force. 0 is the shortest; a form that cannot hold the value gives way. */
	enum encoded_address_form address_form;
	uint8_t atom_format;	 /* 1 to 6, wherever the waiting atoms allow it */
	uint8_t cycle_format;	 /* 1 to 3 */
	uint8_t cancel_format;	 /* 1 */
	uint8_t timestamp_bytes; /* 1 to 9, of payload */

	struct code_address history[ETM_ADDRESS_HISTORY];
	uint64_t timestamp;
	uint32_t cycle_threshold;
	bool aarch64;
	uint64_t atoms; /* waiting to be packed; bit 0 is the oldest */
	unsigned atom_count;
};

/* Packs the waiting atoms. Every other packet does this first. */
void encode_flush(struct encoder *encoder);

/* For encode_atom(): packs the oldest atoms, leaving those that newer ones may join. */
void encode_oldest_atoms(struct encoder *encoder);

static inline void encode_atom(struct encoder *encoder, bool taken)
{
	encoder->atoms |= (uint64_t)taken << encoder->atom_count;
	if (UNLIKELY(++encoder->atom_count == 63))
		encode_oldest_atoms(encoder);
}

/* Atoms such as "EEN", oldest first. */
void encode_atoms(struct encoder *encoder, const char *atoms);

/*
 * Begins a packet. Some are only a header: Trace On, Function Return, Exception Return,
 * Resynchronisation, Transaction Start and Commit, Ignore, Timestamp Marker, or an unchanged
 * Context.
 */
void encode_header(struct encoder *encoder, uint64_t header);

/* A field of the packet that was begun last. */
void encode_varint(struct encoder *encoder, uint32_t value);

void encode_async(struct encoder *encoder);

/* A section that is 0 is left out, but for INFO, which hardware always sends. */
struct trace_info {
	uint32_t info; /* TRACE_INFO_CC_ENABLED, TRACE_INFO_IN_TRANSACTION */
	uint32_t key;
	uint32_t speculation_depth;
	uint32_t cycle_threshold;
};

void encode_trace_info(struct encoder *encoder, struct trace_info info);

/* An ID is sent if the context has it and the trace unit has room for it. */
void encode_context(struct encoder *encoder, const struct tw_context *context);

void encode_address(struct encoder *encoder, struct code_address address);
void encode_address_with_context(struct encoder *encoder, struct code_address address,
				 const struct tw_context *context);

/* The headers that a kind of packet has for each form of address. long_64 may be 0. */
struct address_headers {
	uint8_t match;
	uint8_t brief;
	uint8_t long_32;
	uint8_t long_64;
};

/* False, with nothing written, if the packet has no form that is long enough. */
bool encode_compressed_address(struct encoder *encoder, struct address_headers headers,
			       struct code_address address);

struct exception_info {
	uint16_t type;
	bool at_target; /* the return address is also the last branch's target */
	bool fault_pending;
};

/* The caller then sends the return address, but for ETE's PE Reset and Transaction Failure. */
void encode_exception(struct encoder *encoder, struct exception_info exception);

void encode_timestamp(struct encoder *encoder, uint64_t value);
void encode_timestamp_with_cycles(struct encoder *encoder, uint64_t value, uint32_t cycles);

/* cycles includes the threshold. commits is sent only in commit mode 0. */
void encode_cycle_count(struct encoder *encoder, uint32_t cycles, uint32_t commits);
void encode_unknown_cycle_count(struct encoder *encoder, uint32_t commits);

void encode_commit(struct encoder *encoder, uint32_t count);

#endif
