/*
 * Linkers leave the DWARF of the functions that they discard at address 0, from where it can reach
 * over real code: that of a PIE, or of firmware in low flash.
 */
#ifndef ANALYSIS_SOURCE_DISCARDED_H
#define ANALYSIS_SOURCE_DISCARDED_H

#include <elfutils/libdw.h>

/*
 * libdw sorts all the rows of a unit's line table by address, which would mix the dead with the
 * live. This moves the sequences at 0 far away, in memory. Call it before any table is read.
 */
void move_discarded_lines(Dwarf *dwarf);

#endif
