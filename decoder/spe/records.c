/* The public iterator of SPE records. */
#include "decoder/spe/records.h"

#include "decoder/spe/assemble.h"

/* The part of a record that its packets fill in. */
#define PACKED_SIZE offsetof(struct tw_spe_record, offset)

/* In halves, which compilers do with a few stores and not with a slow string instruction. */
static ALWAYS_INLINE void empty(struct tw_spe_record *record)
{
	memset(record, 0, PACKED_SIZE / 2);
	memset((uint8_t *)record + PACKED_SIZE / 2, 0, PACKED_SIZE / 2);
}

enum tw_status tw_spe_records_new(const struct tw_capture *capture,
				  const struct tw_decode_opts *opts,
				  struct tw_spe_records **records)
{
	struct tw_spe_records *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? spe_window_init(&fresh->window, capture, opts) : TW_ENOMEM;

	if (status != TW_OK) {
		tw_spe_records_free(fresh);
		return status;
	}
	fresh->habits.fields = TW_SPE_HAS_PC;
	*records = fresh;
	return TW_OK;
}

void tw_spe_records_free(struct tw_spe_records *records)
{
	if (!records)
		return;
	spe_window_free(&records->window);
	ARRAY_FREE(&records->codeless);
	table_free(&records->codeless_index);
	free(records);
}

/* Drops the record in hand, whose damage is at an offset, and finds the next. */
static enum tw_status drop_record(struct tw_spe_records *records, const char *problem)
{
	struct spe_window *window = &records->window;
	uint64_t damage = spe_window_offset(window, window->at);
	uint32_t fields = records->record.fields;
	uint64_t start = fields ? records->record.offset : damage;
	bool is_unfinished = fields && spe_usual_fields(records->habits) & ~fields;
	struct spe_skipped skipped;

	TRY(spe_resync(window, records->habits,
		       is_unfinished ? SPE_DAMAGE_WITHIN : SPE_DAMAGE_AT_EDGE, &skipped));
	return spe_window_lose(
		window, (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
					  .count = 1 + skipped.records,
					  .bytes = spe_window_offset(window, window->at) - start,
					  .detail = problem,
					  .offset = damage });
}

static enum tw_status begin_run(struct tw_spe_records *records)
{
	struct spe_window *window = &records->window;
	struct spe_skipped skipped;

	if (!spe_window_next_run(window))
		return TW_END;
	spe_locator_begin_run(&records->locator, window->capture, window->run, window->unit);
	records->record.run = &window->run->info;
	records->record.unit = &window->unit->info;
	if (!window->run->cut_start)
		return TW_OK;
	if (!records->habits.first)
		records->habits.first = TW_SPE_HAS_PC;
	TRY(spe_resync(window, records->habits, SPE_DAMAGE_CUT, &skipped));
	if (!skipped.any_trace)
		return TW_OK;
	return spe_window_lose(window,
			       (struct tw_loss){ .reason = TW_LOSS_UNSYNCED,
						 .count = 1,
						 .bytes = spe_window_offset(window, window->at) -
							  window->run->info.offset,
						 .detail = "the run begins inside an SPE record",
						 .offset = window->run->info.offset });
}

/*
 * Takes one packet of any kind, wherever it lies. At damage and at the end of a run it empties the
 * record. *closed tells that the packet was a record's last.
 */
static NEVER_INLINE enum tw_status take_any_packet(struct tw_spe_records *records, bool *closed)
{
	struct spe_window *window = &records->window;
	struct tw_spe_record *record = &records->record;
	const char *problem = "an SPE record is cut short";

	TRY(spe_window_fill(window, SPE_MAX_PACKET_SIZE));
	if (!spe_window_left(window) && !record->fields)
		return begin_run(records);
	if (spe_window_left(window)) {
		struct spe_packet packet = spe_window_packet(window, window->at);
		uint32_t field = spe_take(record, packet);

		if (packet.kind == TW_SPE_PACKET_BAD) {
			problem = spe_problem(window->at);
		} else if (field & record->fields & TW_SPE_HAS_PC) {
			problem = "an SPE record has no end";
		} else {
			if (field && !record->fields) {
				record->offset = spe_window_offset(window, window->at);
				records->habits.first = field;
			}
			record->fields |= field;
			window->at += packet.size;
			*closed = spe_ends_record(packet);
			return TW_OK;
		}
	}
	TRY(drop_record(records, problem));
	empty(record);
	return TW_OK;
}

