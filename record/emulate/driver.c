/* The emulated driver: runs an AArch64 program under QEMU, and makes the trace in software. */
#include "record/emulate/guest.h"
#include "record/emulate/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	/* While the guest reports little, each wait is twice the last. */
	SHORTEST_WAIT_NS = 20000,
	LONGEST_WAIT_NS = 5000000,
	BUSY_REPORTS = CHANNEL_RING_SIZE / 4,
};

struct emulation {
	struct guest guest;
	struct launch launch;
	int channel_fd;
	long wait_ns;
};

static const struct emulated_pmu *const emulated_pmus[] = {
	[PMU_CORESIGHT] = &emulated_coresight,
	[PMU_SPE] = &emulated_spe,
};

static enum tw_status list(const struct record_opts *opts, struct pmus *pmus)
{
	(void)opts;
	for (size_t i = 0; i < ARRAY_SIZE(emulated_pmus); i++) {
		const struct emulated_pmu *emulated = emulated_pmus[i];

		TRY(pmus_add(pmus, &emulated->pmu, emulated->terms, emulated->sinks));
	}
	return TW_OK;
}

static enum tw_status check(const struct record_opts *opts, const struct pmus *pmus,
			    struct tw_error *error)
{
	struct launch launch;

	(void)pmus;
	return launch_find_tools(&launch, opts, error);
}

