/* Lets the search for binaries ask the servers in DEBUGINFOD_URLS. The library alone asks none. */
#ifndef CLI_DEBUGINFOD_H
#define CLI_DEBUGINFOD_H

#include <stdbool.h>

/* Call it before any input is opened. Without that variable it does nothing. */
void debuginfod_allow(bool quiet);

#endif
