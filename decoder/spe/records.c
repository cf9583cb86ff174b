/* Puts packets together into records. */
#include "decoder/spe/front_end.h"

#include "decoder/spe/assemble.h"

/* The part of a record that its packets fill in. */
#define PACKED_SIZE offsetof(struct tw_spe_record, offset)

/* In halves, which compilers do with a few stores and not with a slow string instruction. */
static ALWAYS_INLINE void empty(struct tw_spe_record *record)
{
	memset(record, 0, PACKED_SIZE / 2);
	memset((uint8_t *)record + PACKED_SIZE / 2, 0, PACKED_SIZE / 2);
}

/* Drops the record in hand, whose damage is at the window, and begins to search for the next. */
static void drop_record(struct spe_front_end *spe, const char *problem)
{
	uint64_t damage = spe_window_offset(&spe->window, spe->window.at);
	uint32_t fields = spe->record.fields;
	bool is_unfinished = fields && spe_usual_fields(spe->seen) & ~fields;

	spe->resync = (struct spe_resync){ .damage = is_unfinished ? SPE_DAMAGE_WITHIN
								   : SPE_DAMAGE_AT_EDGE };
	spe->skipped = (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
					 .bytes = fields ? spe->record.offset : damage,
					 .detail = problem,
					 .offset = damage };
	spe->is_resyncing = true;
}

static enum tw_status end_resync(struct spe_front_end *spe)
{
	struct tw_loss loss = spe->skipped;
	bool is_at_start = spe->resync.damage == SPE_DAMAGE_CUT;

	spe->is_resyncing = false;
	empty(&spe->record);
	if (is_at_start && !spe->resync.any_trace)
		return TW_OK;
	loss.count = 1 + (is_at_start ? 0 : spe->resync.records);
	loss.bytes = spe_window_offset(&spe->window, spe->window.at) - loss.bytes;
	return spe_lose(spe, loss);
}

enum tw_status spe_end_records(struct spe_front_end *spe)
{
	if (!spe->is_interrupted)
		return TW_OK;
	spe->is_interrupted = false;
	if (!spe->is_resyncing && spe->record.fields)
		drop_record(spe, "an SPE record is cut short");
	/* The capture already has a loss for a last record that it knows to be damaged. */
	if (!spe->is_resyncing || (spe->locator.query.run->cut_end && !spe->resync.records &&
				   spe->resync.damage != SPE_DAMAGE_CUT))
		return TW_OK;
	return end_resync(spe);
}

static enum tw_status interrupt(struct spe_front_end *spe)
{
	spe->is_interrupted = true;
	return spe_end_turn(spe);
}

/* Goes on with the search, if there is one. */
static NEVER_INLINE enum tw_status resume(struct spe_front_end *spe)
{
	spe->is_interrupted = false;
	if (!spe->is_resyncing)
		return TW_OK;
	return spe_resync(&spe->resync, &spe->window, spe->seen) ? end_resync(spe) : interrupt(spe);
}

/*
 * Takes one packet of any kind, wherever it lies. At damage it empties the record. *closed tells
 * that the packet was a record's last.
 */
static NEVER_INLINE enum tw_status take_any_packet(struct spe_front_end *spe, bool *closed)
{
	struct spe_window *window = &spe->window;
	struct tw_spe_record *record = &spe->record;

	if (spe_window_must_wait(window, window->at))
		return interrupt(spe);

	struct spe_packet packet = spe_window_packet(window, window->at);
	uint32_t field = spe_take(record, packet);
	bool is_bad = packet.kind == TW_SPE_PACKET_BAD;

	if (is_bad || field & record->fields & TW_SPE_HAS_PC) {
		drop_record(spe, is_bad ? spe_problem(window->at) : "an SPE record has no end");
		return resume(spe);
	}
	if (field && !record->fields) {
		record->offset = spe_window_offset(window, window->at);
		/* An end with nothing before it begins no record. */
		if (field != TW_SPE_HAS_TIMESTAMP)
			spe->seen.first = field;
	}
	record->fields |= field;
	window->at += packet.size;
	*closed = spe_ends_record(packet);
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
static ALWAYS_INLINE void take_usual_start(struct spe_front_end *spe)
{
	const uint8_t header = SPE_ADDRESS + SPE_ADDRESS_PC;
	struct spe_window *window = &spe->window;
	const uint8_t *at = window->at;

	if (at < window->safe && *at == SPE_PADDING)
		at = skip_padding(at, window->safe);
	if (LIKELY(at < window->safe && *at == header)) {
		struct spe_packet packet = spe_parse_short(header, at);

		spe->record.offset = spe_window_offset(window, at);
		spe->record.fields = spe_take(&spe->record, packet);
		spe->seen.first = TW_SPE_HAS_PC;
		at += packet.size;
	}
	window->at = at;
}

static ALWAYS_INLINE enum tw_status read_record(struct spe_front_end *spe)
{
	struct tw_spe_record *record = &spe->record;

	if (LIKELY(!spe->is_interrupted))
		empty(record);
	else
		TRY(resume(spe));
	for (;;) {
		bool closed = false;

		if (!record->fields)
			take_usual_start(spe);
		if (LIKELY(record->fields && take_usual_packets(&spe->window, record)))
			return TW_OK;
		TRY(take_any_packet(spe, &closed));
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

enum tw_status spe_next_record(struct spe_front_end *spe)
{
	const struct tw_decode_opts *opts = spe->thread->opts;
	struct tw_spe_record *record = &spe->record;

	for (;;) {
		TRY(read_record(spe));
		/* An end with nothing before it describes no operation. */
		if (UNLIKELY(!(record->fields & ~(uint32_t)TW_SPE_HAS_TIMESTAMP)))
			continue;
		spe->seen.fields = record->fields;
		spe_locator_assign(&spe->locator, record);
		if (LIKELY(is_wanted(opts, record)))
			return TW_OK;
		if (spe->locator.attribution.several_threads && opts->filters & TW_FILTER_TID)
			TRY(spe_lose(spe, (struct tw_loss){ .reason = TW_LOSS_AMBIGUOUS,
							    .count = 1,
							    .detail = AMBIGUOUS_THREAD,
							    .offset = record->offset }));
	}
}
