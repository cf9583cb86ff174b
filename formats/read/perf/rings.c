/* Puts payloads and spans in the order of their rings, and of their places in those. */
#include "formats/read/perf/recording.h"

enum {
	OVERLAP_PROOF_SIZE = 4096,
};

#define NO_RING UINT32_MAX

static uint32_t ring_of_span(const struct table *rings, const struct trailer *trailer)
{
	const uint64_t *ring = table_find(rings, false, id_key(trailer->cpu));

	if (!ring)
		ring = table_find(rings, true, id_key(trailer->tid));
	/* A trailer may lack what names the ring, which is no matter if there is only one. */
	if (!ring && rings->entries.count == 1 &&
	    (rings->entries.items[0].key[0] ? trailer->tid == TID_UNKNOWN
					    : trailer->cpu == CPU_UNKNOWN))
		return 0;
	return ring ? (uint32_t)*ring - 1 : NO_RING;
}

static enum tw_status number_rings(struct recording *recording, struct table *rings)
{
	ARRAY_FOR(payload, &recording->payloads) {
		bool per_thread = payload->cpu == CPU_UNKNOWN;
		uint64_t ring = table_ordinal(rings, per_thread,
					      id_key(per_thread ? payload->tid : payload->cpu));

		if (!ring)
			return TW_ENOMEM;
		payload->ring = (uint32_t)ring - 1;
	}
	ARRAY_FOR(span, &recording->spans)
		span->ring = ring_of_span(rings, &span->trailer);
	return TW_OK;
}

static int compare_payloads_by_file(const void *left, const void *right)
{
	const struct payload *a = left;
	const struct payload *b = right;

	return a->ring != b->ring ? COMPARE(a->ring, b->ring) : COMPARE(a->offset, b->offset);
}

static int compare_payloads(const void *left, const void *right)
{
	const struct payload *a = left;
	const struct payload *b = right;

	if (a->ring == b->ring && a->position != b->position)
		return COMPARE(a->position, b->position);
	return compare_payloads_by_file(a, b);
}

static int compare_spans(const void *left, const void *right)
{
	const struct aux_span *a = left;
	const struct aux_span *b = right;

	if (a->ring != b->ring)
		return COMPARE(a->ring, b->ring);
	if (a->position != b->position)
		return COMPARE(a->position, b->position);
	return COMPARE(a->offset, b->offset);
}

bool perf_read_payload(const struct recording *recording, const struct payload *payload,
		       uint64_t at, uint8_t *bytes, size_t size)
{
	return !store_read(&recording->capture->stores.items[payload->store], payload->offset + at,
			   bytes, size);
}

/* How much of an SPE snapshot the one before it held too. The bytes confirm the positions. */
static uint64_t repeated_size(const struct recording *recording, const struct payload *before,
			      const struct payload *payload)
{
	uint8_t old[OVERLAP_PROOF_SIZE];
	uint8_t new[OVERLAP_PROOF_SIZE];

	if (payload_end(before) <= payload->position)
		return 0;

	uint64_t repeated = (payload_end(before) - payload->position - 1) % payload->size + 1;
	size_t size = (size_t)MIN(MIN(repeated, before->size), sizeof(old));

	if (perf_read_payload(recording, before, before->size - size, old, size) &&
	    perf_read_payload(recording, payload, repeated - size, new, size) &&
	    !memcmp(old, new, size))
		return repeated;
	return 0;
}

/* In snapshots SPE's positions wrap with the ring, so what is new in each payload is one run. */
static void unwrap_spe_snapshots(struct recording *recording)
{
	struct payload before = { .ring = NO_RING };

	ARRAY_SORT(&recording->payloads, compare_payloads_by_file);
	ARRAY_FOR(payload, &recording->payloads) {
		bool follows = before.ring == payload->ring;
		uint64_t repeated = follows ? repeated_size(recording, &before, payload) : 0;

		payload->cut_start = !repeated && payload->position &&
				     !(follows && payload->position == payload_end(&before));
		before = *payload;
		payload->offset += repeated;
		payload->size -= repeated;
		payload->position = payload->offset;
	}
	ARRAY_FOR(span, &recording->spans)
		span->size = 0;
}

/* Padding does not advance the ring, so the next payload shows where it began. */
static void trim_padding(struct recording *recording)
{
	for (size_t i = 1; i < recording->payloads.count; i++) {
		struct payload *payload = &recording->payloads.items[i - 1];
		const struct payload *next = payload + 1;

		if (next->ring == payload->ring &&
		    payload_end(payload) - next->position < PERF_ALIGNMENT)
			payload->size = next->position - payload->position;
	}
}

enum tw_status perf_sort_rings(struct recording *recording)
{
	struct table rings = { 0 };
	enum tw_status status = number_rings(recording, &rings);

	table_free(&rings);
	TRY(status);
	if (recording->snapshots && recording->kind == PERF_TRACE_SPE &&
	    recording->dialect != DIALECT_HIPERF)
		unwrap_spe_snapshots(recording);
	ARRAY_SORT(&recording->payloads, compare_payloads);
	ARRAY_SORT(&recording->spans, compare_spans);
	trim_padding(recording);
	return TW_OK;
}