/* at is before safe. It can pass that, but not the end. */
static ALWAYS_INLINE const uint8_t *skip_padding(const uint8_t *at, const uint8_t *safe)
{
	const ptrdiff_t stride = 2 * sizeof(uint64_t);

	while (safe - at > stride && !(load_le64(at) | load_le64(at + sizeof(uint64_t))))
		at += stride;
	while (!load_le64(at) && at < safe)
		at += sizeof(uint64_t);
	return at + spe_leading_zeros(at);
}

/* A case for each header makes its size a constant, so no packet waits for the one before. */
#define TAKE(header)                                                     \
	case header:                                                     \
		fields |= spe_take(record, spe_parse_short(header, at)); \
		at += spe_parse_short(header, at).size;                  \
		continue

/* Takes the usual packets of a record that has begun. True if it has reached the record's end. */
static ALWAYS_INLINE bool take_usual_packets(struct spe_window *window,
					     struct tw_spe_record *record)
{
	const uint8_t *at = window->at;
	const uint8_t *safe = window->safe;
	uint32_t fields = record->fields;
	bool closed = false;

	while (LIKELY(at < safe)) {
		switch (*at) {
			TAKE(SPE_ADDRESS + SPE_ADDRESS_TARGET);
			TAKE(SPE_ADDRESS + SPE_ADDRESS_VA);
			TAKE(SPE_ADDRESS + SPE_ADDRESS_PA);
			TAKE(SPE_ADDRESS + SPE_ADDRESS_PREVIOUS_TARGET);
			TAKE(SPE_COUNTER + SPE_COUNTER_TOTAL);
			TAKE(SPE_COUNTER + SPE_COUNTER_ISSUE);
			TAKE(SPE_COUNTER + SPE_COUNTER_TRANSLATION);
			TAKE(SPE_CONTEXT + SPE_CONTEXT_EL1);
			TAKE(SPE_CONTEXT + SPE_CONTEXT_EL2);
			TAKE(SPE_OPERATION + SPE_CLASS_OTHER);
			TAKE(SPE_OPERATION + SPE_CLASS_MEMORY);
			TAKE(SPE_OPERATION + SPE_CLASS_BRANCH);
			TAKE(SPE_EVENTS + SPE_PAYLOAD_1);
			TAKE(SPE_EVENTS + SPE_PAYLOAD_2);
			TAKE(SPE_EVENTS + SPE_PAYLOAD_4);
			TAKE(SPE_EVENTS + SPE_PAYLOAD_8);
			TAKE(SPE_SOURCE + SPE_PAYLOAD_1);
			TAKE(SPE_SOURCE + SPE_PAYLOAD_2);
		case SPE_PADDING:
			at = skip_padding(at, safe);
			continue;
		case SPE_TIMESTAMP:
			fields |= spe_take(record, spe_parse_short(SPE_TIMESTAMP, at));
			at += spe_parse_short(SPE_TIMESTAMP, at).size;
			closed = true;
			break;
		case SPE_END:
			at++;
			closed = true;
			break;
		default:
			break;
		}
		break;
	}
	window->at = at;
	record->fields = fields;
	return closed;
}

