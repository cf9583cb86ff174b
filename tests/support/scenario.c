/* A scenario's plan, code and capture. scenario_path.c runs the code. */
#include "tests/support/scenario.h"

#include "decoder/core/capture.h"
#include "decoder/etm3x/config.h"
#include "record/encoder/frames.h"

/* Half of the time 0, and otherwise from low up to high. */
static uint32_t maybe(struct random *random, uint32_t low, uint32_t high)
{
	return random_below(random, 2) ? low + random_below(random, high - low + 1) : 0;
}

static void choose_aarch32_protocol(struct scenario_plan *plan, struct random *random)
{
	static const enum tw_protocol protocols[] = { TW_PROTOCOL_PTM, TW_PROTOCOL_ETM3,
						      TW_PROTOCOL_MTB, TW_PROTOCOL_PTM,
						      TW_PROTOCOL_ETM3 };

	plan->protocol = protocols[plan->seed % ARRAY_SIZE(protocols)];
	plan->m_profile = plan->protocol == TW_PROTOCOL_MTB ||
			  (plan->protocol == TW_PROTOCOL_ETM3 && maybe(random, 1, 1));
	plan->isa = plan->m_profile || maybe(random, 1, 1) ? TW_ISA_T32 : TW_ISA_A32;
	plan->interworks = !plan->m_profile;
	plan->context_ids &= !plan->m_profile;
	plan->load_offset *= plan->context_ids;
	if (plan->protocol == TW_PROTOCOL_MTB)
		plan->framing = TW_FRAMING_NONE;
}

struct scenario_plan scenario_plan(uint64_t seed)
{
	static const enum tw_isa isas[] = { TW_ISA_A64, TW_ISA_A64, TW_ISA_A64,
					    TW_ISA_T32, TW_ISA_T32, TW_ISA_A32 };
	struct random random = { ~seed };
	struct scenario_plan plan = { .seed = seed, .steps = 600 };

	plan.cpus = 1 + maybe(&random, 1, SCENARIO_MAX_CPUS - 1);
	plan.framing = TW_FRAMING_NONE + maybe(&random, 1, TW_FRAMING_DSTREAM - TW_FRAMING_NONE);
	plan.protocol = maybe(&random, 1, 1) ? TW_PROTOCOL_ETE : TW_PROTOCOL_ETM4;
	plan.isa = isas[random_below(&random, ARRAY_SIZE(isas))];
	plan.m_profile =
		plan.isa == TW_ISA_T32 && plan.protocol == TW_PROTOCOL_ETM4 && maybe(&random, 1, 1);
	plan.return_stack = maybe(&random, 1, 1);
	plan.commit_mode_1 = maybe(&random, 1, 1);
	plan.context_ids = !plan.m_profile && maybe(&random, 1, 1);
	plan.max_speculation = maybe(&random, 1, 40);
	plan.opts.sync_period = 64 << random_below(&random, 5);
	plan.opts.cycle_threshold = maybe(&random, 1, 100);
	plan.opts.timestamps = maybe(&random, 1, 1);
	plan.opts.branch_broadcast = !random_below(&random, 6);
	plan.opts.late_sync_address = maybe(&random, 1, 1);
	plan.opts.plain_exceptions = maybe(&random, 1, 1);
	plan.exception_odds = maybe(&random, 5, 30) + maybe(&random, 5, 100);
	plan.pause_odds = maybe(&random, 20, 200);
	plan.wrong_path_odds = 2 + random_below(&random, 20);
	plan.sync_odds = maybe(&random, 2, 40);
	plan.long_form_odds = maybe(&random, 2, 20);
	plan.load_offset = plan.context_ids ? 0x100 * maybe(&random, 1, 0x400) : 0;
	if (seed & AARCH32_SEEDS)
		choose_aarch32_protocol(&plan, &random);
	return plan;
}

static struct tw_unit unit_of(const struct scenario_plan *plan, int32_t cpu)
{
	struct tw_unit unit = plain_unit(plan->protocol, cpu);

	unit.m_profile = plan->m_profile;
	if (!etm_is_protocol(plan->protocol)) {
		unit.registers.etmcr = plan->return_stack * ETMCR_RETURN_STACK |
				       plan->context_ids * ETMCR_CONTEXT_ID_SIZE |
				       plan->opts.branch_broadcast * ETMCR_BRANCH_BROADCAST |
				       plan->opts.timestamps * ETMCR_TIMESTAMPS |
				       !!plan->opts.cycle_threshold * ETMCR_CYCLE_ACCURATE;
		return unit;
	}
	unit.registers.trcconfigr |= plan->return_stack * TRCCONFIGR_RS |
				     plan->context_ids * TRCCONFIGR_CID |
				     plan->opts.branch_broadcast * TRCCONFIGR_BB |
				     plan->opts.timestamps * TRCCONFIGR_TS |
				     !!plan->opts.cycle_threshold * TRCCONFIGR_CCI;
	unit.registers.trcidr0 |= plan->commit_mode_1 * TRCIDR0_COMMOPT;
	unit.registers.trcidr8 = plan->max_speculation;
	return unit;
}

