/* The units and the trace of a capture that its caller puts together from memory. */
#include "decoder/stream/feed.h"

#include "decoder/stream/protocols.h"

#include <stdio.h>

#define TRCTRACEIDR_ID GENMASK(6, 0)

enum tw_status tw_capture_new(struct tw_capture **capture)
{
	struct tw_capture *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return TW_ENOMEM;
	fresh->format = "memory";
	fresh->protocol_of = protocol_of;
	fresh->spaces = spaces_new();
	if (!fresh->spaces) {
		free(fresh);
		return TW_ENOMEM;
	}
	*capture = fresh;
	return TW_OK;
}

/* Each CPU has a store of its own, in which its runs follow one another. */
static enum tw_status add_feed(struct tw_capture *capture, const struct tw_cpu_opts *cpu)
{
	char name[sizeof("cpu-2147483648")];
	struct run run = {
		.info = { .framing = TW_FRAMING_NONE,
			  .cpu = cpu->cpu,
			  .tid = cpu->tid ? cpu->tid : TID_UNKNOWN },
		.store = (uint32_t)capture->stores.count,
		.unit = (uint32_t)capture->units.count,
	};
	struct unit unit = {
		.info = { .protocol = cpu->protocol,
			  .cpu = cpu->cpu,
			  .trace_id =
				  (uint8_t)FIELD_GET(TRCTRACEIDR_ID, cpu->registers.trctraceidr),
			  .m_profile = cpu->m_profile,
			  .registers = cpu->registers,
			  .midr = cpu->midr,
			  .control = cpu->control },
	};

	snprintf(name, sizeof(name), "cpu%d", cpu->cpu);
	run.info.buffer = capture_string(capture, name);
	if (!run.info.buffer || !ARRAY_RESERVE(&capture->feeds, 1))
		return TW_ENOMEM;
	TRY(capture_add_store(capture, &STORE_IN_MEMORY));
	TRY(capture_add_unit(capture, &unit));
	capture->feeds.items[capture->feeds.count++] = (struct feed){ .next_run = run };
	return TW_OK;
}

enum tw_status tw_capture_add_cpu(struct tw_capture *capture, const struct tw_cpu_opts *opts)
{
	struct tw_cpu_opts cpu;
	uint64_t *index;

	TRY(opts_copy(&cpu, sizeof(cpu), opts));
	if (!protocol_of(cpu.protocol) || cpu.cpu < -1 || cpu.tid < TID_UNKNOWN ||
	    cpu.registers.reserved || cpu.reserved || capture_feed_of(capture, cpu.cpu) ||
	    capture->clients)
		return TW_EINVAL;
	index = table_put(&capture->fed_cpus, (uint32_t)cpu.cpu, 0);
	if (!index)
		return TW_ENOMEM;
	TRY(add_feed(capture, &cpu));
	*index = capture->feeds.count;
	return TW_OK;
}

static enum tw_status begin_run(struct tw_capture *capture, struct feed *feed)
{
	struct run run = feed->next_run;

	run.info.offset = capture->stores.items[run.store].size;
	run.time_from = run.time_to = ++capture->feed_time;
	TRY(capture_add_run(capture, &run));
	feed->open_run = (uint32_t)capture->runs.count;
	return TW_OK;
}

/* What is fed next sees the code as it is now. False if memory ran out. */
static bool note_change(const struct tw_capture *capture, struct run *run)
{
	const struct run_change first = { run->info.offset, run->time_from, run->info.tid };

	if (capture->changed_at <=
	    (run->changes.count ? ARRAY_LAST(&run->changes)->time : first.time))
		return true;
	return (run->changes.count || ARRAY_PUSH(&run->changes, first)) &&
	       ARRAY_PUSH(&run->changes, (struct run_change){ first.offset + run->info.size,
							      capture->changed_at, first.tid });
}

enum tw_status tw_capture_feed(struct tw_capture *capture, int32_t cpu, const uint8_t *bytes,
			       size_t size)
{
	struct feed *feed = capture_feed_of(capture, cpu);
	struct store *store;

	if (!feed || (size && !bytes))
		return TW_EINVAL;
	if (!size)
		return TW_OK;
	store = &capture->stores.items[feed->next_run.store];
	/* Room comes first, so that a call that fails changes nothing and can be made again. */
	if (!ARRAY_RESERVE(&store->memory, size))
		return TW_ENOMEM;
	if (!feed->open_run)
		TRY(begin_run(capture, feed));
	if (!note_change(capture, &capture->runs.items[feed->open_run - 1]))
		return TW_ENOMEM;
	TRY(store_append(store, bytes, size, NULL));
	capture->runs.items[feed->open_run - 1].info.size += size;
	return TW_OK;
}

enum tw_status tw_capture_end_run(struct tw_capture *capture, int32_t cpu)
{
	struct feed *feed = capture_feed_of(capture, cpu);

	if (!feed)
		return TW_EINVAL;
	feed->open_run = 0;
	return TW_OK;
}

void tw_capture_drop_trace(struct tw_capture *capture)
{
	capture_drop_runs(capture);
	ARRAY_FOR(feed, &capture->feeds) {
		struct store *store = &capture->stores.items[feed->next_run.store];

		/* The memory stays, for the next batch. */
		store->size = store->memory.count = 0;
		feed->open_run = 0;
	}
	/* If that fails, the code merely stays until the next try. */
	(void)!feed_forget_code(capture);
}
