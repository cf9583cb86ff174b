/* The emulated cs_etm: a trace unit for each thread, whose packets go to a per-thread ring. */
#include "record/emulate/tracer.h"
#include "record/encoder/frames.h"
#include "record/encoder/path.h"

enum {
	PMU_TYPE = 8,
	TRACE_ID = 0x10,
	SINK_ETR = 1,  /* ETMv4 in frames; the default */
	SINK_TRBE = 2, /* raw ETE */
	SYNC_PERIOD = 4096,
	DEFAULT_CYCLE_THRESHOLD = 256,
	RUN_SIZE = 1 << 20, /* the packets that a thread holds before they are written */
};

struct coresight {
	struct record_job *recording;
	struct etm_config config;
	struct path_opts path_opts;
	bool context_ids;
	struct formatter formatter;
};

struct traced_thread {
	struct path_encoder path;
	struct coresight *coresight;
	struct guest_thread *guest;
	uint64_t mapped_at; /* the guest's, as of the last range */
	size_t counted;	    /* of the packets that are held, in the recording's trace_size */
	bool tracing;	    /* the next range continues the last */
};

static struct tw_unit unit_of(const struct event *event)
{
	bool ete = FIELD_GET(EVENT_SINK_ID, event->words[EVENT_CONFIG2]) == SINK_TRBE;
	struct tw_registers registers = {
		.trcconfigr = event_trcconfigr(event),
		.trctraceidr = TRACE_ID,
		.trcidr0 = TRCIDR0_TRCBB | TRCIDR0_TRCCCI | TRCIDR0_RETSTACK | TRCIDR0_COMMOPT |
			   FIELD_PREP(TRCIDR0_TSSIZE, sizeof(uint64_t)),
		/* ETMv4.4 is the first version in which perf expects authenticated branches. */
		.trcidr1 = ete ? 0x4100fff0 : 0x4100f440,
		.trcidr2 = FIELD_PREP(TRCIDR2_IASIZE, sizeof(uint64_t)) |
			   FIELD_PREP(TRCIDR2_CIDSIZE, sizeof(uint32_t)) |
			   FIELD_PREP(TRCIDR2_CCSIZE, 8),
		.trcdevarch = ete ? 0x47705a13 : 0,
	};

	return (struct tw_unit){ .protocol = ete ? TW_PROTOCOL_ETE : TW_PROTOCOL_ETM4,
				 .trace_id = TRACE_ID,
				 .registers = registers };
}

static void *open_coresight(struct record_job *recording)
{
	struct coresight *coresight = calloc(1, sizeof(*coresight));
	struct unit unit = { .info = unit_of(&recording->event) };
	uint32_t configr = unit.info.registers.trcconfigr;
	uint32_t threshold = (uint32_t)event_term(&recording->event, "cc_threshold");

	if (!coresight)
		return NULL;
	coresight->recording = recording;
	coresight->config = etm_config_of(&unit.info);
	coresight->context_ids = configr & TRCCONFIGR_CID;
	coresight->path_opts = (struct path_opts){ .sync_period = SYNC_PERIOD,
						   .timestamps = configr & TRCCONFIGR_TS,
						   .branch_broadcast = configr & TRCCONFIGR_BB };
	if (configr & TRCCONFIGR_CCI)
		coresight->path_opts.cycle_threshold =
			threshold ? threshold : DEFAULT_CYCLE_THRESHOLD;
	unit.system_time = coresight->path_opts.timestamps;
	perf_write_units(recording->writer, &unit, 1);
	return coresight;
}

/* Decoders start afresh at each run, so each has a new trace unit. Only the buffer is kept. */
static void begin_run(struct traced_thread *thread)
{
	struct bytes buffer = thread->path.packets.out;

	path_init(&thread->path, &thread->coresight->config, &thread->coresight->path_opts);
	thread->path.packets.out = buffer;
	thread->path.packets.out.count = thread->counted = 0;
	thread->tracing = false;
}

static void *begin_thread(void *tracer, struct guest_thread *guest)
{
	struct traced_thread *thread = calloc(1, sizeof(*thread));

	if (thread) {
		thread->coresight = tracer;
		thread->guest = guest;
		begin_run(thread);
	}
	return thread;
}

