/*
 * What is gathered from a perf.data file. Records are in no useful order, so all are collected
 * first, and only then turned into the capture's units, runs and address spaces.
 */
#ifndef FORMATS_READ_PERF_RECORDING_H
#define FORMATS_READ_PERF_RECORDING_H

#include "base/reader.h"
#include "formats/perf_layout.h"
#include "formats/read/input.h"
#include "image/kernel/sites.h"
#include "image/symbols/kallsyms.h"
#include "image/symbols/listed_files.h"

#define CPU_UNKNOWN (-1)
#define KERNEL_HALF BIT(63)

enum perf_dialect {
	DIALECT_LINUX,
	DIALECT_SIMPLEPERF,
	DIALECT_HIPERF,
};

struct section {
	uint64_t offset;
	uint64_t size;
};

/* Whom and when a record is about. */
struct trailer {
	uint64_t time; /* made up from the order of the file, if the record has none */
	int32_t pid;
	int32_t tid;
	int32_t cpu;
};

struct record {
	uint32_t type;
	uint16_t misc;
	uint64_t offset;	/* in the file; of the compressed record that held it, if one did */
	struct reader body;	/* what follows the header */
	struct trailer trailer; /* of a kernel record */
};

/* An AUXTRACE record's bytes. */
struct payload {
	uint64_t position; /* in the ring's running count */
	uint64_t size;
	uint64_t offset; /* in the store */
	uint64_t time;	 /* the latest of the records before it in the file */
	uint32_t store;
	uint32_t ring;
	int32_t cpu;
	int32_t tid;
	bool cut_start;
};

static inline uint64_t payload_end(const struct payload *payload)
{
	return payload->position + payload->size;
}

/* An AUX record: an unbroken stretch of a ring. */
struct aux_span {
	uint64_t position;
	uint64_t size;
	uint64_t flags;
	uint64_t offset; /* of the record */
	struct trailer trailer;
	uint32_t ring;
};

enum change_kind {
	CHANGE_THREAD,
	CHANGE_EXEC,
	CHANGE_FORK,
	CHANGE_USER_MAP,
	CHANGE_KERNEL_MAP,
	CHANGE_JIT_LOAD, /* its offset is an address in its code */
	CHANGE_POKE,	 /* its offset is that of its old bytes, and then its new, in poked_code */
	CHANGE_KSYMBOL,
	CHANGE_KSYMBOL_END,
	CHANGE_BPF_PROGRAM, /* its offset is the program's ID */
	CHANGE_NONE,
};

/* Something that happened to a thread or to an address space. Its strings are the capture's. */
struct change {
	enum change_kind kind;
	int32_t pid;
	int32_t tid;
	int32_t parent_pid;
	int32_t parent_tid;
	uint64_t time;
	size_t order;
	const char *name; /* a thread's, or NULL; a mapping's path */
	const char *build_id;
	const struct tw_binary *code; /* if the file itself holds it */
	uint64_t start;
	uint64_t last;
	uint64_t offset;
	uint16_t old_size; /* of a poke */
	bool is_hugetlb;
};

static inline bool maps_vmlinux(const struct change *change)
{
	return change->kind == CHANGE_KERNEL_MAP &&
	       !strncmp(change->name, PERF_KERNEL_NAME, strlen(PERF_KERNEL_NAME));
}

/* What a JIT compiler has told of a process's anonymous memory. */
struct jit_process {
	const struct tw_binary
		*anonymous;  /* stands for that memory, as its perf map does; or NULL */
	struct extent named; /* from the map's lowest function to its highest */
	bool has_dump;
};

struct recording {
	const struct input *input;
	struct tw_capture *capture;
	struct store file; /* borrowed from the capture */
	uint32_t file_store;

	/* From the header. */
	enum perf_dialect dialect;
	bool big_endian;
	bool has_feature_table;
	bool timed;	    /* some records have a time */
	bool foreign_clock; /* which TIME_CONV does not give */
	bool is_monotonic;  /* that is CLOCK_MONOTONIC */
	bool traces_kernel;
	bool has_set_pokes_apart;
	struct section data;
	uint64_t features[PERF_FEATURE_COUNT / 64];
	ARRAY(uint64_t) trailers; /* for each attr, the PERF_SAMPLE_ bits of its trailer */
	struct table attr_of_id;  /* an event's ID to an index into trailers */
	uint64_t usual_trailer;	  /* the first that is not empty */

	/*
	 * From the features. Strings as keys and values are the addresses of the capture's copies.
	 */
	struct table build_id_of_path; /* to 1 + an index into build_ids */
	ARRAY(const char *) build_ids;
	struct table module_texts;    /* a path to where .text lies, from the module's base */
	struct table symbols_of_path; /* to 1 + an index into symbol_lists */
	ARRAY(struct symbol_list) symbol_lists;
	struct bytes bpf_programs; /* as the feature has them */
	uint64_t midr;
	struct section branch_list;
	struct section payload_index; /* where the AUXTRACE records are */

