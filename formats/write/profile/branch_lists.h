/* Writes simpleperf's branch-list files. */
#ifndef FORMATS_WRITE_PROFILE_BRANCH_LISTS_H
#define FORMATS_WRITE_PROFILE_BRANCH_LISTS_H

#include "analysis/branch_lists/lists.h"
#include "formats/saved_layout.h"
#include "formats/write/text/out.h"

/*
 * Writes sorted lists in the plain form, with the losses of all the lists' inputs, whose counts may
 * be left to another file. A failure to write is the stream's to tell.
 * Returns TW_OK, TW_ELIMIT or TW_ENOMEM.
 */
MUST_CHECK enum tw_status branch_list_write(struct out *out, const struct tw_branch_lists *lists,
					    const struct sorted_list *sorted, size_t count,
					    bool losses_counted_elsewhere);

#endif
