/* simpleperf's branch-list files. */
#ifndef FORMATS_BRANCH_LIST_BRANCH_LIST_H
#define FORMATS_BRANCH_LIST_BRANCH_LIST_H

#include "decoder/branch_lists/lists.h"
#include "formats/input.h"
#include "formats/text/out.h"

#define BRANCH_LIST_MAGIC "simpleperf:EtmBranchList"

enum {
	/* A file is read whole. Protocol buffers end at twice this; real files have a few MiB. */
	MAX_BRANCH_LIST_SIZE = 1 << 30,
};

/* Reads the bytes of a file, in any of its forms, into capture->lists. */
MUST_CHECK enum tw_status branch_list_read(const struct input *input, const struct bytes *file,
					   struct tw_capture *capture);

/*
 * Writes sorted lists in the plain form, with the losses of all the lists' inputs, whose counts may
 * be left to another file. A failure to write is the stream's to tell.
 * Returns TW_OK, TW_ELIMIT or TW_ENOMEM.
 */
MUST_CHECK enum tw_status branch_list_write(struct out *out, const struct tw_branch_lists *lists,
					    const struct sorted_list *sorted, size_t count,
					    bool losses_counted_elsewhere);

#endif
