/* Atoms and addresses: from block to block along links, and on to where each branch goes. */
#include "base/pages.h"
#include "decoder/core/follower_parts.h"

/* What the loop over atoms writes for each. It is compiled once for each of these. */
enum output {
	OUTPUT_PATH,
	OUTPUT_RANGES,
};

/* Atoms of one packet, or of several that lie side by side. */
struct atom_word {
	uint64_t atoms;	      /* as for ATOMS_NONE */
	uint64_t packet_ends; /* a bit for each atom, set if the next is in the next packet */
};

static ALWAYS_INLINE void push_return(struct follower *follower, uint64_t position)
{
	return_stack_push(&follower->stack, position);
	follower->reach.height++;
	follower->reach.highest = MAX(follower->reach.highest, follower->reach.height);
}

static ALWAYS_INLINE uint64_t pop_return(struct follower *follower)
{
	follower->reach.height--;
	follower->reach.lowest = MIN(follower->reach.lowest, follower->reach.height);
	return return_stack_pop(&follower->stack);
}

static ALWAYS_INLINE bool pushes_return(const struct follower *follower, const struct block *block)
{
	return follower->config.return_stack && block->branch_flags & TW_BRANCH_CALL &&
	       !follower->state.after_sync;
}

/* branch is NULL for the target of an exception. */
static ALWAYS_INLINE void set_target(struct tw_element *element, struct follower *follower,
				     const struct code_place *branch, uint64_t address)
{
	struct code_place place = blocks_place(blocks_of(follower), follower->context, address);
	struct tw_target *target = &element->target;

	target->address = address;
	target->binary = place.binary;
	target->binary_address = place.address;
	target->from_binary = branch ? branch->binary : NULL;
	target->from = branch ? branch->address : 0;
	target->of_exception = !branch;
}

/* Reports an edge that no link stands for, from the follower's block if it has one. */
static ALWAYS_INLINE void take_edge(struct follower *follower, const struct code_place *branch,
				    uint64_t position)
{
	uint64_t address = position & ~POSITION_THUMB;

	if (!follower->block) {
		set_target(emit(follower, TW_ELEMENT_TARGET), follower, branch, address);
	} else if (follower_makes_ranges(follower)) {
		set_target(append(follower, TW_ELEMENT_TARGET), follower, branch, address);
	} else if (follower->thread->sink == SINK_COUNTS) {
		const struct code_region *region =
			blocks_region(blocks_of(follower), follower->context, address);

		*follower->path_end++ = PATH_JUMP | follower->block;
		*follower->path_end++ = region->section;
		*follower->path_end++ = region->section ? (uint32_t)(address - region->start) : 0;
	}
}

static ALWAYS_INLINE void arrive(struct follower *follower, enum pc_state pc_state,
				 uint64_t position)
{
	const struct follower_state *state = &follower->state;

	if (state->pc_state == PC_AFTER_BRANCH && !skips_open_branch(follower))
		take_edge(follower, &state->branch.place, position);
	else if (state->pc_state == PC_AFTER_EXCEPTION)
		set_target(emit(follower, TW_ELEMENT_TARGET), follower, NULL,
			   position & ~POSITION_THUMB);
	if (state->branch.is_call)
		push_return(follower, state->branch.return_to);
	set_pc(follower, pc_state, position);
}

void follower_arrive(struct follower *follower, enum pc_state pc_state, uint64_t position)
{
	arrive(follower, pc_state, position);
}

/* An address with no branch to wait for it says again where execution is. */
static NEVER_INLINE void check_address(struct follower *follower, uint64_t position)
{
	const struct follower_state *state = &follower->state;

	if (!((state->position ^ position) & ~POSITION_THUMB))
		return;
	follower->is_irregular = true;
	if (state->pc_state == PC_WALKED)
		follower_contradict(follower, state->position & ~POSITION_THUMB,
				    "the code leads elsewhere than the trace goes");
}

ALWAYS_INLINE void follow_address(struct follower *follower, uint64_t address)
{
	if (UNLIKELY(follower_has_position(follower)))
		check_address(follower, position_of(follower, address));
	arrive(follower, PC_AT_ADDRESS, position_of(follower, address));
	follower->state.after_sync = false;
}

