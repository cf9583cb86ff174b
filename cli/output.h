/*
 * Where results go. A regular file is written under a temporary name, and gets its own only from
 * outputs_commit(). Until then a failure or a fatal signal removes it.
 *
 * Each function that returns false has said why.
 */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/table.h"
#include "formats/write/text/out.h"

#include <limits.h>
#include <sys/stat.h>

struct output_file {
	struct out out;
	char name[PATH_MAX]; /* for messages */
	bool owns_fd;
	bool is_file;  /* it will be one of its own, which a program can read by that name */
	bool replaces; /* a regular file has that name already: */
	struct stat replaced;
};

/* NULL and "-" are standard output. Links are followed; devices and pipes are written directly. */
bool output_open(struct output_file *output, const char *path);

/* Flushes and closes it. A pipe whose reader has left is no failure. */
bool output_close(struct output_file *output);

/* Would the output take the place of this file? */
bool output_replaces(const struct output_file *output, const struct stat *file);

/* Does -o name a folder: one that exists, or any that ends in a slash? */
bool is_folder_path(const char *path);

/* A folder that gets a file for each of several subjects. Set path; the rest starts as zeros. */
struct output_folder {
	const char *path;
	struct table names; /* those given out, in lower case, to how often each was wanted */
};

/*
 * Opens a new file in the folder, which is made if need be. Its name is like the given one, which
 * may be any text, but is safe and differs from the others. No link is followed.
 */
bool output_open_in_folder(struct output_file *output, struct output_folder *folder,
			   const char *name, const char *extension);

/* Sees to it that no unfinished file is left if a library exits, as libdw does without memory. */
void outputs_guard(void);

/* Gives every file its name, unless one would replace a file that the job has read. */
bool outputs_commit(void);

/* Removes the files that have not got theirs. */
void outputs_discard(void);

#endif
