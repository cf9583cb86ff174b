#include "record/perf/ring.h"

#include "base/reader.h"

enum {
	MMAP2_PATH_AT = 64,
	LOST_COUNT_AT = 8,
	AUX_FLAGS_AT = 16,
};

/* The bytes of a ring between two running counts. */
static struct perf_payload span_of(const uint8_t *base, uint64_t size, uint64_t tail, uint64_t head)
{
	uint64_t first = MIN(head - tail, size - tail % size);

	return (struct perf_payload){ .position = tail,
				      .bytes = base + tail % size,
				      .size = first,
				      .wrapped = base,
				      .wrapped_size = head - tail - first };
}

/* A run is one loss, however many of these flags it has. TRBE sets COLLISION when it wraps. */
static void note_run(struct ring *ring, uint64_t flags)
{
	bool collided = ring->is_spe && flags & PERF_AUX_FLAG_COLLISION;

	ring->truncated_runs += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	ring->collided_runs += collided;
	ring->lossy_runs += !!(flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
					(collided ? 0 : PERF_AUX_FLAG_COLLISION)));
}

static bool note_record(struct ring *ring, struct ring_totals *totals, uint32_t type,
			struct reader body)
{
	ring->records++;
	totals->forks += type == PERF_RECORD_FORK;
	totals->exits += type == PERF_RECORD_EXIT;
	if (type == PERF_RECORD_LOST) {
		reader_seek(&body, LOST_COUNT_AT);
		totals->lost_records += reader_u64(&body);
	} else if (type == PERF_RECORD_AUX) {
		reader_seek(&body, AUX_FLAGS_AT);
		note_run(ring, reader_u64(&body));
	} else if (type == PERF_RECORD_MMAP2) {
		reader_seek(&body, MMAP2_PATH_AT);

		const char *path = reader_string(&body);

		return *path != '/' || string_set_add(&totals->paths, path);
	}
	return true;
}

static bool note_records(struct ring *ring, struct ring_totals *totals)
{
	struct reader records = reader_of(totals->records.items, totals->records.count);

	records.big_endian = BYTE_ORDER == BIG_ENDIAN;
	while (reader_left(&records)) {
		uint32_t type = reader_u32(&records);

		reader_u16(&records); /* misc */

		uint64_t size = reader_u16(&records);

		if (!note_record(ring, totals, type,
				 reader_part(&records, size - PERF_RECORD_HEADER_SIZE)))
			return false;
	}
	return true;
}

static enum tw_status drain_records(struct ring *ring, struct perf_writer *writer,
				    struct ring_totals *totals)
{
	struct perf_event_mmap_page *control = ring->control;
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);

	if (head == control->data_tail)
		return TW_OK;

	struct perf_payload span = span_of((const uint8_t *)control + control->data_offset,
					   control->data_size, control->data_tail, head);

	totals->records.count = 0;
	bytes_put(&totals->records, span.bytes, span.size);
	bytes_put(&totals->records, span.wrapped, span.wrapped_size);
	__atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
	if (totals->records.failed || !note_records(ring, totals))
		return TW_ENOMEM;
	perf_write_records(writer, totals->records.items, totals->records.count);
	return TW_OK;
}

/* The head moves only at the end of a run, so no run is ever split between two payloads. */
static void drain_trace(struct ring *ring, struct perf_writer *writer, struct ring_totals *totals,
			bool loss_is_counted)
{
	struct perf_event_mmap_page *control = ring->control;
	uint64_t head = __atomic_load_n(&control->aux_head, __ATOMIC_ACQUIRE);
	uint64_t tail = control->aux_tail;

	if (head == tail)
		return;
	/* A sink that cannot be held back overwrites its oldest bytes. */
	if (head - tail > control->aux_size) {
		tail = head - control->aux_size;
		ring->lossy_runs += !loss_is_counted;
	}
	struct perf_payload payload = span_of(ring->aux, control->aux_size, tail, head);

	payload.ring = ring->number;
	payload.cpu = ring->cpu;
	payload.tid = ring->tid;
	perf_write_payload(writer, &payload);
	ring->trace_size += head - tail;
	totals->trace_size += head - tail;
	__atomic_store_n(&control->aux_tail, head, __ATOMIC_RELEASE);
}

enum tw_status ring_drain(struct ring *ring, struct perf_writer *writer, struct ring_totals *totals)
{
	uint64_t lossy_runs = ring->lossy_runs;

	TRY(drain_records(ring, writer, totals));
	if (ring->aux)
		drain_trace(ring, writer, totals, ring->lossy_runs != lossy_runs);
	return TW_OK;
}

void ring_totals_free(struct ring_totals *totals)
{
	string_set_free(&totals->paths);
	ARRAY_FREE(&totals->records);
}
