/*
 * History: one thread's past as a numbered sequence of instructions, events and errors, with a
 * cursor that moves either way. Opening reads the trace once and keeps a small index; a move
 * decodes at most one short window of it again.
 */
#ifndef TRACEWALK_HISTORY_H
#define TRACEWALK_HISTORY_H

#include <tracewalk/elements.h>

enum tw_item_kind {
	TW_ITEM_INSTRUCTION, /* instruction */
	TW_ITEM_EVENT,
	TW_ITEM_ERROR, /* error */
};

/* Each names the member of struct tw_item that it sets, if any. */
enum tw_item_event {
	TW_EVENT_TRACE_ON,
	TW_EVENT_SYNC,
	TW_EVENT_CPU_CHANGE, /* unit is the new one */
	TW_EVENT_CLOCK_TICK, /* timestamp is the new one */
	TW_EVENT_CONTEXT,    /* context */
	TW_EVENT_EXCEPTION,  /* exception */
	TW_EVENT_EXCEPTION_RETURN,
	TW_EVENT_OVERFLOW,
	TW_EVENT_UNKNOWN_PATH, /* unknown_path, whose instructions are not items */
};

struct tw_instruction {
	enum tw_isa isa;
	enum tw_waypoint waypoint; /* NONE also for a branch that the trace says nothing of */
	uint8_t bytes[4];	   /* in little-endian order, as the core fetches them */
	uint8_t size;
	uint8_t branch_flags; /* enum tw_branch_flag */
	bool taken;
};

struct tw_item {
	uint64_t id; /* from 0, without holes; the same whenever the same input is opened */
	enum tw_item_kind kind;
	enum tw_item_event event; /* if it is one */
	/* Of an instruction, an exception's return, or an error against the code; otherwise 0. */
	uint64_t address;
	const struct tw_binary *binary; /* NULL if there is no code at the address */
	uint64_t binary_address;	/* an ELF virtual address */
	const struct tw_unit *unit;	/* which has the CPU */
	const struct tw_run *run;
	uint64_t offset;      /* of the packet that gave it */
	uint64_t sync_offset; /* of the last sync point in its run, if has_sync */
	uint64_t timestamp;   /* the last from its CPU, raw; 0 if there was none */
	uint64_t time;	      /* interpolated, and never less than that of an earlier item */
	bool has_sync;
	bool fatal; /* an error in the trace itself, after which decoding must find its way back */
	bool order_unknown; /* a change of CPU: nothing shows that what follows ran next */
	union {
		struct tw_instruction instruction;
		struct tw_context context;
		struct tw_exception exception;
		struct tw_unknown_path unknown_path;
		struct tw_gap error;
	};
};

/* What has a history. Where the trace names no thread, or the idle task 0, each CPU has its own. */
struct tw_thread {
	int32_t tid;		    /* -1: unknown */
	int32_t pid;		    /* likewise */
	const char *name;	    /* "" if unknown */
	const struct tw_unit *unit; /* the CPU's, if tid is 0 or -1; otherwise NULL */
	const struct tw_run *first_run;
	uint64_t instructions;
};

enum tw_time_unit {
	TW_TIME_NONE,	     /* there are no timestamps, and every time is 0 */
	TW_TIME_TICKS,	     /* the capture does not say how long a tick is */
	TW_TIME_NANOSECONDS, /* on the recorder's clock */
};

struct tw_history_stats {
	const struct tw_thread *thread; /* whose history it is; NULL if none matched */
	uint64_t items;
	uint64_t instructions;
	uint64_t events[32];	   /* by enum tw_item_event */
	uint64_t errors[32];	   /* by enum tw_loss_reason, without the fatal ones */
	uint64_t fatal_errors[32]; /* likewise */
	enum tw_time_unit time_unit;
	/* Memory, apart from the cache of scanned code that every decoder has: */
	uint64_t index_bytes;
	uint64_t window_bytes;
	/* The work of all moves so far: */
	uint64_t windows_decoded;
	uint64_t items_decoded;
	uint64_t bytes_decoded;
};

struct tw_history;

/*
 * Opens the history of the first thread to run that the filters keep. With TW_FILTER_TID, tid may
 * be -1; TW_FILTER_TIME is refused. The progress function is called, from this call only.
 * Returns TW_OK, TW_EINVAL, TW_EIO, TW_ECANCELED or TW_ENOMEM.
 */
TW_API enum tw_status tw_history_new(const struct tw_capture *capture,
				     const struct tw_decode_opts *opts,
				     struct tw_history **history);

#define TW_HISTORY_LAST UINT64_MAX

/*
 * Each moves the cursor and gives the item there, which lives until the next move. A new cursor
 * stands before item 0. Where there is no such item they return TW_END, and the cursor stays.
 * Otherwise they return TW_OK, TW_EIO or TW_ENOMEM.
 */
TW_API enum tw_status tw_history_next(struct tw_history *history, const struct tw_item **item);
TW_API enum tw_status tw_history_previous(struct tw_history *history, const struct tw_item **item);
/* id may be TW_HISTORY_LAST. */
TW_API enum tw_status tw_history_seek(struct tw_history *history, uint64_t id,
				      const struct tw_item **item);
/* To the first item whose time is this or later. */
TW_API enum tw_status tw_history_seek_time(struct tw_history *history, uint64_t time,
					   const struct tw_item **item);

/* These live as long as the history. Moves keep the statistics up to date. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow" /* in C++ it hides the struct, so write "struct" there \
					   */
TW_API const struct tw_history_stats *tw_history_stats(const struct tw_history *history);
#pragma GCC diagnostic pop
TW_API const struct tw_losses *tw_history_losses(const struct tw_history *history);

/* Thread number index of all that ran, whatever TW_FILTER_TID says; NULL past the last. */
TW_API const struct tw_thread *tw_history_thread(const struct tw_history *history, size_t index);

TW_API void tw_history_free(struct tw_history *history);

/* A static name for an event, such as "cpu_change". */
TW_API const char *tw_item_event_name(enum tw_item_event event);

#endif
