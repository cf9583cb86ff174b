#include "decoder/counts/sprint.h"

enum {
	/* 4 MiB. A compiler's trace has some 80,000 distinct steps, an interpreter's half that. */
	MAX_MEMO_SIZE = 1 << 17,
	MIN_MEMO_SIZE = 1 << 8,
	TRACE_BYTES_PER_MEMO_ENTRY = 32,
	/* A step has at least a byte, so its 32-bit count cannot overflow in this many. */
	BYTES_PER_FLUSH = 1 << 30,
};

_Static_assert((int)PLAN_READS <= (int)LANE_SLACK, "a plan reads past the end of a lane");

/* Every form of address as one sum, so that no branch depends on the form. */
struct address_forms {
	uint64_t times_4[FORM_COUNT]; /* masks of the payload */
	uint64_t times_2[FORM_COUNT];
	uint64_t times_1[FORM_COUNT];
	uint64_t thumb[FORM_COUNT];
	uint64_t kept[2][FORM_COUNT]; /* a mask of the history's entry, for AArch32 and AArch64 */
	int64_t entry[FORM_COUNT];    /* counted back from the newest */
	uint64_t atoms[MAX_STEP_ATOM_PACKETS + 2]; /* a mask of so many bytes */
};

#define FORM(header) ((header) % FORM_COUNT)
#define MATCH	     FORM(ETM_ADDRESS_MATCH)
#define SHORT	     FORM(ETM_ADDRESS_SHORT)
#define SHORT_2	     FORM_SHORT_IS0_TWO_BYTES
#define LONG_32	     FORM(ETM_ADDRESS_32)
#define LONG_64	     FORM(ETM_ADDRESS_64)
#define LOW_32	     GENMASK(31, 0)
#define ABOVE(bit)   GENMASK(63, (bit) + 1)

/* clang-format off */
#define KEPT(by_32_bit_forms) {								\
	[MATCH] = UINT64_MAX, [MATCH + 1] = UINT64_MAX, [MATCH + 2] = UINT64_MAX,	\
	[SHORT] = ABOVE(8), [SHORT + 1] = ABOVE(7),					\
	[SHORT_2] = ABOVE(16), [SHORT_2 + 1] = ABOVE(15),				\
	[LONG_32] = (by_32_bit_forms), [LONG_32 + 1] = (by_32_bit_forms) }

static const struct address_forms forms = {
	.times_4 = { [SHORT] = ADDRESS_LOW, [SHORT_2] = ADDRESS_LOW,
		     [LONG_32] = ADDRESS_LOW, [LONG_64] = ADDRESS_LOW },
	.times_2 = { [SHORT + 1] = ADDRESS_LOW,
		     [SHORT_2] = ADDRESS_SHORT_HIGH, [SHORT_2 + 1] = ADDRESS_LOW,
		     [LONG_32] = ADDRESS_IS0_MIDDLE, [LONG_32 + 1] = ADDRESS_LOW,
		     [LONG_64] = ADDRESS_IS0_MIDDLE, [LONG_64 + 1] = ADDRESS_LOW },
	.times_1 = { [SHORT_2 + 1] = ADDRESS_SHORT_HIGH,
		     [LONG_32] = ADDRESS_IS0_HIGH & LOW_32, [LONG_32 + 1] = ADDRESS_IS1_HIGH & LOW_32,
		     [LONG_64] = ADDRESS_IS0_HIGH, [LONG_64 + 1] = ADDRESS_IS1_HIGH },
	.thumb = { [SHORT + 1] = 1, [SHORT_2 + 1] = 1, [LONG_32 + 1] = 1, [LONG_64 + 1] = 1 },
	.kept = { KEPT(0), KEPT(ABOVE(31)) },
	.entry = { [MATCH + 1] = -1, [MATCH + 2] = -2 },
	.atoms = { 0, GENMASK(7, 0), GENMASK(15, 0), GENMASK(23, 0), GENMASK(31, 0),
		   GENMASK(39, 0), GENMASK(47, 0), GENMASK(55, 0), GENMASK(63, 0) },
};
/* clang-format on */

