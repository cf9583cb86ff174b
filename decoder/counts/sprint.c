#include "decoder/counts/sprint.h"

#include "decoder/counts/hits.h"

enum {
	/* The memo begins with no more than one huge page. */
	MAX_FIRST_MEMO_SIZE = 1 << 16,
	MIN_FIRST_MEMO_SIZE = 1 << 8,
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
	struct footing footing;
	uint32_t mode; /* of its steps, unless they come after a branch or are open */
	uint32_t weight;
	bool stopped;
};

bool sprinter_init(struct sprinter *sprinter, struct workspace *workspace, uint64_t trace_size)
{
	const struct tuning *tuning = &workspace->capture->tuning;
	size_t size = MIN_FIRST_MEMO_SIZE;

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

/* Takes the next step of the batch, which is not in its first place. False if it cannot. */
static bool take_missed_step(struct race *race, struct step *first)
{
	struct return_stack *stack = &race->flow->follower.state.stack;
	struct batch *batch = &race->sprinter->batch;
	struct footing *footing = &race->footing;
	struct step step = { .start = footing->position,
			     .mode = footing->mode,
			     .count = race->weight };
	const struct step *followed;

	if (is_at_open_step(footing)) {
		step.atoms = footing->open->atoms;
		step.mode |= STEP_OPEN;
		followed = memo_miss(&race->sprinter->memo, first, &step, stack);
		if (followed)
			pass_open_step(footing, followed);
		return followed;
	}
	step.atoms = batch->atoms[footing->closed];
	step.end = batch_addresses(batch)[footing->closed];
	if (!memo_miss(&race->sprinter->memo, first, &step, stack) &&
	    !lose_step(race, &step, footing->closed))
		return false;
	pass_closed_step(footing, step.end);
	return true;
}

/* Counts the batch, unless a step needs the general path, which stops the sprint there. */
static void count_batch(struct race *race)
{
	struct sprinter *sprinter = race->sprinter;
	struct step *missed;

	race->footing.closed = 0;
	race->footing.open = sprinter->batch.open;
	do
		missed = count_hits(&sprinter->batch, &sprinter->memo, &race->footing,
				    &race->flow->follower.state.stack, race->weight);
	while (missed && take_missed_step(race, missed));
	race->stopped = missed;
}

/* Takes the steps of the window from at to end, and the packet that ends them if it can. */
static size_t take_window(struct race *race, size_t at, size_t end)
{
	struct batch *batch = &race->sprinter->batch;
	struct parser *parser = &race->flow->state.parser;
	const struct footing *footing = &race->footing;

	at = batch_parse(batch, &(struct batch_request){ &race->sprinter->memo,
							 &race->flow->follower.config, parser,
							 race->mode, at, end });
	count_batch(race);
	for (size_t i = 0; i < ETM_ADDRESS_HISTORY; i++)
		parser->history[i] = batch->history[footing->closed + ETM_ADDRESS_HISTORY - 1 - i];
	if (race->stopped)
		return is_at_open_step(footing) ? footing->open->at
						: batch_locate(batch, footing->closed);
	return at < end ? at + take_measurement(race, batch->bytes + at) : at;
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
	race.footing = (struct footing){ .position = follower->state.position, .mode = race.mode };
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
