/* The perf driver: hardware trace through Linux's perf events. */
#include "record/perf/events.h"
#include "record/perf/machine.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

enum {
	LONGEST_WAIT_MS = 100
};

struct session {
	struct machine machine;
	ARRAY(struct event_pair) pairs;
	ARRAY(struct pollfd) waits; /* one for each pair, and then the child's signals */
	struct harvest harvest;
	bool stopped;
};

static enum tw_status probe(const struct record_opts *opts, struct pmus *pmus,
			    struct tw_error *error)
{
	if (pmus_read(pmus, opts->sysfs) != TW_OK)
		return no_memory(error);
	ARRAY_FOR(pmu, &pmus->all)
		if (pmu->kind != PMU_SOFTWARE)
			return TW_OK;
	return FAIL(error, TW_EUNSUPPORTED,
		    "%s/" PMU_FOLDER " has no cs_etm or arm_spe PMU; on Arm hardware, load "
		    "coresight_etm4x or arm_spe_pmu with modprobe; elsewhere, use --driver emulate",
		    opts->sysfs);
}

static enum tw_status open_pairs(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;
	bool per_thread = recording->opts->per_thread;
	size_t count = per_thread ? 1 : session->machine.units.count;

	if (!ARRAY_RESERVE(&session->pairs, count) || !ARRAY_RESERVE(&session->waits, count + 1))
		return no_memory(error);
	for (uint32_t i = 0; i < count; i++) {
		struct event_pair *pair = &session->pairs.items[session->pairs.count++];

		*pair = (struct event_pair){
			.ring.number = i,
			.ring.cpu = per_thread ? -1 : session->machine.units.items[i].info.cpu,
			.ring.tid = per_thread ? recording->child.pid : -1,
		};
		TRY(pair_open(pair, recording, error));
		session->waits.items[i] = (struct pollfd){ pair->fds[ROLE_TRACE], POLLIN, 0 };
	}
	session->waits.items[count] = (struct pollfd){ recording->child.signals, POLLIN, 0 };
	session->waits.count = count + 1;
	return TW_OK;
}

static bool open_writer(struct recording *recording)
{
	const struct record_opts *opts = recording->opts;
	struct session *session = recording->state;
	size_t count = session->pairs.count;
	uint64_t *ids = calloc(EVENT_ROLES * MAX(count, 1), sizeof(*ids));
	struct perf_source sources[EVENT_ROLES];
	struct utsname system;

	if (!ids)
		return false;
	for (enum event_role role = 0; role < EVENT_ROLES; role++) {
		for (size_t i = 0; i < count; i++)
			ids[role * count + i] = session->pairs.items[i].ids[role];
		sources[role] = (struct perf_source){ role_attr(&recording->event, opts, role),
						      &ids[role * count], count, NULL };
	}
	sources[ROLE_TRACE].pmu = recording->event.pmu->name;
	recording->writer =
		perf_writer_new(opts->file, &(struct perf_file_opts){
						    .name = opts->file_name,
						    .events = sources,
						    .event_count = EVENT_ROLES,
						    .arch = uname(&system) ? NULL : system.machine,
						    .midr = session->machine.units.items->info.midr,
						    .command = opts->command,
					    });
	free(ids);
	return recording->writer;
}

static void write_clock(struct perf_writer *writer, const struct perf_event_mmap_page *control)
{
	if (control->cap_user_time_zero)
		perf_write_clock(
			writer,
			&(struct clock){
				.shift = control->time_shift,
				.mult = control->time_mult,
				.zero = control->time_zero,
				.cycles = control->time_cycles,
				.mask = control->cap_user_time_short ? control->time_mask : 0,
			});
}

static enum tw_status open_session(struct recording *recording, struct tw_error *error)
{
	const struct record_opts *opts = recording->opts;
	struct session *session = calloc(1, sizeof(*session));
	struct event *event = &recording->event;

