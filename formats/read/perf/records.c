/* Collects what each kind of record says. */
#include "formats/read/perf/recording.h"
#include "image/jitdump.h"

#include <sys/mman.h>

enum {
	MMAP2_IDENTITY_SIZE = 24,
	MMAP2_BUILD_ID_AT = 4, /* in the identity, which then begins with the ID's length */
};

static int32_t read_id(struct reader *reader)
{
	return (int32_t)reader_u32(reader);
}

enum tw_status perf_add_change(struct recording *recording, struct change *change)
{
	change->order = recording->changes.count;
	return ARRAY_PUSH(&recording->changes, *change) ? TW_OK : TW_ENOMEM;
}

static enum tw_status note_thread(struct recording *recording, int32_t pid, int32_t tid,
				  uint64_t time)
{
	uint64_t *known;

	/* A task that is being torn down has -1 for both. */
	if (pid < 0 || tid < 0)
		return TW_OK;
	known = table_put(&recording->pid_of_tid, id_key(tid), 0);
	if (!known)
		return TW_ENOMEM;
	if (*known == 1 + id_key(pid))
		return TW_OK;
	*known = 1 + id_key(pid);
	return perf_add_change(
		recording,
		&(struct change){ .kind = CHANGE_THREAD, .pid = pid, .tid = tid, .time = time });
}

static enum tw_status note_switch(struct recording *recording, const struct trailer *trailer,
				  int32_t tid, int32_t previous_tid)
{
	struct thread_switch entry = { trailer->time, trailer->cpu, tid, previous_tid };

	if (trailer->cpu == CPU_UNKNOWN)
		return TW_OK;
	return ARRAY_PUSH(&recording->capture->switches, entry) ? TW_OK : TW_ENOMEM;
}

static enum tw_status take_map(struct recording *recording, struct record *record)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool kernel = mode == PERF_RECORD_MISC_KERNEL;
	bool executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
	struct change map = { .kind = kernel ? CHANGE_KERNEL_MAP : CHANGE_USER_MAP,
			      .time = record->trailer.time };
	struct reader *body = &record->body;
	const uint8_t *identity = NULL;

	map.pid = read_id(body);
	map.tid = read_id(body);
	map.start = reader_u64(body);

	uint64_t length = reader_u64(body);

	map.last = add_saturating(map.start, length - 1);
	map.offset = reader_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		identity = reader_bytes(body, MMAP2_IDENTITY_SIZE);
		executable = reader_u32(body) & PROT_EXEC;
		map.is_hugetlb = reader_u32(body) & MAP_HUGETLB;
	}
	map.name = reader_string(body);
	if (body->failed || !length || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    (!kernel && (!executable || map.pid < 0)))
		return TW_OK;
	map.name = capture_string(recording->capture, map.name);
	if (!map.name)
		return TW_ENOMEM;
	if (identity && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		map.build_id = perf_note_build_id(recording, map.name, identity + MMAP2_BUILD_ID_AT,
						  identity[0]);
		if (!map.build_id)
			return TW_ENOMEM;
	}
	recording->maps_jitdump |= is_jitdump_path(map.name);
	if (!kernel)
		TRY(note_thread(recording, map.pid, map.tid, map.time));
	return perf_add_change(recording, &map);
}

/* The emulated driver follows the mapping of its signal trampoline with the code. */
static enum tw_status take_code(struct recording *recording, struct record *record)
{
	struct change *map = recording->changes.count ? ARRAY_LAST(&recording->changes) : NULL;
	uint64_t address = reader_u64(&record->body);
	uint16_t old_size = reader_u16(&record->body);
	uint16_t size = reader_u16(&record->body);
	const uint8_t *bytes = reader_bytes(&record->body, size);

	if (record->body.failed || old_size || !size || !map || map->kind != CHANGE_USER_MAP ||
	    map->start != address)
		return TW_OK;

	map->code =
		perf_own_binary(recording, binary_from_memory(map->name, bytes, size, map->offset));
	return map->code ? TW_OK : TW_ENOMEM;
}

static enum tw_status take_poke(struct recording *recording, struct record *record)
{
	struct reader body = record->body;
	bool is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	return (is_kernel || reader_u64(&body) & KERNEL_HALF ? perf_take_poke
							     : take_code)(recording, record);
}

static enum tw_status take_comm(struct recording *recording, struct record *record)
{
	struct change comm = { .time = record->trailer.time };

	comm.kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? CHANGE_EXEC : CHANGE_THREAD;
	comm.pid = read_id(&record->body);
	comm.tid = read_id(&record->body);
	comm.name = capture_string(recording->capture, reader_string(&record->body));
	if (!comm.name)
		return TW_ENOMEM;
	if (record->body.failed || comm.pid < 0 || comm.tid < 0)
		return TW_OK;
	return perf_add_change(recording, &comm);
}

/* The rest of a FORK or an EXIT is its time, even where trailers have none. */
static enum tw_status note_life(struct recording *recording, struct reader rest, int32_t tid,
				bool is_end)
{
	return thread_lives_note(&recording->capture->lives, tid, reader_u64(&rest), is_end);
}

