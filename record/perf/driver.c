/* The perf driver: hardware trace through Linux's perf events. */
#include "record/perf/kernel.h"
#include "record/perf/machine.h"
#include "record/perf/outcome.h"
#include "record/sysfs.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

enum {
	LONGEST_WAIT_MS = 100,
	PF_EXITING = 4, /* among the flags in /proc/PID/stat */
};

struct session {
	struct machine machine;
	struct event_plan plan;
	ARRAY(struct event_pair) pairs;
	ARRAY(struct pollfd) waits; /* one for each pair, and then the child's signals */
	struct ring_totals totals;
	bool stopped;
	bool hung_up; /* the events have no thread left */
};

static enum tw_status list(const struct record_opts *opts, struct pmus *pmus)
{
	return pmus_read(pmus, opts->sysfs);
}

static enum tw_status check(const struct record_opts *opts, const struct pmus *pmus,
			    struct tw_error *error)
{
	ARRAY_FOR(pmu, &pmus->all)
		if (pmu->kind != PMU_SOFTWARE)
			return TW_OK;
	return FAIL(error, TW_EUNSUPPORTED,
		    "%s/" PMU_FOLDER " has no cs_etm or arm_spe PMU; on Arm hardware, load "
		    "coresight_etm4x or arm_spe_pmu with modprobe; elsewhere, use --driver emulate",
		    opts->sysfs);
}

static enum tw_status open_pairs(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;
	const struct online_cpu *cpus = session->machine.cpus.items;
	bool per_cpu = session->plan.per_cpu;
	size_t count = per_cpu ? session->machine.cpus.count : 1;

	if (!ARRAY_RESERVE(&session->pairs, count) || !ARRAY_RESERVE(&session->waits, count + 1))
		return no_memory(error);
	for (uint32_t i = 0; i < count; i++) {
		struct event_pair *pair = &session->pairs.items[session->pairs.count++];

		*pair = (struct event_pair){
			.ring.number = i,
			.ring.cpu = per_cpu ? cpus[i].number : -1,
			.ring.tid = per_cpu ? -1 : recording->child.pid,
			.pmu = cpus[i].pmu,
		};
		TRY(pair_open(pair, recording, &session->plan, error));
		session->waits.items[i] = (struct pollfd){ pair_ring_fd(pair), POLLIN, 0 };
	}
	session->waits.items[count] = (struct pollfd){ recording->child.signals, POLLIN, 0 };
	session->waits.count = count + 1;
	return TW_OK;
}

/* The events of one PMU or, with none, the tracking events. Their IDs go to ids. */
static struct perf_source source_of(const struct record_job *recording, const struct pmu *pmu,
				    uint64_t *ids)
{
	const struct session *session = recording->state;
	enum event_role role = pmu ? ROLE_TRACE : ROLE_TRACKING;
	struct perf_source source = { .attr = role_attr(&recording->event, &session->plan, role),
				      .ids = ids,
				      .terms = recording->event.terms };

	if (pmu) {
		source.attr.type = pmu->type;
		source.pmu = pmu->name;
	}
	ARRAY_FOR(pair, &session->pairs)
		if (!pmu || pair->pmu == pmu)
			ids[source.id_count++] = pair->ids[role];
	return source;
}

