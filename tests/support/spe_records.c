#include "tests/support/spe_records.h"

static uint64_t random_address(struct random *random)
{
	return (uint64_t)sign_extend(random_next(random), SPE_ADDRESS_BITS);
}

struct tw_spe_record random_spe_record(struct random *random)
{
	uint32_t fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP | TW_SPE_HAS_EVENTS |
			  random_below(random, 2 * (uint64_t)TW_SPE_HAS_TIMESTAMP);
	struct tw_spe_record record = { .fields = fields };

	record.pc = random_address(random);
	record.exception_level = random_below(random, 4);
	record.security = random_below(random, 4);
	record.op_class = random_below(random, 4);
	record.subclass = random_next(random);
	record.events = random_next(random);
	record.events >>= random_below(random, 64);
#define MAYBE(field, member, value) (record.member = fields & TW_SPE_HAS_##field ? (value) : 0)
	MAYBE(TARGET, target, random_address(random));
	MAYBE(PREVIOUS_TARGET, previous_target, random_address(random));
	MAYBE(VA, va, random_address(random));
	MAYBE(VA, tag, random_next(random));
	MAYBE(PA, pa, random_next(random) & SPE_ADDRESS_ADDR);
	MAYBE(PA, pa_tag, random_below(random, 16));
	MAYBE(PA, tag_checked, random_below(random, 2));
	MAYBE(TOTAL_LATENCY, total_latency, random_next(random));
	MAYBE(ISSUE_LATENCY, issue_latency, random_next(random));
	MAYBE(TRANSLATION_LATENCY, translation_latency, random_next(random));
	MAYBE(ALTERNATE_LATENCY, alternate_latency, random_next(random));
	MAYBE(CONTEXT_EL1, context_el1, random_next(random));
	MAYBE(CONTEXT_EL2, context_el2, random_next(random));
	MAYBE(DATA_SOURCE, data_source, random_below(random, 512));
	MAYBE(TIMESTAMP, timestamp, random_next(random));
	if (record.op_class == SPE_CLASS_MEMORY)
		record.op = record.subclass % 2 ? TW_SPE_OP_STORE : TW_SPE_OP_LOAD;
	else if (record.op_class == SPE_CLASS_BRANCH)
		record.op = TW_SPE_OP_BRANCH;
	return record;
}

struct tw_capture *spe_capture(const void *bytes, size_t size)
{
	struct tw_capture *capture;

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .protocol = TW_PROTOCOL_SPE)));
	REQUIRE_OK(tw_capture_feed(capture, 0, bytes, size));
	return capture;
}

struct perf_file spe_file_start(const char *name, uint64_t midr0, uint64_t midr1)
{
	struct perf_file file = perf_file_start(name, FULL_TRAILER);
	const struct unit units[] = {
		{ .info = { .protocol = TW_PROTOCOL_SPE, .cpu = 0, .midr = midr0 } },
		{ .info = { .protocol = TW_PROTOCOL_SPE, .cpu = 1, .midr = midr1 } },
	};

	perf_write_clock(file.writer, &(struct clock){ .mult = 1 });
	perf_write_units(file.writer, units, ARRAY_SIZE(units));
	return file;
}

void spe_file_add_run(struct perf_file *file, const struct perf_stamp *stamp, uint64_t *position,
		      struct bytes *run, uint64_t flags)
{
	REQUIRE(!run->failed, "out of memory");
	perf_write_aux(file->writer, stamp, *position, run->count, flags);
	perf_write_payload(file->writer, &(struct perf_payload){ .ring = stamp->cpu,
								 .cpu = stamp->cpu,
								 .tid = -1,
								 .position = *position,
								 .bytes = run->items,
								 .size = run->count });
	*position += run->count;
	ARRAY_FREE(run);
}