/* One sprint. */
struct race {
	struct sprinter *sprinter;
	struct flow *flow;
	struct lane *lane;
	uint64_t position;
	uint32_t mode; /* of the next step */
	uint32_t weight;
	bool stopped;
};

bool sprinter_init(struct sprinter *sprinter, struct workspace *workspace, uint64_t trace_size)
{
	const struct tuning *tuning = &workspace->capture->tuning;
	size_t size = MIN_MEMO_SIZE;

	while (size < MAX_MEMO_SIZE && size * TRACE_BYTES_PER_MEMO_ENTRY < trace_size)
		size *= 2;
#ifdef __x86_64__
	sprinter->use_avx2 = !tuning->portable && __builtin_cpu_supports("avx2") &&
			     __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#endif
	return memo_init(&sprinter->memo, &workspace->blocks,
			 tuning->memo_size ? tuning->memo_size : size);
}

void sprinter_free(struct sprinter *sprinter)
{
	memo_free(&sprinter->memo);
}

static uint32_t scope_of(const struct race *race)
{
	return (uint32_t)FIELD_GET(STEP_SCOPE, race->mode);
}

static struct unreadable_steps *unreadable_steps_of(struct sprinter *sprinter,
						    const struct tw_binary *binary)
{
	for (uint32_t i = 0; i < sprinter->unreadable_count; i++)
		if (sprinter->unreadable[i].binary == binary)
			return &sprinter->unreadable[i];
	if (sprinter->unreadable_count == MAX_UNREADABLE_BINARIES)
		return NULL;
	sprinter->unreadable[sprinter->unreadable_count] =
		(struct unreadable_steps){ .binary = binary };
	return &sprinter->unreadable[sprinter->unreadable_count++];
}

/* Takes a step that begins where there is no code. False if it is not such a one. */
static bool lose_step(struct race *race, const struct step *step, const uint8_t *bytes)
{
	uint64_t address = step->start & ~POSITION_THUMB;
	const struct region *region =
		blocks_region(race->sprinter->memo.blocks, scope_of(race), address);
	struct unreadable_steps *lost;

	if (region->section || !step->atoms)
		return false;
	if (race->weight) {
		lost = unreadable_steps_of(race->sprinter, region->binary);
		if (!lost)
			return false;
		if (!lost->count++) {
			lost->offset =
				lane_offset(race->lane, (uint32_t)(bytes - race->lane->bytes));
			lost->address = address;
		}
	}
	follower_lose_stack(&race->flow->follower);
	return true;
}

static NEVER_INLINE bool miss(struct race *race, uint64_t start, uint64_t atoms, uint64_t end,
			      uint32_t mode, const uint8_t *bytes)
{
	struct step step = { start, atoms, end, mode, race->weight };

	return memo_miss(&race->sprinter->memo, &step, &race->flow->follower.state.stack) ||
	       lose_step(race, &step, bytes);
}

/* The size of a cycle count that changes no state, whatever it holds. 0 for any other packet. */
static ALWAYS_INLINE size_t cycle_count_size(const uint8_t *bytes, const struct etm_config *config)
{
	uint8_t header = bytes[0];

	if (header >= ETM_CYCLES_F3 && header < ETM_DATA_SYNC)
		return 1;
	if (header == ETM_CYCLES_F2)
		return 2;
	if (header != ETM_CYCLES_F1 || config->cycle_counts_commit ||
	    bytes[1] & bytes[2] & VARINT_MORE)
		return 0;
	return bytes[1] & VARINT_MORE ? 3 : 2;
}

/* Takes a packet that says nothing of the path, and returns its size. Any other stops the sprint.
 */
static NEVER_INLINE size_t take_measurement(struct race *race, const uint8_t *bytes)
{
	struct follower *follower = &race->flow->follower;
	struct parser parser = race->flow->state.parser;
	bool wanted = follower->wanted;
	struct tw_packet packet;

	race->stopped = true;
	if ((bytes[0] & ~TIMESTAMP_HAS_CYCLES) != ETM_TIMESTAMP &&
	    (bytes[0] < ETM_CYCLES_F2 || bytes[0] >= ETM_CYCLES_F3))
		return 0;
	if (!etm_parse(&parser, &follower->config, bytes, MAX_STEP_SIZE, false, &packet) ||
	    packet.kind == TW_PACKET_BAD)
		return 0;
	race->flow->state.parser.timestamp = parser.timestamp;
	if (packet.kind == TW_PACKET_TIMESTAMP && follower_heeds_timestamps(follower))
		follower_set_timestamp(follower, packet.value);
	race->stopped = follower->scope != scope_of(race) || follower->wanted != wanted;
	return packet.size;
}

