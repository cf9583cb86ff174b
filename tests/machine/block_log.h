/* The file that the plugin writes, and what the guest tells it. */
#ifndef TESTS_MACHINE_BLOCK_LOG_H
#define TESTS_MACHINE_BLOCK_LOG_H

#include <stdint.h>

/* An ISB with a reserved option. The guest runs one to start the log, and one to end it. */
#define MARKER_OPCODE 0xd50331df
/* Goes into QEMU's own log, before the first exception that counts. */
#define MARKER_LINE "the block log begins\n"

enum {
	MACHINE_CPUS = 2
};

/* A block that QEMU began to run. It ends at every waypoint, and where a system register is set. */
struct logged_block {
	uint64_t address;
	uint32_t last_opcode;
	uint16_t instructions;
	uint16_t cpu;
};

#endif
