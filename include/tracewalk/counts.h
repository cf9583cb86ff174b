/* Counts: how often each range ran and each branch was taken, by binary, in ELF addresses. */
#ifndef TRACEWALK_COUNTS_H
#define TRACEWALK_COUNTS_H

#include <tracewalk/capture.h>

struct tw_range_count {
	uint64_t start;
	uint64_t last; /* the last instruction */
	uint64_t end;  /* exclusive */
	uint64_t count;
	uint64_t not_taken; /* how often the branch at last fell through */
	uint32_t instructions;
	enum tw_isa isa;
	uint64_t mispredicted; /* of not_taken; known from SPE only */
};

/* A taken edge. */
struct tw_branch_count {
	uint64_t from;
	uint64_t to;			   /* 0 if to_binary is NULL */
	const struct tw_binary *to_binary; /* NULL if there is no code for the target */
	uint64_t count;
	uint64_t mispredicted; /* known from SPE only */
};

/*
 * One binary's counts. These three structs lie in arrays, so their sizes never change.
 * Ranges are sorted by start and end; branches by source, target address and target binary.
 */
struct tw_binary_counts {
	const struct tw_binary *binary;
	const struct tw_range_count *ranges;
	size_t range_count;
	const struct tw_branch_count *branches;
	size_t branch_count;
};

/*
 * A sum of counts. Binaries are one if their build IDs are equal or, lacking those, their paths
 * and the code in their files.
 */
struct tw_counts;

/* Returns TW_OK or TW_ENOMEM. */
TW_API enum tw_status tw_counts_new(struct tw_counts **counts);

/*
 * Decodes a capture and adds it in. The capture may be freed afterwards. The order in which
 * captures are added does not matter, and counts stick at 2^64 - 1. A branch list or a saved
 * profile is added whole: with a filter, it gives TW_EINVAL.
 * Returns TW_OK, TW_EINVAL, TW_EIO, TW_ECANCELED or TW_ENOMEM; after the last, only free counts.
 */
TW_API enum tw_status tw_counts_add(struct tw_counts *counts, const struct tw_capture *capture,
				    const struct tw_decode_opts *opts);

/* Binary number index in the order of paths, or NULL past the last. It lives until the next add. */
TW_API const struct tw_binary_counts *tw_counts_binary(const struct tw_counts *counts,
						       size_t index);

/*
 * Did any of the counts come from SPE? Those are samples of retired branches. One that was taken
 * gives an edge and, if the CPU names the previous branch target, the range from there, which may
 * hold branches that fell through. One that was not taken adds to not_taken, and not to count, in a
 * range of that one instruction.
 */
TW_API bool tw_counts_sampled(const struct tw_counts *counts);

/* What was found lost while the latest input was decoded. */
TW_API const struct tw_losses *tw_counts_losses(const struct tw_counts *counts);

TW_API void tw_counts_free(struct tw_counts *counts);

#endif