static ALWAYS_INLINE bool hits(const struct memo *memo, size_t place, struct return_stack *stack,
			       bool uses_stack)
{
	if (!uses_stack)
		return true;
	if (!effect_applies(&memo->effects[place], stack))
		return false;
	effect_apply(&memo->effects[place], stack);
	return true;
}

/* Takes atoms that no address follows, and a measurement after them. Returns how many bytes. */
static ALWAYS_INLINE size_t take_open_step(struct race *race, const uint8_t *bytes, bool uses_stack)
{
	struct memo *memo = &race->sprinter->memo;
	struct return_stack *stack = &race->flow->follower.state.stack;
	uint64_t word = load_le64(bytes);
	/* An atom's header has both of its top bits set. */
	uint64_t others = ~(word & word << 1) & UINT64_C(0x8080808080808080);
	size_t count = others ? (size_t)__builtin_ctzll(others) / 8 : sizeof(word);
	size_t size;

	if (count) {
		uint64_t atoms = word & forms.atoms[count];
		uint32_t mode = race->mode | STEP_OPEN;
		size_t place = memo_place(memo->mask, race->position, atoms, 0, mode,
					  uses_stack ? stack_top(stack) : 0);
		const struct step *step = &memo->steps[place];

		if (LIKELY(step->start == race->position && step->atoms == atoms &&
			   (step->mode & ~STEP_ENDS_AFTER_BRANCH) == mode &&
			   hits(memo, place, stack, uses_stack)))
			memo->steps[place].count += race->weight;
		else
			step = memo_miss(
				memo,
				&(struct step){ race->position, atoms, 0, mode, race->weight },
				stack);
		race->stopped = !step;
		if (!step)
			return 0;
		race->position = step->end;
		race->mode = (uint32_t)((race->mode & ~STEP_AFTER_BRANCH) |
					FIELD_GET(STEP_ENDS_AFTER_BRANCH, step->mode));
	}
	if (!others)
		return count;
	size = cycle_count_size(bytes + count, &race->flow->follower.config);
	if (size || count)
		return count + size;
	return take_measurement(race, bytes);
}

/* The address of a packet. newest points to the end of the history. */
static ALWAYS_INLINE uint64_t address_of(const uint8_t *packet, size_t form, const uint64_t *newest,
					 bool aarch64)
{
	uint64_t payload = load_le64(packet + 1);
	uint64_t sent = (payload & forms.times_4[form]) * 4 + (payload & forms.times_2[form]) * 2 +
			(payload & forms.times_1[form]) + forms.thumb[form];

	return sent | (newest[forms.entry[form]] & forms.kept[aarch64][form]);
}

/*
 * The hot loop: takes the steps that begin in the plan from at to end, and returns where it
 * stopped. A step's key needs nothing of the code or of the memo, so the processor works on
 * several steps at once and their cache misses overlap.
 */
