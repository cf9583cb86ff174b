#include "record/emulate/walk.h"

#include "decoder/etm4/fields.h"

#define A64_SYSTEM_MASK	 GENMASK(31, 22)
#define A64_SYSTEM_CLASS UINT32_C(0xd5000000)

enum {
	QEMU_MAX_BLOCK_SIZE = 512 * A64_SIZE,
};

static const struct known_opcode *classify(struct opcode_cache *opcodes, uint32_t opcode)
{
	struct known_opcode *known =
		&opcodes->known[opcode * UINT32_C(0x9e3779b1) >> (32 - OPCODE_CACHE_BITS)];
	uint8_t code[A64_SIZE];
	struct stretch stretch;

	if (LIKELY(known->opcode == opcode))
		return known;
	store_le(code, opcode, sizeof(code));
	if (scanner_scan(opcodes->scanner,
			 &(struct scan_request){ .code = code, .size = sizeof(code), .limit = 1 },
			 &stretch) != TW_OK)
		return NULL;
	*known = (struct known_opcode){ opcode, stretch.displacement, stretch.waypoint,
					stretch.branch_flags };
	return known;
}

/* The instruction of the held block that was the last to begin. */
static uint64_t reached(const struct guest_walk *walk)
{
	return walk->held.address -
	       MIN((uint64_t)walk->not_begun * A64_SIZE, walk->held.address - walk->block_start);
}

static enum walk_result end_in_exception(struct guest_walk *walk, uint16_t type,
					 uint64_t return_address, struct executed_block *range)
{
	*range = (struct executed_block){ walk->range_start, return_address, .exception = type };
	walk->held.address = 0;
	return WALK_RANGE;
}

/* Whether the held block's waypoint can have led to the next block. If so, it ends a range. */
static bool leads_to(const struct guest_walk *walk, const struct known_opcode *last,
		     const struct plugin_report *next, struct executed_block *range)
{
	uint64_t end = walk->held.address + A64_SIZE;
	bool falls_through = next->value == end && (last->branch_flags & TW_BRANCH_CONDITIONAL ||
						    last->waypoint > TW_WAYPOINT_INDIRECT);

	*range = (struct executed_block){ .start = walk->range_start,
					  .end = end,
					  .target = next->value,
					  .waypoint = last->waypoint,
					  .branch_flags = last->branch_flags,
					  .taken = !falls_through };
	/* Where the plugin cannot tell a call of a handler from a signal, that is far likelier. */
	if (last->waypoint == TW_WAYPOINT_INDIRECT)
		return next->kind != REPORT_HANDLER_BLOCK;
	return falls_through ||
	       (last->waypoint == TW_WAYPOINT_DIRECT &&
		next->value == walk->held.address + (uint64_t)(int64_t)last->displacement);
}

/* Apart from these and waypoints, only an instruction that traps ends one of QEMU's blocks. */
static bool ends_without_trap(const struct guest_walk *walk)
{
	uint64_t end = walk->held.address + A64_SIZE;

	return end % GUEST_PAGE_SIZE == 0 || end - walk->block_start == QEMU_MAX_BLOCK_SIZE ||
	       (walk->held.opcode & A64_SYSTEM_MASK) == A64_SYSTEM_CLASS;
}

static void enter_handler(struct guest_walk *walk, struct block_end interrupted)
{
	walk->signal_top = (walk->signal_top + 1) % MAX_NESTED_SIGNALS;
	walk->interrupted[walk->signal_top] = interrupted;
	walk->signal_depth += walk->signal_depth < MAX_NESTED_SIGNALS;
}

static void leave_handler(struct guest_walk *walk)
{
	if (!walk->signal_depth)
		return;
	walk->held = walk->interrupted[walk->signal_top];
	walk->range_start = walk->block_start = walk->held.address;
	walk->signal_top = (walk->signal_top - 1) % MAX_NESTED_SIGNALS;
	walk->signal_depth--;
}

/*
 * A signal that comes straight after a branch hides the branch's outcome until the handler returns.
 * So it is traced as if it had come just before, and the branch is taken up again at sigreturn.
 */
static enum walk_result take_signal(struct guest_walk *walk, const struct known_opcode *last,
				    const struct plugin_report *next, struct executed_block *range)
{
	bool completed = !walk->not_begun && (last->waypoint || ends_without_trap(walk));
	uint16_t fault = walk->not_begun ? EXCEPTION_DATA_FAULT : EXCEPTION_TRAP;

	if (next->kind == REPORT_HANDLER_BLOCK)
		enter_handler(walk, completed ? walk->held : (struct block_end){ 0 });
	return end_in_exception(walk, completed ? EXCEPTION_IRQ : fault, reached(walk), range);
}

static enum walk_result retire(struct guest_walk *walk, struct opcode_cache *opcodes,
			       const struct plugin_report *next, struct executed_block *range)
{
	const struct known_opcode *last = classify(opcodes, walk->held.opcode);

	if (!last)
		return WALK_NO_MEMORY;
	if (LIKELY(!walk->not_begun)) {
		if (last->waypoint ? leads_to(walk, last, next, range)
				   : next->value == walk->held.address + A64_SIZE)
			return last->waypoint ? WALK_RANGE : WALK_GOES_ON;
	}
	/* QEMU starts some atomic instructions again, in a block of their own. */
	if (next->value == reached(walk))
		return WALK_GOES_ON;
	return take_signal(walk, last, next, range);
}

enum walk_result walk_block(struct guest_walk *walk, struct opcode_cache *opcodes,
			    const struct plugin_report *block, struct executed_block *range)
{
	bool from_kernel = !walk->held.address;
	enum walk_result result = from_kernel ? WALK_GOES_ON : retire(walk, opcodes, block, range);

	if (from_kernel && block->kind == REPORT_HANDLER_BLOCK)
		enter_handler(walk, (struct block_end){ 0 });
	if (from_kernel || result == WALK_RANGE)
		walk->range_start = block->value;
	walk->block_start = block->value;
	walk->held = (struct block_end){ block->value + (uint64_t)(block->count - 1) * A64_SIZE,
					 block->word };
	walk->not_begun = 0;
	return result;
}

enum walk_result walk_syscall(struct guest_walk *walk, uint32_t number,
			      struct executed_block *range)
{
	if (!walk->held.address)
		return WALK_GOES_ON;
	end_in_exception(walk, EXCEPTION_CALL, walk->held.address + A64_SIZE, range);
	if (number == GUEST_RT_SIGRETURN)
		leave_handler(walk);
	return WALK_RANGE;
}

enum walk_result walk_end(struct guest_walk *walk, int fatal_signal, struct executed_block *range)
{
	uint16_t type = EXCEPTION_IRQ;

	if (!walk->held.address)
		return WALK_GOES_ON;
	/* A block that ran to its last instruction, a branch, led to where there is no code. */
	if (fatal_signal == SIGSEGV || fatal_signal == SIGBUS)
		type = walk->not_begun || ends_without_trap(walk) ? EXCEPTION_DATA_FAULT
								  : EXCEPTION_INSTRUCTION_FAULT;
	else if (fatal_signal == SIGILL || fatal_signal == SIGTRAP)
		type = EXCEPTION_TRAP;
	return end_in_exception(walk, type, reached(walk), range);
}