void follower_pop_target(struct follower *follower)
{
	static const char empty_stack[] = "a branch with no address and an empty return stack";
	const struct follower_state *state = &follower->state;

	if (state->pc_state != PC_AFTER_BRANCH)
		return;
	if (UNLIKELY(follower->config.omits_targets))
		take_edge(follower, &state->branch.place, UNKNOWN_TARGET);
	if (!follower->config.return_stack)
		follower_miss_address(follower, follower->config.lacks_address);
	else if (state->branch.has_prediction)
		arrive(follower, PC_WALKED, state->branch.prediction);
	else if (follower->stack.depth)
		arrive(follower, PC_WALKED, pop_return(follower));
	/* Just after a sync point the fault lies before it, and its address is due. */
	else if (state->stack_incomplete || state->after_sync)
		follower_miss_address(follower, return_stack_was_lost);
	else if (follower->config.pops_at_once)
		follower_miss_address(follower, empty_stack);
	else
		follower_await_sync(follower, empty_stack);
}

/* The trace unit compares the target with its stack before it pushes a call's link. */
static ALWAYS_INLINE void open_branch(struct follower *follower, const struct block *block,
				      uint64_t position, struct code_place place)
{
	struct follower_state *state = &follower->state;

	state->pc_state = PC_AFTER_BRANCH;
	state->position = 0;
	state->branch.place = place;
	state->branch.is_call = pushes_return(follower, block);
	state->branch.return_to = state->branch.is_call ? block_fall_through(block, position) : 0;
	state->branch.returns_from_exception = block->branch_flags & TW_BRANCH_EXCEPTION_RETURN;
}

/* Moves past the waypoint of a block at a position, where no link does that. */
static ALWAYS_INLINE void leave(struct follower *follower, const struct block *block,
				uint64_t position, struct code_place waypoint, bool taken)
{
	struct follower_state *state = &follower->state;

	if (taken && block->waypoint == TW_WAYPOINT_INDIRECT) {
		open_branch(follower, block, position, waypoint);
		if (UNLIKELY(state->branch.returns_from_exception) &&
		    follower->config.implies_exception_returns)
			emit(follower, TW_ELEMENT_EXCEPTION_RETURN);
		return;
	}
	state->pc_state = PC_WALKED;
	state->position = block_fall_through(block, position);
	if (!taken || block->waypoint != TW_WAYPOINT_DIRECT)
		return;
	if (pushes_return(follower, block))
		push_return(follower, state->position);
	state->position = block_target(block, position);
	state->position = binary_far_target(waypoint.binary, waypoint.address, state->position);
	if (follower->thread->sink == SINK_COUNTS)
		take_edge(follower, &waypoint, state->position);
}

void follower_leave_walk(struct follower *follower, const struct walk *walk, bool taken)
{
	set_pc(follower, PC_WALKED, 0);
	leave(follower, &walk->last, walk->end - walk->last.size,
	      (struct code_place){ walk->last_binary, walk->last_address }, taken);
}

/* Sets the block at a position, unless links cannot be followed from there. */
static ALWAYS_INLINE void find_block(struct follower *follower, uint64_t position)
{
	struct blocks *blocks = blocks_of(follower);

	follower->block = blocks_at(blocks, follower->context, position);
	follower->base = (position & ~POSITION_THUMB) - block_of(follower)->offset;
	if (UNLIKELY(!blocks_links_hold(blocks, block_of(follower), position)))
		follower->block = NO_BLOCK;
}

void follower_move(struct follower *follower, enum pc_state pc_state, uint64_t position)
{
	if (UNLIKELY(follower->config.atom_scope != ATOM_PER_WAYPOINT)) {
		follower->state.atoms_ahead = FIELD_GET(CACHED_ATOMS_AHEAD, position);
		position &= ~CACHED_ATOMS_AHEAD;
	}
	position = position_of(follower, position);
	set_pc(follower, pc_state, position);
	if (pc_state != PC_AFTER_BRANCH)
		return;
	find_block(follower, position);
	open_branch(follower, block_of(follower), position,
		    block_waypoint(blocks_of(follower), block_of(follower)));
}

/* Where the loop writes, apart from the follower so that it can stay in registers. */
struct writer {
	uint32_t *path;
	uint64_t instructions;
	struct element *element;
	const struct code_section *section;
	uint64_t offset;
};