static ALWAYS_INLINE size_t take_steps(struct race *race, size_t at, size_t end, bool uses_stack,
				       bool aarch64)
{
	struct sprinter *sprinter = race->sprinter;
	struct return_stack *stack = &race->flow->follower.state.stack;
	uint64_t *history = race->flow->state.parser.history;
	uint64_t *newest = &sprinter->addresses[ETM_ADDRESS_HISTORY - 1];
	const uint8_t *bytes = sprinter->planned;
	const uint32_t usual_mode = (uint32_t)(race->mode & ~STEP_AFTER_BRANCH);
	const uint32_t weight = race->weight;
	uint64_t position = race->position;
	uint32_t mode = race->mode;

	for (ptrdiff_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		newest[-i] = history[i];
	while (at < end) {
		size_t size = sprinter->plan.sizes[at];

		if (UNLIKELY(size > MAX_STEP_SIZE)) {
			race->position = position;
			race->mode = mode;
			at += take_open_step(race, bytes + at, uses_stack);
			position = race->position;
			mode = race->mode;
			if (race->stopped)
				break;
			continue;
		}

		size_t count = sprinter->plan.atom_packets[at];
		uint64_t atoms = load_le64(bytes + at) & forms.atoms[count];
		uint64_t address = address_of(bytes + at + count, sprinter->plan.forms[at + count],
					      newest, aarch64);
		size_t place = memo_place(sprinter->memo.mask, position, atoms, address, mode,
					  uses_stack ? stack_top(stack) : 0);
		struct step *step = &sprinter->memo.steps[place];

		if (LIKELY(step->start == position && step->atoms == atoms &&
			   step->end == address && step->mode == mode &&
			   hits(&sprinter->memo, place, stack, uses_stack))) {
			step->count += weight;
		} else if (!miss(race, position, atoms, address, mode, bytes + at)) {
			race->stopped = true;
			break;
		}
		position = *++newest = address;
		mode = usual_mode;
		at += size;
	}
	for (ptrdiff_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		history[i] = newest[-i];
	race->position = position;
	race->mode = mode;
	return at;
}

static ALWAYS_INLINE void run(struct race *race)
{
	struct sprinter *sprinter = race->sprinter;
	struct lane *lane = race->lane;
	const uint8_t *next = lane->bytes + lane->at;
	const uint8_t *last = lane->bytes + lane->size - MAX_STEP_SIZE;
	bool uses_stack = race->mode & STEP_RETURN_STACK;
	bool aarch64 = race->flow->state.parser.aarch64;

	while (next < last && !race->stopped) {
		if (!sprinter->planned || next >= sprinter->planned + PLAN_SIZE) {
			plan_make(&sprinter->plan, next);
			sprinter->planned = next;
		}

		size_t at = (size_t)(next - sprinter->planned);
		size_t end = MIN((size_t)(last - sprinter->planned), PLAN_SIZE);

		/* Constants make a loop of its own for each of the common cases. */
		if (uses_stack)
			at = take_steps(race, at, end, true, aarch64);
		else if (aarch64)
			at = take_steps(race, at, end, false, true);
		else
			at = take_steps(race, at, end, false, false);
		next = sprinter->planned + at;
	}
	lane->at = (uint32_t)(next - lane->bytes);
}

static void run_portable(struct race *race)
{
	run(race);
}

#ifdef __x86_64__
__attribute__((target("avx2,bmi,bmi2")))
#endif
static void
run_avx2(struct race *race)
{
	run(race);
}

enum tw_status sprint(struct sprinter *sprinter, struct flow *flow, struct lane *lane,
		      uint64_t weight)
{
	struct follower *follower = &flow->follower;
	struct memo *memo = &sprinter->memo;
	uint32_t began = lane->at;
	struct race race = {
		.sprinter = sprinter,
		.flow = flow,
		.lane = lane,
		.position = follower->state.position,
		.mode = (uint32_t)(FIELD_PREP(STEP_SCOPE, follower->scope) |
				   FIELD_PREP(STEP_RETURN_STACK, follower->config.return_stack) |
				   FIELD_PREP(STEP_M_PROFILE, follower->config.m_profile)),
		.weight = follower->wanted ? (uint32_t)weight : 0,
	};

	if (follower->config.return_stack && !memo_allow_return_stack(memo))
		return TW_ENOMEM;
	(sprinter->use_avx2 ? run_avx2 : run_portable)(&race);
	race.position = step_position(race.mode, race.position);
	follower_move_to(follower, race.position);
	if (race.mode & STEP_AFTER_BRANCH)
		follower_await_target(follower,
				      blocks_at(memo->blocks, scope_of(&race), race.position));
	sprinter->bytes_since_flush += lane->at - began;
	if (sprinter->bytes_since_flush < BYTES_PER_FLUSH)
		return TW_OK;
	sprinter->bytes_since_flush = 0;
	return memo_flush(memo);
}
