/* The emulated driver: runs an AArch64 program under QEMU, and makes the trace in software. */
#include "record/emulate/guest.h"
#include "record/emulate/launch.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/mman.h>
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
	char name[COMM_SIZE];
};

static const struct emulated_pmu *const emulated_pmus[] = {
	[PMU_CORESIGHT] = &emulated_coresight,
	[PMU_SPE] = &emulated_spe,
};

static enum tw_status probe(const struct record_opts *opts, struct pmus *pmus,
			    struct tw_error *error)
{
	struct launch launch;

	for (size_t i = 0; i < ARRAY_SIZE(emulated_pmus); i++) {
		const struct emulated_pmu *emulated = emulated_pmus[i];

		if (pmus_add(pmus, &emulated->pmu, emulated->terms, emulated->sinks) != TW_OK)
			return no_memory(error);
	}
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
static bool open_writer(struct recording *recording, bool timed)
{
	const uint64_t id = 1;
	struct perf_source source = { event_attr(&recording->event), &id, 1,
				      recording->event.pmu->name };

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
	if (recording->writer && timed)
		perf_write_clock(recording->writer, &(struct clock){ .mult = 1 });
	return recording->writer;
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

static enum tw_status open_emulation(struct recording *recording, struct tw_error *error)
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
	snprintf(emulation->name, sizeof(emulation->name), "%s", basename(opts->command[0]));
	if (!recording->event.words[EVENT_PERIOD])
		recording->event.words[EVENT_PERIOD] = pmu->default_period;
	guest->channel->wants_accesses = pmu->tracer->access;
	guest->recording = recording;
	guest->name = emulation->name;
	/* With no sysroot from the user, the host's paths let the capture decode with none. */
	guest->binaries.root = opts->sysroot ? emulation->launch.root : NULL;
	guest->opcodes.scanner = scanner_new(TW_WALKER_FAST);
	if (!guest->opcodes.scanner ||
	    !open_writer(recording, event_term(&recording->event, pmu->time_term)) ||
	    !add_tracer(guest, pmu->tracer) || (opts->truth && !add_tracer(guest, &truth_tracer)))
		return no_memory(error);
	return child_fork(&recording->child, emulation->launch.command.items, emulation->channel_fd,
			  error);
}

static enum tw_status start(struct recording *recording, struct tw_error *error)
{
	return child_release(&recording->child, error);
}

static enum tw_status drain(struct recording *recording, struct tw_error *error)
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

static void note_untraced(const struct guest *guest)
{
	uint32_t crowded = guest->channel->untraced_threads;

	if (guest->execs)
		recording_note(guest->recording,
			       "%" PRIu64
			       " program%s ran untraced after an exec, which leaves QEMU "
			       "(the first: %s); record such a program by itself",
			       guest->execs, plural(guest->execs), guest->first_exec);
	if (guest->outliving_threads)
		recording_note(guest->recording,
			       "%" PRIu32 " thread%s of forked processes outlived the program, "
			       "and went on untraced",
			       guest->outliving_threads, plural(guest->outliving_threads));
	if (crowded)
		recording_note(guest->recording,
			       "%" PRIu32
			       " thread%s ran untraced; at most %d are traced at one time",
			       crowded, plural(crowded), CHANNEL_THREADS);
}

static enum tw_status finish(struct guest *guest, struct tw_error *error)
{
	if (guest_finish(guest) != TW_OK)
		return no_memory(error);
	if (!guest->recording->child.ended)
		return TW_OK;
	note_untraced(guest);
	if (!guest->thread_count && !recording_is_full(guest->recording))
		return FAIL(error, TW_EIO,
			    "%s: QEMU did not start it; if its loader is missing, give the folder "
			    "that holds lib/ld-linux-aarch64.so.1 with --sysroot",
			    guest->recording->opts->command[0]);
	return TW_OK;
}

static enum tw_status close_emulation(struct recording *recording, struct tw_error *error)
{
	struct emulation *emulation = recording->state;

	if (!emulation)
		return TW_OK;

	struct guest *guest = &emulation->guest;
	enum tw_status status = guest->tracer_count ? finish(guest, error) : TW_OK;

	for (size_t i = 0; i < guest->tracer_count; i++)
		guest->tracers[i]->close(guest->tracer_states[i]);
	guest_binaries_free(&guest->binaries);
	scanner_free(guest->opcodes.scanner);
	if (guest->channel) {
		pthread_mutex_unlock(&guest->channel->recorder_alive);
		munmap(guest->channel, sizeof(*guest->channel));
	}
	if (emulation->channel_fd >= 0)
		close(emulation->channel_fd);
	ARRAY_FREE(&emulation->launch.command);
	free(emulation);
	return status;
}

const struct driver emulated_driver = {
	.name = "emulate",
	.summary = "an AArch64 Linux program under QEMU, on any machine",
	.probe = probe,
	.open = open_emulation,
	.start = start,
	.drain = drain,
	.close = close_emulation,
};
