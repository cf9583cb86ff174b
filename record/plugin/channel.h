/*
 * The memory that the QEMU plugin shares with the recorder. The plugin only reports what each
 * thread does, through a ring of its own. All else happens in the recorder, which outlives a crash.
 */
#ifndef RECORD_PLUGIN_CHANNEL_H
#define RECORD_PLUGIN_CHANNEL_H

#include "base/bits.h"
#include "record/launcher/launcher.h"

#include <limits.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
	CHANNEL_VERSION = 5,
	CHANNEL_THREADS = 1024, /* that are traced at one time. Only rings in use take memory */
	CHANNEL_RING_SIZE = 16384,
	CACHE_LINE_SIZE = 64,
	A64_SIZE = 4,
	COMM_SIZE = 16, /* of a thread's name, as Linux keeps it */
	GUEST_PAGE_SIZE = 4096,
};

/* Given this argument, the plugin only shows that it was loaded, by exiting with this status. */
#define PLUGIN_PROBE "probe=on"
enum {
	PLUGIN_PROBE_STATUS = 86
};

/* Linux's, on AArch64. */
enum guest_syscall {
	GUEST_EXIT = 93,
	GUEST_EXIT_GROUP = 94,
	GUEST_KILL = 129,
	GUEST_TKILL = 130,
	GUEST_TGKILL = 131,
	GUEST_RT_SIGACTION = 134,
	GUEST_RT_SIGRETURN = 139,
	GUEST_PRCTL = 167,
	GUEST_MUNMAP = 215,
	GUEST_MREMAP = 216,
	GUEST_EXECVE = 221,
	GUEST_MMAP = 222,
	GUEST_EXECVEAT = 281,
};

/* The code that a signal handler returns to, as a little-endian number: mov x8, #139; svc #0. */
#define SIGRETURN_CODE UINT64_C(0xd4000001d2801168)

enum report_kind {
	REPORT_BLOCK,	      /* one begins at value. It has count instructions, the last is word */
	REPORT_HANDLER_BLOCK, /* the same, where a signal handler begins */
	REPORT_UNFINISHED,    /* the last block was left with count instructions not yet begun */
	REPORT_SYSCALL,	      /* number word. The data is an exec's path, or a new name */
	REPORT_TIME,	      /* value is CLOCK_MONOTONIC, in nanoseconds */
	REPORT_DATA,	      /* value is eight more bytes for the next report that takes data */
	REPORT_REGION,	      /* the data is a struct region */
	REPORT_REMOVAL,	      /* code has been unmapped; value numbers that removal */
	REPORT_LOAD,  /* from value, by opcode word, which count instructions of its block follow */
	REPORT_STORE, /* likewise */
};

struct plugin_report {
	uint64_t value;
	uint32_t word;
	uint16_t count;
	uint16_t kind;
};

enum region_kind {
	REGION_FILE,
	REGION_ANONYMOUS,
	/* No file has the code of these two, so the region does. */
	REGION_TRAMPOLINE, /* just SIGRETURN_CODE */
	REGION_VDSO,	   /* the page that QEMU supplies from version 8.2 on */
};

/* A mapping that code has run from. Each thread reports all of its process's, oldest first. */
struct region {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	uint64_t serial; /* rises within a process */
	uint64_t time;
	uint64_t kind; /* enum region_kind */
	union {
		char path[PATH_MAX];
		uint8_t code[GUEST_PAGE_SIZE]; /* from start to end */
	};
};

static inline bool region_has_code(const struct region *region)
{
	return region->kind == REGION_TRAMPOLINE || region->kind == REGION_VDSO;
}

enum slot_state {
	SLOT_FREE,
	SLOT_CLAIMED,
	SLOT_LIVE,
};

/* A process, between two execs. */
struct guest_process {
	uint64_t since; /* its fork or exec */
	char name[COMM_SIZE];
	bool is_forked;
};

/* The thread writes the first cache line and the recorder the second. */
struct slot {
	alignas(CACHE_LINE_SIZE) _Atomic uint64_t head;
	uint32_t not_begun; /* instructions of the latest block, after the one that is running */
	_Atomic uint32_t state;
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;
	uint64_t since;	     /* the thread began */
	bool exec_is_traced; /* the one that it is making leads to another QEMU */
	struct guest_process process;
	alignas(CACHE_LINE_SIZE) _Atomic uint64_t tail;
	/* Robust, and held by the thread: the kernel marks it at an exit, a crash or an exec. */
	pthread_mutex_t alive;
};

struct channel {
	uint32_t version;
	bool wants_accesses;
	_Atomic bool stopped;
	_Atomic bool program_ended; /* so processes that it left behind may run on */
	_Atomic uint32_t forks;
	_Atomic uint32_t slots_used; /* none from here on has ever been */
	_Atomic uint32_t untraced_threads;
	_Atomic uint64_t removals;
	pthread_mutex_t recorder_alive; /* robust, and held by the recorder */
	struct launcher launcher;
	struct slot slots[CHANNEL_THREADS];
	struct plugin_report rings[CHANNEL_THREADS][CHANNEL_RING_SIZE];
};

#endif
