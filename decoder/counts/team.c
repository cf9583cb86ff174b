#include "decoder/counts/team.h"

#include "decoder/counts/piece.h"

#include <pthread.h>
#include <sched.h>

enum {
	/* Each thread decodes the code for itself. On less trace than this, that is all it does. */
	MIN_BYTES_PER_THREAD = 4 * 1024 * 1024,
	MIN_PIECE_SIZE = 2 * 1024 * 1024,
	/* Enough pieces that the threads end at about the same time. */
	PIECES_PER_THREAD = 32,
	MAX_THREAD_BITS = 8,
	MAX_THREADS = 1 << MAX_THREAD_BITS,
	PROGRESS_STEP = 1024 * 1024,
};

struct team {
	struct piece_observer observer; /* first: a pointer to it is a pointer to the team */
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	ARRAY(struct piece) pieces;
	uint64_t bytes;
	pthread_mutex_t lock; /* over the rest */
	struct member *members;
	uint32_t member_count;
	uint64_t bytes_done;
	uint64_t bytes_reported;
	enum tw_status status; /* the first failure, which stops everyone */
};

struct member {
	struct team *team;
	struct counter counter;
	struct ledger ledger;
	size_t next_piece; /* its share, under the team's lock */
	size_t end_piece;
	pthread_t thread;
	uint32_t followers; /* the members after it that it, or one of them, starts */
};

static enum tw_status note_progress(struct piece_observer *observer, uint64_t bytes)
{
	struct team *team = (struct team *)observer;
	const struct tw_decode_opts *opts = team->opts;
	enum tw_status status;

	pthread_mutex_lock(&team->lock);
	team->bytes_done += bytes;
	if (opts->progress && team->status == TW_OK &&
	    (team->bytes_done - team->bytes_reported >= PROGRESS_STEP ||
	     team->bytes_done == team->bytes)) {
		team->bytes_reported = team->bytes_done;
		if (!opts->progress(opts->progress_context, team->bytes_done, team->bytes))
			team->status = TW_ECANCELED;
	}
	status = team->status;
	pthread_mutex_unlock(&team->lock);
	return status;
}

static size_t pieces_left(const struct member *member)
{
	return member->end_piece - member->next_piece;
}

/*
 * Takes the later half of the largest share. Neighbouring pieces run much the same code, so a
 * member that keeps to them has less to learn.
 */
static void take_share(struct member *member)
{
	const struct team *team = member->team;
	struct member *busiest = member;

	for (uint32_t i = 0; i < team->member_count; i++)
		if (pieces_left(&team->members[i]) > pieces_left(busiest))
			busiest = &team->members[i];
	member->end_piece = busiest->end_piece;
	member->next_piece = busiest->end_piece = busiest->next_piece + pieces_left(busiest) / 2;
}

/* Reports how the last piece went, and gives the next; NULL if there is nothing more to do. */
static struct piece *next_piece(struct member *member, enum tw_status last)
{
	struct team *team = member->team;
	struct piece *piece = NULL;

	pthread_mutex_lock(&team->lock);
	if (team->status == TW_OK)
		team->status = last;
	if (!pieces_left(member))
		take_share(member);
	if (team->status == TW_OK && pieces_left(member))
		piece = &team->pieces.items[member->next_piece++];
	pthread_mutex_unlock(&team->lock);
	return piece;
}

static enum tw_status count_share(struct member *member)
{
	struct team *team = member->team;
	enum tw_status status =
		counter_init(&member->counter, team->capture, team->opts, team->bytes);
	struct piece *piece;

	while ((piece = next_piece(member, status)))
		status = piece_count(piece, &member->counter, &member->ledger, &team->observer);
	return status == TW_OK ? counter_finish(&member->counter) : status;
}

/*
 * Members start one another and add their tallies up as a tree, so neither is left to one thread.
 * If one cannot be started, fewer do the work.
 */
static void *work(void *argument)
{
	struct member *member = argument;
	struct member *started[MAX_THREAD_BITS];
	size_t count = 0;
	enum tw_status status;

	for (uint32_t left = member->followers; left; left /= 2) {
		struct member *follower = member + 1 + left / 2;

		follower->followers = left - left / 2 - 1;
		if (!pthread_create(&follower->thread, NULL, work, follower))
			started[count++] = follower;
	}
	status = count_share(member);
	while (count--) {
		pthread_join(started[count]->thread, NULL);
		if (status == TW_OK)
			status =
				tally_merge(&member->counter.tally, &started[count]->counter.tally);
	}
	next_piece(member, status); /* none is left, so this only reports */
	return NULL;
}

