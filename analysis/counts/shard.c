#include "analysis/counts/shard.h"

enum {
	/* Trace units sync every 4 KiB by default, and several can share a buffer. */
	DEFAULT_WARM_UP_SIZE = 64 * 1024,
	/* Bytes between two words to the observer. Like every length here, whole frames. */
	STRIDE = 4 * 1024 * 1024,
};

static uint64_t warm_up_size(const struct counter *counter)
{
	uint64_t size = counter->decoder->thread.capture->tuning.warm_up_size;

	return size ? (size + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE : DEFAULT_WARM_UP_SIZE;
}

static enum tw_status seek(struct counter *counter, const struct run *run, uint64_t offset,
			   const struct checkpoint *checkpoint, struct id_set ids)
{
	decoder_start(counter->decoder, run, offset, ids);
	return checkpoint_restore(checkpoint, counter->decoder);
}

static enum tw_status advance(struct counter *counter, uint64_t to, uint32_t weight,
			      struct losses_by_source *losses, struct shard_observer *observer,
			      bool is_progress)
{
	do {
		uint64_t size = MIN(to - counter->decoder->deformatter.offset, STRIDE);

		TRY(counter_advance(counter, counter->decoder->deformatter.offset + size, weight,
				    losses));
		TRY(observer->counted(observer, is_progress ? size : 0));
	} while (counter->decoder->deformatter.offset < to);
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

static enum tw_status warm_up(const struct shard *shard, struct counter *counter)
{
	uint64_t before = shard->from - shard->run->info.offset;
	uint64_t size = MIN(before, warm_up_size(counter));
	struct checkpoint guess = { 0 };

	if (size < before)
		TRY(guess_id(counter->decoder->thread.capture, shard->run, &guess.deformatter.id));
	TRY(seek(counter, shard->run, shard->from - size, &guess, ALL_IDS));
	return size ? counter_advance(counter, shard->from, WEIGHT_NOTHING, NULL) : TW_OK;
}

enum tw_status shard_count(struct shard *shard, struct counter *counter,
			   struct losses_by_source *losses, struct shard_observer *observer)
{
	uint64_t size = warm_up_size(counter);

	TRY(warm_up(shard, counter));
	if (shard->to - shard->from == shard->run->info.size)
		return advance(counter, shard->to, WEIGHT_ONCE, losses, observer, true);
	for (uint64_t from = shard->from; from < shard->to; from += size, size *= 2) {
		if (!ARRAY_PUSH(&shard->intervals,
				(struct shard_interval){ .from = from,
							 .to = MIN(from + size, shard->to) }))
			return TW_ENOMEM;

		struct shard_interval *interval = ARRAY_LAST(&shard->intervals);

		TRY(checkpoint_save(&interval->start, counter->decoder, ALL_IDS));
		TRY(advance(counter, interval->to, WEIGHT_ONCE, &interval->losses, observer, true));
		TRY(checkpoint_save(&interval->end, counter->decoder, ALL_IDS));
	}
	return TW_OK;
}

static enum tw_status correct_interval(struct shard_interval *interval, const struct run *run,
				       const struct checkpoint *truth, struct counter *counter,
				       struct shard_observer *observer)
{
	struct id_set wrong = checkpoint_differences(&interval->start, truth);

	if (!wrong.words[0] && !wrong.words[1])
		return TW_OK;
	TRY(seek(counter, run, interval->from, &interval->start, wrong));
	TRY(advance(counter, interval->to, WEIGHT_UNDO, NULL, observer, false));
	losses_by_source_drop(&interval->losses, wrong);
	checkpoint_drop(&interval->end, wrong);
	TRY(seek(counter, run, interval->from, truth, wrong));
	TRY(advance(counter, interval->to, WEIGHT_ONCE, &interval->losses, observer, false));
	return checkpoint_save(&interval->end, counter->decoder, ALL_IDS);
}

enum tw_status shard_correct(struct shard *shard, const struct shard *previous,
			     struct counter *counter, struct shard_observer *observer)
{
	const struct checkpoint *truth = &ARRAY_LAST(&previous->intervals)->end;

	ARRAY_FOR(interval, &shard->intervals) {
		TRY(correct_interval(interval, shard->run, truth, counter, observer));
		truth = &interval->end;
	}
	return TW_OK;
}

void shard_free(struct shard *shard)
{
	ARRAY_FOR(interval, &shard->intervals) {
		checkpoint_free(&interval->start);
		checkpoint_free(&interval->end);
		losses_by_source_free(&interval->losses);
	}
	ARRAY_FREE(&shard->intervals);
}
