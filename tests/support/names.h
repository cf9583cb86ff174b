/* Puts into words what a capture calls an address, and what the command reports of SPE. */
#ifndef TESTS_SUPPORT_NAMES_H
#define TESTS_SUPPORT_NAMES_H

#include "tests/support/spe_records.h"

/* As "main+4 app", "? app", "unmapped" or "ambiguous", for a thread at a time. */
struct words words_for_address(const struct tw_capture *capture, int32_t tid, uint64_t time,
			       uint64_t address);

/* Writes a run of the stamp's thread, with a load at each address up to a 0. */
void spe_file_add_loads(struct perf_file *file, const struct perf_stamp *stamp,
			const uint64_t *addresses);

/*
 * What a shell command prints in the scratch folder, with tracewalk in its PATH. Lines are joined.
 */
struct words words_from_command(const char *command);

/* For the end of a command: turns a report into "name=count" for each function. */
#define FUNCTION_COUNTS                                                        \
	" --format jsonl --limit 0 | jq -r 'select(.kind == \"function\" and " \
	"(.event // \"instructions\") == \"instructions\") | "                 \
	"\"\\(.function)=\\(.instructions // .count)\"' | sort"

/* The same for perf script on SPE. */
#define PERF_FUNCTION_COUNTS                                                                     \
	" --itrace=i1i -F ip,sym | awk '{ n[$2]++ } END { for (f in n) print f \"=\" n[f] }' | " \
	"sort"

void scratch_text(const char *name, const char *text);

#endif
