/*
 * An input as a capture in memory. Its first part holds settings. Each further part is trace or
 * code: a byte for its kind, a byte for its CPU or process, for code an address, and the bytes.
 * The upper bits of the kind have trace added several times, so that phrases recur.
 */
#ifndef FUZZ_SUPPORT_RIG_H
#define FUZZ_SUPPORT_RIG_H

#include "decoder/core/capture.h"
#include "fuzz/support/harness.h"

enum {
	RIG_MAX_CPUS = 4,
	RIG_MAX_TIMES = 8,
	RIG_FIRST_TRACE_ID = 0x10,
	RIG_PROTOCOL_BYTE =
		5, /* of the settings, in an unused register: for harnesses of any protocol */
	RIG_PID_STEP = 100, /* process n has pid 100n, and a thread 100n + CPU on each CPU */
};

enum rig_part {
	RIG_TRACE,
	RIG_CODE,
	RIG_PART_KINDS,
};

enum rig_flag {
	RIG_ETE = 1 << 0,
	RIG_M_PROFILE = 1 << 1,
	RIG_CAPSTONE = 1 << 2,
	RIG_KNOWN_THREAD = 1 << 3,
	RIG_WRAPPED = 1 << 4,
	RIG_CUT_END = 1 << 5,
	RIG_HISTORY = 1 << 6,
	RIG_LISTS = 1 << 7,
};

/* As they lie in the input. Every value is valid. */
struct rig_settings {
	struct tw_registers registers;
	uint16_t midr_part; /* of an Arm core, for SPE */
	uint16_t chunk_size;
	uint16_t piece_size;
	uint16_t warm_up_size;
	uint8_t flags;	 /* enum rig_flag */
	uint8_t framing; /* counted from TW_FRAMING_NONE */
	uint8_t more_cpus;
	uint8_t more_threads;
	uint8_t memo_bits;
	uint8_t filters; /* enum tw_filter */
	uint8_t time_from;
	uint8_t time_span;
};

struct rig {
	struct tw_capture *capture; /* with the default tuning */
	struct tw_decode_opts opts; /* for one thread */
	uint8_t flags;
	/* For the other side of a comparison: */
	struct tuning tuning;
	uint32_t threads;
};

/* Free the capture afterwards. */
struct rig rig_etm(const uint8_t *data, size_t size);
struct rig rig_of(const uint8_t *data, size_t size, enum tw_protocol protocol);

#endif
