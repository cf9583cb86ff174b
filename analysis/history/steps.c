#include "analysis/history/steps.h"

#include "decoder/stream/run_input.h"
#include "decoder/stream/sharding.h"

#include <pthread.h>

enum {
	/* The records of a shard wait in memory. Its size does not depend on the threads. */
	DEFAULT_SHARD_SIZE = 512 * 1024,
};

/* A place in the capture. */
struct run_place {
	size_t run;    /* an index */
	uint64_t into; /* bytes */
};

struct step_reader {
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	uint32_t step_size;
	pthread_mutex_t lock;
	pthread_cond_t turn_has_passed;
	/* Under the lock: */
	struct run_place next; /* where the next shard begins */
	uint64_t shards_begun;
	uint64_t shards_done;
	enum tw_status status; /* the first failure, which stops everyone */
	/* For the thread whose turn it is: */
	struct step_observer *observer;
	struct tw_losses *losses;
	struct checkpoint truth; /* at the end of the last shard that is done */
};

/* A thread, and the shard that it is at. */
struct step_worker {
	struct step_reader *reader;
	struct decoder *decoder;
	uint64_t number;
	struct run_place from;
	struct run_place to;
	struct checkpoint guess;
	ARRAY(struct step_record) records;
	struct tw_losses losses;
};

struct decoder *history_decoder_new(const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, enum sink sink)
{
	struct decoder *decoder =
		decoder_new(capture, opts, sink, selected_trace_size(capture, opts, TRACE_FLOW));

	if (decoder)
		decoder->thread.names_threads = true;
	return decoder;
}

static uint64_t size_to_read(const struct step_reader *reader, const struct run *run)
{
	return deformatter_wants(reader->capture, reader->opts, TRACE_FLOW, run) ? run->info.size
										 : 0;
}

/* Where a shard ends. Short runs share one, and a long run is cut between two steps. */
static struct run_place shard_end(const struct step_reader *reader, struct run_place place)
{
	const struct tw_capture *capture = reader->capture;
	uint64_t left =
		capture->tuning.shard_size ? capture->tuning.shard_size : DEFAULT_SHARD_SIZE;

	for (; place.run < capture->runs.count && left;
	     place = (struct run_place){ place.run + 1, 0 }) {
		const uint64_t rest =
			size_to_read(reader, &capture->runs.items[place.run]) - place.into;
		const uint64_t most =
			(left + reader->step_size - 1) / reader->step_size * reader->step_size;

		if (rest > most)
			return (struct run_place){ place.run, place.into + most };
		left -= MIN(left, rest);
	}
	return place;
}

static enum tw_status add_record(struct step_worker *worker, struct step_record *record,
				 uint32_t source)
{
	const struct deformatter *deformatter = &worker->decoder->deformatter;

	if (record->kind != STEP_END)
		record->unit = (uint32_t)(deformatter->sources[source].unit -
					  deformatter->capture->units.items);
	record->is_only_source = deformatter->source_count == 1;
	return ARRAY_PUSH(&worker->records, *record) ? TW_OK : TW_ENOMEM;
}

static enum tw_status add_checkpoints(struct step_worker *worker, struct step_record record)
{
	struct decoder *decoder = worker->decoder;

	for (uint32_t i = 0; i < decoder->deformatter.source_count && !decoder->is_ending; i++) {
		struct id_set id = { 0 };

		id_set_add(&id, decoder->deformatter.sources[i].id);
		record.kind = STEP_CHECKPOINT;
		TRY(add_record(worker, &record, i));
		TRY(checkpoint_save(&ARRAY_LAST(&worker->records)->checkpoint, decoder, id));
	}
	return TW_OK;
}

static enum tw_status read_step(struct step_worker *worker)
{
	struct decoder *decoder = worker->decoder;
	const struct deformatter *deformatter = &decoder->deformatter;
	struct step_record step = { .kind = STEP_SOURCE,
				    .run = deformatter->run,
				    .from = deformatter->offset,
				    .to = MIN(run_end(deformatter->run),
					      deformatter->offset + worker->reader->step_size),
				    .checkpoint.deformatter = deformatter->state };
	uint32_t met = deformatter->source_count;
	enum tw_status status;

	do {
		status = decoder_drain_until(decoder, step.to);
		for (; status >= TW_OK && met < deformatter->source_count; met++)
			TRY(add_record(worker, &step, met));
		ARRAY_FOR(element, &decoder->thread.elements)
			TRY(add_record(worker,
				       &(struct step_record){ .kind = STEP_ELEMENT,
							      .element = element->info },
				       decoder->current));
	} while (status == TW_OK);
	if (status != TW_END)
		return status;
	step.kind = STEP_END;
	TRY(add_record(worker, &step, 0));
	return add_checkpoints(worker, step);
}

static void drop_records(struct step_worker *worker)
{
	ARRAY_FOR(record, &worker->records)
		if (record->kind == STEP_CHECKPOINT)
			checkpoint_free(&record->checkpoint);
	worker->records.count = 0;
	losses_free(&worker->losses);
}

