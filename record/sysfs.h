/* Reads the small text files of sysfs. Each path is given as a printf format. */
#ifndef RECORD_SYSFS_H
#define RECORD_SYSFS_H

#include "base/array.h"

#include <dirent.h>

/* A page, which is the most that a file there holds. */
struct sysfs_text {
	char text[4096];
};

/* The first line. False if the file cannot be read. */
PRINTF_LIKE(2) bool sysfs_read(struct sysfs_text *line, const char *format, ...);

/* A number, written as in C. False, with *value unchanged, if there is none. */
PRINTF_LIKE(2) bool sysfs_number(uint64_t *value, const char *format, ...);

/* A folder's entries, sorted by name. One that is missing has none. */
struct sysfs_folder {
	struct dirent **entries;
	size_t count;
};

/* False if memory ran out. */
PRINTF_LIKE(2) bool sysfs_list(struct sysfs_folder *folder, const char *format, ...);
void sysfs_folder_free(struct sysfs_folder *folder);

struct number_range {
	uint32_t first;
	uint32_t last;
};

/* Steps through a list such as "0-3,8". False at its end, where **text is 0, or at a mistake. */
bool next_number_range(const char **text, struct number_range *range);

#endif
