#include "disasm/walk.h"

enum {
	MAX_INSTRUCTION_SIZE = 4
};

static struct block scan_one(struct blocks *blocks, const struct scan_request *request)
{
	struct stretch stretch = { 0 };

	if (scanner_scan(blocks->scanner, request, &stretch) != TW_OK)
		blocks->out_of_memory = true;
	return block_of_stretch(&stretch, request->isa);
}

/* Copies the readable bytes at an address, across mappings, and returns how many there were. */
static size_t gather(struct blocks *blocks, uint32_t context, uint64_t address,
		     uint8_t bytes[MAX_INSTRUCTION_SIZE])
{
	size_t size = 0;

	for (; size < MAX_INSTRUCTION_SIZE; size++) {
		const struct code_region *region = blocks_region(blocks, context, address + size);
		const struct code_section *section = &blocks->sections.items[region->section];
		uint64_t offset = address + size - region->start;

		if (!region->section || !blocks_fetch(blocks, section, offset, 1))
			break;
		bytes[size] = section->bytes[offset];
	}
	return size;
}

/* One instruction, as a block that is not cached. Its size is 0 if it cannot be read. */
static struct block step(struct blocks *blocks, uint32_t context, uint64_t address, enum tw_isa isa)
{
	const struct code_region *region = blocks_region(blocks, context, address);
	const struct code_section *section = &blocks->sections.items[region->section];
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	struct scan_request request = {
		.code = section->bytes,
		.size = region->section ? blocks_fetch(blocks, section, address - region->start, 1)
					: 0,
		.start = address - region->start,
		.limit = 1,
		.address = address,
		.isa = isa,
		.optional_waypoints = blocks->contexts.items[context].key.optional_waypoints,
	};
	struct block block = { 0 };

	if (!request.size)
		return block;
	block = scan_one(blocks, &request);
	if (block.size)
		return block;
	request.code = bytes;
	request.size = gather(blocks, context, address, bytes);
	request.start = 0;
	return scan_one(blocks, &request);
}

static bool overshoots(const struct walk *walk, const struct block *block, struct walk_goal goal)
{
	return walk->end - walk->start + block->size - block->last_size >= goal.size ||
	       (uint64_t)walk->instructions + block->instructions > goal.instructions;
}

static bool has_arrived(const struct walk *walk, struct walk_goal goal)
{
	if (walk->end - walk->start >= goal.size || walk->instructions >= goal.instructions)
		return true;
	if (goal.stop == STOP_AT_WAYPOINT)
		return walk->last.waypoint != TW_WAYPOINT_NONE;
	if (goal.stop == STOP_AT_JUMP)
		return !block_can_fall_through(&walk->last);
	return goal.stop == STOP_AT_BRANCH && is_branch(walk->last.waypoint);
}

static void take(struct walk *walk, const struct block *block)
{
	walk->end += block->size;
	walk->instructions += block->instructions;
	walk->waypoints += block->waypoint != TW_WAYPOINT_NONE;
	walk->last = *block;
}

/* Takes one instruction. False if it cannot be read. */
static bool take_step(struct blocks *blocks, uint32_t context, enum tw_isa isa, struct walk *walk)
{
	struct block block = step(blocks, context, walk->end, isa);

	if (block.size)
		take(walk, &block);
	else
		walk->outcome = WALK_UNREADABLE;
	return block.size;
}

/* The goal lies inside the next block, before its last instruction. */
static void finish_inside_block(struct blocks *blocks, uint32_t context, enum tw_isa isa,
				struct walk_goal goal, struct walk *walk)
{
	if (isa == TW_ISA_T32) {
		while (take_step(blocks, context, isa, walk) && !has_arrived(walk, goal))
			;
		return;
	}

	uint64_t by_size = (goal.size - (walk->end - walk->start) - 1) / MAX_INSTRUCTION_SIZE + 1;
	uint64_t count = MIN(by_size, goal.instructions - walk->instructions);

	take(walk, &(struct block){ .size = (uint16_t)(count * MAX_INSTRUCTION_SIZE),
				    .instructions = (uint16_t)count,
				    .last_size = MAX_INSTRUCTION_SIZE,
				    .isa = (uint8_t)isa });
}

static void walk_on(struct blocks *blocks, uint32_t context, uint64_t position,
		    struct walk_goal goal, struct walk *walk)
{
	enum tw_isa isa = blocks_isa(blocks, context, position);

	for (unsigned taken = 0; taken < MAX_WALK_BLOCKS; taken++) {
		uint32_t number =
			blocks_at(blocks, context, walk->end | (position & POSITION_THUMB));
		const struct block *block = &blocks->all.items[number];

		if (number == NO_BLOCK) {
			/* An instruction can lie across two mappings. */
			if (!take_step(blocks, context, isa, walk))
				return;
		} else if (overshoots(walk, block, goal)) {
			finish_inside_block(blocks, context, isa, goal, walk);
			return;
		} else {
			take(walk, block);
		}
		if (has_arrived(walk, goal))
			return;
	}
	walk->outcome = WALK_TOO_LONG;
}

void walk_from(struct blocks *blocks, uint32_t context, uint64_t position, struct walk_goal goal,
	       struct walk *walk)
{
	uint64_t start = position & ~POSITION_THUMB;
	struct code_place place = blocks_place(blocks, context, start);

	*walk = (struct walk){
		.start = start, .end = start, .binary = place.binary, .binary_start = place.address
	};
	walk_on(blocks, context, position, goal, walk);
	place = blocks_place(blocks, context, walk->end - walk->last.last_size);
	walk->last_binary = place.binary;
	walk->last_address = place.address;
}
