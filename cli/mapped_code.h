/*
 * The command lets large code be mapped, which saves a tenth of the time on a compiler. If a build
 * cuts such a file short, what is gone reads as zeros, and the job ends in an error.
 */
#ifndef CLI_MAPPED_CODE_H
#define CLI_MAPPED_CODE_H

#include <stdbool.h>

/* Call it once, before any thread is started. */
void mapped_code_allow(void);

/* Has any of it been found gone? */
bool mapped_code_was_lost(void);

#endif
