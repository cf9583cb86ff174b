#include "analysis/counts/shard.h"

#include "decoder/stream/sharding.h"

enum {
	/* Bytes between two words to the observer. Like every length here, whole frames. */
	STRIDE = 4 * 1024 * 1024,
};

static enum tw_status seek(struct counter *counter, const struct run *run, uint64_t offset,
			   const struct checkpoint *checkpoint, struct id_set ids)
{
	decoder_start(counter->decoder, run, offset, ids);
	return checkpoint_restore(checkpoint, counter->decoder);
}

static enum tw_status advance(struct counter *counter, uint64_t to, uint64_t weight,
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

static enum tw_status warm_up(const struct shard *shard, struct counter *counter)
{
	TRY(decoder_start_before(counter->decoder, shard->run, shard->from));
	return counter->decoder->deformatter.offset < shard->from
		       ? counter_advance(counter, shard->from, WEIGHT_NOTHING, NULL)
		       : TW_OK;
}

enum tw_status shard_count(struct shard *shard, struct counter *counter,
			   struct losses_by_source *losses, struct shard_observer *observer)
{
	uint64_t size = warm_up_size(counter->decoder->thread.capture);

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

	if (id_set_is_empty(wrong))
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
