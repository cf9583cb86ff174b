#include "formats/read/raw/etm4_depth.h"

enum {
	/* Events that one search replays. Sound trace rules most depths out after a few. */
	MAX_SEARCH_WORK = 1 << 25
};

struct replay {
	size_t events;
	uint32_t faults;
	uint32_t checks;  /* sync points that had the depth expected */
	int64_t left;	  /* uncommitted at the end */
	bool is_relative; /* a commit was counted from the greatest depth */
	bool depends;	  /* on the model's depth: a greater one might fare otherwise */
};

static uint32_t p0_elements(struct depth_event event, struct depth_model model)
{
	if (event.kind == DEPTH_EXCEPTION_RETURN)
		return model.exception_return_is_p0;
	if (event.kind == DEPTH_TRANSACTION_START)
		return model.transaction_start_is_p0;
	return event.count;
}

/* False if it cannot have happened. */
static bool apply(struct depth_event event, struct depth_model model, int64_t *depth,
		  struct replay *replay)
{
	int64_t before = *depth;

	switch (event.kind) {
	case DEPTH_P0:
	case DEPTH_EXCEPTION_RETURN:
	case DEPTH_TRANSACTION_START:
		/* Past the greatest depth, each new element commits the oldest. */
		*depth += p0_elements(event, model);
		replay->depends |= *depth > model.most;
		*depth = MIN(*depth, model.most);
		return true;
	case DEPTH_CYCLE_COMMIT:
		*depth -= model.most ? event.count : 0;
		return *depth >= 0;
	case DEPTH_COMMIT_FROM_MOST:
		replay->depends = replay->is_relative = true;
		*depth -= (int64_t)model.most - event.count;
		return *depth >= 0 && event.count <= model.most;
	case DEPTH_COMMIT:
	case DEPTH_CANCEL:
		*depth -= event.count;
		return *depth >= 0;
	case DEPTH_MISPREDICT:
		return *depth > 0;
	case DEPTH_SYNC:
	case DEPTH_RESET:
		replay->depends |= event.count > model.most;
		replay->checks += event.kind == DEPTH_SYNC && event.count == before;
		*depth = MIN(event.count, model.most);
		return event.kind == DEPTH_SYNC ? event.count == before : event.count <= model.most;
	case DEPTH_PERIOD:
		break;
	}
	return true;
}

/* Gives up past so many faults. */
static struct replay replay_events(const struct depth_events *events, struct depth_model model,
				   uint32_t tolerated)
{
	struct replay replay = { 0 };
	bool is_lost = false;
	int64_t depth = 0;

	ARRAY_FOR(item, events) {
		struct depth_event event = *item;

		replay.events++;
		if (is_lost && event.kind < DEPTH_SYNC)
			continue;
		if (is_lost)
			event.kind = DEPTH_RESET;
		is_lost = !apply(event, model, &depth, &replay);
		replay.faults += is_lost;
		is_lost &= event.kind < DEPTH_SYNC;
		if (replay.faults > tolerated) {
			replay.depends = true;
			break;
		}
	}
	replay.left = depth;
	return replay;
}

uint32_t depth_faults(const struct depth_events *events, struct depth_model model)
{
	return replay_events(events, model, UINT32_MAX).faults;
}

bool depth_is_certain(const struct depth_events *events, struct depth_model model)
{
	uint32_t faults = depth_faults(events, model);

	model.most++;
	return depth_faults(events, model) > faults;
}

uint32_t depth_find(const struct depth_events *events, bool are_all, struct depth_model *model)
{
	struct depth_model tried = *model;
	struct replay best = { .faults = UINT32_MAX };
	size_t work = 0;

	for (tried.most = 0; tried.most <= MAX_INFERRED_DEPTH && work < MAX_SEARCH_WORK;
	     tried.most++) {
		struct replay replay = replay_events(events, tried, best.faults);

		work += replay.events;
		if (replay.faults < best.faults ||
		    (replay.faults == best.faults && replay.left < best.left)) {
			best = replay;
			model->most = tried.most;
		}
		/* Only a commit that grows with the depth can leave less. */
		if (!replay.depends || (!best.faults && !(best.left && best.is_relative)))
			break;
	}
	tried.most = MAX_INFERRED_DEPTH;

	struct replay deepest = replay_events(events, tried, best.faults);

	if (model->most && !are_all && !best.depends && !deepest.depends && deepest.checks)
		model->most = MAX_INFERRED_DEPTH;
	return best.faults;
}