void scenario_make(struct scenario *scenario, const struct scenario_plan *plan)
{
	/* Each lies across a boundary that some form of address cannot cross. */
	static const uint64_t addresses[IMAGE_COUNT][2] = {
		[IMAGE_FIRST_PROCESS] = { 0x41ff00, 0x1ff00 },
		[IMAGE_SECOND_PROCESS] = { 0x41ff00, 0x1ff00 },
		[IMAGE_LIBRARY] = { 0x7ffffffe00, 0x7ffffe00 },
		[IMAGE_KERNEL] = { 0xffff80000801ff80, 0xc001ff80 },
	};
	struct random random = { plan->seed };

	*scenario = (struct scenario){ .plan = *plan };
	for (size_t i = 0; i < IMAGE_COUNT; i++) {
		struct random_code_opts opts = { addresses[i][plan->isa != TW_ISA_A64],
						 scenario_isa(plan, i), plan->m_profile,
						 i == IMAGE_KERNEL };

		if (i == IMAGE_SECOND_PROCESS && plan->load_offset) {
			opts.address += plan->load_offset;
			random = (struct random){ plan->seed };
		}
		scenario->images[i] = random_code_make(&random, &opts);
	}
	for (unsigned i = 0; i < plan->cpus; i++) {
		scenario->cpus[i].unit = unit_of(plan, i);
		scenario_run_cpu(scenario, &scenario->cpus[i], &random);
	}
}

void scenario_free(struct scenario *scenario)
{
	FOR_ROWS(image, scenario->images)
		random_code_free(image);
	FOR_ROWS(cpu, scenario->cpus) {
		ARRAY_FREE(&cpu->trace);
		ARRAY_FREE(&cpu->path);
	}
}

struct bytes scenario_frames(const struct scenario *scenario)
{
	struct random random = { scenario->plan.seed };
	struct formatter formatter = { .id_period = maybe(&random, 1, 8) };
	size_t sent[SCENARIO_MAX_CPUS] = { 0 }, left = 0;

	if (scenario->plan.framing != TW_FRAMING_MEMORY) {
		formatter.fsync_period = 1 + random_below(&random, 8);
		formatter.hsync_period = maybe(&random, 1, 20);
	}
	FOR_ROWS(cpu, scenario->cpus)
		left += cpu->trace.count;
	while (left) {
		size_t i = random_below(&random, scenario->plan.cpus);
		size_t size = 1 + random_below(&random, 1 << random_below(&random, 9));
		const struct scenario_cpu *cpu = &scenario->cpus[i];

		size = MIN(size, cpu->trace.count - sent[i]);
		formatter_put(&formatter, cpu->unit.trace_id, cpu->trace.items + sent[i], size);
		sent[i] += size;
		left -= size;
		if (!random_below(&random, 16))
			formatter_flush(&formatter);
	}
	formatter_flush(&formatter);
	return formatter.out;
}

struct tw_capture *scenario_empty_capture(const struct scenario *scenario)
{
	static const char *const names[] = { "first", "second", "library", "kernel" };
	bool has_processes = scenario->plan.context_ids;
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	for (size_t i = 0; i < IMAGE_COUNT; i++) {
		const struct random_code *image = &scenario->images[i];
		int32_t pid = has_processes && i < IMAGE_LIBRARY ? scenario_pid(i) : 0;

		if (i == IMAGE_SECOND_PROCESS && has_processes && scenario->plan.load_offset)
			map_again(capture, scenario_pid(IMAGE_FIRST_PROCESS),
				  scenario->images[IMAGE_FIRST_PROCESS].address, pid,
				  image->address);
		else if (i != IMAGE_SECOND_PROCESS || has_processes)
			REQUIRE_OK(tw_capture_add_mapping(
				capture,
				TW_OPTS(tw_mapping_opts, .path = names[i],
					.address = image->address, .length = image->bytes.count,
					.offset = LINK_ADDRESS, .code = image->bytes.items,
					.pid = pid)));
		for (unsigned cpu = 0; pid && cpu < scenario->plan.cpus; cpu++)
			REQUIRE_OK(tw_capture_add_thread(capture, pid, pid + cpu));
	}
	for (unsigned i = 0; i < scenario->plan.cpus; i++)
		add_unit(capture, &scenario->cpus[i].unit, 0);
	return capture;
}

struct tw_capture *scenario_capture(const struct scenario *scenario, size_t piece)
{
	struct tw_capture *capture = scenario_empty_capture(scenario);

	if (scenario->plan.framing == TW_FRAMING_NONE) {
		for (unsigned i = 0; i < scenario->plan.cpus; i++)
			feed_in_pieces(capture, i, &scenario->cpus[i].trace, piece);
	} else {
		struct bytes frames = scenario_frames(scenario);

		add_frames(capture, scenario->plan.framing, &frames);
		ARRAY_FREE(&frames);
	}
	return capture;
}
