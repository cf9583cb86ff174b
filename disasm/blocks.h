/*
 * The block cache: code is scanned once, and then followed along links. Each thread has its own,
 * so nothing here is locked.
 *
 * A block is keyed by its place in a binary and not by its run-time address, so processes and load
 * addresses share it. Links therefore hold only inside one section; whatever leaves it is looked up
 * again by address.
 */
#ifndef DISASM_BLOCKS_H
#define DISASM_BLOCKS_H

#include "base/table.h"
#include "disasm/scanner.h"
#include "image/spaces.h"

/* A position is a run-time address with this bit set for T32. A64 ignores the bit. */
#define POSITION_THUMB BIT(0)

/* All that decides which instruction lies at a position. */
struct code_context {
	struct view view;
	uint8_t memory_spaces;
	bool aarch64;
	uint8_t optional_waypoints; /* enum optional_waypoint */
};

/* Code that is mapped in one piece. */
struct code_section {
	const struct tw_binary *binary;
	const uint8_t *bytes;
	uint64_t address; /* the ELF virtual address of its start */
	uint32_t size;
	uint32_t directory; /* where its part of the index of blocks begins */
	uint32_t block_count;
	uint8_t misalignment;	    /* the low bits of its run-time address, which BLX depends on */
	bool may_have_holes;	    /* as its binary says */
	uint8_t optional_waypoints; /* enum optional_waypoint */
};

/* Run-time addresses that, in one context, all lie in one section or all lack code. */
struct code_region {
	uint64_t start;
	uint64_t last;
	const struct tw_binary *binary; /* NULL: nothing is mapped */
	uint64_t since;			/* as in struct code */
	uint32_t context;
	uint32_t section; /* 0: there is no code */
	bool is_ambiguous;
};

/* Code up to a waypoint or, rarely, to the end of its section or of a long straight stretch. */
struct block {
	uint32_t next[2];   /* for N and E: a block, LINK_UNKNOWN or LINK_OUTSIDE */
	uint32_t neighbour; /* the next in its bucket of the index */
	uint32_t section;
	uint32_t offset; /* in the section */
	int32_t displacement;
	uint16_t size;
	uint16_t instructions;
	uint8_t last_size;
	uint8_t waypoint;     /* enum tw_waypoint */
	uint8_t branch_flags; /* enum tw_branch_flag */
	uint8_t isa;	      /* enum tw_isa */
};

_Static_assert(sizeof(struct block) == 32, "no block lies across two cache lines");

enum {
	/*
	 * Long blocks end at multiples of this, so no address in a blank image costs a long scan.
	 */
	BLOCK_GRAIN = 1024,
	/* Numbers that are not blocks. */
	NO_BLOCK = 0,
	LINK_UNKNOWN = 0,
	LINK_OUTSIDE = 1,
	FIRST_BLOCK = 2,
	MAX_BLOCKS = 1 << 30,
	REGION_CACHE_SIZE = 512,
	REGIONS_PER_CONTEXT = 8,
	RECENT_BLOCK_BITS = 11,
};

struct known_context {
	struct code_context key;
	/* A number that contexts share if their processes' own memory is the same. */
	uint32_t memory;
	uint32_t next_region;
	struct code_region regions[REGIONS_PER_CONTEXT]; /* that were looked up lately */
};

/* A position that was looked up lately. */
struct recent_block {
	uint64_t position;
	uint32_t context;
	uint32_t block;
};

/* Contexts and sections are numbered from 1. When memory runs out, look-ups find nothing. */
struct blocks {
	const struct spaces *spaces;
	struct scanner *scanner;
	ARRAY(struct block) all;
	ARRAY(struct code_section) sections;
	ARRAY(struct known_context) contexts;
	ARRAY(uint32_t) pages; /* the index of blocks, as blocks.c lays it out */
	struct table section_index;
	struct table memory_index;
	struct table context_index;
	const struct code_region *last_region;
	struct code_region regions[REGION_CACHE_SIZE];
	struct recent_block recent[1 << RECENT_BLOCK_BITS];
	bool out_of_memory;
	bool met_stale_binary;
};

/* Has every look-up so far been sound? Returns TW_OK, TW_ENOMEM or TW_EIO. */
static inline enum tw_status blocks_status(const struct blocks *blocks)
{
	return blocks->out_of_memory ? TW_ENOMEM : blocks->met_stale_binary ? TW_EIO : TW_OK;
}

/*
 * A section's bytes are there only after this; see binary_fetch(). Returns the offset up to which
 * they may be read, or 0 if the first cannot be had.
 */
static inline uint32_t blocks_fetch(struct blocks *blocks, const struct code_section *section,
				    uint64_t offset, uint64_t size)
{
	if (UNLIKELY(!binary_fetch(section->binary, section->bytes + offset, size))) {
		blocks->met_stale_binary = true;
		return 0;
	}
	if (LIKELY(!section->may_have_holes))
		return section->size;

	uint64_t readable = binary_readable(section->binary, section->bytes + offset, size);
	const struct open_instruction *open =
		binary_next_open(section->binary, section->address + offset);

	if (open)
		readable = MIN(readable, open->address - (section->address + offset));
	return readable ? (uint32_t)(offset + MIN(readable, section->size - offset)) : 0;
}

/* Returns TW_OK or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status blocks_init(struct blocks *blocks, const struct spaces *spaces,
				      enum tw_walker walker);
void blocks_free(struct blocks *blocks);

/* The context's number. */
uint32_t blocks_context(struct blocks *blocks, const struct code_context *context);

