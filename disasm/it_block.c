#include "disasm/it_block.h"

#include "image/binary.h"

enum {
	HALFWORD = 2,
	/* From an IT to the last instruction that it can cover: itself and three wide ones. */
	IT_REACH = 14,
	/* How far back the start of an instruction is looked for. */
	MAX_LOOK_BACK = 256,
};

_Static_assert((int)IT_REACH <= CODE_CONTEXT, "an instruction is fetched with its IT");

/* The bits of an ITSTATE that move up with each instruction. */
#define IT_STATE_REST GENMASK(4, 0)

unsigned it_left_at(const uint8_t *code, size_t start)
{
	unsigned most = 0;

	for (size_t back = HALFWORD; back <= MIN(start, IT_REACH); back += HALFWORD) {
		unsigned left = it_length(code + start - back);
		size_t at = start - back + HALFWORD;

		for (; left && at < start; left--)
			at += t32_size(code + at);
		if (at == start)
			most = MAX(most, left);
	}
	return most;
}

static uint8_t advance(uint8_t state)
{
	uint8_t next = (uint8_t)((state & ~IT_STATE_REST) | ((uint64_t)state << 1 & IT_STATE_REST));

	return next & T32_IT_MASK ? next : OUTSIDE_IT_BLOCK;
}

/* An instruction begins after any halfword that cannot be the first of a wide one. */
static uint8_t state_after(const uint8_t *code, size_t size)
{
	size_t at = size - MIN(size, IT_REACH);
	uint8_t state = OUTSIDE_IT_BLOCK;

	while (at && t32_size(code + at - HALFWORD) != HALFWORD)
		at -= HALFWORD;
	for (; at < size; at += t32_size(code + at))
		state = it_length(code + at) ? code[at] : advance(state);
	return at == size ? state : OUTSIDE_IT_BLOCK;
}

/* Data can look like an IT, and no block reaches across the start of code or of a function. */
static uint64_t bytes_of_code_before(const struct tw_binary *binary, uint64_t address)
{
	const struct content_mark *mark = binary_mark(binary, address, &(uint64_t){ 0 });
	const struct tw_symbol *function = tw_binary_symbol(binary, address);

	return address - MAX(mark ? mark->address : 0, function ? function->address : 0);
}

uint8_t it_state_at(const struct tw_binary *binary, enum tw_isa isa, uint64_t address)
{
	const struct segment *segment =
		binary && isa == TW_ISA_T32 ? binary_segment(binary, address) : NULL;

	if (!segment || !it_left_at(segment->bytes, (size_t)(address - segment->address)))
		return OUTSIDE_IT_BLOCK;

	uint64_t into = address - segment->address;
	uint64_t known = bytes_of_code_before(binary, address);
	size_t size = (size_t)MIN(MIN(into, known), MAX_LOOK_BACK) / HALFWORD * HALFWORD;
	const uint8_t *code = segment->bytes + into - size;

	return binary_fetch(binary, code, size) ? state_after(code, size) : OUTSIDE_IT_BLOCK;
}
