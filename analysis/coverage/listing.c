#include "analysis/coverage/listing.h"

#include "image/binary.h"

enum {
	WORD_SIZE = 4
};

enum tw_status listing_init(struct listing *listing, const struct tw_binary_counts *counts)
{
	*listing = (struct listing){ 0 };
	return executed_init(&listing->executed, counts);
}

void listing_free(struct listing *listing)
{
	executed_free(&listing->executed);
}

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
static enum tw_status read_idle(const struct listing *listing, uint64_t address, uint64_t room,
				struct listing_item *item)
{
	uint64_t until;
	const struct content_mark *mark =
		binary_mark(listing->executed.counts->binary, address, &until);

	if (until > address)
		room = MIN(room, until - address);
	if (!mark || !mark->is_data) {
		enum tw_isa isa = mark ? mark->isa : guess_isa(&listing->executed, address);

		TRY(executed_decode(&listing->executed, isa, address, &item->instruction));
		if (item->instruction.size && item->instruction.size <= room)
			return TW_OK;
	}
	room = MIN(room, WORD_SIZE - address % WORD_SIZE);
	item->is_data = true;
	item->instruction = (struct counted_instruction){ .address = address,
							  .size = room == 3 ? 1 : (uint8_t)room };
	return TW_OK;
}

enum tw_status listing_read(const struct listing *listing, uint64_t address,
			    struct listing_item *item)
{
	const struct segment *segment = binary_segment(listing->executed.counts->binary, address);
	const struct counted_instruction *ran = executed_from(&listing->executed, address);

	*item = (struct listing_item){ .instruction.address = address };
	if (!segment)
		return TW_OK;
	if (ran && ran->address == address) {
		item->instruction = *ran;
		return TW_OK;
	}

	uint64_t room = segment->size - (address - segment->address);

	return read_idle(listing, address, ran ? MIN(room, ran->address - address) : room, item);
}