	/* From the records. */
	uint32_t kind; /* enum perf_trace_kind; 0 until AUXTRACE_INFO */
	bool snapshots;
	bool maps_jitdump;
	bool incomplete;      /* records are missing */
	ARRAY(uint64_t) info; /* its words, little-endian */
	struct table hw_ids;  /* by CPU */
	ARRAY(struct payload) payloads;
	ARRAY(struct aux_span) spans;
	ARRAY(struct change) changes;
	struct table pid_of_tid;   /* 1 + the latest, so that repeats are not kept */
	struct bytes split_record; /* its pieces so far */
	uint64_t now;
	uint64_t first_start; /* the time of the earliest ITRACE_START; 0: none */
	uint64_t bytes_packed;
	uint64_t bytes_expanded;

	/* While the capture is filled. */
	struct table active_cpus; /* that any record shows a traced thread on */
	struct table unit_of_cpu; /* 1 + an index into the capture's units */
	struct unit model;	  /* for a CPU that AUXTRACE_INFO does not list */
	struct table programs;	 /* a pid to 1 + the index in changes of its executable's mapping */
	struct table jit_of_pid; /* 1 + an index into jit_processes */
	ARRAY(struct jit_process) jit_processes;
	struct table binary_index;
	ARRAY(struct tw_binary *) binaries;
	ARRAY(struct tw_binary *) given_programs; /* by code file; each is made when it is needed */
	const struct tw_binary *kcore;
	ARRAY(struct kernel_part) kernel_parts; /* whose files are at hand */
	struct table part_of_binary;		/* 1 + an index into those */
	uint8_t kernel_spaces;			/* enum memory_space */
	struct kallsyms kallsyms;		/* empty if none was found */
	uint64_t kallsyms_slide;		/* where the kernel ran - where kallsyms has it */
	uint64_t kallsyms_room;			/* how many more symbols may be given to binaries */
};

static inline uint64_t id_key(int32_t id)
{
	return (uint32_t)id;
}

static inline uint64_t string_id(const char *string)
{
	return (uintptr_t)string;
}

static inline struct reader perf_bytes(const struct recording *recording, const uint8_t *data,
				       size_t size)
{
	return (struct reader){ .data = data, .size = size, .big_endian = recording->big_endian };
}

static inline struct section perf_section(struct reader *reader)
{
	uint64_t offset = reader_u64(reader);

	return (struct section){ .offset = offset, .size = reader_u64(reader) };
}

/* Steps over a record. False, with nothing read, unless a whole and sound one comes next. */
static inline bool perf_next_record(struct reader *reader, struct record *record)
{
	struct reader next = *reader;

	record->type = reader_u32(&next);
	record->misc = reader_u16(&next);
	record->body = reader_part(&next, (uint64_t)reader_u16(&next) - PERF_RECORD_HEADER_SIZE);
	if (!next.failed)
		*reader = next;
	return !next.failed;
}

static inline bool perf_has_feature(const struct recording *recording, unsigned feature)
{
	return recording->features[feature / 64] & BIT(feature % 64);
}

/* reader.c */

MUST_CHECK enum tw_status perf_lose(struct recording *recording, enum tw_loss_reason reason,
				    uint64_t offset, const char *detail);

/* header.c */

MUST_CHECK enum tw_status perf_read_header(struct recording *recording);
/* An attr, and the IDs of its events. */
MUST_CHECK enum tw_status perf_add_attr(struct recording *recording, struct reader attr,
					struct reader ids);
/* Takes the trailer off the end of a kernel record's body. */
struct trailer perf_take_trailer(struct recording *recording, struct record *record);
/* Replaces the contents of bytes. Returns TW_END if the section is not all in the file. */
MUST_CHECK enum tw_status perf_load(const struct recording *recording, struct section section,
				    struct bytes *bytes);

/* stream.c */

/* Reads the records of a section. Returns TW_END, with a loss noted, if it is cut or damaged. */
MUST_CHECK enum tw_status perf_read_records(struct recording *recording, struct section section);

/* records.c */

MUST_CHECK enum tw_status perf_add_change(struct recording *recording, struct change *change);
MUST_CHECK enum tw_status perf_take_record(struct recording *recording, struct record *record);
/* An AUXTRACE record, and where the bytes that followed it are now. */
MUST_CHECK enum tw_status perf_take_payload(struct recording *recording, struct record *record,
					    uint32_t store, struct section bytes);

/* features.c */

MUST_CHECK enum tw_status perf_read_features(struct recording *recording);
MUST_CHECK enum tw_status perf_take_feature(struct recording *recording, uint64_t feature,
					    struct reader contents);
MUST_CHECK enum tw_status perf_take_build_id(struct recording *recording, struct record *record);
/* The capture's copy of an ID in hex, which a path then has unless it had one. NULL: no memory. */
const char *perf_note_build_id(struct recording *recording, const char *path, const uint8_t *id,
			       size_t size);
/* "" if unknown. path is the capture's copy. */
const char *perf_build_id(const struct recording *recording, const char *path);

/* units.c */

