#include "analysis/counts/workers.h"

#include "analysis/counts/shard.h"
#include "decoder/stream/run_input.h"
#include "decoder/stream/sharding.h"

#include <pthread.h>

enum {
	MIN_SHARD_SIZE = 2 * 1024 * 1024,
	/* Enough shards that the threads end at about the same time. */
	SHARDS_PER_THREAD = 32,
	PROGRESS_STEP = 1024 * 1024,
};

struct workers {
	struct shard_observer observer; /* first: a pointer to it is a pointer to the workers */
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	ARRAY(struct shard) shards;
	uint64_t bytes;
	pthread_mutex_t lock; /* over the rest */
	struct worker *all;
	uint32_t count;
	uint64_t bytes_done;
	uint64_t bytes_reported;
	enum tw_status status; /* the first failure, which stops everyone */
};

struct worker {
	struct workers *workers;
	struct counter counter;
	struct losses_by_source losses;
	size_t next_shard; /* its share, under the workers' lock */
	size_t end_shard;
	pthread_t thread;
	uint32_t descendants; /* the workers after it that it, or one of them, starts */
};

static enum tw_status note_progress(struct shard_observer *observer, uint64_t bytes)
{
	struct workers *workers = (struct workers *)observer;
	const struct tw_decode_opts *opts = workers->opts;
	enum tw_status status;

	pthread_mutex_lock(&workers->lock);
	workers->bytes_done += bytes;
	if (opts->progress && workers->status == TW_OK &&
	    (workers->bytes_done - workers->bytes_reported >= PROGRESS_STEP ||
	     workers->bytes_done == workers->bytes)) {
		workers->bytes_reported = workers->bytes_done;
		if (!opts->progress(opts->progress_context, workers->bytes_done, workers->bytes))
			workers->status = TW_ECANCELED;
	}
	status = workers->status;
	pthread_mutex_unlock(&workers->lock);
	return status;
}

static size_t shards_left(const struct worker *worker)
{
	return worker->end_shard - worker->next_shard;
}

/*
 * Takes the later half of the largest share. Neighbouring shards run much the same code, so a
 * worker that keeps to them has less to learn.
 */
static void take_share(struct worker *worker)
{
	const struct workers *workers = worker->workers;
	struct worker *busiest = worker;

	for (uint32_t i = 0; i < workers->count; i++)
		if (shards_left(&workers->all[i]) > shards_left(busiest))
			busiest = &workers->all[i];
	worker->end_shard = busiest->end_shard;
	worker->next_shard = busiest->end_shard = busiest->next_shard + shards_left(busiest) / 2;
}

/* Reports how the last shard went, and gives the next; NULL if there is nothing more to do. */
static struct shard *next_shard(struct worker *worker, enum tw_status last)
{
	struct workers *workers = worker->workers;
	struct shard *shard = NULL;

	pthread_mutex_lock(&workers->lock);
	if (workers->status == TW_OK)
		workers->status = last;
	if (!shards_left(worker))
		take_share(worker);
	if (workers->status == TW_OK && shards_left(worker))
		shard = &workers->shards.items[worker->next_shard++];
	pthread_mutex_unlock(&workers->lock);
	return shard;
}

static enum tw_status count_share(struct worker *worker)
{
	struct workers *workers = worker->workers;
	enum tw_status status =
		counter_init(&worker->counter, workers->capture, workers->opts, workers->bytes);
	struct shard *shard;

	while ((shard = next_shard(worker, status)))
		status = shard_count(shard, &worker->counter, &worker->losses, &workers->observer);
	return status == TW_OK ? counter_finish(&worker->counter) : status;
}

/*
 * Workers start one another and add their tables up as a tree, so neither is left to one thread.
 * If one cannot be started, fewer do the work.
 */