static ALWAYS_INLINE struct writer writer_of(const struct follower *follower)
{
	const struct thread_context *thread = follower->thread;

	return (struct writer){ follower->path_end, follower->instructions,
				thread->elements.items + thread->elements.count,
				&thread->blocks.sections.items[block_of(follower)->section],
				follower->offset };
}

static ALWAYS_INLINE void writer_store(const struct writer *writer, struct follower *follower,
				       enum output output)
{
	follower->offset = writer->offset;
	if (output == OUTPUT_PATH) {
		follower->path_end = writer->path;
		follower->instructions = writer->instructions;
	} else {
		follower->thread->elements.count =
			(size_t)(writer->element - follower->thread->elements.items);
	}
}

static ALWAYS_INLINE void write_block(struct writer *writer, const struct follower *follower,
				      const struct block *block, uint32_t number, bool taken,
				      enum output output)
{
	if (output == OUTPUT_PATH) {
		*writer->path++ = counter_of_outcome(number, taken);
		writer->instructions += block->instructions;
		return;
	}

	struct element *element = writer->element++;
	struct tw_range *range = &element->info.range;

	element->info.kind = TW_ELEMENT_RANGE;
	element->info.tid = follower->attribution.tid;
	element->info.offset = writer->offset;
	element->info.run = &follower->run->info;
	element->info.unit = &follower->unit->info;
	element->context = follower->context;
	element->number = counter_of_outcome(number, taken);
	range->start = follower->base + block->offset;
	range->end = range->start + block->size;
	range->binary = writer->section->binary;
	range->binary_start = writer->section->address + block->offset;
	range->instructions = block->instructions;
	range->isa = block->isa;
	range->waypoint = block->waypoint;
	range->last_size = block->last_size;
	range->branch_flags = block->branch_flags;
	range->taken = taken & is_branch(block->waypoint);
}

static ALWAYS_INLINE void drop_atom(struct atom_word *word, uint64_t *offset)
{
	*offset += word->packet_ends & 1;
	word->packet_ends >>= 1;
	word->atoms >>= 1;
}

/* The hot loop. Atoms are hard to predict, so no branch here depends on one. */
static ALWAYS_INLINE void follow_links(struct follower *follower, struct atom_word *word,
				       enum output output)
{
	const struct block *blocks = blocks_of(follower)->all.items;
	const uint8_t pushing =
		follower->config.return_stack && !follower->state.after_sync ? TW_BRANCH_CALL : 0;
	struct writer writer = writer_of(follower);
	uint32_t number = follower->block;

	do {
		const struct block *block = &blocks[number];
		uint32_t next = block->next[word->atoms & 1];

		/* Blocks lie in the order in which they first ran. */
		PREFETCH_LINES_AFTER(block, 2);
		if (UNLIKELY(next < FIRST_BLOCK)) {
			if (next == LINK_UNKNOWN)
				next = blocks_make_link(blocks_of(follower), number,
							word->atoms & 1);
			if (next == LINK_OUTSIDE)
				break;
			blocks = blocks_of(follower)->all.items;
			block = &blocks[number];
		}
		if (UNLIKELY(block->branch_flags & pushing) && word->atoms & 1)
			push_return(follower,
				    block_fall_through(block, follower->base + block->offset));
		write_block(&writer, follower, block, number, word->atoms & 1, output);
		number = next;
		drop_atom(word, &writer.offset);
	} while (word->atoms != ATOMS_NONE);
	writer_store(&writer, follower, output);
	follower->block = number;
	follower->state.pc_state = PC_WALKED;
	follower->state.position = block_position(follower);
}

/* Takes an atom at the follower's block that needs more than a link. */
static ALWAYS_INLINE void pass_block(struct follower *follower, bool taken, enum output output)
{
	const struct block *block = block_of(follower);
	struct writer writer = writer_of(follower);

	if (UNLIKELY(!block_allows_atom(block, taken) || block->waypoint == TW_WAYPOINT_WAIT)) {
		walk_to_waypoint(follower, taken);
		return;
	}
	write_block(&writer, follower, block, follower->block, taken, output);
	writer_store(&writer, follower, output);
	leave(follower, block, follower->state.position, block_waypoint(blocks_of(follower), block),
	      taken);
	if (follower->state.pc_state == PC_AFTER_BRANCH)
		return;
	follower->block = NO_BLOCK;
	follower->has_left_section = true;
}

