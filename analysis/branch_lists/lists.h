/* The inside of tw_branch_lists. All zeros is an empty one. */
#ifndef ANALYSIS_BRANCH_LISTS_LISTS_H
#define ANALYSIS_BRANCH_LISTS_LISTS_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"
#include "disasm/scanner.h"

#include <tracewalk/branch_lists.h>

enum {
	A64_SIZE = 4 /* of an instruction */
};

/* What the addresses of lists are. All but the first need the binary to become the first. */
enum list_base {
	BASE_VIRTUAL,	  /* ELF virtual addresses */
	BASE_FILE_OFFSET, /* nothing told the binary's layout */
	BASE_KERNEL_CODE, /* run-time addresses; kernel_start is that of the section .text */
	BASE_KERNEL_HEAD, /* likewise, and it is that of the symbol _text */
};

/* A binary, in one way of giving its addresses. */
struct list_binary {
	const struct tw_binary *binary;
	uint64_t kernel_start;
	enum list_base base;
	uint64_t runs; /* how many lists lists_collect() has begun in it */
};

struct branch_list {
	uint64_t position;	    /* the start address, with POSITION_THUMB */
	uint64_t exception_address; /* that straight code ran on to, after the atoms; or 0 */
	uint64_t target; /* of an indirect branch at the last atom, in this binary; or 0 */
	uint64_t count;
	size_t atoms_at; /* where its atoms begin in the bytes of all */
	uint32_t atom_count;
	uint32_t binary_index; /* an index into binaries */
	/* The kernel patches itself, so a list of one atom that was made with its code tells: */
	uint32_t waypoint;	  /* the A64 instruction that had the atom; 0 if it does not tell */
	uint32_t waypoint_offset; /* from the start, in bytes */
};

struct tw_branch_lists {
	ARRAY(struct list_binary) binaries; /* each holds a reference */
	ARRAY(struct branch_list) all;	    /* in no order, without repeats */
	struct bytes atoms;		    /* atom i of a list is its bit i % 8 of byte i / 8 */
	struct table binary_index;	    /* each index holds 1 + an index into its array */
	struct table list_index;
	uint32_t last_added;	    /* 1 + the index of the list that lists_add() last added to */
	struct tw_losses losses;    /* found while the latest input was added */
	struct tw_losses inherited; /* of all inputs, for the file */
	/*
	 * They may have been made of return-stack trace without the code, and so go on past
	 * returns.
	 */
	bool may_pass_returns;
};

/* Has it addresses that only tracewalk can turn into the binary's? */
static inline bool is_unplaced(const struct list_binary *listed)
{
	return listed->base == BASE_FILE_OFFSET || listed->base == BASE_KERNEL_HEAD;
}

static inline size_t atom_bytes(uint32_t atom_count)
{
	return (size_t)(((uint64_t)atom_count + 7) / 8);
}

static inline const uint8_t *atoms_of(const struct tw_branch_lists *lists,
				      const struct branch_list *list)
{
	return list->atom_count ? lists->atoms.items + list->atoms_at : NULL;
}

/* Is it a vmlinux or a module that is at hand? */
bool is_kernel_code(const struct tw_binary *binary);

/* What turns its lists' addresses into the binary's. False if a kernel lacks what that needs. */
bool list_binary_shift(const struct list_binary *listed, uint64_t *shift);

/* Each of these returns TW_OK or TW_ENOMEM. */

/* Gives the index of a binary, which it adds if it is new. */
MUST_CHECK enum tw_status lists_add_binary(struct tw_branch_lists *lists,
					   const struct list_binary *listed, uint32_t *index);

/* Adds a list, whose atoms_at is ignored. The spare bits of the atoms must be 0. */
MUST_CHECK enum tw_status lists_add(struct tw_branch_lists *lists, struct branch_list list,
				    const uint8_t *atoms);

/*
 * Adds lists of a capture's packets, for the binaries that are no key of counted; that is all, if
 * it is NULL. It can also return TW_EINVAL or TW_EIO.
 */
MUST_CHECK enum tw_status lists_collect(struct tw_branch_lists *lists,
					const struct tw_capture *capture,
					const struct tw_decode_opts *opts,
					const struct table *counted);

/* Adds a list for each outcome of each range. The part is sorted, and is used up. */
MUST_CHECK enum tw_status lists_add_counts(struct tw_branch_lists *lists, struct count_part *part,
					   struct scanner *scanner);

/* Adds the lists of a capture's trace, by both those ways, to lists that are empty. */
MUST_CHECK enum tw_status lists_add_trace(struct tw_branch_lists *lists,
					  const struct tw_capture *capture,
					  const struct tw_decode_opts *opts);

/*
 * Leaves open the patch sites whose forms differ in their waypoints. Nothing may be reading code.
 */
MUST_CHECK enum tw_status lists_open_sites(const struct tw_branch_lists *lists);

/* Follows the lists through their binaries' code, but for wrong images. The table must not wrap. */
MUST_CHECK enum tw_status lists_count(const struct tw_branch_lists *lists, enum tw_walker kind,
				      struct count_table *table, struct tw_losses *losses);

/* A list in an order that does not depend on the order of adding. */
struct sorted_list {
	uint64_t key;  /* that orders them roughly, and fast */
	uint64_t rank; /* of its binary: by path, then build ID, then base */
	const struct branch_list *list;
	const uint8_t *atoms;
};

/* All of them by binary, position and atoms, to be freed. NULL if memory ran out. */
struct sorted_list *lists_sort(const struct tw_branch_lists *lists);

#endif