static void *work(void *argument)
{
	struct worker *worker = argument;
	struct worker *started[DECODE_THREAD_BITS];
	size_t count = 0;
	enum tw_status status;

	for (uint32_t left = worker->descendants; left; left /= 2) {
		struct worker *child = worker + 1 + left / 2;

		child->descendants = left - left / 2 - 1;
		if (!pthread_create(&child->thread, NULL, work, child))
			started[count++] = child;
	}
	status = count_share(worker);
	while (count--) {
		pthread_join(started[count]->thread, NULL);
		if (status == TW_OK)
			status = count_table_merge(&worker->counter.table,
						   &started[count]->counter.table);
	}
	next_shard(worker, status); /* none is left, so this only reports */
	return NULL;
}

static uint64_t shard_size(const struct workers *workers, uint32_t threads)
{
	uint64_t size = workers->capture->tuning.shard_size;

	if (threads == 1)
		return UINT64_MAX;
	if (!size)
		size = MAX(workers->bytes / threads / SHARDS_PER_THREAD, MIN_SHARD_SIZE);
	return (size + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE;
}

static enum tw_status make_shards(struct workers *workers, uint64_t size)
{
	ARRAY_FOR(run, &workers->capture->runs) {
		uint64_t end = run->info.offset + run->info.size;

		if (!deformatter_wants(workers->capture, workers->opts, TRACE_FLOW, run))
			continue;
		for (uint64_t from = run->info.offset; from < end; from += MIN(size, end - from))
			if (!ARRAY_PUSH(&workers->shards,
					(struct shard){ .run = run,
							.from = from,
							.to = from + MIN(size, end - from) }))
				return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status correct_shards(struct workers *workers, struct counter *counter)
{
	for (size_t i = 1; i < workers->shards.count; i++) {
		struct shard *shard = &workers->shards.items[i];

		if (shard[-1].run == shard->run)
			TRY(shard_correct(shard, shard - 1, counter, &workers->observer));
	}
	return counter->has_news ? counter_finish(counter) : TW_OK;
}

static enum tw_status add_losses(struct tw_losses *losses, const struct losses_by_source *more)
{
	ARRAY_FOR(source, &more->sources)
		TRY(losses_add_all(losses, &source->losses));
	return TW_OK;
}

static enum tw_status gather(struct workers *workers, struct count_table *table,
			     struct tw_losses *losses)
{
	TRY(count_table_merge(table, &workers->all[0].counter.table));
	for (uint32_t i = 0; i < workers->count; i++)
		TRY(add_losses(losses, &workers->all[i].losses));
	ARRAY_FOR(shard, &workers->shards)
		ARRAY_FOR(interval, &shard->intervals)
			TRY(add_losses(losses, &interval->losses));
	return TW_OK;
}

static enum tw_status count_shards(struct workers *workers, uint32_t count,
				   struct count_table *table, struct tw_losses *losses)
{
	struct worker *all = calloc(count, sizeof(*all));
	enum tw_status status;

	if (!all)
		return TW_ENOMEM;
	workers->all = all;
	workers->count = count;
	for (uint32_t i = 0; i < count; i++) {
		all[i].workers = workers;
		all[i].next_shard = workers->shards.count * i / count;
		all[i].end_shard = workers->shards.count * (i + 1) / count;
	}
	/* The calling thread is the first worker. */
	all[0].descendants = count - 1;
	work(&all[0]);
	status = workers->status;
	if (status == TW_OK)
		status = correct_shards(workers, &all[0].counter);
	if (status == TW_OK)
		status = gather(workers, table, losses);
	for (uint32_t i = 0; i < count; i++) {
		counter_free(&all[i].counter);
		losses_by_source_free(&all[i].losses);
	}
	free(all);
	return status;
}

enum tw_status count_flow(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			  struct count_table *table, struct tw_losses *losses)
{
	struct workers workers = { .observer = { note_progress },
				   .capture = capture,
				   .opts = opts,
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	enum tw_status status;
	uint32_t threads;

	workers.bytes = selected_trace_size(capture, opts, TRACE_FLOW);
	threads = decode_thread_count(capture, opts);
	status = make_shards(&workers, shard_size(&workers, threads));
	if (status == TW_OK && workers.shards.count)
		status = count_shards(&workers, threads, table, losses);
	ARRAY_FOR(shard, &workers.shards)
		shard_free(shard);
	ARRAY_FREE(&workers.shards);
	return status;
}