NEVER_INLINE bool follower_regain_position(struct follower *follower)
{
	follower_pop_target(follower);
	if (can_walk(follower))
		return true;
	if (!follower->state.awaits_sync)
		lose_position(follower);
	return false;
}

/* Makes room for a range from each atom, whatever other elements come between. */
static ALWAYS_INLINE bool reserve_ranges(struct follower *follower, uint64_t atoms)
{
	if (LIKELY(ARRAY_RESERVE(&follower->thread->elements, atoms_count(atoms))))
		return true;
	follower->thread->status = TW_ENOMEM;
	return false;
}

static ALWAYS_INLINE void follow_word(struct follower *follower, struct atom_word word,
				      enum output output)
{
	for (; word.atoms != ATOMS_NONE; drop_atom(&word, &follower->offset)) {
		if (UNLIKELY(!can_walk(follower)) && !follower_regain_position(follower))
			return;
		if (!follower->block)
			find_block(follower, follower->state.position);
		if (UNLIKELY(!follower->block)) {
			walk_to_waypoint(follower, word.atoms & 1);
			continue;
		}
		if (output == OUTPUT_RANGES && !reserve_ranges(follower, word.atoms))
			return;
		follow_links(follower, &word, output);
		if (word.atoms == ATOMS_NONE)
			return;
		pass_block(follower, word.atoms & 1, output);
	}
}

static NEVER_INLINE void follow_word_to_path(struct follower *follower, struct atom_word word)
{
	follow_word(follower, word, OUTPUT_PATH);
}

static NEVER_INLINE void follow_word_to_ranges(struct follower *follower, struct atom_word word)
{
	follow_word(follower, word, OUTPUT_RANGES);
}

static ALWAYS_INLINE void follow_any_word(struct follower *follower, struct atom_word word)
{
	if (follower_makes_ranges(follower))
		follow_word_to_ranges(follower, word);
	else
		follow_word_to_path(follower, word);
}

void follow_atoms(struct follower *follower, uint64_t atoms)
{
	follow_any_word(follower, (struct atom_word){ atoms, 0 });
}

/* Takes the packets from *number on that fit in a word, and lie side by side in the file. */
static ALWAYS_INLINE struct atom_word take_packets(const struct segment_batch *batch,
						   const struct flow_segment *segment,
						   uint64_t *packets, uint32_t *number)
{
	const uint32_t split = (uint32_t)FIELD_GET(PLACE_SPLIT, segment->place);
	const uint32_t in_step =
		source_buffer_in_step(batch->buffer, segment_packet_index(batch, segment, *number));
	const uint32_t end = MIN(*number + MIN(in_step, MAX_SEGMENT_PACKETS),
				 *number < split ? split : UINT32_MAX);
	struct atom_word word = { ATOMS_NONE, 0 };
	uint32_t count = 0;

	do {
		uint64_t more = batch->atoms_of_packet[(uint8_t)*packets];

		/* The mark of each packet's end is taken off by the next. */
		word.atoms += (more - 1) << count;
		count += atoms_count(more);
		word.packet_ends |= BIT(count);
		*packets >>= 8;
	} while (++*number < end && *packets && count + MAX_PACKET_ATOMS < 64);
	word.packet_ends >>= 1;
	return word;
}

void walk_segment(struct follower *follower, const struct segment_batch *batch,
		  const struct flow_segment *segment, uint64_t target)
{
	const uint32_t count = segment_packet_count(segment->atoms);
	uint64_t packets = segment->atoms & SEGMENT_PACKETS;

	follower->thread->stats.segments_walked++;
	if (UNLIKELY(batch->reparse)) {
		batch->reparse(follower, batch, segment);
		return;
	}
	if (!(segment->atoms & SEGMENT_OPEN))
		packets |= (uint64_t)batch->implied_packet << 8 * count;
	for (uint32_t number = 0; packets;) {
		follower->offset = source_buffer_offset(
			batch->buffer, segment_packet_index(batch, segment, number));
		follow_any_word(follower, take_packets(batch, segment, &packets, &number));
	}
	if (segment->atoms & SEGMENT_OPEN || UNLIKELY(follower->state.awaits_sync))
		return;
	follower->offset =
		source_buffer_offset(batch->buffer, segment_packet_index(batch, segment, count));
	follow_address(follower, target);
}
