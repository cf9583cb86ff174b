/*
 * The emulated arm_spe_0: samples each thread's instructions into a per-thread ring. QEMU has no
 * caches, predictors or cycles, so a record has no latency, and no events but those of the outcome.
 */
#include "record/encoder/spe.h"

#include "disasm/scanner.h"
#include "record/emulate/tracer.h"

enum {
	PMU_TYPE = 9,
	DEFAULT_PERIOD = 1021, /* a prime, so that few loops keep step with it */
	RECORD_SIZE = 64,      /* as on Neoverse cores */
	RUN_SIZE = 1 << 20,    /* the records that a thread holds before they are written */
};

/* The top bits of a random number that jitter adds to each interval. */
#define JITTER GENMASK(63, 56)

struct sampler {
	struct record_job *recording;
	uint64_t period;
	uint64_t needed_events;
	uint32_t ops; /* a bit for each enum tw_spe_op that is kept; 0: all */
	bool jitter;
	bool timestamps;
	bool previous_targets;
};

struct sampled_thread {
	const struct sampler *sampler;
	struct guest_thread *guest;
	struct bytes records;
	uint64_t to_skip; /* instructions before the next sample */
	uint64_t random;
	uint64_t previous_target;
	ARRAY(struct data_access) accesses; /* of the range that is under way */
};

/* A spec that was written for hardware is taken as it is. */
static void note_idle_terms(const struct record_job *recording)
{
	static const struct {
		const char *term;
		const char *lacking;
	} idle[] = { { "min_latency", "latencies" },
		     { "pa_enable", "physical addresses" },
		     { "pct_enable", "physical counter" } };

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		if (event_term(&recording->event, idle[i].term))
			recording_note(recording, "warning: %s has no effect, as QEMU has no %s",
				       idle[i].term, idle[i].lacking);
}

static void *open_sampler(struct record_job *recording)
{
	const struct event *event = &recording->event;
	struct sampler *sampler = malloc(sizeof(*sampler));

	if (!sampler)
		return NULL;
	*sampler = (struct sampler){
		.recording = recording,
		.period = event->words[EVENT_PERIOD],
		.needed_events = event_term(event, "event_filter"),
		.ops = (uint32_t)(event_term(event, "branch_filter") << TW_SPE_OP_BRANCH |
				  event_term(event, "load_filter") << TW_SPE_OP_LOAD |
				  event_term(event, "store_filter") << TW_SPE_OP_STORE),
		.jitter = event_term(event, "jitter"),
		.timestamps = event_term(event, "ts_enable"),
		.previous_targets = event_term(event, "previous_target"),
	};
	note_idle_terms(recording);
	perf_write_units(recording->writer, &(struct unit){ .info.protocol = TW_PROTOCOL_SPE }, 1);
	return sampler;
}

static uint64_t next_interval(struct sampled_thread *thread)
{
	if (!thread->sampler->jitter)
		return thread->sampler->period;
	/* Knuth's linear congruential generator. */
	thread->random =
		thread->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return add_saturating(thread->sampler->period, FIELD_GET(JITTER, thread->random));
}

static void *begin_thread(void *tracer, struct guest_thread *guest)
{
	struct sampled_thread *thread = malloc(sizeof(*thread));

	if (thread) {
		*thread = (struct sampled_thread){ .sampler = tracer,
						   .guest = guest,
						   .random = guest->number };
		thread->to_skip = next_interval(thread) - 1;
	}
	return thread;
}

static bool write_run(void *state)
{
	struct sampled_thread *thread = state;

	if (thread->records.failed)
		return false;
	if (thread->records.count)
		tracer_write_run(thread->sampler->recording, thread->guest, &thread->records, 0);
	thread->records.count = 0;
	return true;
}

static bool note_access(void *state, const struct data_access *access)
{
	struct sampled_thread *thread = state;

	/*
	 * A pair or a vector is one operation. An atomic one, which loads and stores, is a store.
	 */
	if (thread->accesses.count && ARRAY_LAST(&thread->accesses)->pc == access->pc) {
		ARRAY_LAST(&thread->accesses)->is_store |= access->is_store;
		return true;
	}
	return ARRAY_PUSH(&thread->accesses, *access);
}

