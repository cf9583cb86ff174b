/* Runs a scenario's code on one CPU, tracing it and noting what a decoder should find. */
#include "tests/support/aarch32_encoder.h"
#include "tests/support/encoding.h"
#include "tests/support/scenario.h"

/* Deeper than a trace unit's return stack. */
#define CALL_DEPTH	   24
#define MAX_WRONG_PATH	   8
#define M_PROFILE_IRQ	   0x208
#define ETM3_M_PROFILE_IRQ 44

struct place {
	enum scenario_image image;
	uint32_t block;
	uint32_t instruction;
};

struct task {
	struct place place;
	struct place callers[CALL_DEPTH];
	unsigned depth;
};

struct core {
	const struct scenario *scenario;
	const struct scenario_plan *plan;
	struct scenario_cpu *cpu;
	struct random *random;
	struct path_encoder encoder;
	struct aarch32_encoder *aarch32; /* in place of that; or NULL */
	size_t up_to_jump;		 /* how much of the path an MTB has recorded */
	struct task threads[2];
	struct task handler;
	struct task *task;
	enum scenario_image process;
};

static bool happens(struct core *core, uint32_t odds)
{
	return odds && !random_below(core->random, odds);
}

static const struct random_block *block_at(const struct core *core, struct place place)
{
	return &core->scenario->images[place.image].blocks.items[place.block];
}

static struct code_address address_of(const struct core *core, struct place place)
{
	return (struct code_address){ random_block_address(block_at(core, place),
							   place.instruction),
				      scenario_isa(core->plan, place.image) == TW_ISA_T32 };
}

static uint32_t position_of(const struct core *core, struct place place)
{
	return address_of(core, place).value | address_of(core, place).thumb;
}

static struct place anywhere_in(struct core *core, enum scenario_image image)
{
	size_t count = core->scenario->images[image].blocks.count;

	return (struct place){ image, random_below(core->random, count) };
}

static struct place any_target(struct core *core)
{
	if (core->task == &core->handler)
		return anywhere_in(core, IMAGE_KERNEL);
	return anywhere_in(core, happens(core, 3) ? IMAGE_LIBRARY : core->process);
}

static int32_t tid_of(const struct core *core)
{
	return core->plan->context_ids ? scenario_pid(core->process) + core->cpu->unit.cpu : -1;
}

static struct tw_context context_of(const struct core *core)
{
	return (struct tw_context){
		.context_id = tid_of(core),
		.has_context_id = core->plan->context_ids,
		.security = TW_NON_SECURE,
		.exception_level = core->task == &core->handler && !core->plan->m_profile,
		.aarch64 = core->plan->isa == TW_ISA_A64,
	};
}

static void note(struct core *core, struct tw_element element)
{
	element.tid = tid_of(core);
	REQUIRE(ARRAY_PUSH(&core->cpu->path, element), "out of memory");
}

/* Notes the instructions from the task's place up to this one, and moves there. */
static void run_until(struct core *core, uint32_t instruction, enum tw_waypoint waypoint,
		      bool taken)
{
	struct place *place = &core->task->place;
	struct tw_range range = { .start = address_of(core, *place).value,
				  .instructions = instruction - place->instruction,
				  .isa = scenario_isa(core->plan, place->image),
				  .waypoint = waypoint,
				  .taken = taken };

	place->instruction = instruction;
	range.end = address_of(core, *place).value;
	if (range.instructions)
		note(core, (struct tw_element){ TW_ELEMENT_RANGE, .range = range });
	core->encoder.cycles += range.instructions;
	core->encoder.time += random_below(core->random, 1 << random_below(core->random, 20));
}

static void note_target(struct core *core, bool of_exception)
{
	note(core,
	     (struct tw_element){ TW_ELEMENT_TARGET,
				  .target = { .address = address_of(core, core->task->place).value,
					      .of_exception = of_exception } });
}

static void update_aarch32(struct core *core)
{
	core->aarch32->time = core->encoder.time;
	core->aarch32->cycles = 1 + random_below(core->random, 1 << random_below(core->random, 12));
	core->aarch32->context.context_id =
		FIELD_PREP(CONTEXTIDR_PROCID, tid_of(core)) | core->process;
}

/* Traces what ran from a place up to an instruction of its block, and where the task now is. */
static void trace_aarch32(struct core *core, struct place from, uint32_t until,
			  struct aarch32_range range)
{
	range.instructions = until - from.instruction;
	if (!range.instructions)
		return;
	range.last = position_of(core, (struct place){ from.image, from.block, until - 1 });
	range.next = position_of(core, (struct place){ from.image, from.block, until });
	range.target = position_of(core, core->task->place);
	aarch32_run(core->aarch32, &range);
	update_aarch32(core);
}

