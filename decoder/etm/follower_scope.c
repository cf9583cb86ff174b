/* Whose code runs: the thread, its view of memory, and whether the filters keep it. */
#include "decoder/etm/follower_parts.h"

static uint8_t memory_space_of(const struct context *context)
{
	static const uint8_t spaces[][4] = {
		[TW_SECURE] = { MEMORY_SECURE_EL1, MEMORY_SECURE_EL1, MEMORY_SECURE_EL2,
				MEMORY_EL3 },
		[TW_NON_SECURE] = { MEMORY_NON_SECURE_EL1, MEMORY_NON_SECURE_EL1,
				    MEMORY_NON_SECURE_EL2, MEMORY_EL3 },
		[TW_ROOT] = { MEMORY_ROOT, MEMORY_ROOT, MEMORY_ROOT, MEMORY_ROOT },
		[TW_REALM] = { MEMORY_REALM_EL1, MEMORY_REALM_EL1, MEMORY_REALM_EL2, MEMORY_ROOT },
	};

	return context->known ? spaces[context->security][context->exception_level] : MEMORY_ANY;
}

static int32_t thread_of(const struct follower *follower)
{
	const struct context *context = &follower->state.context;
	const struct run *run = follower->run;
	int32_t tid;

	if (follower->config.thread_field == THREAD_IN_VMID && context->has_vmid)
		tid = (int32_t)context->vmid;
	else if (follower->config.thread_field != THREAD_IN_NOTHING && context->has_context_id)
		tid = (int32_t)context->context_id;
	else
		return run->info.tid;
	/* The idle task never runs at EL0, so there 0 shows a kernel that does not set the ID. */
	if (!tid && !context->exception_level && run->info.tid != TID_UNKNOWN)
		return run->info.tid;
	/* In a container, or on a kernel that does not set it, the ID in the trace is nobody's. */
	if (run->one_thread &&
	    !spaces_thread(follower->workspace->capture->spaces, tid, run->time_to))
		return run->info.tid;
	return tid;
}

static bool has_clock(const struct follower *follower)
{
	return follower->unit->system_time && follower->workspace->capture->clock.mult;
}

/* The latest timestamp on the recorder's clock. False if it is absent or not to be believed. */
static bool time_of(const struct follower *follower, uint64_t *time)
{
	if (!has_clock(follower) || !follower->state.timestamp)
		return false;
	*time = clock_nanoseconds(&follower->workspace->capture->clock, follower->state.timestamp);
	return *time <= follower->run->time_to;
}

static struct view view_of(struct follower *follower)
{
	const struct spaces *spaces = follower->workspace->capture->spaces;
	const struct run *run = follower->run;
	uint64_t time;

	if (!time_of(follower, &time)) {
		struct view view =
			spaces_view(spaces, follower->tid, run->time_from, run->time_to, &time);

		follower->view_from = follower->view_until = 0;
		return view;
	}
	follower->view_from = time;
	return spaces_view(spaces, follower->tid, time, time, &follower->view_until);
}

static bool is_wanted(const struct follower *follower)
{
	const struct tw_decode_opts *opts = follower->workspace->opts;
	uint64_t timestamp = follower->state.timestamp;

	if (opts->filters & TW_FILTER_TID && follower->tid != opts->tid)
		return false;
	return !(opts->filters & TW_FILTER_TIME) ||
	       (timestamp >= opts->time_from && timestamp < opts->time_to);
}

void follower_refresh(struct follower *follower)
{
	const struct context *context = &follower->state.context;

	follower->tid = thread_of(follower);
	follower->scope =
		blocks_scope(&follower->workspace->blocks,
			     &(struct scope){
				     .view = view_of(follower),
				     .memory_spaces = memory_space_of(context),
				     .aarch64 = context->aarch64,
				     .waits_are_waypoints = follower->config.waits_are_waypoints,
			     });
	follower->block = NO_BLOCK;
	follower->wanted = is_wanted(follower);
}

void follower_set_context(struct follower *follower, const struct context *context)
{
	if (!memcmp(&follower->state.context, context, sizeof(*context)))
		return;
	follower->state.context = *context;
	follower_refresh(follower);
}

void follower_set_timestamp(struct follower *follower, uint64_t timestamp)
{
	uint64_t time;

	if (!has_clock(follower) && !(follower->workspace->opts->filters & TW_FILTER_TIME))
		return;
	follower->state.timestamp = timestamp;
	if (time_of(follower, &time) && time >= follower->view_from && time < follower->view_until)
		follower->wanted = is_wanted(follower);
	else
		follower_refresh(follower);
}
