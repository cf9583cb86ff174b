/*
 * The general path's short cut. Atoms that lead along links, and indirect branches with a plain
 * address, become elements here with no packet or item between. The follower does all else.
 */
#include "decoder/etm/atoms.h"
#include "decoder/etm/flow.h"

/* The elements of one atom packet, and a target. */
enum {
	MOST_PACKET_ELEMENTS = 24 + 1
};

/* One stretch of the short cut, apart from the follower so that it can stay in registers. */
struct dash {
	struct flow *flow;
	struct workspace *workspace;
	const struct block *block; /* the next to run */
	const struct section *section;
	uint64_t base;		    /* the run-time address of the section */
	struct tw_element *element; /* the next to fill in */
	struct lane_cursor cursor;
	uint32_t stops; /* branch flags that need the follower */
};

/* Goes on at a position. False if there is no block there that links can be followed from. */
static ALWAYS_INLINE bool enter(struct dash *dash, uint64_t position)
{
	struct blocks *blocks = &dash->workspace->blocks;
	uint32_t number = blocks_at(blocks, dash->flow->follower.scope, position);

	dash->block = &blocks->all.items[number];
	dash->section = &blocks->sections.items[dash->block->section];
	dash->base = (position & ~POSITION_THUMB) - dash->block->offset;
	return number && blocks_links_hold(blocks, dash->block, position);
}

static ALWAYS_INLINE uint64_t position_of(const struct dash *dash)
{
	return (dash->base + dash->block->offset) | (dash->block->isa == TW_ISA_T32);
}

static ALWAYS_INLINE struct tw_element *put(struct dash *dash, enum tw_element_kind kind)
{
	const struct follower *follower = &dash->flow->follower;
	struct tw_element *element = dash->element++;

	element->kind = kind;
	element->tid = follower->tid;
	element->offset = dash->cursor.offset;
	element->run = &follower->run->info;
	element->unit = &follower->unit->info;
	return element;
}

static ALWAYS_INLINE struct tw_range *put_range(struct dash *dash, bool taken)
{
	const struct block *block = dash->block;
	struct tw_range *range = &put(dash, TW_ELEMENT_RANGE)->range;

	range->start = dash->base + block->offset;
	range->end = range->start + block->size;
	range->binary = dash->section->binary;
	range->binary_start = dash->section->address + block->offset;
	range->instructions = block->instructions;
	range->isa = block->isa;
	range->waypoint = block->waypoint;
	range->last_size = block->last_size;
	range->branch_flags = block->branch_flags;
	range->taken = taken;
	return range;
}

/* Returns the atoms that are left. Their values are hard to predict, so no branch depends on one.
 */
static ALWAYS_INLINE uint32_t follow_links(struct dash *dash, uint32_t atoms)
{
	const struct block *blocks = dash->workspace->blocks.all.items;

	do {
		const struct block *block = dash->block;
		uint32_t taken = atoms & 1;
		uint32_t next = block->next[taken];

		if (next < FIRST_BLOCK || block->branch_flags & dash->stops)
			break;
		put_range(dash, taken & (block->waypoint == TW_WAYPOINT_DIRECT));
		dash->block = &blocks[next];
		atoms >>= 1;
	} while (atoms != ATOMS_NONE);
	return atoms;
}

static ALWAYS_INLINE uint64_t read_address(struct dash *dash, const uint8_t *packet, size_t form)
{
	const struct address_forms *forms = &dash->workspace->forms;

	return address_sent(forms, form, load_le64(packet + 1)) | forms->thumb[form] |
	       (dash->flow->state.parser.history[-1 - forms->entry[form]] & forms->kept[form]);
}

