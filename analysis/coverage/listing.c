#include "analysis/coverage/listing.h"

#include "base/sort.h"
#include "image/binary.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	WORD_SIZE = 4
};

/* Without marks, code is taken to be like what ran in its function, or else nearby. */
static enum tw_isa guess_isa(const struct executed *executed, uint64_t address)
{
	const struct tw_symbol *function = tw_binary_symbol(executed->counts->binary, address);
	const struct counted_instruction *near =
		executed_from(executed, function ? function->address : address);

	if (!near && executed->instructions.count)
		near = ARRAY_LAST(&executed->instructions);
	return near ? near->isa : TW_ISA_A64;
}

/* Reads what did not run, in at most room bytes. */
static enum tw_status read_idle(const struct executed *executed, uint64_t address, uint64_t room,
				struct listing_item *item)
{
	uint64_t until;
	const struct content_mark *mark = binary_mark(executed->counts->binary, address, &until);

	if (until > address)
		room = MIN(room, until - address);
	if (!mark || !mark->is_data) {
		enum tw_isa isa = mark ? mark->isa : guess_isa(executed, address);

		TRY(executed_decode(executed, isa, address, &item->instruction));
		if (item->instruction.size && item->instruction.size <= room)
			return TW_OK;
	}
	room = MIN(room, WORD_SIZE - address % WORD_SIZE);
	item->is_data = true;
	item->instruction = (struct counted_instruction){ .address = address,
							  .size = room == 3 ? 1 : (uint8_t)room };
	return TW_OK;
}

enum tw_status listing_read(const struct executed *executed, uint64_t address,
			    struct listing_item *item)
{
	const struct segment *segment = binary_segment(executed->counts->binary, address);
	const struct counted_instruction *ran = executed_from(executed, address);

	*item = (struct listing_item){ .instruction.address = address };
	if (!segment)
		return TW_OK;
	if (ran && ran->address == address) {
		item->instruction = *ran;
		return TW_OK;
	}

	uint64_t room = segment->size - (address - segment->address);

	return read_idle(executed, address, ran ? MIN(room, ran->address - address) : room, item);
}

enum tw_status listing_text(const struct executed *executed, const struct listing_item *item,
			    struct instruction_text *text)
{
	static const char *const directives[] = { [1] = ".byte", [2] = ".short", [4] = ".word" };
	const struct counted_instruction *instruction = &item->instruction;

	if (!item->is_data)
		return disassemble(executed->scanner, executed->counts->binary, instruction->isa,
				   instruction->address, text);

	const struct segment *segment =
		binary_segment(executed->counts->binary, instruction->address);
	uint8_t word[sizeof(uint32_t)] = { 0 };

	memcpy(word, segment->bytes + (instruction->address - segment->address), instruction->size);
	snprintf(text->text, sizeof(text->text), "%s 0x%0*" PRIx32, directives[instruction->size],
		 2 * instruction->size, load_le32(word));
	return TW_OK;
}

size_t commonest_edges(const struct tw_binary_counts *counts, uint64_t from,
		       const struct tw_branch_count **top, size_t wanted)
{
	size_t found = 0;
	size_t index;

	PARTITION_POINT(index, counts->branch_count, counts->branches[index].from < from);
	for (; index < counts->branch_count && counts->branches[index].from == from; index++) {
		const struct tw_branch_count *edge = &counts->branches[index];
		size_t place = MIN(found, wanted);

		for (; place && top[place - 1]->count < edge->count; place--)
			top[place] = top[place - 1];
		top[place] = edge;
		found++;
	}
	return found;
}