static uint8_t subclass_of_access(uint32_t opcode)
{
	/* An opcode is the first row for which (opcode & mask) == value. */
	static const struct {
		uint32_t mask;
		uint32_t value;
		uint8_t subclass;
	} rows[] = {
		{ 0x0a000000, 0x00000000, SPE_MEMORY_UNSPECIFIED }, /* not among loads and stores */
		{ 0x0a000000, 0x02000000, SPE_MEMORY_UNSPECIFIED },
		{ 0x04000000, 0x04000000, SPE_MEMORY_SIMD },
		{ 0x3fa00000, 0x08a00000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AT },   /* CAS */
		{ 0xbfa00000, 0x08200000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AT },   /* CASP */
		{ 0x3f808000, 0x08000000, SPE_MEMORY_EXTENDED | SPE_MEMORY_EXCL }, /* LDXR, STXR */
		{ 0x3f808000, 0x08008000, SPE_MEMORY_EXTENDED | SPE_MEMORY_EXCL | SPE_MEMORY_AR },
		{ 0x3f800000, 0x08800000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AR }, /* LDAR, STLR */
		{ 0x3ffffc00, 0x38bfc000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AR }, /* LDAPR */
		{ 0x3fe00c00, 0x38200000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AT }, /* LDADD, SWP */
		{ 0x3f200c00, 0x38200000, SPE_MEMORY_EXTENDED | SPE_MEMORY_AT | SPE_MEMORY_AR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if ((opcode & rows[i].mask) == rows[i].value)
			return rows[i].subclass;
	return SPE_MEMORY_GENERAL;
}

static void describe_access(struct tw_spe_record *record, const struct data_access *access)
{
	record->fields |= TW_SPE_HAS_VA;
	record->op = access->is_store ? TW_SPE_OP_STORE : TW_SPE_OP_LOAD;
	record->op_class = SPE_CLASS_MEMORY;
	record->subclass = subclass_of_access(access->opcode) | access->is_store;
	record->va = access->address;
	record->tag = (uint8_t)FIELD_GET(SPE_ADDRESS_TAG, access->address);
}

static void describe_branch(struct tw_spe_record *record, const struct executed_block *range)
{
	enum spe_branch_role role =
		range->branch_flags & TW_BRANCH_CALL ? SPE_ROLE_CALL : SPE_ROLE_JUMP;

	if (range->branch_flags & TW_BRANCH_RETURN)
		role = SPE_ROLE_RETURN;
	record->fields |= TW_SPE_HAS_TARGET;
	record->op = TW_SPE_OP_BRANCH;
	record->op_class = SPE_CLASS_BRANCH;
	record->subclass =
		(uint8_t)(FIELD_PREP(SPE_BRANCH_CR, role) |
			  (range->branch_flags & TW_BRANCH_CONDITIONAL ? SPE_BRANCH_COND : 0) |
			  (range->waypoint == TW_WAYPOINT_INDIRECT ? SPE_BRANCH_IND : 0));
	record->events |= range->taken ? 0 : TW_SPE_NOT_TAKEN;
	record->target = range->taken ? range->target : range->end;
}

/* access is the instruction's, or NULL. */
static void sample(struct sampled_thread *thread, const struct executed_block *range, uint64_t pc,
		   const struct data_access *access)
{
	const struct sampler *sampler = thread->sampler;
	struct tw_spe_record record = {
		.fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP | TW_SPE_HAS_EVENTS |
			  (sampler->timestamps ? TW_SPE_HAS_TIMESTAMP : 0) |
			  (sampler->previous_targets ? TW_SPE_HAS_PREVIOUS_TARGET : 0),
		.pc = pc,
		.previous_target = thread->previous_target,
		.security = TW_NON_SECURE,
		.events = TW_SPE_RETIRED,
		.timestamp = thread->guest->stamp.time,
	};

	if (pc + A64_SIZE == range->end && is_branch(range->waypoint))
		describe_branch(&record, range);
	else if (access)
		describe_access(&record, access);
	if ((sampler->ops && !(sampler->ops & BIT(record.op))) ||
	    sampler->needed_events & ~record.events)
		return;
	spe_encode_record(&thread->records, &record, RECORD_SIZE);
	sampler->recording->trace_size += RECORD_SIZE;
}

static bool sample_range(void *state, const struct executed_block *range)
{
	struct sampled_thread *thread = state;
	const struct data_access *accesses = thread->accesses.items;
	uint64_t left = (range->end - range->start) / A64_SIZE;
	size_t next = 0;

	while (thread->to_skip < left) {
		left -= thread->to_skip + 1;
		thread->to_skip = next_interval(thread) - 1;

		uint64_t pc = range->end - (left + 1) * A64_SIZE;

		while (next < thread->accesses.count && accesses[next].pc < pc)
			next++;
		sample(thread, range, pc,
		       next < thread->accesses.count && accesses[next].pc == pc ? &accesses[next]
										: NULL);
	}
	thread->to_skip -= left;
	thread->accesses.count = 0;
	/*
	 * The kernel's branches are not recorded, so after an exception there is no previous one.
	 */
	if (range->waypoint == TW_WAYPOINT_NONE)
		thread->previous_target = 0;
	else if (is_branch(range->waypoint) && range->taken)
		thread->previous_target = range->target;
	return LIKELY(thread->records.count < RUN_SIZE) ? !thread->records.failed
							: write_run(thread);
}

static void end_thread(void *state)
{
	struct sampled_thread *thread = state;

	ARRAY_FREE(&thread->records);
	ARRAY_FREE(&thread->accesses);
	free(thread);
}

static const struct tracer sampler_tracer = {
	.open = open_sampler,
	.begin_thread = begin_thread,
	.range = sample_range,
	.flush = write_run,
	.end_thread = end_thread,
	.close = free,
	.access = note_access,
};

/* The bits are those of Linux's driver. It has no previous_target: a CPU gives that or does not. */
const struct emulated_pmu emulated_spe = {
	.pmu = { .name = "arm_spe_0", .kind = PMU_SPE, .type = PMU_TYPE },
	.terms = (const struct pmu_term[]){ { "branch_filter", EVENT_CONFIG, BIT(32) },
					    { "event_filter", EVENT_CONFIG1, GENMASK(63, 0) },
					    { "jitter", EVENT_CONFIG, BIT(16) },
					    { "load_filter", EVENT_CONFIG, BIT(33) },
					    { "min_latency", EVENT_CONFIG2, GENMASK(11, 0) },
					    { "pa_enable", EVENT_CONFIG, BIT(1) },
					    { "pct_enable", EVENT_CONFIG, BIT(2) },
					    { "previous_target", EVENT_CONFIG, BIT(63) },
					    { "store_filter", EVENT_CONFIG, BIT(34) },
					    { "ts_enable", EVENT_CONFIG, BIT(0) },
					    { .name = "" } },
	.sinks = (const struct pmu_sink[]){ { .name = "" } },
	.time_term = "ts_enable",
	.default_period = DEFAULT_PERIOD,
	.tracer = &sampler_tracer,
};
