/*
 * The files that the job reads, which no output may replace. Those that store_open() opens are
 * noted by themselves, however late and by whichever reader.
 */
#ifndef CLI_INPUT_FILES_H
#define CLI_INPUT_FILES_H

#include <stdbool.h>
#include <sys/stat.h>

/* Notes an operand, or standard input for "-", and what perf record --kcore has put with it. */
void input_files_add(const char *path);

/* False, after saying why, if the file is one of them. name is the output's. */
bool input_files_spare(const struct stat *file, const char *name);

void input_files_free(void);

#endif