/* Makes the shard's records, from the state at its start. */
static enum tw_status read_shard(struct step_worker *worker, const struct checkpoint *start)
{
	const struct step_reader *reader = worker->reader;
	const struct deformatter *deformatter = &worker->decoder->deformatter;

	drop_records(worker);
	for (size_t i = worker->from.run; i < worker->to.run + !!worker->to.into; i++) {
		const struct run *run = &reader->capture->runs.items[i];
		const uint64_t from = i == worker->from.run ? worker->from.into : 0;
		const uint64_t to =
			i == worker->to.run ? worker->to.into : size_to_read(reader, run);

		decoder_start(worker->decoder, run, run->info.offset + from, ALL_IDS);
		if (from)
			TRY(checkpoint_restore(start, worker->decoder));
		while (deformatter->offset < run->info.offset + to)
			TRY(read_step(worker));
	}
	return TW_OK;
}

static enum tw_status guess_start(struct step_worker *worker)
{
	const struct run *run = &worker->reader->capture->runs.items[worker->from.run];
	const uint64_t offset = run->info.offset + worker->from.into;
	enum tw_status status = decoder_start_before(worker->decoder, run, offset);

	while (status == TW_OK)
		status = decoder_drain_until(worker->decoder, offset);
	checkpoint_free(&worker->guess);
	return status == TW_END ? checkpoint_save(&worker->guess, worker->decoder, ALL_IDS)
				: status;
}

/* Returns once the shards before the worker's are done, or some thread has failed. */
static enum tw_status await_turn(struct step_worker *worker)
{
	struct step_reader *reader = worker->reader;
	enum tw_status status;

	pthread_mutex_lock(&reader->lock);
	while ((status = reader->status) == TW_OK && reader->shards_done < worker->number)
		pthread_cond_wait(&reader->turn_has_passed, &reader->lock);
	pthread_mutex_unlock(&reader->lock);
	return status;
}

static enum tw_status do_shard(struct step_worker *worker, bool is_its_turn)
{
	struct step_reader *reader = worker->reader;

	if (!is_its_turn) {
		if (worker->from.into)
			TRY(guess_start(worker));
		TRY(read_shard(worker, &worker->guess));
		TRY(await_turn(worker));
	}
	if (is_its_turn || (worker->from.into && !id_set_is_empty(checkpoint_differences(
							 &worker->guess, &reader->truth))))
		TRY(read_shard(worker, &reader->truth));
	checkpoint_free(&reader->truth);
	if (worker->to.into)
		TRY(checkpoint_save(&reader->truth, worker->decoder, ALL_IDS));
	ARRAY_FOR(record, &worker->records)
		TRY(reader->observer->take(reader->observer, record));
	return losses_add_all(reader->losses, &worker->losses);
}

/* It has the lock, except while it works. */
static enum tw_status do_shards(struct step_worker *worker)
{
	struct step_reader *reader = worker->reader;
	enum tw_status status = TW_OK;

	while (status == TW_OK && reader->status == TW_OK &&
	       reader->next.run < reader->capture->runs.count) {
		const bool is_its_turn = reader->shards_done == reader->shards_begun;

		worker->number = reader->shards_begun++;
		worker->from = reader->next;
		worker->to = reader->next = shard_end(reader, reader->next);
		pthread_mutex_unlock(&reader->lock);
		status = do_shard(worker, is_its_turn);
		pthread_mutex_lock(&reader->lock);
		reader->shards_done += status == TW_OK;
		pthread_cond_broadcast(&reader->turn_has_passed);
	}
	return status;
}

static void *work(void *argument)
{
	struct step_reader *reader = argument;
	struct step_worker worker = { .reader = reader,
				      .decoder = history_decoder_new(reader->capture, reader->opts,
								     SINK_TOTALS) };
	enum tw_status status = TW_ENOMEM;

	pthread_mutex_lock(&reader->lock);
	if (worker.decoder) {
		worker.decoder->deformatter.losses = &worker.losses;
		status = do_shards(&worker);
	}
	if (reader->status == TW_OK)
		reader->status = status;
	pthread_cond_broadcast(&reader->turn_has_passed);
	pthread_mutex_unlock(&reader->lock);
	drop_records(&worker);
	ARRAY_FREE(&worker.records);
	checkpoint_free(&worker.guess);
	decoder_free(worker.decoder);
	return NULL;
}

enum tw_status steps_read(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			  uint32_t step_size, struct step_observer *observer,
			  struct tw_losses *losses)
{
	struct step_reader reader = { .capture = capture,
				      .opts = opts,
				      .step_size = step_size,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .turn_has_passed = PTHREAD_COND_INITIALIZER,
				      .observer = observer,
				      .losses = losses };
	const uint32_t wanted = decode_thread_count(capture, opts) - 1;
	pthread_t others[MAX_DECODE_THREADS];
	uint32_t count = 0;

	/* If one cannot be started, fewer do the work. */
	while (count < wanted && !pthread_create(&others[count], NULL, work, &reader))
		count++;
	work(&reader);
	while (count)
		pthread_join(others[--count], NULL);
	checkpoint_free(&reader.truth);
	return reader.status;
}
