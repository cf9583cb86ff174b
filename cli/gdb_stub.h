/* A GDB stub over a replay. gdb_stub.c answers packets, with the help of the files named below. */
#ifndef CLI_GDB_STUB_H
#define CLI_GDB_STUB_H

#include "analysis/replay/memory.h"
#include "analysis/replay/replay.h"
#include "analysis/source/lines.h"
#include "cli/gdb_packets.h"

struct gdb_stub {
	struct replay replay;
	struct gdb_link link;
	struct process_memory memory;
	struct loaded_elf program; /* all zeros if there is none */
	const struct gdb_architecture *architecture;
	struct replay_thread *resumed_alone; /* as GDB has asked; NULL: all are resumed */
	struct replay_thread *general;	     /* whose registers and memory GDB reads */
	bool is_listing_threads;
	bool has_detached;
	ARRAY(int) open_files; /* descriptors, by the numbers that GDB has for them; -1: closed */
	struct source_lines lines;
	struct out out;	   /* for a reply, or text for the console */
	struct bytes text; /* what it has taken */
};

/*
 * Answers until GDB leaves. The replay is open, and the link and the memory have their first
 * fields. Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status gdb_serve(struct gdb_stub *stub);

/* A thread's ID in the protocol. Without a process, the capture may have none, or one twice. */
static inline uint64_t gdb_thread_id(const struct replay_thread *thread)
{
	return thread->info->pid > 0 ? (uint64_t)thread->info->tid : thread->number + 1;
}

/* That of the item that was described last. */
const struct gdb_architecture *gdb_architecture_of(const struct replay *replay);

/* Stores a word of the target, in its byte order, and returns its size. */
size_t gdb_store_word(const struct gdb_stub *stub, uint8_t *bytes, uint64_t value);

/* gdb_target.c: each writes to stub->out, and returns TW_OK, TW_EIO or TW_ENOMEM. */

MUST_CHECK enum tw_status gdb_write_registers(struct gdb_stub *stub);
MUST_CHECK enum tw_status gdb_write_description(struct gdb_stub *stub);
MUST_CHECK enum tw_status gdb_write_threads(struct gdb_stub *stub);

/* For share/replay.py: "DEPTH,FIRST_ID[,RETURN_ADDRESS]" of a frame with code, counted from 0. */
MUST_CHECK enum tw_status gdb_write_frame(struct gdb_stub *stub, struct replay_thread *thread,
					  uint64_t number);

/* gdb_files.c: likewise. They return TW_EINVAL for a request that cannot be met. */

MUST_CHECK enum tw_status gdb_write_libraries(struct gdb_stub *stub);
MUST_CHECK enum tw_status gdb_write_program_path(struct gdb_stub *stub);
MUST_CHECK enum tw_status gdb_write_auxiliary_vector(struct gdb_stub *stub);
MUST_CHECK enum tw_status gdb_open_file(struct gdb_stub *stub, const char *arguments);
MUST_CHECK enum tw_status gdb_read_file(struct gdb_stub *stub, const char *arguments);
MUST_CHECK enum tw_status gdb_close_file(struct gdb_stub *stub, const char *arguments);

/* gdb_console.c: likewise. */

MUST_CHECK enum tw_status gdb_run_monitor_command(struct gdb_stub *stub, const char *command);
MUST_CHECK enum tw_status gdb_write_gap(struct gdb_stub *stub, uint64_t id,
					enum direction direction);

#endif
