/* The formats that counts are written in. A new one is a file here and a row in writers.c. */
#ifndef FORMATS_WRITE_PROFILE_WRITERS_H
#define FORMATS_WRITE_PROFILE_WRITERS_H

#include "analysis/counts/incoming_edges.h"
#include "analysis/profile/sample_profile.h"
#include "formats/write/text/out.h"

#include <tracewalk/counts.h>

#define LLVM_DEBUG_FLAGS "-g -fdebug-info-for-profiling"

/* What the numbers in an AutoFDO profile are. Its releases differ. */
enum autofdo_addresses {
	AUTOFDO_FILE_OFFSET,
	AUTOFDO_FIRST_SEGMENT, /* virtual addresses less that of the first PT_LOAD */
};

/* What goes into one file. */
struct profile {
	const struct tw_binary_counts *binaries; /* in the order of their paths */
	size_t count;
	const struct incoming_edges *incoming; /* from every binary, chosen or not; may be NULL */
	const struct sample_profile *samples;  /* of its one binary, if it is for a compiler */
	enum autofdo_addresses addresses;
	const struct tw_losses *losses; /* of all inputs, from losses_inherit(); may be NULL */
	bool losses_counted_elsewhere; /* in the first file of a folder, so that the files add up */
	bool sampled;		       /* as tw_counts_sampled() says */
};

/* Returns TW_OK or TW_ENOMEM; a failure to write is the stream's to tell. */
typedef enum tw_status profile_write_fn(struct out *out, const struct profile *profile);

/* The files of the command to run next. Both are NULL if the profile went to no file. */
struct next_files {
	const char *profile;
	const char *result;
};

/* Lines for the user about a profile that was written: warnings, and what to run next. */
typedef void profile_advise_fn(struct out *notes, const struct profile *profile,
			       const struct next_files *files);

struct profile_writer {
	const char *name;
	const char *extension;	      /* of its files in a folder */
	profile_write_fn *write;      /* NULL for branch lists, which are not made of counts */
	profile_advise_fn *advise;    /* may be NULL */
	const char *result_extension; /* of what the next command makes, if there is one */
	const char *joined_as; /* the format in which several binaries may share a file, or NULL */
	enum compiler_family compiler; /* that reads it, if it is a sample profile */
	bool is_binary;		       /* and not text */
	bool needs_lines;	       /* it is given only binaries that have debug information */
	bool needs_symbols;	       /* likewise for the names of functions */
	bool one_binary;	       /* its files hold just one */
	bool names_builds; /* so its counts cannot be taken for those of a rebuilt binary */
	bool needs_incoming_edges;
	bool needs_layout; /* its addresses depend on the segments of the binary */
	bool needs_code;   /* it lacks something of a binary that is not found */
	bool needs_trace;  /* it would take code without a sample for code that never ran */
};

/* Writer number index, or NULL past the last. The first is the default. */
const struct profile_writer *profile_writer_at(size_t index);

profile_write_fn write_autofdo;
profile_write_fn write_gcc;
profile_write_fn write_lcov;
profile_write_fn write_llvm;
profile_write_fn write_bolt;
profile_write_fn write_order;
profile_write_fn write_section_order;
profile_write_fn write_profgen;
profile_write_fn write_profile_jsonl;
profile_advise_fn advise_autofdo;
profile_advise_fn advise_bolt;
profile_advise_fn advise_gcc;
profile_advise_fn advise_lcov;
profile_advise_fn advise_llvm;
profile_advise_fn advise_order;
profile_advise_fn advise_section_order;
profile_advise_fn advise_profgen;

#endif
