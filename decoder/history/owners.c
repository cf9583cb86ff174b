#include "decoder/history/owners.h"

static struct place place_of(const struct tw_element *element)
{
	return (struct place){ element->offset, element->run->index };
}

static bool owner_is_chosen(const struct owners *owners, const struct tenancy *tenancy)
{
	return tenancy->owner && tenancy->owner == owners->chosen;
}

static void count(struct owners *owners, struct tenancy *tenancy, const struct tw_element *element)
{
	enum tw_item_event event;
	struct tw_history_stats *stats = &owners->index->stats;

	if (tenancy->claimed && !owner_is_chosen(owners, tenancy))
		return;
	if (event_of(element, &event))
		(tenancy->claimed ? stats->events : tenancy->events)[event]++;
	else if (element->kind == TW_ELEMENT_GAP)
		(tenancy->claimed ? stats->errors : tenancy->errors)[element->gap.reason]++;
}

static void release(struct owners *owners, struct tenancy *tenancy, uint64_t position,
		    struct place place)
{
	if (!tenancy->claimed)
		return;

	struct tw_thread *thread = &owners->index->threads.items[tenancy->owner - 1];

	if (owner_is_chosen(owners, tenancy))
		ARRAY_LAST(&tenancy->stays)->end = position;
	thread->instructions += tenancy->instructions;
	tenancy->instructions = 0;
	tenancy->claimed = tenancy->may_have_left = false;
	tenancy->next_tid = thread->tid;
	tenancy->from = position;
	tenancy->place = place;
}

static void forget_unclaimed(struct tenancy *tenancy)
{
	memset(tenancy->events, 0, sizeof(tenancy->events));
	memset(tenancy->errors, 0, sizeof(tenancy->errors));
}

/* Gives the unclaimed items, and those to come, to a thread. */
static enum tw_status give(struct owners *owners, uint32_t track, size_t owner, uint64_t position,
			   struct place place)
{
	struct tenancy *tenancy = &owners->tenancies[track];
	struct tw_history_stats *stats = &owners->index->stats;
	bool goes_on = owner == tenancy->owner && !tenancy->may_have_left;
	bool is_chosen = owner == owners->chosen;

	if (is_chosen && goes_on) {
		ARRAY_LAST(&tenancy->stays)->end = UINT64_MAX;
		tenancy->dated_ends = MIN(tenancy->dated_ends, tenancy->stays.count - 1);
	} else if (is_chosen && !ARRAY_PUSH(&tenancy->stays, (struct stay){ .start = tenancy->from,
									    .claim = position,
									    .end = UINT64_MAX,
									    .place = place,
									    .track = track })) {
		return TW_ENOMEM;
	}
	for (size_t i = 0; is_chosen && i < ARRAY_SIZE(tenancy->events); i++)
		stats->events[i] += tenancy->events[i];
	for (size_t i = 0; is_chosen && i < ARRAY_SIZE(tenancy->errors); i++)
		stats->errors[i] += tenancy->errors[i];
	forget_unclaimed(tenancy);
	tenancy->owner = owner;
	tenancy->claimed = true;
	return TW_OK;
}

static struct tw_thread describe(const struct owners *owners, const struct tw_element *element)
{
	const struct run *run = &owners->capture->runs.items[element->run->index];
	const struct thread *known =
		spaces_thread(owners->capture->spaces, element->tid, run->time_to);

	return (struct tw_thread){ .tid = element->tid,
				   .pid = known ? known->pid : -1,
				   .name = known ? known->name : "",
				   .unit = element->tid == 0 || element->tid == TID_UNKNOWN
						   ? element->unit
						   : NULL,
				   .first_run = element->run };
}

static enum tw_status claim(struct owners *owners, uint32_t track, uint64_t position,
			    const struct tw_element *element)
{
	bool per_cpu = element->tid == 0 || element->tid == TID_UNKNOWN;
	uint64_t *number = table_put(&owners->threads, (uint32_t)element->tid, per_cpu ? track : 0);

	if (!number)
		return TW_ENOMEM;
	if (!*number) {
		if (!ARRAY_PUSH(&owners->index->threads, describe(owners, element)))
			return TW_ENOMEM;
		*number = owners->index->threads.count;
		if (!owners->chosen &&
		    (!(owners->opts->filters & TW_FILTER_TID) || owners->opts->tid == element->tid))
			owners->chosen = *number;
	}
	if (per_cpu)
		owners->tenancies[track].may_have_left = false;
	return give(owners, track, *number, position, place_of(element));
}

