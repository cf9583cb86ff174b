/*
 * Address spaces through time: which code lay at an address, for a thread, at a moment.
 *
 * A reader adds what happened in time order. Times are the recorder's nanoseconds, or any other
 * rising numbers. While nothing is being added, any thread may ask.
 */
#ifndef IMAGE_SPACES_H
#define IMAGE_SPACES_H

#include "image/binary.h"
#include "image/pieces.h"

/* The pid of mappings that every thread sees: the kernel, a snapshot's memory, firmware. */
#define PID_SHARED  (-1)
#define TID_UNKNOWN (-1)

/* Arm's memory spaces, as bits of a mask. */
enum memory_space {
	MEMORY_SECURE_EL1 = 1 << 0, /* EL0 goes with EL1 */
	MEMORY_SECURE_EL2 = 1 << 1,
	MEMORY_NON_SECURE_EL1 = 1 << 2,
	MEMORY_NON_SECURE_EL2 = 1 << 3,
	MEMORY_REALM_EL1 = 1 << 4,
	MEMORY_REALM_EL2 = 1 << 5,
	MEMORY_EL3 = 1 << 6,
	MEMORY_ROOT = 1 << 7,
	MEMORY_ANY = 0xff,
};

/* What a mapping's origin is, that is, what lies at its start. */
enum mapping_anchor {
	ANCHOR_FILE_OFFSET,
	ANCHOR_ADDRESS, /* an ELF virtual address */
};

struct mapping {
	uint64_t start;
	uint64_t last; /* inclusive: a mapping can reach the top of memory */
	uint64_t origin;
	const struct tw_binary *binary; /* NULL: it is a removal */
	enum mapping_anchor anchor;
	int32_t tid;	       /* of the thread that made it; 0: unknown */
	uint8_t memory_spaces; /* enum memory_space; 0 is taken as MEMORY_ANY */
	const uint8_t *bytes;  /* that were patched in over the binary's, and outlive it; or NULL */
};

struct spaces;

/* NULL if memory ran out. */
struct spaces *spaces_new(void);
void spaces_free(struct spaces *spaces);

/* Adding. Each returns TW_OK, TW_ENOMEM or TW_ELIMIT. */

/* Retains the binary. The mapping replaces what it overlaps, from this time on. */
MUST_CHECK enum tw_status spaces_map(struct spaces *spaces, int32_t pid, uint64_t time,
				     const struct mapping *mapping);
/* From this time on, nothing of the pid's lies at these addresses. */
MUST_CHECK enum tw_status spaces_unmap(struct spaces *spaces, int32_t pid, uint64_t time,
				       struct extent extent, uint8_t memory_spaces);
/*
 * A new process with its parent's mappings. Every process starts with a thread whose ID is its pid.
 */
MUST_CHECK enum tw_status spaces_fork(struct spaces *spaces, int32_t parent_pid, int32_t pid,
				      uint64_t time);
MUST_CHECK enum tw_status spaces_exec(struct spaces *spaces, int32_t pid, uint64_t time);
/*
 * A thread belongs to a process from this time on. name is copied, and renames it for all times;
 * NULL keeps the last.
 */
MUST_CHECK enum tw_status spaces_add_thread(struct spaces *spaces, int32_t pid, int32_t tid,
					    uint64_t time, const char *name);

/* From now on a mapping of fresh addresses gives new views too, as the old ones may be cached. */
void spaces_keep_versions(struct spaces *spaces);

/*
 * Drops the mappings and threads that show neither now nor at one of some times, and numbers views
 * anew. Spaces that have forked or exec'd stay. Returns TW_OK or, with no change, TW_ENOMEM.
 */
MUST_CHECK enum tw_status spaces_forget(struct spaces *spaces, const uint64_t *times, size_t count);

/* After TW_ELIMIT: the limit, as words that can follow "more than". */
const char *spaces_limit(const struct spaces *spaces);

/* Asking. */

struct thread {
	int32_t pid;
	int32_t tid;
	const char *name; /* "" if unknown */
};

/* The thread that had this ID at a time (else the first to have it later), or NULL. */
const struct thread *spaces_thread(const struct spaces *spaces, int32_t tid, uint64_t time);

/* Both ends are inside. */
struct time_span {
	uint64_t from;
	uint64_t to;
};

/* The versions that a process's memory went through: places in its timeline. */
struct version_span {
	uint32_t first;
	uint32_t last;
};

/*
 * Memory as one thread saw it during a span of time. Equal views give equal answers, so decoders
 * key their caches by it. All zeros is the view of an unknown thread at the start.
 */
struct view {
	uint32_t process; /* 0: unknown; or VIEW_SEVERAL_PROCESSES */
	uint32_t floor;	  /* mappings up to this number were removed by an exec */
	struct version_span own;
	struct version_span shared;
	uint32_t is_exact; /* no later mapping stands in for one that is missing */
};

/* Any of several may have run, so only the shared mappings are known. */
#define VIEW_SEVERAL_PROCESSES UINT32_MAX

/*
 * The view of a thread that ran at unknown moments of a span. Where an address had no mapping, the
 * first to come later stands in. What an exec before the span removed is gone. *until is the first
 * time after span.from at which anything changes; UINT64_MAX if nothing does.
 */
struct view spaces_view(const struct spaces *spaces, int32_t tid, struct time_span span,
			uint64_t *until);

static inline bool views_equal(const struct view *a, const struct view *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Did no address change its code? */
static inline bool view_is_certain(const struct view *view)
{
	return view->process != VIEW_SEVERAL_PROCESSES && view->own.first == view->own.last &&
	       view->shared.first == view->shared.last;
}

/*
 * Two words that, with view->shared, tell views apart by their answers and not by their processes.
 * So processes that have mapped nothing since they forked share all that is cached.
 */
void spaces_view_key(const struct spaces *spaces, const struct view *view, uint64_t key[2]);

/* Were all the changes in a view made by this thread, and so inside its own system calls? */
bool spaces_changed_only_by(const struct spaces *spaces, const struct view *view, int32_t tid);

/* A stretch of addresses that all have one answer. */
struct code {
	uint64_t start;
	uint64_t last;			/* inclusive */
	const struct tw_binary *binary; /* NULL: nothing is mapped */
	const uint8_t *bytes;		/* at start; NULL: the binary has no code here */
	uint64_t address;  /* of start: an ELF virtual address or, without bytes, from the origin */
	uint64_t since;	   /* when this code was first mapped here */
	bool is_ambiguous; /* other code lay here too during the view; bytes is then NULL */
};

/*
 * What lay at an address: the process's own mappings first, then the shared ones, which also
 * stand in for a binary that was not found. It loads the binary. memory_spaces is a mask. Any
 * address in the stretch gives the very same stretch.
 */
struct code spaces_find(const struct spaces *spaces, const struct view *view, uint8_t memory_spaces,
			uint64_t address);

/* The latest mapping of a process at an address, else the first above it, else NULL. */
const struct mapping *spaces_latest_mapping(const struct spaces *spaces, int32_t pid,
					    uint64_t address);

size_t spaces_mapping_count(const struct spaces *spaces);
size_t spaces_thread_count(const struct spaces *spaces);

/* Listing, in the order of adding, removals too. Each gives NULL past the last. */
const struct thread *spaces_thread_at(const struct spaces *spaces, size_t index);
const struct mapping *spaces_mapping_at(const struct spaces *spaces, size_t index, int32_t *pid);

#endif
