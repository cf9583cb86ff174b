/* What must hold for the outcome of opening any file. */
#ifndef FUZZ_SUPPORT_OPENED_H
#define FUZZ_SUPPORT_OPENED_H

#include "fuzz/support/harness.h"

#include <tracewalk/counts.h>

/* Did it succeed? A failure must blame the input, not memory or the caller, and say why. */
bool check_status(enum tw_status status, const struct tw_error *error);

/* Checks units and runs, and puts the capture through `info`, `dump` and counting. Frees it. */
void check_capture(struct tw_capture *capture);

/* The counts of a branch list or a saved profile; NULL if it is neither. Free *capture anyway. */
struct tw_counts *count_saved(int fd, const char *sysroot, struct tw_capture **capture);

/* Text from a capture must not bring control characters into what is printed. */
void check_printable(const struct bytes *text);

#endif
