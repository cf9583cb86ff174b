/*
 * Elements: what instruction trace says was executed, once it is followed through the code, and
 * what an ITM or STM sent.
 */
#ifndef TRACEWALK_ELEMENTS_H
#define TRACEWALK_ELEMENTS_H

#include <tracewalk/packets.h>

/* Each kind names the member of struct tw_element that it sets. */
enum tw_element_kind {
	TW_ELEMENT_RANGE,  /* range. One a waypoint, never merged */
	TW_ELEMENT_TARGET, /* target: where an exception, or a branch that needs an address, went */
	TW_ELEMENT_UNKNOWN_PATH, /* unknown_path */
	TW_ELEMENT_EXCEPTION,	 /* exception */
	TW_ELEMENT_EXCEPTION_RETURN,
	TW_ELEMENT_CONTEXT, /* context */
	TW_ELEMENT_SYNC,    /* a sync point: Trace Info or I-sync */
	TW_ELEMENT_TRACE_ON,
	TW_ELEMENT_TIMESTAMP, /* timestamp */
	TW_ELEMENT_TIMESTAMP_MARKER,
	TW_ELEMENT_CYCLE_COUNT,	    /* timestamp.cycles */
	TW_ELEMENT_EVENT,	    /* event.value, a mask */
	TW_ELEMENT_INSTRUMENTATION, /* event */
	TW_ELEMENT_TRANSACTION,	    /* transaction */
	TW_ELEMENT_DISCARD,	    /* uncommitted trace was withdrawn */
	TW_ELEMENT_GAP,		    /* gap */
	/* Of an ITM or STM, beside syncs, timestamps and gaps. Each sets these parts of record: */
	TW_ELEMENT_STIMULUS,  /* software wrote value; master, channel, bits, marked */
	TW_ELEMENT_PC_SAMPLE, /* value, binary; if bits is 8, 0 for asleep or 0xff for prohibited */
	/* value: the architecture's number of the exception, and 0 for thread mode */
	TW_ELEMENT_EXCEPTION_ENTERED,
	TW_ELEMENT_EXCEPTION_EXITED,
	TW_ELEMENT_EXCEPTION_RESUMED,
	TW_ELEMENT_WATCHPOINT,	 /* channel (the comparator), access, bits, value; a PC's binary */
	TW_ELEMENT_COUNTER_WRAP, /* value, a mask of the DWT's counters */
	TW_ELEMENT_HARDWARE, /* any other DWT packet: channel (the discriminator), bits, value */
	TW_ELEMENT_LOCAL_TIMESTAMP, /* value (ticks since the last), delay */
	TW_ELEMENT_TRIGGER,	    /* value */
	TW_ELEMENT_FREQUENCY,	    /* value: that of the STM's timestamps, in hertz */
};

/* Instructions that ran one after the other. */
struct tw_range {
	uint64_t start;
	uint64_t end;			/* exclusive */
	const struct tw_binary *binary; /* that holds start */
	uint64_t binary_start;		/* start as an ELF virtual address */
	uint32_t instructions;
	enum tw_isa isa;
	/* The last instruction: */
	enum tw_waypoint waypoint;
	uint8_t last_size;
	uint8_t branch_flags; /* enum tw_branch_flag */
	bool taken;	      /* false unless it is a branch */
};

/* Where an indirect branch or an exception went. */
struct tw_target {
	uint64_t address;
	const struct tw_binary *binary; /* NULL if there is no code for it */
	uint64_t binary_address;
	const struct tw_binary *from_binary; /* the branch's; NULL after an exception */
	uint64_t from;			     /* the branch's ELF virtual address */
	bool of_exception;
};

/* Instructions that were counted but not traced: a Q element. */
struct tw_unknown_path {
	uint64_t start;
	uint64_t next; /* where execution went on */
	uint32_t instructions;
};

struct tw_exception {
	uint64_t return_address; /* the first instruction that did not run */
	uint16_t type;		 /* as sent, so it depends on the protocol and m_profile; MTB: 0 */
	bool has_return_address;
};

struct tw_timestamp {
	uint64_t value;
	uint32_t cycles;
	bool has_cycles;
};

/* A trace unit's events, or what a TRCIT instruction wrote and at which level. */
struct tw_event {
	uint64_t value;
	uint8_t exception_level;
};

enum tw_transaction {
	TW_TRANSACTION_OPEN, /* trace begins inside one */
	TW_TRANSACTION_START,
	TW_TRANSACTION_COMMIT,
	TW_TRANSACTION_FAILURE,
};

/* Something was lost here. Decoding goes on at the next point that it can. */
struct tw_gap {
	enum tw_loss_reason reason;
	uint32_t bytes;			/* of trace that were dropped here, where that is known */
	uint64_t address;		/* for losses against the code */
	const struct tw_binary *binary; /* likewise; or NULL */
	const char *detail;		/* static words, or NULL */
};

/* What a watchpoint's value is. */
enum tw_access {
	TW_ACCESS_PC,	   /* of the instruction that made the access */
	TW_ACCESS_ADDRESS, /* its low bits */
	TW_ACCESS_READ,
	TW_ACCESS_WRITE,
};

/* One event of an ITM, DWT or STM. Fields that its kind does not set are zero. */
struct tw_record {
	uint64_t value;
	/* An STM packet's timestamp; or the sum of an ITM's local ones, up to this event's. */
	uint64_t time;
	const struct tw_binary *binary; /* NULL if there is no code at the PC */
	uint64_t binary_address;
	enum tw_access access;
	uint16_t channel; /* an ITM's stimulus port, with its page */
	uint8_t master;
	uint8_t bits;  /* of value; 0 for an STM's flag */
	uint8_t delay; /* enum tw_delay */
	bool marked;
	bool has_time;
};

struct tw_element {
	enum tw_element_kind kind;
	int32_t tid;	 /* -1: unknown */
	uint64_t offset; /* of the packet that gave it */
	const struct tw_run *run;
	const struct tw_unit *unit;
	union {
		struct tw_range range;
		struct tw_target target;
		struct tw_unknown_path unknown_path;
		struct tw_exception exception;
		struct tw_context context;
		struct tw_timestamp timestamp;
		struct tw_event event;
		enum tw_transaction transaction;
		struct tw_gap gap;
		struct tw_record record;
	};
};

struct tw_elements;

/*
 * Elements come run by run. Within a run, each trace unit's come in the order of execution.
 * Returns TW_OK, TW_EINVAL or TW_ENOMEM.
 */
TW_API enum tw_status tw_elements_new(const struct tw_capture *capture,
				      const struct tw_decode_opts *opts,
				      struct tw_elements **elements);

/* The element lives until the next call. Returns TW_OK, TW_END, TW_EIO or TW_ENOMEM. */
TW_API enum tw_status tw_elements_next(struct tw_elements *elements,
				       const struct tw_element **element);

/* The gaps so far, summed up. */
TW_API const struct tw_losses *tw_elements_losses(struct tw_elements *elements);

TW_API void tw_elements_free(struct tw_elements *elements);

/* A static name for a kind, such as "unknown_path". */
TW_API const char *tw_element_name(enum tw_element_kind kind);

#endif
