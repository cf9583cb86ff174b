/* Random machine code whose blocks are known without decoding it. */
#ifndef TESTS_SUPPORT_RANDOM_CODE_H
#define TESTS_SUPPORT_RANDOM_CODE_H

#include "base/array.h"
#include "tests/support/test.h"

#include <tracewalk/code.h>

enum block_ending {
	ENDS_IN_CONDITIONAL,
	ENDS_IN_JUMP, /* jumps and calls lead forwards, so that every loop has a way out */
	ENDS_IN_CALL,
	ENDS_IN_INDIRECT_JUMP,
	ENDS_IN_INDIRECT_CALL,
	ENDS_IN_RETURN,
	ENDS_IN_CONDITIONAL_RETURN, /* not in A64; in T32, in an IT block */
	ENDS_IN_ISB,
	ENDS_IN_EXCEPTION_RETURN,
};

struct random_block {
	uint64_t start;
	uint64_t wide; /* bit n is set if instruction n has four bytes, and not two */
	uint32_t instructions;
	enum block_ending ending;
	uint32_t target; /* an index into blocks */
	uint32_t taken_percent;
};

struct random_code {
	uint64_t address;
	struct bytes bytes;
	/* In the order of addresses. The last cannot fall through. */
	ARRAY(struct random_block) blocks;
};

struct random_code_opts {
	uint64_t address;
	enum tw_isa isa;
	bool m_profile;
	bool has_exception_returns;
};

struct random_code random_code_make(struct random *random, const struct random_code_opts *opts);
void random_code_free(struct random_code *code);

/* Where a block's instruction of this number lies, or, for their count, its end. */
static inline uint64_t random_block_address(const struct random_block *block, uint32_t number)
{
	return block->start + 2 * (number + __builtin_popcountll(block->wide & (BIT(number) - 1)));
}

#endif
