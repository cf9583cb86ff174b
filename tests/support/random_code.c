#include "tests/support/random_code.h"

#define T32_IT_EQ 0xbf08

/* By instruction set. A wide T32 instruction has its first halfword on top. */
static const uint32_t endings[][3] = {
	[ENDS_IN_CONDITIONAL] = { 0x54000001, 0x1a000000, 0xf0408000 },	     /* b.ne */
	[ENDS_IN_JUMP] = { 0x14000000, 0xea000000, 0xf000b800 },	     /* b */
	[ENDS_IN_CALL] = { 0x94000000, 0xeb000000, 0xf000f800 },	     /* bl */
	[ENDS_IN_INDIRECT_JUMP] = { 0xd61f0060, 0xe12fff13, 0x4718 },	     /* br x3, bx r3 */
	[ENDS_IN_INDIRECT_CALL] = { 0xd63f0060, 0xe12fff33, 0x4798 },	     /* blr x3, blx r3 */
	[ENDS_IN_RETURN] = { 0xd65f03c0, 0xe8bd8010, 0xbd10 },		     /* ret, pop {r4, pc} */
	[ENDS_IN_CONDITIONAL_RETURN] = { 0, 0x012fff1e, 0x4770 },	     /* bxeq lr */
	[ENDS_IN_ISB] = { 0xd5033fdf, 0xf57ff06f, 0xf3bf8f6f },		     /* isb */
	[ENDS_IN_EXCEPTION_RETURN] = { 0xd69f03e0, 0xe25ef004, 0xf3de8f04 }, /* eret, subs pc, lr */
};

/* An addition. */
static const uint32_t fillers[] = { 0x91000400, 0xe2800001, 0xf1000001 };
static const uint32_t narrow_filler = 0x3001;

static uint32_t ending_of(const struct random_block *block, const struct random_code_opts *opts)
{
	bool is_plain_return = opts->m_profile && block->ending == ENDS_IN_EXCEPTION_RETURN;

	return endings[is_plain_return ? ENDS_IN_RETURN : block->ending][opts->isa];
}

/* The bits that a direct branch has for its target. */
static uint32_t target_bits(enum tw_isa isa, enum block_ending ending, int64_t distance)
{
	if (isa == TW_ISA_A64 && ending == ENDS_IN_CONDITIONAL)
		return FIELD_PREP(GENMASK(23, 5), distance / 4);
	if (isa == TW_ISA_A64)
		return FIELD_PREP(GENMASK(25, 0), distance / 4);
	if (isa == TW_ISA_A32)
		return FIELD_PREP(GENMASK(23, 0), (distance - 8) / 4);
	/* The code is small: of the bits above these, S, J1 and J2 only repeat the sign. */
	distance = (distance - 4) / 2;
	return FIELD_PREP(GENMASK(10, 0), distance) |
	       FIELD_PREP(GENMASK(21, 16), (uint64_t)distance >> 11) |
	       (distance < 0 ? BIT(26) | BIT(13) | BIT(11) : 0);
}

static enum block_ending choose_ending(struct random *random, const struct random_code_opts *opts)
{
	enum block_ending ending = random_below(random, ENDS_IN_EXCEPTION_RETURN + 1);

	if (random_below(random, 3) == 0 ||
	    (ending == ENDS_IN_CONDITIONAL_RETURN && opts->isa == TW_ISA_A64) ||
	    (ending == ENDS_IN_EXCEPTION_RETURN && !opts->has_exception_returns))
		return ENDS_IN_CONDITIONAL;
	return ending;
}

static void lay_out(struct random_code *code, struct random *random,
		    const struct random_code_opts *opts)
{
	static const uint32_t percents[] = { 3, 50, 50, 95 };
	uint32_t count = 4 + random_below(random, 120);
	uint64_t start = opts->address;

	for (uint32_t i = 0; i < count; i++) {
		struct random_block block = {
			.start = start,
			.wide = opts->isa == TW_ISA_T32 ? random_next(random) : UINT64_MAX,
			.instructions = 1 + random_below(random, random_below(random, 16) ? 6 : 60),
			.ending = choose_ending(random, opts),
			.taken_percent = percents[random_below(random, ARRAY_SIZE(percents))],
		};

		if (i + 1 == count)
			block.ending = opts->has_exception_returns ? ENDS_IN_EXCEPTION_RETURN
								   : ENDS_IN_INDIRECT_JUMP;
		else if (block.ending != ENDS_IN_CONDITIONAL)
			block.target = i + 1 + random_below(random, count - i - 1);
		else
			block.target = random_below(random, 4) ? random_below(random, count) : i;
		if (opts->isa == TW_ISA_T32 && block.ending == ENDS_IN_CONDITIONAL_RETURN)
			block.wide &= ~BIT(block.instructions++ - 1);
		block.wide &= BIT(block.instructions - 1) - 1;
		block.wide |= (uint64_t)(ending_of(&block, opts) > UINT16_MAX)
			      << (block.instructions - 1);
		start = random_block_address(&block, block.instructions);
		REQUIRE(ARRAY_PUSH(&code->blocks, block), "out of memory");
	}
}

static void put_instruction(struct bytes *bytes, enum tw_isa isa, uint32_t word)
{
	if (isa == TW_ISA_T32 && word > UINT16_MAX)
		bytes_put_le(bytes, word >> 16, 2);
	bytes_put_le(bytes, word, isa == TW_ISA_T32 ? 2 : 4);
}

static void put_block(struct random_code *code, const struct random_block *block,
		      const struct random_code_opts *opts)
{
	uint32_t last = block->instructions - 1, word = ending_of(block, opts);
	bool has_it = opts->isa == TW_ISA_T32 && block->ending == ENDS_IN_CONDITIONAL_RETURN;

	for (uint32_t i = 0; i < last; i++)
		put_instruction(&code->bytes, opts->isa,
				has_it && i + 1 == last ? T32_IT_EQ
				: block->wide & BIT(i)	? fillers[opts->isa]
							: narrow_filler);
	if (block->ending <= ENDS_IN_CALL)
		word |= target_bits(opts->isa, block->ending,
				    code->blocks.items[block->target].start -
					    random_block_address(block, last));
	put_instruction(&code->bytes, opts->isa, word);
}

struct random_code random_code_make(struct random *random, const struct random_code_opts *opts)
{
	struct random_code code = { .address = opts->address };

	lay_out(&code, random, opts);
	ARRAY_FOR(block, &code.blocks)
		put_block(&code, block, opts);
	REQUIRE(!code.bytes.failed, "out of memory");
	return code;
}

void random_code_free(struct random_code *code)
{
	ARRAY_FREE(&code->bytes);
	ARRAY_FREE(&code->blocks);
}
