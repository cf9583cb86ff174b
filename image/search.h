/* Finding the files of a recorded binary. binary.h has the making of a search. */
#ifndef IMAGE_SEARCH_H
#define IMAGE_SEARCH_H

#include "image/code_file.h"

#include <limits.h>

/* The best that came of looking for a file. Start with NOTHING_FOUND. */
struct search_result {
	enum binary_state state;
	struct code_file file; /* open if it is loaded */
	char *path;	       /* that was loaded, or rejected; or NULL */
	char *problem;
};

#define NOTHING_FOUND ((struct search_result){ .state = BINARY_MISSING })

/* Notes how opening result->file went, unless an earlier failure says more. */
void search_result_note(struct search_result *result, const char *path, enum tw_status status,
			const struct tw_error *error);
/* Likewise for one that did open, which may be another build. Each is "" if none was recorded. */
void search_result_judge(struct search_result *result, const char *path, const char *build_id,
			 const char *checksum);
void search_result_free(struct search_result *result);

/* Is it what perf calls memory with no file behind it? */
bool is_anonymous(const char *path);
/* Is it what a recorder calls vmlinux? */
bool is_kernel_path(const char *path);

#define NO_FILE_PROBLEM "it is memory with no file behind it"

struct search *search_retain(struct search *search);

void search_binary(const struct search *search, const char *path, const char *build_id,
		   const char *checksum, struct search_result *result);

/* Looks for the separate debug file of a binary, which need not be loaded. search may be NULL. */
void search_debug_file(const struct search *search, const char *recorded_path, const char *build_id,
		       const struct search_result *binary, struct search_result *result);

/*
 * Gets the binary or the debug file of a build from a server, on any thread. The library's finds
 * nothing. It is weak, so that the command can link its own.
 */
bool search_download(const char *build_id, bool debug_file, char path[PATH_MAX]);

/* Asks for what the search has not found. build_id may be "". */
void download_by_id(const char *build_id, bool debug_file, struct search_result *result);

/* Finds a file that a JIT compiler wrote. False if there is none. */
bool search_jit_file(const struct search *search, const char *recorded_path, char path[PATH_MAX]);

/* Finds the kernel's symbols in perf's caches. False if they are not there. */
bool search_kallsyms(const struct search *search, const char *build_id, char path[PATH_MAX]);

#endif
