#include "formats/read/mtb_ring.h"

#include "decoder/mtb/fields.h"

enum {
	/* Code seldom runs on for longer without a jump. */
	MAX_STRAIGHT_SIZE = 2048,
	/*
	 * The ring is written from its start, so whatever else is stale, its first records are not.
	 */
	TELLING_RECORDS = 4,
};

struct ring {
	const uint8_t *bytes;
	size_t held;   /* of those, in the dump */
	uint64_t size; /* that it has on the chip */
};

/* Could the second record have been written right after the first? */
static bool follows(uint64_t first, uint64_t second)
{
	const uint32_t from = mtb_destination(first), to = mtb_source(second);

	return second & MTB_S ||
	       (from >= MTB_FNC_RETURN ? to >= MTB_FNC_RETURN : to - from <= MAX_STRAIGHT_SIZE);
}

/*
 * The next record goes where cleared memory begins, or else where the path breaks. False if it does
 * so in no place or several, and the dump is taken to be in order.
 */
static bool infer_position(struct ring ring, uint32_t *position)
{
	const size_t end = ring.held / MTB_RECORD_SIZE * MTB_RECORD_SIZE;
	size_t breaks = 0, last_break = 0;

	for (size_t at = 0; at < end; at += MTB_RECORD_SIZE) {
		const uint64_t record = load_le64(ring.bytes + at);

		*position = (uint32_t)at;
		if (!record && at)
			return true;
		if (!follows(load_le64(ring.bytes + (at ? at : end) - MTB_RECORD_SIZE), record)) {
			last_break = at;
			breaks++;
		}
	}
	*position = (uint32_t)((breaks == 1 ? last_break : 0) | MTB_POSITION_WRAP);
	return breaks == 1;
}

/* A dump may be of all the MTB's RAM. The high bits of the pointer then say where the ring is. */
static struct ring find_ring(const struct bytes *dump, const struct tw_unit *unit)
{
	if (unit->inferred & TW_SETTING_MTB_MASTER)
		return (struct ring){ dump->items, dump->count,
				      dump->count - dump->count % MTB_RECORD_SIZE };

	const uint64_t size = (uint64_t)MTB_MIN_RING_SIZE
			      << FIELD_GET(MTB_MASTER_MASK, unit->registers.mtb_master);
	const uint64_t start = unit->registers.mtb_position & ~(size - 1);

	return (struct ring){ dump->items + (start + size <= dump->count ? start : 0),
			      (size_t)MIN(size, dump->count), size };
}

static enum tw_status lose(struct tw_capture *capture, enum tw_loss_reason reason, uint64_t bytes,
			   const char *detail)
{
	return losses_add(&capture->losses,
			  &(struct tw_loss){
				  .reason = reason, .count = 1, .bytes = bytes, .detail = detail });
}

static enum tw_status append(struct tw_capture *capture, struct run *run, const uint8_t *bytes,
			     size_t size)
{
	run->info.size += size;
	return store_append(&capture->stores.items[run->store], bytes, size, NULL);
}

static enum tw_status add_in_order(struct tw_capture *capture, struct run run, struct ring ring,
				   uint32_t position)
{
	const uint64_t next = (position & MTB_POSITION_POINTER) % ring.size;
	const uint64_t written = position & MTB_POSITION_WRAP ? ring.size : next;
	const size_t held = (size_t)MIN(ring.held, written), newer = (size_t)MIN(next, held);

	run.store = (uint32_t)capture->stores.count;
	run.info.offset = run.info.size = 0;
	TRY(capture_add_store(capture, &STORE_IN_MEMORY));
	TRY(append(capture, &run, ring.bytes + newer, held - newer));
	if (held < written)
		TRY(lose(
			capture, TW_LOSS_MISSING_TRACE, written - held,
			"the dump is shorter than the ring; dump 16 << MASK bytes, or correct MTB_MASTER"));
	if (held < written && run.info.size) {
		TRY(capture_add_run(capture, &run));
		run.info.offset = run.info.size;
		run.info.size = 0;
	}
	TRY(append(capture, &run, ring.bytes, newer));
	return capture_add_run(capture, &run);
}

static enum tw_status add_dump(struct tw_capture *capture, const struct run *run,
			       const struct bytes *dump)
{
	struct tw_unit *unit = &capture->units.items[run->unit].info;
	const struct ring ring = find_ring(dump, unit);

	if (unit->inferred & TW_SETTING_MTB_MASTER)
		unit->registers.mtb_master =
			(uint32_t)(63 - __builtin_clzll(MAX(ring.size / MTB_MIN_RING_SIZE, 1)));
	if (unit->inferred & TW_SETTING_MTB_POSITION &&
	    !infer_position(ring, &unit->registers.mtb_position))
		TRY(lose(
			capture, TW_LOSS_MISSING_TRACE, 0,
			"MTB_POSITION is not given, and the records do not show which is the newest, so they are read in the file's order; give it (--reg, for raw trace)"));
	return add_in_order(capture, *run, ring, unit->registers.mtb_position);
}

enum tw_status mtb_add_runs(struct tw_capture *capture, const struct run *run, const char *name,
			    struct tw_error *error)
{
	const struct store *store = &capture->stores.items[run->store];
	struct bytes dump = { 0 };
	enum tw_status status;

	if (store->size < MTB_RECORD_SIZE)
		return FAIL(error, TW_EFORMAT,
			    "%s: the MTB's dump holds no whole record; dump all of its ring", name);
	if (store->size > (uint64_t)MAX_MTB_RING_MIB << 20)
		return FAIL(error, TW_ELIMIT,
			    "%s: the MTB's dump is past the limit of %d MiB; dump only its ring",
			    name, MAX_MTB_RING_MIB);
	if (!ARRAY_RESERVE(&dump, store->size))
		return TW_ENOMEM;
	dump.count = (size_t)store->size;
	status = store_read(store, 0, dump.items, dump.count);
	if (status == TW_OK)
		status = add_dump(capture, run, &dump);
	ARRAY_FREE(&dump);
	return status == TW_EIO ? FAIL(error, status, "%s: the MTB's dump cannot be read", name)
				: status;
}

static bool is_place_to_jump(const struct spaces *code, uint32_t address)
{
	const struct view view =
		spaces_view(code, TID_UNKNOWN, (struct time_span){ 0, 0 }, &(uint64_t){ 0 });

	return address >= MTB_FNC_RETURN ||
	       (address && spaces_find(code, &view, MEMORY_ANY, address).bytes);
}

bool mtb_fits_code(struct reader head, const struct spaces *code)
{
	for (size_t i = 0; i < TELLING_RECORDS; i++) {
		const uint64_t record = reader_u64(&head);

		if (!is_place_to_jump(code, mtb_source(record)) ||
		    !is_place_to_jump(code, mtb_destination(record)) ||
		    MIN(mtb_source(record), mtb_destination(record)) >= MTB_FNC_RETURN)
			return false;
	}
	return true;
}