MUST_CHECK enum tw_status perf_add_units(struct recording *recording);
/* Sets the unit and the sink of a run that was made on a CPU, which may be unknown. */
MUST_CHECK enum tw_status perf_route_run(struct recording *recording, int32_t cpu, struct run *run);

/* rings.c */

/* Numbers the rings, and sorts payloads and spans by ring and position. */
MUST_CHECK enum tw_status perf_sort_rings(struct recording *recording);
bool perf_read_payload(const struct recording *recording, const struct payload *payload,
		       uint64_t at, uint8_t *bytes, size_t size);

/* runs.c */

MUST_CHECK enum tw_status perf_add_runs(struct recording *recording);

/* Of one CPU, as it was recorded or else given; 0 if it is unknown. */
static inline uint64_t perf_midr(const struct recording *recording)
{
	return recording->midr ? recording->midr : recording->input->opts.midr;
}

/* processes.c */

MUST_CHECK enum tw_status perf_add_spaces(struct recording *recording);
/* The one binary of a path and a build ID, which may be NULL or "". NULL if memory ran out. */
const struct tw_binary *perf_binary(struct recording *recording, const char *path,
				    const char *build_id);

/* Takes over the reference to a binary, and returns it. NULL if it is NULL or memory ran out. */
struct tw_binary *perf_own_binary(struct recording *recording, struct tw_binary *binary);

/* recorded_names.c. A path is the capture's copy, and a status TW_OK or TW_ENOMEM. */

/* Takes over the symbols of a file that the recorder listed. */
MUST_CHECK enum tw_status perf_keep_symbols(struct recording *recording, const char *path,
					    struct listed_file *file);
/* NULL if it listed none. */
struct symbol_list *perf_kept_symbols(const struct recording *recording, const char *path);
/* Hands them on to a binary, at their addresses + shift. */
MUST_CHECK enum tw_status perf_give_symbols(const struct recording *recording, const char *path,
					    const struct tw_binary *binary, uint64_t shift);
/* Keeps simpleperf's copy of kallsyms, and passes over any other record. */
MUST_CHECK enum tw_status simpleperf_take_record(struct recording *recording,
						 const struct record *record);

/* jit.c */

/* It lasts until the next call. NULL if memory ran out. */
struct jit_process *perf_jit_process(struct recording *recording, int32_t pid);
/* Maps memory that has no file, under the names of the process's perf-PID.map if there is one. */
MUST_CHECK enum tw_status perf_map_anonymous(struct recording *recording, const struct change *map,
					     struct mapping mapping);
/* A child goes on compiling into memory that it inherited, and names that in a file of its own. */
MUST_CHECK enum tw_status perf_fork_jit(struct recording *recording, const struct change *fork);
MUST_CHECK enum tw_status perf_map_jit_load(struct recording *recording, const struct change *load);

/* jitdumps.c */

/* Adds the functions of the jitdumps that were mapped to the changes, which are not yet sorted. */
MUST_CHECK enum tw_status perf_read_jitdumps(struct recording *recording);

/* ksymbols.c */

MUST_CHECK enum tw_status perf_take_ksymbol(struct recording *recording, struct record *record);
MUST_CHECK enum tw_status perf_take_bpf_event(struct recording *recording, struct record *record);
/* Gives the changes, once they are sorted, the code that perf saved of BPF programs. */
MUST_CHECK enum tw_status perf_find_bpf_code(struct recording *recording);
MUST_CHECK enum tw_status perf_map_ksymbol(struct recording *recording,
					   const struct change *change);

/* huge_pages.c */

/*
 * If a mapping is a copy of a file's text, makes it one of that file. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status perf_find_copied_text(struct recording *recording,
						const struct change *map, struct mapping *mapping);

/* kernel.c */

/* Comes before the first kernel mapping. */
MUST_CHECK enum tw_status perf_prepare_kernel(struct recording *recording);
MUST_CHECK enum tw_status perf_map_kernel(struct recording *recording, const struct change *map);

/* kernel_code.c */

/*
 * Notes a mapping of vmlinux or a module, whose file has been loaded. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status perf_add_kernel_part(struct recording *recording,
					       const struct mapping *mapping);
MUST_CHECK enum tw_status perf_take_poke(struct recording *recording, struct record *record);
MUST_CHECK enum tw_status perf_map_poke(struct recording *recording, const struct change *poke);
/* Comes after the last mapping. */
MUST_CHECK enum tw_status perf_complete_kernel(struct recording *recording);

/* kernel_names.c */

/* Comes before the first kernel mapping. A file that was found and cannot be used is a loss. */
MUST_CHECK enum tw_status perf_read_kallsyms(struct recording *recording);
/* Gives the binary of a kernel mapping the names that kallsyms has for it. TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status perf_name_kernel_code(struct recording *recording,
						const struct mapping *mapping);

/* Features that correct what the records say, and so are read after them. In features.c: */
MUST_CHECK enum tw_status perf_read_late_features(struct recording *recording);
/* In hiperf.c: takes the build IDs of a list of files, and corrects the kernel's maps. */
MUST_CHECK enum tw_status hiperf_take_files(struct recording *recording, struct reader files);

#endif