const struct code_region *blocks_find_region(struct blocks *blocks, uint32_t context,
					     uint64_t address);

/* The region that holds an address. It lasts until the next is looked up. */
static inline const struct code_region *blocks_region(struct blocks *blocks, uint32_t context,
						      uint64_t address)
{
	const struct code_region *region = blocks->last_region;

	if (region->context == context && address - region->start <= region->last - region->start)
		return region;
	return blocks_find_region(blocks, context, address);
}

/* One that is not cached. */
static inline struct block block_of_stretch(const struct stretch *stretch, enum tw_isa isa)
{
	return (struct block){ .displacement = stretch->displacement,
			       .size = (uint16_t)stretch->size,
			       .instructions = (uint16_t)stretch->instructions,
			       .last_size = stretch->last_size,
			       .waypoint = stretch->waypoint,
			       .branch_flags = stretch->branch_flags,
			       .isa = (uint8_t)isa };
}

/* Likewise, of the A64 instruction that a patch site can hold. UNKNOWN_FORM has the size 0. */
MUST_CHECK enum tw_status block_of_form(struct scanner *scanner, uint32_t word,
					struct block *block);

static inline bool form_is_straight(const struct block *form)
{
	return form->size && form->waypoint == TW_WAYPOINT_NONE;
}

/* A place in a binary. */
struct code_place {
	const struct tw_binary *binary; /* NULL: there is no code */
	uint64_t address;		/* ELF virtual address; 0 without code */
};

static inline struct code_place blocks_place(struct blocks *blocks, uint32_t context,
					     uint64_t address)
{
	const struct code_region *region = blocks_region(blocks, context, address);
	const struct code_section *section = &blocks->sections.items[region->section];

	return (struct code_place){ section->binary,
				    region->section ? section->address + address - region->start
						    : 0 };
}

static inline enum tw_isa blocks_isa(const struct blocks *blocks, uint32_t context,
				     uint64_t position)
{
	if (blocks->contexts.items[context].key.aarch64)
		return TW_ISA_A64;
	return position & POSITION_THUMB ? TW_ISA_T32 : TW_ISA_A32;
}

uint32_t blocks_find(struct blocks *blocks, uint32_t context, uint64_t position);

/* The block that begins at a position; NO_BLOCK if no whole instruction lies there. */
static inline uint32_t blocks_at(struct blocks *blocks, uint32_t context, uint64_t position)
{
	struct recent_block *recent = &blocks->recent[position * UINT64_C(0x9e3779b97f4a7c15) >>
						      (64 - RECENT_BLOCK_BITS)];

	if (UNLIKELY(recent->position != position || recent->context != context))
		*recent = (struct recent_block){ position, context,
						 blocks_find(blocks, context, position) };
	return recent->block;
}

/* Begins to fetch what blocks_at() will read for an address, if that is in the latest region. */
void blocks_prefetch(const struct blocks *blocks, uint64_t address);

/*
 * Lists blocks from which neighbours lead to all of section number's, in the order of their
 * offsets. Returns how many. firsts has room for one more than the section has blocks.
 */
size_t blocks_list_buckets(const struct blocks *blocks, uint32_t number, uint32_t *firsts);

/*
 * Sets and returns the block that an atom leads to; LINK_OUTSIDE if that needs an address, or it is
 * impossible. The blocks may move.
 */
uint32_t blocks_make_link(struct blocks *blocks, uint32_t number, bool taken);

/* Can links be followed from a block at a position? Branches of AArch32 wrap at 32 bits. */
static inline bool blocks_links_hold(const struct blocks *blocks, const struct block *block,
				     uint64_t position)
{
	return block->isa == TW_ISA_A64 ||
	       (position & ~POSITION_THUMB) - block->offset +
			       blocks->sections.items[block->section].size <=
		       UINT32_MAX;
}

/* The ELF virtual address of a block. */
static inline uint64_t block_address(const struct blocks *blocks, const struct block *block)
{
	return blocks->sections.items[block->section].address + block->offset;
}

/* The place of its last instruction. */
static inline struct code_place block_waypoint(const struct blocks *blocks,
					       const struct block *block)
{
	return (struct code_place){ blocks->sections.items[block->section].binary,
				    block_address(blocks, block) + block->size - block->last_size };
}

/* The position after a block that lies at a position. */
static inline uint64_t block_fall_through(const struct block *block, uint64_t position)
{
	return ((position & ~POSITION_THUMB) + block->size) | (block->isa == TW_ISA_T32);
}

/* The position that its direct branch leads to. */
static inline uint64_t block_target(const struct block *block, uint64_t position)
{
	uint64_t address = (position & ~POSITION_THUMB) + block->size - block->last_size +
			   (uint64_t)(int64_t)block->displacement;
	bool exchanges = block->branch_flags & TW_BRANCH_EXCHANGE;

	if (block->isa == TW_ISA_A64)
		return address;
	return (uint32_t)address | ((block->isa == TW_ISA_T32) != exchanges);
}

/*
 * Can the block's waypoint give an N atom? Some trace units give one for a branch to the next
 * instruction, which is where a jump table's first case often lies.
 */
static inline bool block_can_fall_through(const struct block *block)
{
	if (!is_branch(block->waypoint) || block->branch_flags & TW_BRANCH_CONDITIONAL)
		return true;
	if (block->waypoint == TW_WAYPOINT_INDIRECT)
		return !block->branch_flags;
	return block->displacement == block->last_size;
}

static inline bool block_allows_atom(const struct block *block, bool taken)
{
	return block->waypoint != TW_WAYPOINT_NONE && (taken || block_can_fall_through(block));
}

#endif
