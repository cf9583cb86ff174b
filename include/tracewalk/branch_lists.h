/*
 * Branch lists: each start address with the atoms that followed it, counted. They are made from
 * packets alone, so a device can shrink its trace without the binaries.
 *
 * To turn a file of them into ranges, open it with tw_capture_open(), and give the capture to
 * tw_counts_add(). That needs the binaries.
 */
#ifndef TRACEWALK_BRANCH_LISTS_H
#define TRACEWALK_BRANCH_LISTS_H

#include <tracewalk/capture.h>

/* A sum of branch lists. Binaries are told apart as in counts. It belongs to one thread. */
struct tw_branch_lists;

/* Returns TW_OK or TW_ENOMEM. */
TW_API enum tw_status tw_branch_lists_new(struct tw_branch_lists **lists);

/*
 * Adds the lists of a capture's ETM trace, or those that it was opened from. The capture may be
 * freed afterwards. The order of adding does not matter, and counts stick at 2^64 - 1.
 * Returns TW_OK, TW_EINVAL (as tw_counts_add() does), TW_EUNSUPPORTED for a saved profile, TW_EIO
 * or TW_ENOMEM; after the last, only free lists.
 */
TW_API enum tw_status tw_branch_lists_add(struct tw_branch_lists *lists,
					  const struct tw_capture *capture,
					  const struct tw_decode_opts *opts);

/* What was found lost while the latest input was added. */
TW_API const struct tw_losses *tw_branch_lists_losses(const struct tw_branch_lists *lists);

/*
 * Writes them in simpleperf's plain form, with the losses of all the inputs, which
 * tw_capture_losses() gives when the file is opened. The descriptor stays the caller's.
 * Returns TW_OK, TW_EIO (with errno set), TW_ELIMIT past 1 GiB, or TW_ENOMEM.
 */
TW_API enum tw_status tw_branch_lists_write(const struct tw_branch_lists *lists, int fd);

TW_API void tw_branch_lists_free(struct tw_branch_lists *lists);

/* Static words on why this unit's lists can give other counts than its trace does, or NULL. */
TW_API const char *tw_branch_lists_caveat(const struct tw_unit *unit);

#endif