/* A new context ID comes after the target, as if the kernel had set it before it returned. */
static void end_aarch32_block(struct core *core, struct place from,
			      const struct path_branch *branch)
{
	const struct tw_element ran = *ARRAY_LAST(&core->cpu->path);

	trace_aarch32(core, from, block_at(core, from)->instructions,
		      (struct aarch32_range){ .waypoint = ran.range.waypoint,
					      .taken = ran.range.taken,
					      .branch_flags = branch->link * TW_BRANCH_CALL |
							      branch->exception_return *
								      TW_BRANCH_EXCEPTION_RETURN });
	if (branch->indirect && branch->taken) {
		note_target(core, false);
		ARRAY_LAST(&core->cpu->path)->tid = ran.tid;
	}
	if (ran.tid != tid_of(core))
		aarch32_put_context_id(core->aarch32);
	if (ran.range.taken)
		core->up_to_jump = core->cpu->path.count;
}

/* Traces up to most branches that never ran, and withdraws them. */
static void go_astray(struct core *core, uint32_t most, bool mispredict)
{
	struct path_encoder *real = &core->encoder, astray = *real;
	uint32_t count = random_below(core->random, MIN(most, MAX_WRONG_PATH) + 1);

	if (!count && !mispredict)
		return;
	astray.next_sync = UINT64_MAX;
	astray.sync_countdown = astray.opts.cycle_threshold = 0;
	for (uint32_t i = 0; i < count; i++) {
		struct path_branch branch = { .next = address_of(core, any_target(core)) };

		branch.target = address_of(core, any_target(core));
		branch.taken = happens(core, 2);
		branch.indirect = happens(core, 3);
		branch.link = happens(core, 3);
		path_branch(&astray, &branch);
	}
	encode_cancel(&astray.packets, "", count, mispredict);
	real->packets = astray.packets;
	real->uncommitted = astray.uncommitted - count;
}

static void trace_branch(struct core *core, const struct path_branch *branch, bool conditional)
{
	struct path_encoder *encoder = &core->encoder;
	struct encoder *packets = &encoder->packets;
	uint32_t depth = core->plan->max_speculation;

	if (depth && happens(core, core->plan->wrong_path_odds))
		go_astray(core, depth, false);
	path_branch(encoder, branch);
	/* An atom that is still waiting to be packed can be sent as the wrong guess. */
	if (conditional && packets->atom_count && encoder->uncommitted &&
	    happens(core, core->plan->wrong_path_odds)) {
		packets->atoms ^= BIT(packets->atom_count - 1);
		go_astray(core, depth - 1, true);
	}
	if (encoder->uncommitted && happens(core, 8)) {
		uint32_t count = 1 + random_below(core->random, encoder->uncommitted);

		encode_commit(packets, count);
		encoder->uncommitted -= count;
	}
}

/* Chooses which thread runs next. */
static void schedule(struct core *core)
{
	core->process = core->plan->context_ids && happens(core, 2);
	core->task = &core->threads[core->process];
}

static void take_branch(struct core *core, const struct random_block *block, struct place next)
{
	struct task *task = core->task;
	enum block_ending ending = block->ending;
	bool returns = ending == ENDS_IN_RETURN || ending == ENDS_IN_CONDITIONAL_RETURN;

	if (ending == ENDS_IN_EXCEPTION_RETURN)
		schedule(core);
	else if (ending <= ENDS_IN_CALL)
		task->place = (struct place){ next.image, block->target };
	else if (ending == ENDS_IN_ISB)
		task->place = next;
	else if (returns && task->depth && !happens(core, 16))
		task->place = task->callers[--task->depth];
	else
		task->place = any_target(core);
	while (ending == ENDS_IN_INDIRECT_CALL && core->plan->no_popping_calls &&
	       same_address(address_of(core, task->place),
			    core->encoder.stack[core->encoder.stack_top]))
		task->place = any_target(core);
	if ((ending == ENDS_IN_CALL || ending == ENDS_IN_INDIRECT_CALL) && task->depth < CALL_DEPTH)
		task->callers[task->depth++] = next;
}

static void run_block(struct core *core)
{
	struct place place = core->task->place, next = { place.image, place.block + 1 };
	const struct random_block *block = block_at(core, place);
	enum block_ending ending = block->ending;
	bool conditional = ending == ENDS_IN_CONDITIONAL || ending == ENDS_IN_CONDITIONAL_RETURN;
	enum tw_waypoint waypoint = ending == ENDS_IN_ISB    ? TW_WAYPOINT_ISB
				    : ending <= ENDS_IN_CALL ? TW_WAYPOINT_DIRECT
							     : TW_WAYPOINT_INDIRECT;
	struct path_branch branch = {
		.taken = !conditional || random_below(core->random, 100) < block->taken_percent,
		.indirect = waypoint == TW_WAYPOINT_INDIRECT,
		.link = ending == ENDS_IN_CALL || ending == ENDS_IN_INDIRECT_CALL,
		.exception_return = ending == ENDS_IN_EXCEPTION_RETURN,
	};

	run_until(core, block->instructions, waypoint, branch.taken && ending != ENDS_IN_ISB);
	branch.next = address_of(core, core->task->place);
	if (branch.taken)
		take_branch(core, block, next);
	else
		core->task->place = next;
	if (core->aarch32) {
		end_aarch32_block(core, place, &branch);
		return;
	}
	branch.target = address_of(core, core->task->place);
	trace_branch(core, &branch, conditional);
	if (branch.exception_return && !core->plan->m_profile) {
		struct tw_context context = context_of(core);

		path_set_context(&core->encoder, &context);
	}
	if (branch.indirect && branch.taken)
		note_target(core, false);
}

