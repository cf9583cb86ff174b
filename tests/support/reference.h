/*
 * The plain follower that the real one is held against. It takes the same flow ops, and decodes
 * every instruction anew through Capstone: it has no blocks, no links and no caches.
 */
#ifndef TESTS_SUPPORT_REFERENCE_H
#define TESTS_SUPPORT_REFERENCE_H

#include "tests/support/decoded.h"

/*
 * Appends the ranges that ran, with their addresses, instructions, outcomes and units. It knows
 * only trace without losses. False unless that is ETMv4 or ETE, with no Q or Source Address.
 */
bool reference_ranges(const struct tw_capture *capture, struct element_list *ranges);

#endif
