/*
 * A capture: trace bytes, the trace units that made them, and the code that ran. It is opened
 * from a file or put together from memory. Every other layer reads from one.
 *
 * Any number of threads may decode one capture at once, while none changes it. It must outlive
 * the iterators made from it.
 */
#ifndef TRACEWALK_CAPTURE_H
#define TRACEWALK_CAPTURE_H

#include <tracewalk/losses.h>

struct tw_capture;

enum tw_protocol {
	TW_PROTOCOL_ETM4,
	TW_PROTOCOL_ETE,
	TW_PROTOCOL_SPE,
	TW_PROTOCOL_OTHER, /* named and skipped */
	TW_PROTOCOL_PTM,
	TW_PROTOCOL_ETM3,
	TW_PROTOCOL_MTB,
	TW_PROTOCOL_ITM,
	TW_PROTOCOL_STM,
};

enum tw_framing {
	TW_FRAMING_AUTO,    /* in options only: tell by content */
	TW_FRAMING_NONE,    /* one trace unit's bytes */
	TW_FRAMING_MEMORY,  /* 16-byte CoreSight frames, from an ETB, ETF or ETR */
	TW_FRAMING_TPIU,    /* frames with FSYNC and HSYNC, from a trace port */
	TW_FRAMING_DSTREAM, /* port data in 512-byte blocks */
};

/*
 * The registers of a trace unit that decoding depends on: those of ETMv4 and ETE, or in their
 * places those of ETMv3 and PTM, or of the MTB. Its size is fixed.
 */
struct tw_registers {
	union {
		uint32_t trcconfigr;
		uint32_t etmcr;
		uint32_t mtb_master;
	};
	union {
		uint32_t trctraceidr;
		uint32_t etmtraceidr;
	};
	union {
		uint32_t trcidr0;
		uint32_t etmccer;
		uint32_t mtb_position; /* for files; records that are fed come oldest first */
	};
	union {
		uint32_t trcidr1;
		uint32_t etmidr; /* 0: it and ETMCCER are those of a Cortex-M4, A7 or A15 */
	};
	uint32_t trcidr2;
	uint32_t trcidr8;
	uint32_t trcdevarch;
	uint32_t reserved; /* 0 */
};

/* What decoding needs to know of a trace unit, and raw trace does not record. */
enum tw_setting {
	TW_SETTING_PROTOCOL = 1 << 0,
	TW_SETTING_PROFILE = 1 << 1, /* m_profile, which cannot be given */
	TW_SETTING_TRCCONFIGR = 1 << 2,
	TW_SETTING_TRCIDR0 = 1 << 3,
	TW_SETTING_TRCIDR2 = 1 << 4,
	TW_SETTING_TRCIDR8 = 1 << 5,
	TW_SETTING_TRCDEVARCH = 1 << 6,
	TW_SETTING_ETMCR = 1 << 7,
	TW_SETTING_ETMCCER = 1 << 8,
	TW_SETTING_ETMIDR = 1 << 9,
	TW_SETTING_MTB_POSITION = 1 << 10,
	TW_SETTING_MTB_MASTER = 1 << 11,
};

/* A source of trace: one core's ETM, PTM, MTB, ETE or SPE. */
struct tw_unit {
	enum tw_protocol protocol;
	int32_t cpu; /* -1: unknown */
	uint8_t trace_id;
	bool m_profile;
	struct tw_registers registers;
	uint64_t midr;	     /* SPE: the CPU's model; 0: unknown */
	const char *name;    /* a snapshot's name for it, or NULL */
	const char *skipped; /* why it is not decoded, or NULL */
	uint64_t inferred;   /* enum tw_setting: those that were worked out, for raw trace */
	uint32_t control;    /* an ITM's ITMTCR, or an STM's STMTCSR */
};

/* An unbroken stretch of trace. Decoders start afresh at each. */
struct tw_run {
	uint32_t index;
	enum tw_framing framing;
	const char *buffer; /* a snapshot's name for it; "cpu3" or "tid1234" in perf.data */
	uint64_t offset;    /* of its first byte in the file that holds it, as all offsets are */
	uint64_t size;
	int32_t cpu; /* of the ring; -1: unknown */
	int32_t tid; /* as the recorder saw it; -1: unknown */
};