void owners_start_run(struct owners *owners, uint32_t track, uint64_t position,
		      const struct run *run)
{
	struct tenancy *tenancy = &owners->tenancies[track];

	release(owners, tenancy, position, (struct place){ run->info.offset, run->info.index });
	tenancy->may_have_left = owners->index->track_count > 1;
}

/* Does the element show that its thread was running? */
static bool is_proof(const struct tenancy *tenancy, const struct tw_element *element)
{
	switch (element->kind) {
	case TW_ELEMENT_RANGE:
	case TW_ELEMENT_UNKNOWN_PATH:
		return true;
	case TW_ELEMENT_EXCEPTION:
		/* One can come before the run's first context. */
		return element->tid != TID_UNKNOWN ||
		       (tenancy->owner && tenancy->next_tid == TID_UNKNOWN);
	case TW_ELEMENT_GAP:
		return is_about_code(element->gap.reason);
	default:
		return false;
	}
}

enum tw_status owners_take(struct owners *owners, uint32_t track, uint64_t position,
			   const struct tw_element *element, bool in_order)
{
	struct tenancy *tenancy = &owners->tenancies[track];
	enum tw_element_kind kind = element->kind;
	bool loses_trace = kind == TW_ELEMENT_GAP && !is_about_code(element->gap.reason);

	if (kind == TW_ELEMENT_SYNC || kind == TW_ELEMENT_TRACE_ON || kind == TW_ELEMENT_CONTEXT)
		release(owners, tenancy, position, place_of(element));
	else if (!tenancy->claimed && is_proof(tenancy, element))
		TRY(claim(owners, track, position, element));
	count(owners, tenancy, element);
	/* A loss belongs to the thread that it cut short. */
	if (loses_trace)
		release(owners, tenancy, position + 1, place_of(element));
	if (kind == TW_ELEMENT_CONTEXT)
		tenancy->next_tid = element->tid;
	if ((loses_trace || kind == TW_ELEMENT_TRACE_ON) && !in_order)
		tenancy->may_have_left = true;
	return TW_OK;
}

void tenancy_date(struct tenancy *tenancy, const struct interval *interval)
{
	struct stay *stays = tenancy->stays.items;
	size_t *end = &tenancy->dated_ends;

	for (; tenancy->dated < tenancy->stays.count; tenancy->dated++)
		stays[tenancy->dated].time = interval_time(interval, stays[tenancy->dated].claim);
	for (; *end < tenancy->stays.count && stays[*end].end != UINT64_MAX; ++*end)
		stays[*end].last_time = interval_time(interval, stays[*end].end - 1);
}

bool tenancy_wants(const struct tenancy *tenancy, uint64_t position)
{
	return !tenancy->claimed ||
	       (tenancy->stays.count && ARRAY_LAST(&tenancy->stays)->end > position);
}

enum tw_status owners_end_track(struct owners *owners, uint32_t track, uint64_t end)
{
	struct tenancy *tenancy = &owners->tenancies[track];

	/* What no code followed stays with the last thread, unless it names another. */
	if (!tenancy->claimed && tenancy->owner && end > tenancy->from &&
	    tenancy->next_tid == owners->index->threads.items[tenancy->owner - 1].tid)
		TRY(give(owners, track, tenancy->owner, end - 1, tenancy->place));
	release(owners, tenancy, end, tenancy->place);
	forget_unclaimed(tenancy);
	tenancy->from = end;
	tenancy->owner = 0;
	return TW_OK;
}

void owners_free(struct owners *owners)
{
	for (size_t i = 0; owners->tenancies && i < owners->index->track_count; i++)
		ARRAY_FREE(&owners->tenancies[i].stays);
	free(owners->tenancies);
	table_free(&owners->threads);
}
