/*
 * Cuts payloads into runs. A payload holds bytes of a ring, and AUX records (spans) say which of
 * those are unbroken. Both are sorted by their place in the ring and merged, so each byte is
 * decoded once, however payloads overlap.
 */
#include "decoder/frames/frame.h"
#include "formats/read/perf/recording.h"

#include <inttypes.h>
#include <stdio.h>

struct ring_name {
	char text[sizeof("tid-2147483648")];
};

/* The merge of one ring. */
struct cutter {
	struct recording *recording;
	const struct payload *next; /* the first payload that starts after done */
	const struct payload *end;
	const struct payload *current; /* of those before, the one that reaches furthest */
	uint64_t done;		       /* the position up to which bytes are dealt with */
	uint64_t time_from;
	bool has_made_run;
	struct ring_name name;
};

static struct ring_name ring_name(int32_t cpu, int32_t tid)
{
	struct ring_name name;

	snprintf(name.text, sizeof(name.text), "%s%" PRId32, cpu == CPU_UNKNOWN ? "tid" : "cpu",
		 cpu == CPU_UNKNOWN ? tid : cpu);
	return name;
}

/* TRBE stops when its buffer wraps, so there the run's end is cut. Other sinks lose its start. */
static bool is_from_trbe(const struct recording *recording, const struct aux_span *span)
{
	return recording->kind == PERF_TRACE_CORESIGHT &&
	       span->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
}

/* However many flags a record has, it tells of one loss. */
static enum tw_status report_flags(struct recording *recording, const struct aux_span *span)
{
	const char *detail;

	if (span->flags & PERF_AUX_FLAG_TRUNCATED)
		detail = "the trace buffer filled up";
	else if (span->flags & PERF_AUX_FLAG_COLLISION && recording->kind == PERF_TRACE_SPE)
		detail = "samples were dropped while another was in flight; record with a longer "
			 "period (-c)";
	else if (span->flags & PERF_AUX_FLAG_COLLISION ||
		 (span->flags & PERF_AUX_FLAG_PARTIAL && is_from_trbe(recording, span)))
		detail = "the trace buffer wrapped, and trace was lost until it was emptied";
	else if (span->flags & PERF_AUX_FLAG_PARTIAL)
		detail = "the hardware wrote only part of the trace";
	else
		return TW_OK;
	return perf_lose(recording, TW_LOSS_BUFFER_FULL, span->offset, detail);
}

static enum tw_status report_missing(struct recording *recording, const struct aux_span *span,
				     uint64_t size)
{
	/* Between snapshots the ring is meant to be overwritten. */
	if (!size || recording->snapshots)
		return TW_OK;
	return losses_add(&recording->capture->losses,
			  &(struct tw_loss){ .reason = TW_LOSS_MISSING_TRACE,
					     .count = 1,
					     .bytes = size,
					     .offset = span->offset });
}

/* Moves done to the next position before limit that a payload holds. False if there is none. */
static bool find_bytes(struct cutter *cutter, uint64_t limit)
{
	while (cutter->done < limit) {
		for (; cutter->next < cutter->end && cutter->next->position <= cutter->done;
		     cutter->next++)
			if (payload_end(cutter->next) >= payload_end(cutter->current))
				cutter->current = cutter->next;
		if (cutter->current->position <= cutter->done &&
		    cutter->done < payload_end(cutter->current))
			return true;
		cutter->done =
			cutter->next < cutter->end ? MIN(cutter->next->position, limit) : limit;
	}
	return false;
}

/* Takes the bytes that find_bytes() found. The span gives their format, time and CPU. */
static struct run take_bytes(struct cutter *cutter, const struct aux_span *span, uint64_t limit)
{
	const struct payload *payload = cutter->current;
	bool raw = cutter->recording->kind == PERF_TRACE_SPE ||
		   span->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	uint64_t time_to = span->trailer.time ? span->trailer.time : UINT64_MAX;
	struct run run = {
		.info = { .framing = raw ? TW_FRAMING_NONE : TW_FRAMING_MEMORY,
			  .buffer = cutter->name.text,
			  .offset = payload->offset + (cutter->done - payload->position),
			  .size = MIN(limit, payload_end(payload)) - cutter->done,
			  .cpu = payload->cpu,
			  .tid = payload->tid },
		.store = payload->store,
		.time_from = MIN(cutter->time_from, time_to),
		.time_to = time_to,
		.one_thread = payload->cpu == CPU_UNKNOWN && payload->tid != TID_UNKNOWN,
		.cut_start = payload->cut_start,
	};

