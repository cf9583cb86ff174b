#include "fuzz/support/rig.h"

enum {
	MAX_PARTS = 16,
	PROCESSES = 3, /* the first is every process */
	LINK_ADDRESS = 0x10000,
	MIDR_ARM = 0x410f0000,
};

static void add_cpus(struct tw_capture *capture, const struct rig_settings *settings,
		     enum tw_protocol protocol)
{
	for (int32_t cpu = 0; cpu <= settings->more_cpus; cpu++) {
		struct tw_cpu_opts *opts = TW_OPTS(
			tw_cpu_opts, .cpu = cpu, .protocol = protocol,
			.registers = settings->registers, .midr = MIDR_ARM | settings->midr_part,
			.m_profile =
				(protocol == TW_PROTOCOL_ETM4 || protocol == TW_PROTOCOL_ETM3) &&
				settings->flags & RIG_M_PROFILE,
			.tid = settings->flags & RIG_KNOWN_THREAD ? RIG_PID_STEP + cpu : 0);

		opts->registers.trctraceidr = (uint32_t)(RIG_FIRST_TRACE_ID + cpu);
		opts->registers.reserved = 0;
		CHECK_OK(tw_capture_add_cpu(capture, opts));
		for (int32_t pid = RIG_PID_STEP; pid < PROCESSES * RIG_PID_STEP;
		     pid += RIG_PID_STEP)
			CHECK_OK(tw_capture_add_thread(capture, pid, pid + cpu));
	}
}

static void add_code(struct tw_capture *capture, size_t number, struct reader part)
{
	const char name[] = { (char)('a' + number), '\0' };
	int32_t pid = reader_u8(&part) % PROCESSES * RIG_PID_STEP;
	uint64_t address = reader_u64(&part);
	struct reader code = rest_of(&part);
	enum tw_status status = tw_capture_add_mapping(
		capture,
		TW_OPTS(tw_mapping_opts, .path = name, .address = address, .length = code.size,
			.offset = LINK_ADDRESS, .code = code.data, .pid = pid));

	CHECK(status == (code.size && address + (code.size - 1) >= address ? TW_OK : TW_EINVAL));
}

/* The public API feeds no frames. */
static void add_frames(struct tw_capture *capture, enum tw_framing framing, struct reader frames)
{
	struct store store = STORE_IN_MEMORY;
	struct run run = { .info = { .framing = framing,
				     .buffer = "frames",
				     .size = frames.size,
				     .cpu = -1,
				     .tid = TID_UNKNOWN },
			   .store = (uint32_t)capture->stores.count,
			   .time_to = UINT64_MAX };

	CHECK_OK(store_append(&store, frames.data, frames.size, NULL));
	CHECK_OK(capture_add_store(capture, &store));
	CHECK_OK(capture_add_run(capture, &run));
}

static void add_trace(struct tw_capture *capture, const struct rig_settings *settings,
		      struct reader part)
{
	int32_t cpu = reader_u8(&part) % (settings->more_cpus + 1);
	struct reader trace = rest_of(&part);

	if (!trace.size)
		return;
	if (settings->framing) {
		add_frames(capture, TW_FRAMING_NONE + settings->framing, trace);
	} else {
		CHECK_OK(tw_capture_feed(capture, cpu, trace.data, trace.size));
		CHECK_OK(tw_capture_end_run(capture, cpu));
	}
	ARRAY_LAST(&capture->runs)->cut_start = settings->flags & RIG_WRAPPED;
	ARRAY_LAST(&capture->runs)->cut_end = settings->flags & RIG_CUT_END;
}

static struct rig_settings read_settings(struct reader part)
{
	struct rig_settings settings = { 0 };

	memcpy(&settings, part.data, MIN(part.size, sizeof(settings)));
	settings.framing %= TW_FRAMING_DSTREAM;
	settings.more_cpus %= RIG_MAX_CPUS;
	return settings;
}

static struct rig make_rig(const struct rig_settings *settings, enum tw_protocol protocol,
			   struct reader input)
{
	struct rig rig = {
		.opts = { .size = sizeof(rig.opts),
			  .filters = settings->filters % (2 * TW_FILTER_TIME),
			  .trace_id = RIG_FIRST_TRACE_ID,
			  .tid = RIG_PID_STEP,
			  .time_from = settings->time_from,
			  .time_to = settings->time_from + (1U << settings->time_span % 32),
			  .walker = settings->flags & RIG_CAPSTONE ? TW_WALKER_CAPSTONE
								   : TW_WALKER_FAST,
			  .threads = 1 },
		.flags = settings->flags,
		.tuning = { .read_size = 1U + settings->chunk_size % 1024,
			    .shard_size = 16U + settings->piece_size % 1024,
			    .warm_up_size = 1U + settings->warm_up_size % 1024,
			    .segment_entries = 1U << settings->memo_bits % 10,
			    .chunk_room = 1024U << settings->memo_bits / 10 % 8 },
		.threads = 2U + settings->more_threads % 3,
	};

	CHECK_OK(tw_capture_new(&rig.capture));
	add_cpus(rig.capture, settings, protocol);
	for (size_t i = 0; i < MAX_PARTS && reader_left(&input); i++) {
		struct reader part = next_part(&input);
		uint8_t kind = reader_u8(&part);

		if (kind % RIG_PART_KINDS == RIG_CODE) {
			add_code(rig.capture, i, part);
			continue;
		}
		for (unsigned more = 0; more <= kind / RIG_PART_KINDS % RIG_MAX_TIMES; more++)
			add_trace(rig.capture, settings, part);
	}
	return rig;
}

struct rig rig_etm(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size);
	struct rig_settings settings = read_settings(next_part(&input));

	return make_rig(&settings, settings.flags & RIG_ETE ? TW_PROTOCOL_ETE : TW_PROTOCOL_ETM4,
			input);
}

struct rig rig_of(const uint8_t *data, size_t size, enum tw_protocol protocol)
{
	struct reader input = reader_of(data, size);
	struct rig_settings settings = read_settings(next_part(&input));

	if (protocol == TW_PROTOCOL_SPE)
		settings.framing = 0;
	return make_rig(&settings, protocol, input);
}

/* The engine's own mutator. A replay program has none, and never asks for a mutation. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Most bytes are code, but most is learned from the settings, and from the trace at the end. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	struct reader input = reader_of(data, size);
	size_t last = 0;

	if (seed % 8 == 0 && size > sizeof(struct rig_settings)) {
		LLVMFuzzerMutate(data, sizeof(struct rig_settings), sizeof(struct rig_settings));
		return size;
	}
	for (next_part(&input); seed % 8 > 2 && reader_left(&input); next_part(&input))
		last = input.at;
	if (last >= max_size)
		last = 0;
	return last + LLVMFuzzerMutate(data + last, size - last, max_size - last);
}
