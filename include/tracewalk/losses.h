/* What could not be decoded, and why. Trace is lossy, so a loss is a result and not an error. */
#ifndef TRACEWALK_LOSSES_H
#define TRACEWALK_LOSSES_H

#include <tracewalk/code.h>

enum tw_loss_reason {
	/* Found while the capture is read. */
	TW_LOSS_TRUNCATED_FILE, /* the file ends, or turns unreadable, before its data does */
	/* A file that goes with the trace cannot be used, or not all of it. */
	TW_LOSS_MALFORMED_FILE,
	TW_LOSS_RECORDS,       /* the kernel dropped side-band records */
	TW_LOSS_BUFFER_FULL,   /* the recorder flagged a run as truncated, partial or collided */
	TW_LOSS_MISSING_TRACE, /* a run's bytes are not in the capture */
	TW_LOSS_UNSUPPORTED,   /* a protocol or configuration that is not decoded */
	/* Found in the trace. */
	TW_LOSS_FRAMING,    /* a barrier or a broken frame */
	TW_LOSS_UNSYNCED,   /* bytes before a sync point */
	TW_LOSS_OVERFLOW,   /* the trace unit dropped trace */
	TW_LOSS_BAD_PACKET, /* a reserved header, or a malformed or cut packet */
	TW_LOSS_BAD_FLOW,   /* packets that contradict one another */
	/* Found against the code. */
	TW_LOSS_NO_MAPPING,	 /* an address that nothing is mapped at */
	TW_LOSS_NO_IMAGE,	 /* a binary that was not found, or holds no code there */
	TW_LOSS_WRONG_BUILD_ID,	 /* a binary that was found, but is another build */
	TW_LOSS_IMPOSSIBLE_ATOM, /* trace that the code cannot give: it differs from what ran */
	TW_LOSS_WRONG_IMAGE, /* a binary that the trace contradicts so often that it is not used */
	TW_LOSS_AMBIGUOUS,   /* several files or threads could have run, and nothing tells which */
	/* In a file that a later release saved: */
	TW_LOSS_OTHER, /* a reason that this one does not know; detail is its name */
};

/* All the losses of one reason and one subject. */
struct tw_loss {
	enum tw_loss_reason reason;
	uint64_t count;
	uint64_t bytes;			/* of trace that were dropped, where that is known */
	const struct tw_binary *binary; /* the subject, for losses against the code; or NULL */
	const char *detail; /* the cause in words, if the reason leaves it open; or NULL */
	/* The first of them: */
	const char *buffer; /* NULL if it lies in no trace buffer */
	uint32_t run;
	uint64_t offset;
	uint64_t address; /* at run time, for losses against the code */
	/*
	 * A saved profile or branch list remembers it of its own inputs. It then has no place, and
	 * a count of 0 if another file made of the same inputs holds the count.
	 */
	bool inherited;
};

/* A summary of losses. It belongs to the handle that gave it. */
struct tw_losses;

/* Entry number index, or NULL past the last. It lives until the owner is next used. */
TW_API const struct tw_loss *tw_losses_get(const struct tw_losses *losses, size_t index);

/* A static name for a reason, such as "bad_packet". */
TW_API const char *tw_loss_name(enum tw_loss_reason reason);

#endif