static uint16_t interrupt_type(const struct scenario_plan *plan)
{
	if (!plan->m_profile)
		return EXCEPTION_IRQ;
	if (plan->protocol == TW_PROTOCOL_MTB)
		return 0;
	return plan->protocol == TW_PROTOCOL_ETM3 ? ETM3_M_PROFILE_IRQ : M_PROFILE_IRQ;
}

static void take_interrupt(struct core *core)
{
	const struct place from = core->task->place, *place = &core->task->place;
	uint32_t left = block_at(core, from)->instructions - from.instruction;
	struct tw_exception exception = { .type = interrupt_type(core->plan),
					  .has_return_address = true };

	run_until(core, from.instruction + random_below(core->random, left), TW_WAYPOINT_NONE,
		  false);
	exception.return_address = address_of(core, *place).value;
	note(core, (struct tw_element){ TW_ELEMENT_EXCEPTION, .exception = exception });
	if (core->aarch32)
		trace_aarch32(core, from, place->instruction, (struct aarch32_range){ 0 });
	else
		path_exception(&core->encoder, exception.type, address_of(core, *place));
}

static void enter_handler(struct core *core)
{
	struct tw_context context;

	core->handler = (struct task){ anywhere_in(core, IMAGE_KERNEL) };
	core->task = &core->handler;
	context = context_of(core);
	if (core->aarch32)
		aarch32_exception(core->aarch32, interrupt_type(core->plan),
				  position_of(core, core->task->place), happens(core, 2));
	else
		path_enter_handler(&core->encoder, address_of(core, core->task->place),
				   core->plan->m_profile ? NULL : &context);
	note_target(core, true);
	core->up_to_jump = core->cpu->path.count;
}

/* What ran after an MTB's last record is not known. */
static void stop_tracing(struct core *core)
{
	/* Nothing else would tell where a last return went. */
	core->encoder.owes_address = true;
	if (core->plan->protocol == TW_PROTOCOL_MTB)
		core->cpu->path.count = core->up_to_jump;
}

static void start_tracing(struct core *core)
{
	struct tw_context context;

	schedule(core);
	context = context_of(core);
	if (!core->aarch32) {
		path_trace_on(&core->encoder, address_of(core, core->task->place), &context);
		return;
	}
	update_aarch32(core);
	aarch32_trace_on(core->aarch32, position_of(core, core->task->place));
}

static void vary_packets(struct core *core)
{
	struct encoder *packets = &core->encoder.packets;

	if (happens(core, core->plan->sync_odds))
		core->encoder.sync_countdown = 1 + random_below(core->random, 2);
	if (happens(core, core->plan->long_form_odds)) {
		packets->address_form = random_below(core->random, ADDRESS_FORM_64 + 1);
		packets->atom_format = random_below(core->random, 7);
		packets->cycle_format = random_below(core->random, 4);
		packets->cancel_format = random_below(core->random, 2);
		packets->timestamp_bytes = random_below(core->random, 10);
	}
}

void scenario_run_cpu(const struct scenario *scenario, struct scenario_cpu *cpu,
		      struct random *random)
{
	struct core core = { scenario, &scenario->plan, cpu, random };
	struct etm_config config = etm_config_of(&cpu->unit);
	struct aarch32_encoder aarch32 = aarch32_encoder_of(&cpu->unit);

	aarch32.sync_period = core.plan->opts.sync_period;
	core.aarch32 = etm_is_protocol(core.plan->protocol) ? NULL : &aarch32;
	path_init(&core.encoder, &config, &core.plan->opts);
	core.threads[0].place = anywhere_in(&core, IMAGE_FIRST_PROCESS);
	core.threads[1].place = anywhere_in(&core, IMAGE_SECOND_PROCESS);
	start_tracing(&core);
	for (uint32_t step = 0; step < core.plan->steps; step++) {
		vary_packets(&core);
		if (core.task != &core.handler && happens(&core, core.plan->exception_odds)) {
			take_interrupt(&core);
			if (!core.aarch32 && happens(&core, 3))
				start_tracing(&core);
			else
				enter_handler(&core);
		} else if (happens(&core, core.plan->pause_odds)) {
			stop_tracing(&core);
			start_tracing(&core);
		} else {
			run_block(&core);
		}
	}
	stop_tracing(&core);
	if (core.aarch32)
		aarch32_flush(&aarch32);
	else
		path_flush(&core.encoder);
	cpu->trace = core.aarch32 ? aarch32.out : core.encoder.packets.out;
	REQUIRE(!cpu->trace.failed, "out of memory");
}
