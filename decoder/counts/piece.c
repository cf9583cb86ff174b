#include "decoder/counts/piece.h"

enum {
	/* Trace units sync every 4 KiB by default, and several can share a buffer. */
	DEFAULT_WARM_UP_SIZE = 64 * 1024,
	/* Bytes between two words to the observer. Like every length here, whole frames. */
	STRIDE = 4 * 1024 * 1024,
};

static uint64_t warm_up_size(const struct counter *counter)
{
	uint64_t size = counter->workspace.capture->tuning.warm_up_size;

	return size ? (size + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE : DEFAULT_WARM_UP_SIZE;
}

static enum tw_status advance(struct counter *counter, uint64_t to, uint64_t weight,
			      struct ledger *ledger, struct piece_observer *observer,
			      bool is_progress)
{
	do {
		uint64_t size = MIN(to - counter->demux.offset, STRIDE);

		TRY(counter_advance(counter, counter->demux.offset + size, weight, ledger));
		TRY(observer->counted(observer, is_progress ? size : 0));
	} while (counter->demux.offset < to);
	return TW_OK;
}

/* A lone source need not repeat its ID, so the guess is the first that the run names. */
static enum tw_status guess_id(const struct tw_capture *capture, const struct run *run,
			       uint64_t *id)
{
	uint8_t raw[16 * FRAME_SIZE];
	size_t size = (size_t)MIN(sizeof(raw), run->info.size);
	uint8_t current = TRACE_ID_NONE;
	struct frame frame;

	if (run->info.framing != TW_FRAMING_MEMORY)
		return TW_OK;
	TRY(tw_capture_read(capture, &run->info, run->info.offset, raw, size));
	for (size_t at = 0; at + FRAME_SIZE <= size && current == TRACE_ID_NONE; at += FRAME_SIZE)
		if (!frame_is_barrier(raw + at))
			frame_decode(raw + at, &current, &frame);
	*id = current;
	return TW_OK;
}

static enum tw_status warm_up(const struct piece *piece, struct counter *counter)
{
	uint64_t before = piece->from - piece->run->info.offset;
	uint64_t size = MIN(before, warm_up_size(counter));
	struct cut guess = { 0 };

	if (size < before)
		TRY(guess_id(counter->workspace.capture, piece->run, &guess.demux.id));
	TRY(counter_seek(counter, piece->run, piece->from - size, &guess, ALL_IDS));
	return size ? counter_advance(counter, piece->from, WEIGHT_NOTHING, NULL) : TW_OK;
}

enum tw_status piece_count(struct piece *piece, struct counter *counter, struct ledger *ledger,
			   struct piece_observer *observer)
{
	uint64_t size = warm_up_size(counter);

	TRY(warm_up(piece, counter));
	if (piece->to - piece->from == piece->run->info.size)
		return advance(counter, piece->to, WEIGHT_ONCE, ledger, observer, true);
	for (uint64_t from = piece->from; from < piece->to; from += size, size *= 2) {
		if (!ARRAY_PUSH(&piece->legs,
				(struct leg){ .from = from, .to = MIN(from + size, piece->to) }))
			return TW_ENOMEM;

		struct leg *leg = ARRAY_LAST(&piece->legs);

		TRY(counter_save(counter, &leg->start));
		TRY(advance(counter, leg->to, WEIGHT_ONCE, &leg->ledger, observer, true));
		TRY(counter_save(counter, &leg->end));
	}
	return TW_OK;
}

static enum tw_status correct_leg(struct leg *leg, const struct run *run, const struct cut *truth,
				  struct counter *counter, struct piece_observer *observer)
{
	struct id_set wrong = cut_differences(&leg->start, truth);

	if (!wrong.words[0] && !wrong.words[1])
		return TW_OK;
	TRY(counter_seek(counter, run, leg->from, &leg->start, wrong));
	TRY(advance(counter, leg->to, WEIGHT_UNDO, NULL, observer, false));
	ledger_drop(&leg->ledger, wrong);
	cut_drop(&leg->end, wrong);
	TRY(counter_seek(counter, run, leg->from, truth, wrong));
	TRY(advance(counter, leg->to, WEIGHT_ONCE, &leg->ledger, observer, false));
	return counter_save(counter, &leg->end);
}

enum tw_status piece_correct(struct piece *piece, const struct piece *previous,
			     struct counter *counter, struct piece_observer *observer)
{
	const struct cut *truth = &ARRAY_LAST(&previous->legs)->end;

	ARRAY_FOR(leg, &piece->legs) {
		TRY(correct_leg(leg, piece->run, truth, counter, observer));
		truth = &leg->end;
	}
	return TW_OK;
}

void piece_free(struct piece *piece)
{
	ARRAY_FOR(leg, &piece->legs) {
		cut_free(&leg->start);
		cut_free(&leg->end);
		ledger_free(&leg->ledger);
	}
	ARRAY_FREE(&piece->legs);
}