static void init_robust_mutex(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static enum tw_status open_channel(struct emulation *emulation, struct tw_error *error)
{
	int fd = memfd_create("tracewalk", MFD_CLOEXEC);
	struct channel *channel = MAP_FAILED;

	emulation->channel_fd = fd;
	if (fd >= 0 && ftruncate(fd, sizeof(*channel)) == 0)
		channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (channel == MAP_FAILED)
		return FAIL(error, TW_EIO, "cannot share %zu MiB of address space with QEMU: %s",
			    sizeof(*channel) >> 20, strerror(errno));
	channel->version = CHANNEL_VERSION;
	init_robust_mutex(&channel->recorder_alive);
	pthread_mutex_lock(&channel->recorder_alive);
	for (size_t i = 0; i < CHANNEL_THREADS; i++)
		init_robust_mutex(&channel->slots[i].alive);
	emulation->guest.channel = channel;
	return TW_OK;
}

/* As from perf record --per-thread. Given times, perf would decode only trace that has them too. */
static bool open_writer(struct record_job *recording, bool timed)
{
	const uint64_t id = 1;
	struct perf_source source = { event_attr(&recording->event), &id, 1,
				      recording->event.pmu->name, recording->event.terms };

	source.attr.exclude_kernel = source.attr.exclude_hv = true;
	source.attr.mmap = source.attr.mmap2 = source.attr.comm = source.attr.task = true;
	if (timed)
		source.attr.sample_type |= PERF_SAMPLE_TIME;
	recording->writer =
		perf_writer_new(recording->opts->file, &(struct perf_file_opts){
							       .name = recording->opts->file_name,
							       .events = &source,
							       .event_count = 1,
							       .emulated = true,
							       .command = recording->opts->command,
						       });
	if (!recording->writer)
		return false;
	if (timed)
		perf_write_clock(recording->writer, &(struct clock){ .mult = 1 });
	perf_write_cpu_count(recording->writer, 1, 1);
	perf_write_node(recording->writer, 0, "0");
	return true;
}

static bool add_tracer(struct guest *guest, const struct tracer *tracer)
{
	void *state = tracer->open(guest->recording);

	if (state) {
		guest->tracers[guest->tracer_count] = tracer;
		guest->tracer_states[guest->tracer_count++] = state;
	}
	return state;
}

static enum tw_status open_emulation(struct record_job *recording, struct tw_error *error)
{
	const struct emulated_pmu *pmu = emulated_pmus[recording->event.pmu->kind];
	const struct record_opts *opts = recording->opts;
	struct emulation *emulation = calloc(1, sizeof(*emulation));

	if (!emulation)
		return no_memory(error);
	recording->state = emulation;

	struct guest *guest = &emulation->guest;

	TRY(open_channel(emulation, error));
	if (recording->event.kernel)
		return FAIL(error, TW_EINVAL,
			    "the emulated driver runs no kernel; end the event with /u");
	TRY(launch_prepare(&emulation->launch, opts, emulation->channel_fd, error));
	if (!recording->event.words[EVENT_PERIOD])
		recording->event.words[EVENT_PERIOD] = pmu->default_period;
	guest->channel->wants_accesses = pmu->tracer->access;
	guest->channel->launcher = emulation->launch.launcher;
	guest->recording = recording;
	/* With no sysroot from the user, the host's paths let the capture decode with none. */
	guest->binaries.root = opts->sysroot ? emulation->launch.launcher.root : NULL;
	guest->opcodes.scanner = scanner_new(TW_WALKER_FAST);
	if (!guest->opcodes.scanner ||
	    !open_writer(recording, event_term(&recording->event, pmu->time_term)) ||
	    !add_tracer(guest, pmu->tracer) || (opts->truth && !add_tracer(guest, &truth_tracer)))
		return no_memory(error);
	recording->child.dies_with_us = true;
	return launch_fork(&emulation->launch, opts, &recording->child, error);
}

static enum tw_status drain(struct record_job *recording, struct tw_error *error)
{
	struct emulation *emulation = recording->state;
	struct pollfd signals = { .fd = recording->child.signals, .events = POLLIN };
	uint64_t reports = 0;

	if (guest_drain(&emulation->guest, &reports) != TW_OK)
		return no_memory(error);
	if (reports >= BUSY_REPORTS) {
		emulation->wait_ns = 0;
		return TW_OK;
	}
	emulation->wait_ns = MIN(MAX(2 * emulation->wait_ns, SHORTEST_WAIT_NS), LONGEST_WAIT_NS);
	ppoll(&signals, 1, &(struct timespec){ .tv_nsec = emulation->wait_ns }, NULL);
	return TW_OK;
}

/*
 * A program that a signal ends has its whole trace. But QEMU's own end passes for the program's: it
 * exits or aborts at an error, and is killed if it takes too much memory.
 */
static bool qemu_died(const struct guest *guest)
{
	int status = guest->recording->child.wait_status;

	if (guest->exited || !guest->has_cut_thread)
		return false;
	return !WIFSIGNALED(status) || (!guest->sent_signal && (WTERMSIG(status) == SIGKILL ||
								WTERMSIG(status) == SIGABRT));
}

static void report_untraced(const struct guest *guest)
{
	const struct record_job *recording = guest->recording;
	uint32_t crowded = guest->channel->untraced_threads;
	uint32_t forks = guest->channel->forks;
	/* Those that had not yet begun. */
	uint32_t late = forks - MIN(forks, guest->forked_processes + crowded);

	if (guest->execs)
		recording_lose(recording,
			       "%" PRIu64
			       " program%s ran untraced after an exec of what is " NOT_AARCH64
			       " (the first: %.256s); put an AArch64 build in the --sysroot",
			       guest->execs, plural(guest->execs), guest->first_exec);
	if (crowded)
		recording_lose(recording,
			       "%" PRIu32 " thread%s ran untraced, as at most %d are traced at one "
			       "time; run fewer",
			       crowded, plural(crowded), CHANNEL_THREADS);
	if (recording->stopped_early)
		return;
	if (guest->outliving_threads + late)
		recording_lose_outliving(recording, guest->outliving_threads + late);
	if (guest->awaited_exec_count)
		recording_lose(
			recording,
			"%" PRIu64
			" program%s had not begun after an exec when the recording ended; see what QEMU said, or wait for them",
			guest->awaited_exec_count, plural(guest->awaited_exec_count));
	if (qemu_died(guest))
		recording_lose(
			recording,
			"QEMU failed or was killed before the program had ended; see what it "
			"said, and whether memory ran out");
}

static enum tw_status finish(struct guest *guest, bool is_native, struct tw_error *error)
{
	const struct record_job *recording = guest->recording;

	if (guest_finish(guest) != TW_OK)
		return no_memory(error);
	if (!recording->child.ended)
		return TW_OK;
	if (!guest->thread_count && is_native)
		return FAIL(error, TW_EIO,
			    "%s: " NOT_AARCH64
			    ", and it started none; build it with aarch64-linux-gnu-gcc",
			    recording->opts->command[0]);
	if (!guest->thread_count && !recording_is_full(recording))
		return FAIL(error, TW_EIO,
			    "%s: QEMU did not start it; if its loader is missing, give the folder "
			    "that holds lib/ld-linux-aarch64.so.1 with --sysroot",
			    recording->opts->command[0]);
	report_untraced(guest);
	if (recording_lacks_trace(recording))
		return FAIL(error, TW_EIO, NO_TRACE NO_SAMPLE_CAUSE);
	return TW_OK;
}

static enum tw_status close_emulation(struct record_job *recording, struct tw_error *error)
{
	struct emulation *emulation = recording->state;

	if (!emulation)
		return TW_OK;

	struct guest *guest = &emulation->guest;
	enum tw_status status =
		guest->tracer_count ? finish(guest, emulation->launch.is_native, error) : TW_OK;

	for (size_t i = 0; i < guest->tracer_count; i++)
		guest->tracers[i]->close(guest->tracer_states[i]);
	guest_binaries_free(&guest->binaries);
	scanner_free(guest->opcodes.scanner);
	if (guest->channel) {
		guest->channel->program_ended = recording->child.ended;
		pthread_mutex_unlock(&guest->channel->recorder_alive);
		munmap(guest->channel, sizeof(*guest->channel));
	}
	if (emulation->channel_fd >= 0)
		close(emulation->channel_fd);
	table_free(&guest->awaited_execs);
	table_free(&guest->ring_ends);
	free(emulation);
	return status;
}

const struct driver emulated_driver = {
	.name = "emulate",
	.summary = "an AArch64 Linux program under QEMU, on any machine",
	.list = list,
	.check = check,
	.open = open_emulation,
	.drain = drain,
	.close = close_emulation,
};