/* Takes a packet's last atom and the address after it. False, with nothing done, if it cannot. */
static ALWAYS_INLINE bool jump(struct dash *dash, const uint8_t *packet, uint64_t until)
{
	const struct dash before = *dash;
	size_t form = address_form_of(packet + 1);
	uint64_t address = read_address(dash, packet + 1, form);
	const struct tw_range *range = put_range(dash, true);
	uint32_t from = (uint32_t)(dash->block - dash->workspace->blocks.all.items);

	lane_cursor_advance(&dash->cursor, 1);
	if (UNLIKELY(dash->cursor.offset >= until) ||
	    !enter(dash, address | dash->flow->follower.config.m_profile)) {
		/* Looking the target up can move the blocks. */
		*dash = before;
		dash->block = &dash->workspace->blocks.all.items[from];
		dash->section = &dash->workspace->blocks.sections.items[dash->block->section];
		return false;
	}

	struct tw_target *target = &put(dash, TW_ELEMENT_TARGET)->target;

	target->address = address & ~POSITION_THUMB;
	target->binary = dash->section->binary;
	target->binary_address = dash->section->address + dash->block->offset;
	target->from_binary = range->binary;
	target->from = range->binary_start + (range->end - range->start) - range->last_size;
	target->of_exception = false;
	parser_remember(&dash->flow->state.parser, address);
	lane_cursor_advance(&dash->cursor, dash->workspace->forms.size[form]);
	return true;
}

static ALWAYS_INLINE bool is_plain_jump(const struct dash *dash, uint32_t atoms,
					const uint8_t *packet)
{
	return atoms == (ATOMS_NONE << 1 | 1) && dash->block->waypoint == TW_WAYPOINT_INDIRECT &&
	       !(dash->block->branch_flags & dash->stops) && is_plain_address(packet[1]);
}

/* Returns the atoms of the current packet that it leaves to the follower; ATOMS_NONE if none. */
static ALWAYS_INLINE uint32_t run_dash(struct dash *dash, const struct lane *lane, uint64_t until,
				       const struct tw_element *last)
{
	const uint8_t *bytes = lane->bytes;
	const uint32_t end = lane->size - MAX_ADDRESS_SIZE;

	while (dash->cursor.at < end && dash->cursor.offset < until && dash->element < last &&
	       bytes[dash->cursor.at] >= ETM_ATOM) {
		const uint8_t *packet = bytes + dash->cursor.at;
		uint32_t atoms = follow_links(dash, atoms_of_header(packet[0]));

		if (atoms == ATOMS_NONE)
			lane_cursor_advance(&dash->cursor, 1);
		else if (!is_plain_jump(dash, atoms, packet) || !jump(dash, packet, until))
			return atoms;
	}
	return ATOMS_NONE;
}

static bool can_hurry(const struct flow *flow, const struct lane *lane)
{
	const struct follower *follower = &flow->follower;

	return lane->size - lane->at > MAX_ADDRESS_SIZE && lane->bytes[lane->at] >= ETM_ATOM &&
	       follower->state.whereabouts == AT_POSITION && follower_knows_context(follower) &&
	       !follower->state.pushes_suspended && follower->wanted && flow_is_plain(flow);
}

void flow_hurry(struct flow *flow, struct lane *lane, uint64_t until, size_t most)
{
	struct follower *follower = &flow->follower;
	struct workspace *workspace = follower->workspace;
	struct dash dash = { .flow = flow,
			     .workspace = workspace,
			     .stops = TW_BRANCH_EXCEPTION_RETURN |
				      FIELD_PREP(TW_BRANCH_CALL, follower->config.return_stack) };

	address_forms_set_state(&workspace->forms, flow->state.parser.aarch64);
	while (workspace->elements.count < most && can_hurry(flow, lane) &&
	       ARRAY_RESERVE(&workspace->elements, most + MOST_PACKET_ELEMENTS) &&
	       enter(&dash, follower->state.position)) {
		struct tw_element *first = &workspace->elements.items[workspace->elements.count];

		dash.element = first;
		dash.cursor = lane_cursor_at(lane, lane->at);

		uint32_t atoms = run_dash(&dash, lane, until, workspace->elements.items + most);

		lane->at = dash.cursor.at;
		if (dash.element == first)
			return;
		workspace->elements.count += (size_t)(dash.element - first);
		/* After an address, the position is as that gave it. */
		follower_move_to(follower, dash.element[-1].kind == TW_ELEMENT_TARGET
						   ? flow->state.parser.history[0] |
							     follower->config.m_profile
						   : position_of(&dash));
		if (atoms == ATOMS_NONE)
			return;
		flow_take_rest_of_atoms(flow, lane->bytes + lane->at++, dash.cursor.offset, atoms);
	}
}