static enum tw_status take_fork(struct recording *recording, struct record *record)
{
	struct change fork = { .time = record->trailer.time };

	/* The flag marks a task that was there before, whose own mappings are listed. */
	fork.kind = record->misc & PERF_RECORD_MISC_FORK_EXEC ? CHANGE_THREAD : CHANGE_FORK;
	fork.pid = read_id(&record->body);
	fork.parent_pid = read_id(&record->body);
	fork.tid = read_id(&record->body);
	fork.parent_tid = read_id(&record->body);
	if (record->body.failed || fork.pid < 0 || fork.tid < 0)
		return TW_OK;
	if (fork.kind == CHANGE_FORK)
		TRY(note_life(recording, record->body, fork.tid, false));
	return perf_add_change(recording, &fork);
}

static enum tw_status take_exit(struct recording *recording, struct record *record)
{
	struct reader body = record->body;

	reader_u64(&body); /* the process and its parent */

	int32_t tid = read_id(&body);

	read_id(&body); /* the parent thread */
	return note_life(recording, body, tid, true);
}

static enum tw_status take_aux(struct recording *recording, struct record *record)
{
	struct aux_span span = { .offset = record->offset, .trailer = record->trailer };

	span.position = reader_u64(&record->body);
	span.size = reader_u64(&record->body);
	span.flags = reader_u64(&record->body);
	if (record->body.failed)
		return TW_OK;
	if (span.flags & PERF_AUX_FLAG_OVERWRITE) {
		recording->snapshots = true;
		span.size = MIN(span.size, span.position);
		span.position -= span.size;
	}
	span.size = MIN(span.size, UINT64_MAX - span.position);
	/* hiperf's positions are of no use. The payload that follows places the span. */
	if (recording->dialect == DIALECT_HIPERF)
		span.size = 0;
	TRY(note_thread(recording, record->trailer.pid, record->trailer.tid, record->trailer.time));
	return ARRAY_PUSH(&recording->spans, span) ? TW_OK : TW_ENOMEM;
}

static enum tw_status take_start(struct recording *recording, struct record *record)
{
	int32_t pid = read_id(&record->body);
	int32_t tid = read_id(&record->body);

	if (record->body.failed)
		return TW_OK;
	if (!recording->first_start || record->trailer.time < recording->first_start)
		recording->first_start = record->trailer.time;
	TRY(note_thread(recording, pid, tid, record->trailer.time));
	return note_switch(recording, &record->trailer, tid, TID_UNKNOWN);
}

static enum tw_status take_switch(struct recording *recording, struct record *record)
{
	const struct trailer *trailer = &record->trailer;
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	int32_t other_pid = -1;
	int32_t other_tid = TID_UNKNOWN;

	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		other_pid = read_id(&record->body);
		other_tid = read_id(&record->body);
	}
	if (record->body.failed)
		return TW_OK;
	TRY(note_thread(recording, other_pid, other_tid, trailer->time));
	TRY(note_thread(recording, trailer->pid, trailer->tid, trailer->time));
	recording->capture->has_all_switches |= trailer->cpu != CPU_UNKNOWN;
	return leaves ? note_switch(recording, trailer, other_tid, trailer->tid)
		      : note_switch(recording, trailer, trailer->tid, other_tid);
}

static enum tw_status take_hw_id(struct recording *recording, struct record *record)
{
	uint64_t hw_id = reader_u64(&record->body);
	const uint64_t *known = table_find(&recording->hw_ids, id_key(record->trailer.cpu), 0);

	if (record->body.failed || record->trailer.cpu == CPU_UNKNOWN)
		return TW_OK;
	if (FIELD_GET(HW_ID_MAJOR, hw_id))
		return perf_lose(recording, TW_LOSS_UNSUPPORTED, record->offset,
				 "a trace ID is given in a form that is newer than this tracewalk");
	if (known && *known != hw_id)
		return perf_lose(recording, TW_LOSS_UNSUPPORTED, record->offset,
				 "a CPU changed its trace ID or sink; only the first is decoded");
	return table_set(&recording->hw_ids, id_key(record->trailer.cpu), 0, hw_id) ? TW_OK
										    : TW_ENOMEM;
}

static enum tw_status take_lost(struct recording *recording, struct record *record)
{
	struct tw_loss loss = { .reason = TW_LOSS_RECORDS, .offset = record->offset };

	reader_u64(&record->body); /* the event's ID */
	loss.count = reader_u64(&record->body);
	recording->incomplete = true;
	return loss.count ? losses_add(&recording->capture->losses, &loss) : TW_OK;
}

static enum tw_status take_attr(struct recording *recording, struct record *record)
{
	struct reader sizes = record->body;

	reader_u32(&sizes); /* type */

	struct reader attr = reader_part(&record->body, reader_u32(&sizes));

	return attr.failed ? TW_OK : perf_add_attr(recording, attr, record->body);
}

static enum tw_status take_info(struct recording *recording, struct reader *body)
{
	uint32_t kind = reader_u32(body);
	bool emulated = reader_u32(body) == PERF_INFO_EMULATED;

