/* Repairs to line programs, in memory, for libdw's sake. Make them before any table is read. */
#ifndef ANALYSIS_SOURCE_LINE_PROGRAMS_H
#define ANALYSIS_SOURCE_LINE_PROGRAMS_H

#include "base/table.h"

#include <elfutils/libdw.h>

/*
 * Linkers leave the DWARF of the functions that they discard at address 0, from where it can reach
 * over real code: that of a PIE, or of firmware in low flash. libdw sorts all the rows of a unit by
 * address, which would mix the dead with the live. This moves the sequences at 0 far away.
 */
void move_discarded_lines(Dwarf *dwarf);

/*
 * libdw refuses a unit's whole table for one discriminator of more than 24 bits, such as LLVM's
 * flow-sensitive ones. This puts numbers in their place, and them into a table that starts empty.
 * False if memory ran out.
 */
MUST_CHECK bool narrow_discriminators(Dwarf *dwarf, struct table *wide);

/* What the compiler wrote, for what libdw gives. */
uint32_t widen_discriminator(const struct table *wide, uint32_t narrow);

#endif
