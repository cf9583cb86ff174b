#include "decoder/counts/sprint.h"

enum {
	/* The memo begins with no more than one huge page. */
	MAX_FIRST_MEMO_SIZE = 1 << 16,
	MIN_MEMO_SIZE = 1 << 8,
	TRACE_BYTES_PER_MEMO_ENTRY = 32,
	/* A step has at least a byte, so its 32-bit count cannot overflow in this many. */
	BYTES_PER_FLUSH = 1 << 30,
};

_Static_assert((int)PLAN_READS <= (int)LANE_SLACK, "a plan reads past the end of a lane");

/* Where the steps so far have led. */
struct footing {
	uint64_t position;
	uint32_t mode; /* of the next step */
};

/* One sprint. */
struct race {
	struct sprinter *sprinter;
	struct flow *flow;
	struct lane *lane;
	struct footing footing;
	uint32_t mode; /* of its steps, unless they come after a branch or are open */
	uint32_t weight;
	bool stopped;
};

bool sprinter_init(struct sprinter *sprinter, struct workspace *workspace, uint64_t trace_size)
{
	const struct tuning *tuning = &workspace->capture->tuning;
	size_t size = MIN_MEMO_SIZE;

	while (size < MAX_FIRST_MEMO_SIZE && size * TRACE_BYTES_PER_MEMO_ENTRY < trace_size)
		size *= 2;
	batch_init(&sprinter->batch, tuning->portable);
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

/* Takes a closed step that begins where there is no code. False if it is not such a one. */
static bool lose_step(struct race *race, const struct step *step, size_t number)
{
	uint64_t address = step->start & ~POSITION_THUMB;
	const struct region *region =
		blocks_region(race->sprinter->memo.counts.blocks, scope_of(race), address);
	struct unreadable_steps *lost;

	if (region->section || !step->atoms)
		return false;
	if (race->weight) {
		lost = unreadable_steps_of(race->sprinter, region->binary);
		if (!lost)
			return false;
		if (!lost->count++) {
			const struct batch *batch = &race->sprinter->batch;
			const uint8_t *bytes = batch->bytes + batch_locate(batch, number);

			lost->offset =
				lane_offset(race->lane, (uint32_t)(bytes - race->lane->bytes));
			lost->address = address;
		}
	}
	follower_lose_stack(&race->flow->follower);
	return true;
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

/* Takes a closed step that is not in its first place. */
static NEVER_INLINE bool miss(struct race *race, uint64_t start, uint32_t mode, size_t number)
{
	struct batch *batch = &race->sprinter->batch;
	struct step step = { start, batch->atoms[number], batch_addresses(batch)[number], mode,
			     race->weight };

	return memo_miss(&race->sprinter->memo, batch->places[number], &step,
			 &race->flow->follower.state.stack) ||
	       lose_step(race, &step, number);
}

/* Does a step with the right key fit the return stack too? If so, the stack is worked. */
static ALWAYS_INLINE bool fits_stack(struct race *race, const struct step *step, bool uses_stack)
{
	struct return_stack *stack = &race->flow->follower.state.stack;

	if (!uses_stack)
		return true;

	const struct stack_effect *effect = memo_effect(&race->sprinter->memo, step);

	if (!effect_applies(effect, stack))
		return false;
	effect_apply(effect, stack);
	return true;
}

/* The next step begins where this one ends, which only the memo knows: these go one at a time. */
static ALWAYS_INLINE bool count_open_step(struct race *race, struct memo_hash hash,
					  struct footing *footing, uint64_t atoms, bool uses_stack)
{
	uint32_t mode = footing->mode | STEP_OPEN;
	struct step *place = memo_place(hash, footing->position, atoms, 0);
	const struct step *step = place;

	if (LIKELY(step->start == footing->position && step->atoms == atoms &&
		   (step->mode & ~STEP_ENDS_AFTER_BRANCH) == mode &&
		   fits_stack(race, step, uses_stack)))
		place->count += race->weight;
	else
		step = memo_miss(&race->sprinter->memo, place,
				 &(struct step){ footing->position, atoms, 0, mode, race->weight },
				 &race->flow->follower.state.stack);
	if (!step)
		return false;
	footing->position = step->end;
	footing->mode = race->mode | (uint32_t)FIELD_GET(STEP_ENDS_AFTER_BRANCH, step->mode);
	return true;
}

static ALWAYS_INLINE bool count_closed_step(struct race *race, struct batch *batch,
					    struct footing *footing, size_t number, uint32_t weight,
					    bool uses_stack)
{
	struct step *step = batch->places[number];
	uint64_t address = batch_addresses(batch)[number];

	if (uses_stack)
		__builtin_prefetch(memo_effect(&race->sprinter->memo,
					       batch->places[number + BATCH_LOOK_AHEAD]));
	if (LIKELY(step->start == footing->position && step->atoms == batch->atoms[number] &&
		   step->end == address && step->mode == footing->mode &&
		   fits_stack(race, step, uses_stack)))
		step->count += weight;
	else if (!miss(race, footing->position, footing->mode, number))
		return false;
	footing->position = address;
	return true;
}

/* Counts closed steps from one number up to another, and returns how far it got. */
static ALWAYS_INLINE size_t count_closed_steps(struct race *race, struct memo_hash hash,
					       struct footing *footing, size_t number, size_t limit,
					       bool uses_stack)
{
	struct batch *batch = &race->sprinter->batch;
	const uint32_t weight = race->weight;

	/* The first follows an open step or none, so its place was a guess. */
	batch->places[number] = memo_place(hash, footing->position, batch->atoms[number],
					   batch_addresses(batch)[number]);
	if (!count_closed_step(race, batch, footing, number, weight, uses_stack))
		return number;
	footing->mode = race->mode;
	while (++number < limit &&
	       count_closed_step(race, batch, footing, number, weight, uses_stack))
		;
	return number;
}

/*
 * Counts the batch, and returns how many closed steps that was. If a step needs the general path,
 * the sprint stops, and *at goes back to it.
 */
static ALWAYS_INLINE size_t count_batch(struct race *race, size_t *at, bool uses_stack)
{
	const struct batch *batch = &race->sprinter->batch;
	const struct memo_hash hash = memo_hash_of(&race->sprinter->memo, race->mode);
	const struct open_step *open = batch->open;
	const struct open_step *last = open + batch->open_count;
	struct footing footing = race->footing;
	size_t done = 0;

	do {
		if (done < open->before)
			done = count_closed_steps(race, hash, &footing, done, open->before,
						  uses_stack);
	} while (done == open->before && open < last &&
		 count_open_step(race, hash, &footing, open->atoms, uses_stack) && ++open);
	race->footing = footing;
	race->stopped = done < open->before || open < last;
	if (race->stopped)
		*at = done < open->before ? batch_locate(batch, done) : open->at;
	return done;
}

static NEVER_INLINE size_t count_batch_with_stack(struct race *race, size_t *at)
{
	return count_batch(race, at, true);
}

static NEVER_INLINE size_t count_batch_without_stack(struct race *race, size_t *at)
{
	return count_batch(race, at, false);
}

/* Takes the steps of the window from at to end, and the packet that ends them if it can. */
static size_t take_window(struct race *race, size_t at, size_t end)
{
	struct batch *batch = &race->sprinter->batch;
	struct parser *parser = &race->flow->state.parser;
	const uint64_t *addresses = batch_addresses(batch);

	at = batch_parse(batch, &(struct batch_request){ &race->sprinter->memo,
							 &race->flow->follower.config, parser,
							 race->mode, at, end });
	addresses += race->mode & STEP_RETURN_STACK ? count_batch_with_stack(race, &at)
						    : count_batch_without_stack(race, &at);
	for (ptrdiff_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		parser->history[i] = addresses[-1 - i];
	return race->stopped || at >= end ? at : at + take_measurement(race, batch->bytes + at);
}

static void run(struct race *race)
{
	struct batch *batch = &race->sprinter->batch;
	struct lane *lane = race->lane;
	const uint8_t *next = lane->bytes + lane->at;
	const uint8_t *last = lane->bytes + lane->size - MAX_STEP_SIZE;

	while (next < last && !race->stopped) {
		if (!batch->bytes || next >= batch->bytes + PLAN_SIZE)
			batch_plan(batch, next);
		memo_grow_if_crowded(&race->sprinter->memo);
		next = batch->bytes + take_window(race, (size_t)(next - batch->bytes),
						  MIN((size_t)(last - batch->bytes), PLAN_SIZE));
	}
	lane->at = (uint32_t)(next - lane->bytes);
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
		.mode = (uint32_t)(FIELD_PREP(STEP_SCOPE, follower->scope) |
				   FIELD_PREP(STEP_RETURN_STACK, follower->config.return_stack) |
				   FIELD_PREP(STEP_M_PROFILE, follower->config.m_profile)),
		.weight = follower->wanted ? (uint32_t)weight : 0,
	};

	if (follower->config.return_stack && !memo_allow_return_stack(memo))
		return TW_ENOMEM;
	race.footing = (struct footing){ follower->state.position, race.mode };
	run(&race);
	follower_move_to(follower, step_position(race.mode, race.footing.position));
	if (race.footing.mode & STEP_AFTER_BRANCH)
		follower_await_target(follower, blocks_at(memo->counts.blocks, scope_of(&race),
							  follower->state.position));
	sprinter->bytes_since_flush += lane->at - began;
	if (sprinter->bytes_since_flush >= BYTES_PER_FLUSH) {
		sprinter->bytes_since_flush = 0;
		memo_flush(memo);
	}
	return TW_OK;
}
