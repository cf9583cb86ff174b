/* Seeds in the form of fuzz/support/rig.h. */
#include "analysis/names.h"
#include "fuzz/seeds/seeds.h"
#include "fuzz/support/rig.h"
#include "record/encoder/spe.h"

enum {
	ETM_SEEDS = 40,
	AARCH32_PROTOCOL_SEEDS = 30,
	PHRASE_SEEDS = 12,
	PHRASE_STEPS = 1000, /* such a seed needs larger chunks too */
	SPE_SEEDS = 8,
	NEOVERSE_N1 = 0xd0c0,
};

struct scenario_plan small_plan(uint64_t seed)
{
	struct scenario_plan plan = scenario_plan(seed);

	plan.cpus = MIN(plan.cpus, 2);
	plan.steps = 40U << seed % 3;
	plan.opts.sync_period = MIN(plan.opts.sync_period, 128);
	return plan;
}

struct bytes spe_trace(const struct scenario *scenario, struct random *random)
{
	const struct random_code *code = &scenario->images[IMAGE_FIRST_PROCESS];
	struct bytes trace = { 0 };

	for (size_t i = 0; i < MIN(code->blocks.count, 6); i++) {
		const struct random_block *block = &code->blocks.items[i];
		struct tw_spe_record record = {
			.pc = random_block_address(block, block->instructions - 1),
			.target = code->blocks.items[block->target].start,
			.previous_target = block->start,
			.context_el1 = (uint32_t)scenario_pid(IMAGE_FIRST_PROCESS),
			.op_class = i % 2 ? 2 : (uint8_t)i / 2,
			.timestamp = 10 + i,
			.total_latency = 20,
		};

		record.va = record.pa = random_next(random);
		record.events = (uint16_t)random_next(random) | TW_SPE_RETIRED;
		record.data_source = random_below(random, 16);
		record.subclass = (uint8_t)random_below(random, 4);
		record.fields = i < 3 ? 2 * TW_SPE_HAS_TIMESTAMP - 1
				      : (uint32_t)random_next(random) | TW_SPE_HAS_PC;
		spe_encode_record(&trace, &record, i % 2 * 64);
	}
	return trace;
}

static struct bytes settings_of(const struct scenario *scenario, struct random *random)
{
	const struct scenario_plan *plan = &scenario->plan;
	struct rig_settings settings = {
		.registers = scenario->cpus[0].unit.registers,
		.midr_part = NEOVERSE_N1,
		.flags = (uint8_t)((plan->protocol == TW_PROTOCOL_ETE) * RIG_ETE |
				   plan->m_profile * RIG_M_PROFILE),
		.framing = (uint8_t)(plan->framing - TW_FRAMING_NONE),
		.more_cpus = (uint8_t)(plan->cpus - 1),
	};
	struct bytes seed = { 0 };

	settings.flags |= plan->seed % 4 ? 0 : RIG_HISTORY << plan->seed / 4 % 2;
	settings.chunk_size =
		(uint16_t)(random_below(random, 300) + (plan->steps == PHRASE_STEPS ? 700 : 0));
	settings.piece_size = (uint16_t)random_below(random, 200);
	settings.warm_up_size = (uint16_t)random_below(random, 300);
	settings.memo_bits = (uint8_t)random_next(random);
	bytes_put(&seed, &settings, sizeof(settings));
	return seed;
}

static void begin_part(struct bytes *seed, unsigned kind, unsigned listed)
{
	put_string(seed, PART_MARK);
	bytes_put_le(seed, kind, 1);
	bytes_put_le(seed, listed, 1);
}

static void put_code(struct bytes *seed, const struct scenario *scenario, enum scenario_image image)
{
	const struct random_code *code = &scenario->images[image];

	begin_part(seed, RIG_CODE,
		   scenario->plan.context_ids && image < IMAGE_LIBRARY ? 1 + image : 0);
	bytes_put_le(seed, code->address, sizeof(code->address));
	bytes_put(seed, code->bytes.items, code->bytes.count);
}

static void put_trace(struct bytes *seed, const struct scenario *scenario, unsigned times)
{
	struct tw_capture *capture = scenario_capture(scenario, IN_ONE_PIECE);

	ARRAY_FOR(run, &capture->runs) {
		begin_part(seed, RIG_TRACE + RIG_PART_KINDS * (times - 1), run->unit);
		bytes_put(seed, capture->stores.items[run->store].memory.items + run->info.offset,
			  run->info.size);
	}
	tw_capture_free(capture);
}

static void make_etm_seeds(uint64_t number)
{
	struct scenario_plan plan = small_plan(number);
	struct random random = { number };
	struct scenario scenario;
	struct bytes seed;

	scenario_make(&scenario, &plan);
	seed = settings_of(&scenario, &random);
	put_trace(&seed, &scenario, 1);
	save_seed(plan.framing == TW_FRAMING_NONE ? "packets" : "frames", &seed);

	seed = settings_of(&scenario, &random);
	for (enum scenario_image image = 0; image < IMAGE_COUNT; image++)
		if (image != IMAGE_SECOND_PROCESS || plan.context_ids)
			put_code(&seed, &scenario, image);
	put_trace(&seed, &scenario, 1);
	save_seed(number & AARCH32_SEEDS ? protocol_name(plan.protocol)
					 : "flow counting threads pieces stream",
		  &seed);
	scenario_free(&scenario);
}

/* Long stretches of plain steps, several times over. */
static void make_phrase_seed(uint64_t number)
{
	struct scenario_plan plan = { .seed = number,
				      .steps = PHRASE_STEPS,
				      .cpus = 1,
				      .framing = TW_FRAMING_NONE,
				      .protocol = TW_PROTOCOL_ETE,
				      .isa = TW_ISA_A64,
				      .return_stack = number % 2,
				      .opts = { .sync_period = 4096,
						.cycle_threshold = number % 3 * 50 } };
	struct random random = { number };
	struct scenario scenario;
	struct bytes seed;

	scenario_make(&scenario, &plan);
	seed = settings_of(&scenario, &random);
	put_code(&seed, &scenario, IMAGE_FIRST_PROCESS);
	put_code(&seed, &scenario, IMAGE_LIBRARY);
	put_trace(&seed, &scenario, RIG_MAX_TIMES);
	save_seed("counting threads", &seed);
	scenario_free(&scenario);
}

static void make_spe_seed(uint64_t number)
{
	struct scenario_plan plan = small_plan(number);
	struct random random = { number };
	struct scenario scenario;
	struct bytes seed, trace;

	plan.isa = TW_ISA_A64;
	plan.m_profile = false;
	scenario_make(&scenario, &plan);
	seed = settings_of(&scenario, &random);
	put_code(&seed, &scenario, IMAGE_FIRST_PROCESS);
	trace = spe_trace(&scenario, &random);
	begin_part(&seed, RIG_TRACE, 0);
	bytes_put(&seed, trace.items, trace.count);
	seed.items[RIG_PROTOCOL_BYTE] = TW_PROTOCOL_SPE;
	save_seed("spe stream", &seed);
	ARRAY_FREE(&trace);
	scenario_free(&scenario);
}

void make_trace_seeds(void)
{
	for (uint64_t number = 0; number < ETM_SEEDS; number++)
		make_etm_seeds(number);
	for (uint64_t number = 0; number < AARCH32_PROTOCOL_SEEDS; number++)
		make_etm_seeds(AARCH32_SEEDS + number);
	for (uint64_t number = 0; number < PHRASE_SEEDS; number++)
		make_phrase_seed(number);
	for (uint64_t number = 0; number < SPE_SEEDS; number++)
		make_spe_seed(number);
}