	if (!session)
		return no_memory(error);
	recording->state = session;
	event_complete(event, opts);
	TRY(machine_read(&session->machine, opts->sysfs, event, error));
	TRY(child_fork(&recording->child, opts->command, -1, error));
	TRY(open_pairs(recording, error));
	if (!open_writer(recording))
		return no_memory(error);
	write_clock(recording->writer, session->pairs.items->ring.control);
	if (event->pmu->kind != PMU_SOFTWARE)
		perf_write_units(recording->writer, session->machine.units.items,
				 session->machine.units.count);
	if (!event_attr(event).exclude_kernel &&
	    !write_kernel_maps(recording->writer, opts->procfs))
		recording_note(recording,
			       "the kernel's address is hidden, so its trace will not "
			       "decode; run as root, or use sysctl kernel.kptr_restrict=0");
	return TW_OK;
}

static enum tw_status start(struct recording *recording, struct tw_error *error)
{
	return child_release(&recording->child, error);
}

/* Stopping a trace event also makes the kernel hand over what its sink still holds. */
static void stop(struct session *session)
{
	ARRAY_FOR(pair, &session->pairs)
		for (enum event_role role = 0; role < EVENT_ROLES; role++)
			ioctl(pair->fds[role], PERF_EVENT_IOC_DISABLE, 0);
	session->stopped = true;
}

static enum tw_status drain_rings(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;
	struct harvest *harvest = &session->harvest;

	ARRAY_FOR(pair, &session->pairs) {
		uint64_t truncated = harvest->truncated_runs;

		if (ring_drain(&pair->ring, recording->writer, harvest) != TW_OK)
			return no_memory(error);
		if (harvest->truncated_runs != truncated && !session->stopped)
			ioctl(pair->fds[ROLE_TRACE], PERF_EVENT_IOC_ENABLE, 0);
	}
	perf_write_round(recording->writer);
	recording->trace_size = harvest->trace_size;
	return TW_OK;
}

static enum tw_status drain(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	poll(session->waits.items, session->waits.count, LONGEST_WAIT_MS);
	/* The event of a thread that has ended would wake us at once, for ever. */
	ARRAY_FOR(wait, &session->waits)
		if (wait->revents & POLLHUP)
			wait->fd = -1;
	TRY(drain_rings(recording, error));
	if (!session->stopped && recording_is_full(recording))
		stop(session);
	return TW_OK;
}

static enum tw_status write_build_ids(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	ARRAY_FOR(path, &session->harvest.paths) {
		struct tw_binary *binary = binary_from_elf(*path);

		if (!binary)
			return no_memory(error);
		if (binary_load(binary)->state == BINARY_LOADED)
			perf_write_build_id(recording->writer, *path, tw_binary_build_id(binary),
					    false);
		binary_release(binary);
	}
	return TW_OK;
}

static enum tw_status finish(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;
	const struct harvest *harvest = &session->harvest;

	stop(session);
	TRY(drain_rings(recording, error));

	uint64_t runs = harvest->truncated_runs + harvest->damaged_runs;

	if (runs)
		recording_note(recording,
			       "trace was lost %" PRIu64 " time%s, as it came faster than it was "
			       "taken; raise --buffer-size, or trace less",
			       runs, plural(runs));
	if (harvest->lost_records)
		recording_note(recording,
			       "the kernel dropped %" PRIu64 " record%s, so mappings or trace may "
			       "be missing; record on a quieter machine, or to a faster disk",
			       harvest->lost_records, plural(harvest->lost_records));
	return write_build_ids(recording, error);
}

static enum tw_status close_session(struct recording *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	if (!session)
		return TW_OK;

	enum tw_status status = recording->writer ? finish(recording, error) : TW_OK;

	ARRAY_FOR(pair, &session->pairs)
		pair_close(pair);
	ARRAY_FREE(&session->pairs);
	ARRAY_FREE(&session->waits);
	ARRAY_FREE(&session->machine.units);
	harvest_free(&session->harvest);
	free(session);
	return status;
}

const struct driver perf_driver = {
	.name = "perf",
	.summary = "Arm hardware, through Linux's perf events",
	.probe = probe,
	.open = open_session,
	.start = start,
	.drain = drain,
	.close = close_session,
};