static uint32_t core_count(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (uint32_t)CPU_COUNT(&cores);
}

static uint32_t thread_count(const struct team *team)
{
	uint64_t wanted = team->opts->threads ? team->opts->threads : core_count();
	uint64_t share = team->capture->tuning.piece_size;
	uint64_t useful = team->bytes / (share ? share : MIN_BYTES_PER_THREAD);

	return (uint32_t)MAX(MIN(MIN(wanted, useful), MAX_THREADS), 1);
}

static uint64_t piece_size(const struct team *team, uint32_t threads)
{
	uint64_t size = team->capture->tuning.piece_size;

	if (threads == 1)
		return UINT64_MAX;
	if (!size)
		size = MAX(team->bytes / threads / PIECES_PER_THREAD, MIN_PIECE_SIZE);
	return (size + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE;
}

static enum tw_status make_pieces(struct team *team, uint64_t size)
{
	ARRAY_FOR(run, &team->capture->runs) {
		uint64_t end = run->info.offset + run->info.size;

		if (!demux_wants(team->capture, team->opts, run))
			continue;
		for (uint64_t from = run->info.offset; from < end; from += MIN(size, end - from))
			if (!ARRAY_PUSH(&team->pieces,
					(struct piece){ .run = run,
							.from = from,
							.to = from + MIN(size, end - from) }))
				return TW_ENOMEM;
	}
	return TW_OK;
}

static enum tw_status correct_pieces(struct team *team, struct counter *counter)
{
	for (size_t i = 1; i < team->pieces.count; i++) {
		struct piece *piece = &team->pieces.items[i];

		if (piece[-1].run == piece->run)
			TRY(piece_correct(piece, piece - 1, counter, &team->observer));
	}
	return counter->has_news ? counter_finish(counter) : TW_OK;
}

static enum tw_status add_ledger(struct tw_losses *losses, const struct ledger *ledger)
{
	ARRAY_FOR(source, &ledger->sources)
		TRY(losses_add_all(losses, &source->losses));
	return TW_OK;
}

static enum tw_status gather(struct team *team, struct tally *tally, struct tw_losses *losses)
{
	TRY(tally_merge(tally, &team->members[0].counter.tally));
	for (uint32_t i = 0; i < team->member_count; i++)
		TRY(add_ledger(losses, &team->members[i].ledger));
	ARRAY_FOR(piece, &team->pieces)
		ARRAY_FOR(leg, &piece->legs)
			TRY(add_ledger(losses, &leg->ledger));
	return TW_OK;
}

static enum tw_status count_pieces(struct team *team, uint32_t count, struct tally *tally,
				   struct tw_losses *losses)
{
	struct member *members = calloc(count, sizeof(*members));
	enum tw_status status;

	if (!members)
		return TW_ENOMEM;
	team->members = members;
	team->member_count = count;
	for (uint32_t i = 0; i < count; i++) {
		members[i].team = team;
		members[i].next_piece = team->pieces.count * i / count;
		members[i].end_piece = team->pieces.count * (i + 1) / count;
	}
	/* The calling thread is the first member. */
	members[0].followers = count - 1;
	work(&members[0]);
	status = team->status;
	if (status == TW_OK)
		status = correct_pieces(team, &members[0].counter);
	if (status == TW_OK)
		status = gather(team, tally, losses);
	for (uint32_t i = 0; i < count; i++) {
		counter_free(&members[i].counter);
		ledger_free(&members[i].ledger);
	}
	free(members);
	return status;
}

enum tw_status count_etm(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			 struct tally *tally, struct tw_losses *losses)
{
	struct team team = { .observer = { note_progress },
			     .capture = capture,
			     .opts = opts,
			     .lock = PTHREAD_MUTEX_INITIALIZER };
	enum tw_status status;
	uint32_t threads;

	ARRAY_FOR(run, &capture->runs)
		team.bytes += demux_wants(capture, opts, run) ? run->info.size : 0;
	threads = thread_count(&team);
	status = make_pieces(&team, piece_size(&team, threads));
	if (status == TW_OK && team.pieces.count)
		status = count_pieces(&team, threads, tally, losses);
	ARRAY_FOR(piece, &team.pieces)
		piece_free(piece);
	ARRAY_FREE(&team.pieces);
	return status;
}