static void count_bytes(struct traced_thread *thread, size_t size)
{
	thread->coresight->recording->trace_size += size - thread->counted;
	thread->counted = size;
}

static bool write_run(void *state)
{
	struct traced_thread *thread = state;
	struct coresight *coresight = thread->coresight;
	const struct bytes *run = &thread->path.packets.out;

	if (!thread->path.started)
		return true;
	path_flush(&thread->path);
	if (!run->failed && !coresight->config.ete) {
		coresight->formatter.out.count = 0;
		formatter_put(&coresight->formatter, TRACE_ID, run->items, run->count);
		formatter_flush(&coresight->formatter);
		run = &coresight->formatter.out;
	}
	if (run->failed)
		return false;
	tracer_write_run(coresight->recording, thread->guest, run,
			 coresight->config.ete ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : 0);
	count_bytes(thread, run->count);
	begin_run(thread);
	return true;
}

static void trace_on(struct traced_thread *thread, uint64_t address)
{
	const struct tw_context context = { .security = TW_NON_SECURE,
					    .aarch64 = true,
					    .context_id = (uint32_t)thread->guest->stamp.tid,
					    .has_context_id = thread->coresight->context_ids };

	path_trace_on(&thread->path, (struct code_address){ .value = address }, &context);
}

/*
 * A mapping is dated when its code is first reached, not at the system call. Without a timestamp
 * before the branch into it, a decoder would take the code that it replaced.
 */
static void stamp_new_mappings(struct traced_thread *thread)
{
	thread->mapped_at = thread->guest->mapped_at;
	if (thread->tracing && thread->path.opts.timestamps)
		path_timestamp(&thread->path);
}

static bool trace_range(void *state, const struct executed_block *range)
{
	struct traced_thread *thread = state;
	struct path_encoder *path = &thread->path;
	struct code_address end = { .value = range->end };

	path->time = thread->guest->stamp.time;
	path->cycles += (range->end - range->start) / A64_SIZE; /* QEMU has no notion of cycles */
	if (UNLIKELY(thread->mapped_at != thread->guest->mapped_at))
		stamp_new_mappings(thread);
	if (UNLIKELY(!thread->tracing))
		trace_on(thread, range->start);
	thread->tracing = range->waypoint != TW_WAYPOINT_NONE;
	if (LIKELY(thread->tracing))
		path_branch(path,
			    &(struct path_branch){
				    .next = end,
				    .target.value = range->target,
				    .taken = range->taken || range->waypoint > TW_WAYPOINT_INDIRECT,
				    .indirect = range->waypoint == TW_WAYPOINT_INDIRECT,
				    .link = range->branch_flags & TW_BRANCH_CALL,
			    });
	else
		path_exception(path, range->exception, end);
	count_bytes(thread, path->packets.out.count);
	return LIKELY(thread->counted < RUN_SIZE) ? !path->packets.out.failed : write_run(thread);
}

static void end_thread(void *state)
{
	struct traced_thread *thread = state;

	ARRAY_FREE(&thread->path.packets.out);
	free(thread);
}

static void close_coresight(void *tracer)
{
	struct coresight *coresight = tracer;

	ARRAY_FREE(&coresight->formatter.out);
	free(coresight);
}

static const struct tracer coresight_tracer = {
	open_coresight, begin_thread, trace_range, write_run, end_thread, close_coresight, NULL,
};

/* The bits are those of Linux's driver. */
const struct emulated_pmu emulated_coresight = {
	.pmu = { .name = "cs_etm", .kind = PMU_CORESIGHT, .type = PMU_TYPE },
	.terms = (const struct pmu_term[]){ { "branch_broadcast", EVENT_CONFIG, BIT(8) },
					    { "cc_threshold", EVENT_CONFIG3, GENMASK(11, 0) },
					    { "contextid", EVENT_CONFIG, BIT(14) },
					    { "cycacc", EVENT_CONFIG, BIT(12) },
					    { "retstack", EVENT_CONFIG, BIT(29) },
					    { "timestamp", EVENT_CONFIG, BIT(28) },
					    { .name = "" } },
	.sinks = (const struct pmu_sink[]){ { "tmc_etr0", SINK_ETR },
					    { "trbe0", SINK_TRBE },
					    { .name = "" } },
	.time_term = "timestamp",
	.tracer = &coresight_tracer,
};
