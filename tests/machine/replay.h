/* Turns what QEMU and the guest logged into emulated trace, and counts what ran. */
#ifndef TESTS_MACHINE_REPLAY_H
#define TESTS_MACHINE_REPLAY_H

#include "base/table.h"

enum {
	MAX_MODULES = 8
};

struct machine {
	uint64_t text; /* where the kernel's _stext ran */
	size_t module_count;
	struct machine_module {
		char path[256];
		uint64_t start;
	} modules[MAX_MODULES];
	struct table instructions; /* a run-time address to how often it ran */
	struct table threads;	   /* a thread's ID to the instructions that it ran in the kernel */
	uint64_t interrupts;
	uint64_t system_calls;
};

/* Reads the files of run.sh in the current folder, and writes a perf.data with ETMv4. */
void replay_machine(const char *path, uint32_t trcconfigr, struct machine *machine);

#endif