/* A file of code that the user supplies. Its size is fixed. */
struct tw_code_file {
	const char *path;
	uint64_t address; /* where it was loaded, if has_address */
	bool has_address;
	bool is_image; /* not ELF: plain bytes, which need an address, or Intel HEX or S-records */
};

struct tw_open_opts {
	size_t size;
	const char *sysroot;	    /* where the recorded paths are rooted; default "/" */
	const char *build_id_cache; /* perf's ~/.debug; default none */
	const char *temp_dir;	    /* where pipes and compressed input are spooled; default /tmp */
	/*
	 * The code of raw trace. For other input, each stands in for the recorded binary with the
	 * same build ID, else the same base name; an image or one with an address is mapped.
	 */
	const struct tw_code_file *code_files;
	size_t code_file_count;
	/* For raw trace. Of a setting that is 0 and not in given, what the trace shows is used. */
	enum tw_protocol protocol;
	enum tw_framing framing;
	struct tw_registers registers;
	uint64_t midr;	/* for SPE whose capture does not name the CPU's model */
	uint64_t given; /* enum tw_setting: those that hold even if they are 0 */
	/* For perf.data: a copy of /proc/kallsyms; default that in its kcore_dir or the cache. */
	const char *kallsyms;
};

/*
 * Opens a perf.data file or folder, a snapshot folder or raw trace, told apart by content. The
 * options are copied. A file that is damaged after its header opens, with losses. A branch list
 * or a JSON Lines profile opens too, as a capture without runs that can be added to counts.
 * Returns TW_OK, TW_EIO, TW_EFORMAT, TW_EUNSUPPORTED, TW_ELIMIT, TW_EINVAL or TW_ENOMEM.
 */
TW_API enum tw_status tw_capture_open(const char *path, const struct tw_open_opts *opts,
				      struct tw_capture **capture, struct tw_error *error);

/* The same from a descriptor, which may be a pipe and stays the caller's. name is for messages. */
TW_API enum tw_status tw_capture_open_fd(int fd, const char *name, const struct tw_open_opts *opts,
					 struct tw_capture **capture, struct tw_error *error);

TW_API void tw_capture_free(struct tw_capture *capture);

/* Unit or run number index, or NULL past the last. Each lives until the capture changes. */
TW_API const struct tw_unit *tw_capture_unit(const struct tw_capture *capture, size_t index);
TW_API const struct tw_run *tw_capture_run(const struct tw_capture *capture, size_t index);

/* What was found lost while the capture was opened. */
TW_API const struct tw_losses *tw_capture_losses(const struct tw_capture *capture);

/* Copies bytes of a run, from a file offset inside it. Returns TW_OK, TW_EINVAL or TW_EIO. */
TW_API enum tw_status tw_capture_read(const struct tw_capture *capture, const struct tw_run *run,
				      uint64_t offset, uint8_t *bytes, size_t size);

/*
 * An empty capture, to be filled from memory. Add CPUs, mappings and trace, then decode. No
 * iterator may be open while it changes. Each function returns TW_OK, TW_EINVAL, TW_ENOMEM
 * or, past the limits on mappings and threads, TW_ELIMIT.
 */
TW_API enum tw_status tw_capture_new(struct tw_capture **capture);

struct tw_cpu_opts {
	size_t size;
	int32_t cpu;
	enum tw_protocol protocol;
	struct tw_registers registers;
	uint64_t midr;
	uint32_t m_profile; /* nonzero for a Cortex-M core */
	int32_t tid;	    /* the thread that ran, if the trace does not say; 0: unknown */
	uint32_t control;   /* as in struct tw_unit */
	uint32_t reserved;  /* 0 */
};

