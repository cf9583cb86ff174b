#include "decoder/spe/owner.h"

#include "base/sort.h"

/*
 * A record that is dated this many nanoseconds after its run was written is on another clock, as
 * the physical counter is in a guest.
 */
#define MAX_CLOCK_SKEW UINT64_C(1000000000)

void spe_owner_begin_run(struct spe_owner *owner)
{
	owner->span = 0;
	owner->last_context = TID_UNKNOWN;
}

/* The CPU's latest switch at a time, or NULL. Lowers *until to the time of the next. */
static const struct thread_switch *latest_switch(const struct tw_capture *capture, int32_t cpu,
						 uint64_t time, uint64_t *until)
{
	const struct thread_switch *switches = capture->switches.items;
	size_t low;

	PARTITION_POINT(low, capture->switches.count,
			switches[low].cpu != cpu ? switches[low].cpu < cpu
						 : switches[low].time <= time);
	if (low < capture->switches.count && switches[low].cpu == cpu)
		*until = MIN(*until, switches[low].time);
	return low && switches[low - 1].cpu == cpu ? &switches[low - 1] : NULL;
}

/* The thread of a record that has no context. time is 0 if it is unknown. */
static int32_t thread_on_cpu(const struct spe_owner *owner, const struct spe_window *window,
			     uint64_t time, uint64_t *until)
{
	const struct run *run = window->run;
	const struct thread_switch *latest =
		time ? latest_switch(window->capture, run->info.cpu, time, until) : NULL;
	int32_t otherwise =
		owner->last_context != TID_UNKNOWN ? owner->last_context : run->info.tid;

	if (!latest || latest->tid == TID_UNKNOWN)
		return otherwise;
	/* Others may have come back since then, and only their runs would tell. */
	if (latest->first_only && latest->time < run->time_from && otherwise != TID_UNKNOWN)
		return otherwise;
	return latest->tid;
}

static int32_t thread_of(struct spe_owner *owner, const struct spe_window *window,
			 const struct tw_spe_record *record, uint64_t time, uint64_t *until)
{
	const struct run *run = window->run;

	if (!(record->fields & SPE_CONTEXT_FIELDS))
		return run->one_thread ? run->info.tid : thread_on_cpu(owner, window, time, until);

	int32_t tid = (int32_t)spe_context_of(record);

	/* In a container, the ID in the trace is nobody's. */
	if (run->one_thread && !spaces_thread(window->capture->spaces, tid, run->time_to))
		return run->info.tid;
	owner->last_context = MAX(tid, TID_UNKNOWN);
	return owner->last_context;
}

void spe_owner_look_up(struct spe_owner *owner, const struct spe_window *window,
		       struct tw_spe_record *record, uint64_t time)
{
	const struct spaces *spaces = window->capture->spaces;
	const struct run *run = window->run;
	uint64_t too_late = add_saturating(run->time_to, MAX_CLOCK_SKEW);
	bool dated = time && time < too_late;
	uint64_t until = too_late;
	uint64_t view_until;

	record->tid = thread_of(owner, window, record, dated ? time : 0, &until);
	owner->view = spaces_view(spaces, record->tid, dated ? time : run->time_from,
				  dated ? time : run->time_to, &view_until);
	owner->latest = NULL;
	owner->from = time;
	if (dated)
		owner->span = MIN(until, view_until) - time;
	else
		owner->span = time ? UINT64_MAX - time : 1;

	const struct thread *thread =
		spaces_thread(spaces, record->tid, dated ? time : run->time_to);

	record->pid = thread ? thread->pid : -1;
	record->command = thread ? thread->name : "";
}

void spe_owner_find(struct spe_owner *owner, const struct spaces *spaces, uint64_t address)
{
	const unsigned granule_bits = 16; /* binaries seldom lie closer together */
	struct view view = owner->view;
	size_t place =
		hash_pair(address >> granule_bits, view.key[0]) % ARRAY_SIZE(owner->stretches);
	struct spe_stretch *stretch = &owner->stretches[place];

	if (!stretch->known || !spe_stretch_holds(&stretch->code, address) ||
	    memcmp(&stretch->view, &view, sizeof(view)) != 0)
		*stretch =
			(struct spe_stretch){ view, spaces_find(spaces, view, MEMORY_ANY, address),
					      true };
	owner->latest = &stretch->code;
}