/* Hardware begins a record with its PC. Anything else is left to the general path. */
static ALWAYS_INLINE void take_usual_start(struct tw_spe_records *records)
{
	const uint8_t header = SPE_ADDRESS + SPE_ADDRESS_PC;
	struct spe_window *window = &records->window;
	const uint8_t *at = window->at;

	if (at < window->safe && *at == SPE_PADDING)
		at = skip_padding(at, window->safe);
	if (LIKELY(at < window->safe && *at == header)) {
		struct spe_packet packet = spe_parse_short(header, at);

		records->record.offset = spe_window_offset(window, at);
		records->record.fields = spe_take(&records->record, packet);
		records->habits.first = TW_SPE_HAS_PC;
		at += packet.size;
	}
	window->at = at;
}

static ALWAYS_INLINE enum tw_status read_record(struct tw_spe_records *records)
{
	struct tw_spe_record *record = &records->record;

	empty(record);
	for (;;) {
		bool closed = false;

		if (!record->fields)
			take_usual_start(records);
		if (LIKELY(record->fields && take_usual_packets(&records->window, record)))
			return TW_OK;
		TRY(take_any_packet(records, &closed));
		if (closed)
			return TW_OK;
	}
}

static bool is_wanted(const struct tw_decode_opts *opts, const struct tw_spe_record *record)
{
	if (opts->filters & TW_FILTER_TID && record->tid != opts->tid)
		return false;
	return !(opts->filters & TW_FILTER_TIME) ||
	       (record->fields & TW_SPE_HAS_TIMESTAMP && record->timestamp >= opts->time_from &&
		record->timestamp < opts->time_to);
}

enum tw_status tw_spe_records_next(struct tw_spe_records *records,
				   const struct tw_spe_record **record)
{
	struct tw_spe_record *next = &records->record;
	struct spe_habits *habits = &records->habits;

	for (;;) {
		uint32_t first = habits->first;

		TRY(read_record(records));
		/* An end with nothing before it describes no operation. */
		if (UNLIKELY(!(next->fields & ~(uint32_t)TW_SPE_HAS_TIMESTAMP))) {
			habits->first = first;
			continue;
		}
		habits->fields = next->fields;
		spe_locator_assign(&records->locator, next);
		if (LIKELY(is_wanted(&records->window.opts, next)))
			break;
		if (UNLIKELY(records->locator.attribution.several_threads) &&
		    records->window.opts.filters & TW_FILTER_TID)
			TRY(spe_window_lose(&records->window,
					    (struct tw_loss){ .reason = TW_LOSS_AMBIGUOUS,
							      .count = 1,
							      .detail = AMBIGUOUS_THREAD,
							      .offset = next->offset }));
	}
	*record = next;
	return TW_OK;
}

struct tw_spe_place tw_spe_records_locate(struct tw_spe_records *records, uint64_t address)
{
	return spe_locate(records, address);
}

const struct tw_losses *tw_spe_records_losses(struct tw_spe_records *records)
{
	losses_sort(&records->window.losses);
	return &records->window.losses;
}

enum tw_status spe_note_codeless(struct tw_spe_records *records, const struct tw_binary *binary)
{
	const struct tw_spe_record *record = &records->record;
	bool is_ambiguous = spe_locator_code(&records->locator, record, record->pc)->is_ambiguous;
	size_t number = TABLE_NUMBER(
		&records->codeless_index, (uintptr_t)binary, is_ambiguous, &records->codeless,
		(struct tw_loss){ .reason = reason_for_no_code(binary, is_ambiguous),
				  .binary = binary,
				  .buffer = record->run->buffer,
				  .run = record->run->index,
				  .offset = record->offset,
				  .address = record->pc });

	if (!number)
		return TW_ENOMEM;
	records->codeless.items[number - 1].count++;
	return TW_OK;
}

enum tw_status spe_add_losses(const struct tw_spe_records *records, struct tw_losses *losses)
{
	ARRAY_FOR(loss, &records->codeless)
		TRY(losses_add(losses, loss));
	return losses_add_all(losses, &records->window.losses);
}

bool capture_has_spe(const struct tw_capture *capture)
{
	ARRAY_FOR(unit, &capture->units)
		if (unit->info.protocol == TW_PROTOCOL_SPE)
			return true;
	return false;
}