	if (recording->kind)
		return TW_OK;
	recording->kind = kind;
	recording->capture->emulated = emulated;
	while (reader_left(body) >= sizeof(uint64_t))
		if (!ARRAY_PUSH(&recording->info, htole64(reader_u64(body))))
			return TW_ENOMEM;
	return TW_OK;
}

static void take_clock(struct recording *recording, struct reader *body)
{
	struct clock clock = { 0 };
	bool valid = true;

	clock.shift = reader_u64(body);
	clock.mult = reader_u64(body);
	clock.zero = reader_u64(body);
	if (reader_left(body)) {
		clock.cycles = reader_u64(body);
		clock.mask = reader_u64(body);
		valid = reader_u8(body);
		if (!reader_u8(body))
			clock.mask = 0;
	}
	/* hiperf writes fixed numbers that mean nothing. */
	if (valid && !body->failed && clock.shift < 64 && recording->timed &&
	    !recording->foreign_clock && recording->dialect != DIALECT_HIPERF)
		recording->capture->clock = clock;
}

static enum tw_status take_recorder_record(struct recording *recording, struct record *record)
{
	uint64_t feature;

	switch (record->type) {
	case PERF_RECORD_HEADER_ATTR:
		return take_attr(recording, record);
	case PERF_RECORD_BUILD_ID:
		return perf_take_build_id(recording, record);
	case PERF_RECORD_AUXTRACE_INFO:
		return take_info(recording, &record->body);
	case PERF_RECORD_TIME_CONV:
		take_clock(recording, &record->body);
		return TW_OK;
	case PERF_RECORD_FEATURE:
		feature = reader_u64(&record->body);
		return perf_take_feature(recording, feature, record->body);
	default:
		return simpleperf_take_record(recording, record);
	}
}

/* Each leaves a record that is too short with body.failed set, and takes nothing from it. */
static enum tw_status (*const kernel_records[])(struct recording *, struct record *) = {
	[PERF_RECORD_MMAP] = take_map,
	[PERF_RECORD_LOST] = take_lost,
	[PERF_RECORD_COMM] = take_comm,
	[PERF_RECORD_EXIT] = take_exit,
	[PERF_RECORD_FORK] = take_fork,
	[PERF_RECORD_MMAP2] = take_map,
	[PERF_RECORD_AUX] = take_aux,
	[PERF_RECORD_ITRACE_START] = take_start,
	[PERF_RECORD_SWITCH] = take_switch,
	[PERF_RECORD_SWITCH_CPU_WIDE] = take_switch,
	[PERF_RECORD_KSYMBOL] = perf_take_ksymbol,
	[PERF_RECORD_BPF_EVENT] = perf_take_bpf_event,
	[PERF_RECORD_TEXT_POKE] = take_poke,
	[PERF_RECORD_AUX_OUTPUT_HW_ID] = take_hw_id,
};

enum tw_status perf_take_record(struct recording *recording, struct record *record)
{
	if (record->type < ARRAY_SIZE(kernel_records) && kernel_records[record->type]) {
		record->trailer = perf_take_trailer(recording, record);
		TRY(kernel_records[record->type](recording, record));
	} else {
		TRY(take_recorder_record(recording, record));
	}
	if (!record->body.failed)
		return TW_OK;
	recording->incomplete = true;
	return perf_lose(recording, TW_LOSS_RECORDS, record->offset,
			 "a record is too short for its kind");
}

/* A payload of hiperf's is one run, and belongs to the AUX record just before it. */
static void place_hiperf_payload(struct recording *recording, struct payload *payload)
{
	struct aux_span *span = recording->spans.count ? ARRAY_LAST(&recording->spans) : NULL;

	payload->position = payload->offset;
	if (!span || span->size)
		return;
	span->position = payload->position;
	span->size = payload->size;
	span->trailer.cpu = payload->cpu;
	span->trailer.tid = payload->tid;
}

enum tw_status perf_take_payload(struct recording *recording, struct record *record, uint32_t store,
				 struct section bytes)
{
	struct payload payload = { .size = bytes.size, .offset = bytes.offset, .store = store };
	struct reader *body = &record->body;

	payload.time = recording->now;
	payload.position = reader_u64(body);
	reader_u64(body); /* the reference */
	reader_u32(body); /* the ring's number */
	payload.tid = read_id(body);
	payload.cpu = read_id(body);
	payload.cpu = MAX(payload.cpu, CPU_UNKNOWN);
	if (recording->dialect == DIALECT_HIPERF) {
		place_hiperf_payload(recording, &payload);
		TRY(note_thread(recording, read_id(body), payload.tid, recording->now));
	} else if (payload.cpu != CPU_UNKNOWN && recording->kind != PERF_TRACE_SPE) {
		payload.tid = TID_UNKNOWN;
	}
	payload.size = MIN(payload.size, UINT64_MAX - payload.position);
	return !payload.size || ARRAY_PUSH(&recording->payloads, payload) ? TW_OK : TW_ENOMEM;
}
