/* What the readers and the writers of saved results agree on: branch lists, and JSON Lines. */
#ifndef FORMATS_SAVED_LAYOUT_H
#define FORMATS_SAVED_LAYOUT_H

#include <tracewalk/losses.h>

#define BRANCH_LIST_MAGIC "simpleperf:EtmBranchList"

enum {
	/* A file is read whole. Protocol buffers end at twice this; real files have a few MiB. */
	MAX_BRANCH_LIST_SIZE = 1 << 30,
};

/* Of the key that has the bytes of another's text, where those are not UTF-8. */
#define EXACT_KEY_SUFFIX "_bytes"

enum {
	PROFILE_VERSION = 1 /* of JSON Lines. It rises only if older releases would misread */
};

/* How a branch list or a profile names a loss of its own inputs. Only the reason is never NULL. */
struct saved_loss {
	const char *reason;
	const char *path;
	const char *detail;
	uint64_t count;
	uint64_t bytes;
};

/* An inherited loss as it is to be saved. Its count may be left to another file. */
static inline struct saved_loss saved_loss_of(const struct tw_loss *loss, bool counted_elsewhere)
{
	bool is_foreign = loss->reason == TW_LOSS_OTHER && loss->detail;

	return (struct saved_loss){ .reason =
					    is_foreign ? loss->detail : tw_loss_name(loss->reason),
				    .path = loss->binary ? tw_binary_path(loss->binary) : NULL,
				    .detail = is_foreign ? NULL : loss->detail,
				    .count = counted_elsewhere ? 0 : loss->count,
				    .bytes = counted_elsewhere ? 0 : loss->bytes };
}

#endif