	cutter->done += run.info.size;
	return run;
}

/*
 * The emulated driver ends a run before any of its code is replaced, unless a JIT compiler does
 * that. With timestamps, each of SPE's records dates itself.
 */
static bool is_dated_by_its_end(const struct recording *recording)
{
	return recording->capture->emulated &&
	       (!recording->timed ||
		(recording->kind == PERF_TRACE_CORESIGHT && !recording->maps_jitdump));
}

static enum tw_status add_run(struct cutter *cutter, const struct aux_span *span, struct run *run)
{
	if (!run->info.size)
		return TW_OK;
	run->follows_another = cutter->has_made_run;
	cutter->has_made_run = true;
	if (is_dated_by_its_end(cutter->recording))
		run->time_from = run->time_to;
	TRY(perf_route_run(cutter->recording,
			   run->info.cpu == CPU_UNKNOWN ? span->trailer.cpu : run->info.cpu, run));
	return capture_add_run(cutter->recording->capture, run);
}

static enum tw_status cut_span(struct cutter *cutter, const struct aux_span *span)
{
	uint64_t end = span->position + span->size;
	bool wrapped = cutter->recording->kind == PERF_TRACE_CORESIGHT &&
		       span->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION);
	bool stopped = wrapped && is_from_trbe(cutter->recording, span);
	bool overwritten = cutter->recording->kind == PERF_TRACE_CORESIGHT &&
			   span->flags & PERF_AUX_FLAG_OVERWRITE;

	cutter->done = MAX(cutter->done, span->position);

	uint64_t missing = end - MIN(cutter->done, end);

	while (find_bytes(cutter, end)) {
		uint64_t start = cutter->done;
		struct run run = take_bytes(cutter, span, end);

		/* A frame that lacks its end cannot be read, and is part of what is missing. */
		if (run.info.framing == TW_FRAMING_MEMORY && cutter->done != end)
			run.info.size -=
				MIN((cutter->done - span->position) % FRAME_SIZE, run.info.size);
		missing -= run.info.size;
		run.cut_start = (wrapped && !stopped) || overwritten || start != span->position;
		run.cut_end = stopped || cutter->done != end || span->flags & PERF_AUX_FLAG_PARTIAL;
		if (!run.one_thread && span->trailer.tid != TID_UNKNOWN)
			run.info.tid = span->trailer.tid;
		if (run.info.framing == TW_FRAMING_MEMORY && start != span->position) {
			uint64_t to_frame = MIN((end - start) % FRAME_SIZE, run.info.size);

			run.info.offset += to_frame;
			run.info.size -= to_frame;
		}
		TRY(add_run(cutter, span, &run));
	}
	/* A sink is emptied whole, so this bounds the next run even if other CPUs share it. */
	cutter->time_from = span->trailer.time;
	return report_missing(cutter->recording, span, missing);
}

/* Zeros that pad a payload would pass for the start of an A-sync. */
static void drop_padding(const struct cutter *cutter, struct run *run)
{
	const struct payload *payload = cutter->current;
	uint8_t tail[PERF_ALIGNMENT - 1];

	if (cutter->done != payload_end(payload) ||
	    !perf_read_payload(cutter->recording, payload, payload->size - sizeof(tail), tail,
			       sizeof(tail)))
		return;
	for (size_t left = sizeof(tail); left && !tail[left - 1]; left--)
		run->info.size--;
}

