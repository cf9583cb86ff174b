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
static bool lose_step(struct race *race, const struct step *step, size_t at)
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
			lost->offset = lane_offset(race->lane, (uint32_t)(race->sprinter->planned +
									  at - race->lane->bytes));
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
static NEVER_INLINE bool miss(struct race *race, uint64_t start, uint32_t mode, size_t index)
{
	struct batch *batch = &race->sprinter->batch;
	struct step step = { start, batch->atoms[index], batch_addresses(batch)[index], mode,
			     race->weight };

	return memo_miss(&race->sprinter->memo, &step, &race->flow->follower.state.stack) ||
	       lose_step(race, &step, batch->at[index]);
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
static ALWAYS_INLINE bool count_open_step(struct race *race, uint64_t atoms, bool uses_stack)
{
	struct memo *memo = &race->sprinter->memo;
	uint32_t mode = race->mode | STEP_OPEN;
	struct step *place = memo_place(memo, race->position, atoms, 0, mode);
	const struct step *step = place;

	if (LIKELY(step->start == race->position && step->atoms == atoms &&
		   (step->mode & ~STEP_ENDS_AFTER_BRANCH) == mode &&
		   fits_stack(race, step, uses_stack)))
		place->count += race->weight;
	else
		step = memo_miss(memo,
				 &(struct step){ race->position, atoms, 0, mode, race->weight },
				 &race->flow->follower.state.stack);
	if (!step)
		return false;
	race->position = step->end;
	race->mode = (uint32_t)((race->mode & ~STEP_AFTER_BRANCH) |
				FIELD_GET(STEP_ENDS_AFTER_BRANCH, step->mode));
	return true;
}

/* Counts closed steps from one number up to another, and returns how far it got. */
static ALWAYS_INLINE size_t count_closed_steps(struct race *race, size_t index, size_t limit,
					       bool uses_stack)
{
	struct batch *batch = &race->sprinter->batch;
	const uint64_t *addresses = batch_addresses(batch);
	const uint32_t usual_mode = (uint32_t)(race->mode & ~STEP_AFTER_BRANCH);
	const uint32_t weight = race->weight;
	uint64_t position = race->position;
	uint32_t mode = race->mode;

	if (index < limit)
		batch->places[index] = memo_place(&race->sprinter->memo, position,
						  batch->atoms[index], addresses[index], mode);
	for (; index < limit; index++) {
		struct step *step = batch->places[index];

		if (LIKELY(step->start == position && step->atoms == batch->atoms[index] &&
			   step->end == addresses[index] && step->mode == mode &&
			   fits_stack(race, step, uses_stack)))
			step->count += weight;
		else if (!miss(race, position, mode, index))
			break;
		position = addresses[index];
		mode = usual_mode;
	}
	race->position = position;
	race->mode = mode;
	return index;
}

/*
 * Counts the batch, and returns how many closed steps that was. If a step needs the general path,
 * the sprint stops, and *at goes back to it.
 */
static ALWAYS_INLINE size_t count_batch(struct race *race, size_t *at, bool uses_stack)
{
	const struct batch *batch = &race->sprinter->batch;
	size_t done = 0;

	for (const struct open_step *open = batch->open;; open++) {
		done = count_closed_steps(race, done, open->before, uses_stack);
		if (done == open->before && open == batch->open + batch->open_count)
			return done;
		if (done < open->before || !count_open_step(race, open->atoms, uses_stack)) {
			*at = done < open->before ? batch->at[done] : open->at;
			race->stopped = true;
			return done;
		}
	}
}

/* Takes the steps of a window, and the packet that ends them if it can. */
static ALWAYS_INLINE void take_window(struct race *race, struct window *window)
{
	struct batch *batch = &race->sprinter->batch;
	uint64_t *history = race->flow->state.parser.history;
	uint64_t *addresses = batch_addresses(batch);

	for (ptrdiff_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		addresses[-1 - i] = history[i];
	batch_parse(batch, window, &race->sprinter->memo,
		    (uint32_t)(race->mode & ~STEP_AFTER_BRANCH));
	/* The constants make a loop of its own for each case. */
	addresses += race->mode & STEP_RETURN_STACK ? count_batch(race, &window->at, true)
						    : count_batch(race, &window->at, false);
	for (ptrdiff_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		history[i] = addresses[-1 - i];
	if (!race->stopped && window->at < window->end)
		window->at += take_measurement(race, window->bytes + window->at);
}

static ALWAYS_INLINE void run(struct race *race)
{
	struct sprinter *sprinter = race->sprinter;
	struct lane *lane = race->lane;
	const uint8_t *next = lane->bytes + lane->at;
	const uint8_t *last = lane->bytes + lane->size - MAX_STEP_SIZE;

	while (next < last && !race->stopped) {
		if (!sprinter->planned || next >= sprinter->planned + PLAN_SIZE) {
			plan_make(&sprinter->plan, next);
			sprinter->planned = next;
		}

		struct window window = {
			.bytes = sprinter->planned,
			.plan = &sprinter->plan,
			.forms = &address_forms[race->flow->state.parser.aarch64],
			.config = &race->flow->follower.config,
			.at = (size_t)(next - sprinter->planned),
			.end = MIN((size_t)(last - sprinter->planned), PLAN_SIZE),
		};

		take_window(race, &window);
		next = window.bytes + window.at;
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