static bool open_writer(struct record_job *recording)
{
	const struct event *event = &recording->event;
	const struct session *session = recording->state;
	uint64_t *ids = calloc(EVENT_ROLES * MAX(session->pairs.count, 1), sizeof(*ids));
	struct perf_source *sources = calloc(event->pmu_count + 1, sizeof(*sources));
	struct utsname system;
	struct perf_file_opts file = { .name = recording->opts->file_name,
				       .events = sources,
				       .arch = uname(&system) ? NULL : system.machine,
				       .midr = session->machine.units.items->info.midr,
				       .command = recording->opts->command };

	for (size_t i = 0, id_count = 0; ids && sources && i <= event->pmu_count; i++) {
		struct perf_source source = source_of(
			recording, i < event->pmu_count ? &event->pmu[i] : NULL, ids + id_count);

		id_count += source.id_count;
		if (source.id_count)
			sources[file.event_count++] = source;
	}
	if (file.event_count)
		recording->writer = perf_writer_new(recording->opts->file, &file);
	free(sources);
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

static enum tw_status open_session(struct record_job *recording, struct tw_error *error)
{
	const struct record_opts *opts = recording->opts;
	struct session *session = calloc(1, sizeof(*session));
	struct event *event = &recording->event;

	if (!session)
		return no_memory(error);
	recording->state = session;
	TRY(machine_read(&session->machine, opts->sysfs, event, error));
	/* A thread's own ring would follow it onto CPUs that its PMU lacks, and say nothing. */
	session->plan = (struct event_plan){
		.per_cpu = !opts->per_thread || !machine_is_uniform(&session->machine),
		.inherit = !opts->per_thread,
		.build_ids = true,
	};
	event_complete(event, opts->sysfs, &session->plan);
	TRY(child_fork(&recording->child, opts->command, error));
	TRY(open_pairs(recording, error));
	if (!open_writer(recording) ||
	    !machine_write_topology(&session->machine, opts->sysfs, recording->writer) ||
	    !write_vdso(recording->writer, opts->procfs))
		return no_memory(error);
	write_clock(recording->writer, session->pairs.items->ring.control);
	if (event->pmu->kind != PMU_SOFTWARE)
		perf_write_units(recording->writer, session->machine.units.items,
				 session->machine.units.count);
	if (!event_attr(event).exclude_kernel && !write_kernel_maps(recording->writer, opts))
		recording_lose(
			recording,
			"the kernel's address is hidden, so its trace cannot be decoded; end "
			"the event with /u, run as root, or use sysctl kernel.kptr_restrict=0");
	return TW_OK;
}

/* Stopping a trace event also makes the kernel hand over what its sink still holds. */
static void stop(struct session *session)
{
	ARRAY_FOR(pair, &session->pairs)
		for (enum event_role role = 0; role < EVENT_ROLES; role++)
			if (pair->fds[role] >= 0)
				ioctl(pair->fds[role], PERF_EVENT_IOC_DISABLE, 0);
	session->stopped = true;
}

static enum tw_status drain_rings(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;
	struct ring_totals *totals = &session->totals;

	ARRAY_FOR(pair, &session->pairs) {
		uint64_t truncated = pair->ring.truncated_runs;

		if (ring_drain(&pair->ring, recording->writer, totals) != TW_OK)
			return no_memory(error);
		if (pair->ring.truncated_runs != truncated && !session->stopped)
			ioctl(pair->fds[ROLE_TRACE], PERF_EVENT_IOC_ENABLE, 0);
	}
	perf_write_round(recording->writer);
	recording->trace_size = totals->trace_size;
	return TW_OK;
}

static bool is_ending(const struct record_job *recording)
{
	struct sysfs_text line;
	const char *after_name = NULL;
	unsigned flags;

	if (sysfs_read(&line, "%s/%d/stat", recording->opts->procfs, recording->child.pid))
		after_name = strrchr(line.text, ')');
	return !after_name || sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) != 1 ||
	       flags & PF_EXITING;
}

/* The events hang up when their last thread ends, or when an exec takes them away. */
static void notice_hang_up(const struct record_job *recording)
{
	struct session *session = recording->state;
	size_t open = 0;

	for (size_t i = 0; i < session->pairs.count; i++) {
		struct pollfd *wait = &session->waits.items[i];

		/* It would wake us at once, for ever. */
		if (wait->revents & POLLHUP)
			wait->fd = -1;
		open += wait->fd >= 0;
	}
	if (open || session->hung_up)
		return;
	session->hung_up = true;
	if (!is_ending(recording))
		recording_lose(
			recording,
			"the kernel stopped tracing at an exec, as it does for a set-user-ID "
			"program; record that program by itself, as its owner");
}

static enum tw_status drain(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	poll(session->waits.items, session->waits.count, LONGEST_WAIT_MS);
	notice_hang_up(recording);
	TRY(drain_rings(recording, error));
	if (!session->stopped && recording_is_full(recording) &&
	    child_is_running(&recording->child)) {
		stop(session);
		recording->stopped_early = true;
	}
	return TW_OK;
}

/* Of the files as they are now. One that the kernel put into a mapping's record wins. */
static enum tw_status write_build_ids(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	ARRAY_FOR(path, &session->totals.paths.texts) {
		struct tw_binary *binary = binary_new(*path);

		if (!binary)
			return no_memory(error);
		if (binary_load(binary)->state == BINARY_LOADED)
			perf_write_build_id(recording->writer, *path, tw_binary_build_id(binary),
					    false);
		binary_release(binary);
	}
	return TW_OK;
}

/* The program's first thread has an exit, but no fork. */
static void report_outliving(const struct record_job *recording)
{
	const struct session *session = recording->state;
	const struct ring_totals *totals = &session->totals;

	if (session->plan.inherit && !recording->stopped_early && !totals->lost_records &&
	    totals->exits && totals->forks >= totals->exits)
		recording_lose_outliving(recording, totals->forks + 1 - totals->exits);
}

static enum tw_status finish(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	stop(session);
	TRY(drain_rings(recording, error));
	if (!recording->child.ended)
		return TW_OK;
	TRY(report_outcome(recording, session->pairs.items, session->pairs.count, &session->totals,
			   error));
	report_outliving(recording);
	return write_build_ids(recording, error);
}

static enum tw_status close_session(struct record_job *recording, struct tw_error *error)
{
	struct session *session = recording->state;

	if (!session)
		return TW_OK;

	enum tw_status status = recording->writer ? finish(recording, error) : TW_OK;

	ARRAY_FOR(pair, &session->pairs)
		pair_close(pair);
	ARRAY_FREE(&session->pairs);
	ARRAY_FREE(&session->waits);
	machine_free(&session->machine);
	ring_totals_free(&session->totals);
	free(session);
	return status;
}

const struct driver perf_driver = {
	.name = "perf",
	.summary = "Arm hardware, through Linux's perf events",
	.list = list,
	.check = check,
	.open = open_session,
	.drain = drain,
	.close = close_session,
};