/* Makes runs of the bytes before limit that no span claims, in the likeness of a span nearby. */
static enum tw_status cut_unclaimed(struct cutter *cutter, const struct aux_span *like,
				    uint64_t limit)
{
	while (find_bytes(cutter, limit)) {
		struct run run = take_bytes(cutter, like, limit);

		if (run.info.size < PERF_ALIGNMENT)
			continue;
		if (cutter->recording->kind == PERF_TRACE_CORESIGHT) {
			/* With no AUX records to date it, its place in the file does. */
			if (!cutter->recording->spans.count) {
				run.time_to = cutter->current->time;
				run.time_from = MIN(run.time_from, run.time_to);
			}
			run.cut_start = cutter->recording->snapshots;
			if (run.info.framing == TW_FRAMING_NONE)
				drop_padding(cutter, &run);
		}
		TRY(add_run(cutter, like, &run));
	}
	return TW_OK;
}

/* With no span to go by: ETE goes to a buffer of its own as a rule, and ETMv4 never does. */
static uint64_t likely_flags(const struct recording *recording)
{
	if (recording->spans.count)
		return recording->spans.items[0].flags;
	return recording->model.info.protocol == TW_PROTOCOL_ETE
		       ? PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
		       : 0;
}

/* Takes the ring's spans from *next on. */
static enum tw_status cut_ring(struct cutter *cutter, size_t *next)
{
	struct recording *recording = cutter->recording;
	struct aux_span last = { .flags = likely_flags(recording), .trailer.cpu = CPU_UNKNOWN };
	/* Otherwise what lies between spans is filler. SPE's filler is valid trace. */
	bool take_all = recording->incomplete || recording->kind == PERF_TRACE_SPE;
	const struct cutter fresh = *cutter;
	size_t runs_before = recording->capture->runs.count;

	for (; *next < recording->spans.count; ++*next) {
		const struct aux_span *span = &recording->spans.items[*next];

		if (span->ring != cutter->current->ring)
			break;
		if (!span->size)
			continue;
		if (take_all)
			TRY(cut_unclaimed(cutter, span, span->position));
		TRY(cut_span(cutter, span));
		last = *span;
	}
	last.trailer.time = 0;
	if (take_all)
		return cut_unclaimed(cutter, &last, UINT64_MAX);
	if (recording->capture->runs.count > runs_before)
		return TW_OK;
	/* No span met a payload, so the payloads are all there is to go by. */
	*cutter = fresh;
	return cut_unclaimed(cutter, &last, UINT64_MAX);
}

static enum tw_status cut_rings(struct recording *recording)
{
	const struct payload *payloads = recording->payloads.items;
	size_t span = 0;

	for (size_t first = 0, end = 0; first < recording->payloads.count; first = end) {
		while (end < recording->payloads.count &&
		       payloads[end].ring == payloads[first].ring)
			end++;

		struct cutter cutter = { .recording = recording,
					 .next = &payloads[first],
					 .end = &payloads[end],
					 .current = &payloads[first],
					 .time_from = recording->first_start,
					 .name = ring_name(payloads[first].cpu,
							   payloads[first].tid) };

		TRY(cut_ring(&cutter, &span));
	}
	for (; span < recording->spans.count; span++) {
		const struct aux_span *orphan = &recording->spans.items[span];

		/* One that names no CPU may belong to a ring that was taken whole. */
		if (orphan->trailer.cpu != CPU_UNKNOWN || !recording->payloads.count ||
		    payloads[0].cpu == CPU_UNKNOWN)
			TRY(report_missing(recording, orphan, orphan->size));
	}
	return TW_OK;
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left;
	const struct run *b = right;

	if (a->time_to != b->time_to)
		return COMPARE(a->time_to, b->time_to);
	return COMPARE(a->info.index, b->info.index);
}

enum tw_status perf_add_runs(struct recording *recording)
{
	struct tw_capture *capture = recording->capture;
	bool announced = false;

	ARRAY_FOR(span, &recording->spans) {
		TRY(report_flags(recording, span));
		announced |= span->size && !recording->snapshots;
	}
	TRY(perf_sort_rings(recording));
	TRY(cut_rings(recording));
	ARRAY_SORT(&capture->runs, compare_runs);
	for (size_t i = 0; i < capture->runs.count; i++)
		capture->runs.items[i].info.index = (uint32_t)i;
	if (recording->payloads.count || announced)
		return TW_OK;
	return perf_lose(recording, TW_LOSS_MISSING_TRACE, recording->data.offset,
			 "no trace was written to the file");
}
