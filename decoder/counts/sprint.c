#include "decoder/counts/sprint.h"

enum {
	/* A compiler's trace has some 80,000 distinct steps, an interpreter's half that. */
	MAX_MEMO_SIZE = 1 << 18,
	MIN_MEMO_SIZE = 1 << 8,
	TRACE_BYTES_PER_STEP = 8,
	MIN_BOOK_SIZE = 16 * 1024,
	/* A step has at least a byte, so its 32-bit count cannot overflow in this many. */
	BYTES_PER_FLUSH = 1 << 30,
};

_Static_assert((int)PLAN_READS <= (int)LANE_SLACK, "a plan reads past the end of a lane");

/* One sprint. */
struct race {
	struct sprinter *sprinter;
	struct flow *flow;
	struct lane *lane;
	struct pace pace;
	bool stopped;
};

/* A power of two from least to most, and at least wanted if that can be. */
static size_t size_for(uint64_t wanted, size_t least, size_t most)
{
	while (least < most && least < wanted)
		least *= 2;
	return least;
}

void sprinter_init(struct sprinter *sprinter, struct workspace *workspace, uint64_t trace_size)
{
	const struct tuning *tuning = &workspace->capture->tuning;
	size_t steps = size_for(trace_size / TRACE_BYTES_PER_STEP, MIN_MEMO_SIZE, MAX_MEMO_SIZE);
	size_t room = size_for(trace_size, MIN_BOOK_SIZE, HUGE_PAGE_SIZE);

	batch_init(&sprinter->stepper.batch, tuning->portable);
	memo_init(&sprinter->stepper.memo, &workspace->blocks,
		  tuning->memo_size ? tuning->memo_size : steps);
	reciter_init(&sprinter->reciter, &sprinter->stepper,
		     tuning->phrase_room ? tuning->phrase_room : room, tuning->portable);
}

void sprinter_free(struct sprinter *sprinter)
{
	reciter_free(&sprinter->reciter);
	memo_free(&sprinter->stepper.memo);
}

static uint32_t scope_of(const struct race *race)
{
	return (uint32_t)FIELD_GET(STEP_SCOPE, race->pace.stance.mode);
}

static struct blocks *blocks_of(const struct race *race)
{
	return &race->flow->follower.workspace->blocks;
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

static uint32_t index_in_lane(const struct race *race, size_t in_window)
{
	return (uint32_t)(race->sprinter->stepper.batch.bytes + in_window - race->lane->bytes);
}

/* Takes the next step if it is a closed one that begins where there is no code. */
static bool lose_step(struct race *race)
{
	struct stepper *stepper = &race->sprinter->stepper;
	struct step step = stepper_peek(stepper, 0);
	uint64_t address = step.start & ~POSITION_THUMB;
	const struct region *region = blocks_region(blocks_of(race), scope_of(race), address);
	struct unreadable_steps *lost;

	if (region->section || step.atoms & STEP_OPEN || !(step.atoms & STEP_PACKETS))
		return false;
	if (race->pace.weight) {
		lost = unreadable_steps_of(race->sprinter, region->binary);
		if (!lost)
			return false;
		if (!lost->count++) {
			lost->offset = lane_offset(race->lane,
						   index_in_lane(race, stepper_locate(stepper)));
			lost->address = address;
		}
	}
	follower_lose_stack(&race->flow->follower);
	stepper->next++;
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

/* Takes the steps from the lane's place to the end of the window, or to a packet that is none. */
static void take_window(struct race *race)
{
	struct stepper *stepper = &race->sprinter->stepper;
	struct lane *lane = race->lane;
	size_t at;

	stepper_begin(stepper, &race->pace.stance, lane->at - index_in_lane(race, 0));
	while (!race->stopped && !stepper_count(stepper, &race->pace))
		race->stopped = !lose_step(race);
	stepper_end(stepper, &race->pace.stance);
	at = stepper_locate(stepper);
	if (!race->stopped && at < stepper->batch.size)
		at += take_measurement(race, stepper->batch.bytes + at);
	lane->at = index_in_lane(race, at);
}

static void take_steps(struct race *race, uint32_t until)
{
	struct batch *batch = &race->sprinter->stepper.batch;
	const struct lane *lane = race->lane;

	while (lane->at < until && !race->stopped) {
		if (!batch->bytes || lane->at >= index_in_lane(race, batch->size))
			batch_plan(batch, lane->bytes + lane->at, MIN(until - lane->at, PLAN_SIZE));
		take_window(race);
	}
}

static void run(struct race *race)
{
	const uint32_t last = race->lane->size - MAX_STEP_SIZE;

	while (race->lane->at < last && !race->stopped) {
		uint32_t until = recite(&race->sprinter->reciter, &race->pace, race->lane);

		take_steps(race, MIN(until, last));
	}
}

static struct stance stance_of(const struct flow *flow)
{
	const struct follower *follower = &flow->follower;
	struct stance stance = {
		.position = follower->state.position,
		.mode = (uint32_t)(FIELD_PREP(STEP_SCOPE, follower->scope) |
				   FIELD_PREP(STEP_RETURN_STACK, follower->config.return_stack) |
				   FIELD_PREP(STEP_M_PROFILE, follower->config.m_profile) |
				   FIELD_PREP(STEP_AARCH64, flow->state.parser.aarch64) |
				   FIELD_PREP(STEP_CYCLES_COMMIT,
					      follower->config.cycle_counts_commit)),
	};

	memcpy(stance.history, flow->state.parser.history, sizeof(stance.history));
	return stance;
}

static void hand_back(const struct race *race)
{
	const struct stance *stance = &race->pace.stance;
	struct follower *follower = &race->flow->follower;

	memcpy(race->flow->state.parser.history, stance->history, sizeof(stance->history));
	follower_move_to(follower, step_position(stance->mode, stance->position));
	if (stance->after_branch)
		follower_await_target(follower, blocks_at(blocks_of(race), scope_of(race),
							  follower->state.position));
}

enum tw_status sprint(struct sprinter *sprinter, struct flow *flow, struct lane *lane,
		      uint64_t weight)
{
	struct follower *follower = &flow->follower;
	uint32_t began = lane->at;
	struct race race = {
		.sprinter = sprinter,
		.flow = flow,
		.lane = lane,
		.pace = { .stance = stance_of(flow),
			  .stack = &follower->state.stack,
			  .weight = follower->wanted ? (uint32_t)weight : 0 },
	};

	if (!memo_prepare(&sprinter->stepper.memo, race.pace.stance.mode))
		return TW_ENOMEM;
	run(&race);
	hand_back(&race);
	sprinter->bytes_since_flush += lane->at - began;
	if (sprinter->bytes_since_flush >= BYTES_PER_FLUSH) {
		sprinter->bytes_since_flush = 0;
		reciter_flush(&sprinter->reciter);
		memo_flush(&sprinter->stepper.memo);
	}
	return TW_OK;
}

enum tw_status sprinter_finish(struct sprinter *sprinter, struct tally *tally)
{
	struct memo *memo = &sprinter->stepper.memo;

	reciter_flush(&sprinter->reciter);
	reciter_free(&sprinter->reciter);
	memo_empty(memo);
	return block_counts_move(&memo->counts, tally);
}