/* Adds a trace unit, once for each cpu, before that is fed or a stream made. -1: an unknown CPU. */
TW_API enum tw_status tw_capture_add_cpu(struct tw_capture *capture,
					 const struct tw_cpu_opts *opts);

struct tw_mapping_opts {
	size_t size;
	const char *path; /* the binary's name; with no code given, the ELF file to read */
	uint64_t address;
	uint64_t length;
	uint64_t offset;     /* in the file; with code given, the address to report its start at */
	const uint8_t *code; /* length bytes, which are copied */
	int32_t pid;	     /* 0: every process */
	uint32_t reserved;   /* 0 */
	/*
	 * In place of code: reads the target's memory at a run-time address, and returns how many
	 * bytes it could. It is asked for each KiB once, when that is needed, by one thread at a
	 * time. It must not call this library. length may be up to 64 GiB.
	 */
	size_t (*read)(void *context, uint64_t address, uint8_t *bytes, size_t size);
	void *read_context;
};

/*
 * Maps code. Where it overlaps an earlier mapping of the same pid, it replaces that for the trace
 * that is fed later; elsewhere it holds for all of the capture's. A process's own mappings hide
 * those of pid 0. An ELF file is opened now. If it cannot be read, that is no error here, but a
 * loss when its code is needed.
 *
 * A binary that has been replaced or unmapped may be freed, with its symbols, by the next change of
 * code or tw_capture_drop_trace(), once no trace of the capture or of a stream can need it.
 */
TW_API enum tw_status tw_capture_add_mapping(struct tw_capture *capture,
					     const struct tw_mapping_opts *opts);

/* Maps all the code of a file for pid 0, as for raw trace. Returns as tw_capture_open() does. */
TW_API enum tw_status tw_capture_add_code_file(struct tw_capture *capture,
					       const struct tw_code_file *file,
					       struct tw_error *error);

/* Removes a pid's own mappings of these addresses, for the trace that is fed later. */
TW_API enum tw_status tw_capture_unmap(struct tw_capture *capture, int32_t pid, uint64_t address,
				       uint64_t length);

/* Says which process a thread belongs to. A thread whose ID is a pid needs no call. */
TW_API enum tw_status tw_capture_add_thread(struct tw_capture *capture, int32_t pid, int32_t tid);

/* Appends a copy of unformatted bytes to a CPU's run. Pieces may have any size. */
TW_API enum tw_status tw_capture_feed(struct tw_capture *capture, int32_t cpu, const uint8_t *bytes,
				      size_t size);

/* Ends a CPU's run: what is fed next does not continue it. */
TW_API enum tw_status tw_capture_end_run(struct tw_capture *capture, int32_t cpu);

/* Forgets all trace, and ends each run. For an endless source, see stream.h. */
TW_API void tw_capture_drop_trace(struct tw_capture *capture);

/* Which fields of tw_decode_opts select trace. With none, everything is decoded. */
enum tw_filter {
	TW_FILTER_TRACE_ID = 1 << 0,
	TW_FILTER_CPU = 1 << 1,
	TW_FILTER_TID = 1 << 2,	 /* not for ETM packets, which belong to no thread */
	TW_FILTER_TIME = 1 << 3, /* likewise */
};

enum tw_walker {
	TW_WALKER_FAST,	    /* masks decode A64, and pass over ordinary A32 and T32 */
	TW_WALKER_CAPSTONE, /* every instruction goes through Capstone */
};

/* The options of every decoding layer. They are copied. */
struct tw_decode_opts {
	size_t size;
	const char *buffer; /* only the buffer of this name */
	uint32_t filters;   /* enum tw_filter */
	uint32_t trace_id;
	int32_t cpu;
	int32_t tid;
	uint64_t time_from; /* keeps what has a timestamp in [time_from, time_to), raw values */
	uint64_t time_to;
	enum tw_walker walker;
	uint32_t threads; /* for counts and history; default every core. No result depends on it */
	/* For counts and history: called now and then, by one thread at a time. False cancels. */
	bool (*progress)(void *context, uint64_t bytes_done, uint64_t bytes_total);
	void *progress_context;
};

#endif
