#include "record/perf/events.h"

#include "record/sysfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	/* Together these fit in the 516 KiB for each CPU that any user may lock. */
	RECORD_RING_SIZE = 128 << 10,
	USER_AUX_SIZE = 256 << 10,
	ROOT_AUX_SIZE = 4 << 20,
	DEFAULT_SPE_PERIOD = 4096,
	DEFAULT_SOFTWARE_PERIOD = 1000000,
	ATTR_CONFIG3_AT = 128, /* headers before Linux 6.3 end there */
};

static uint64_t page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

/* The kernel wants a power of two of pages. */
static uint64_t ring_size(uint64_t wanted)
{
	uint64_t size = page_size();

	while (size < wanted && size << 1)
		size <<= 1;
	return size;
}

static uint64_t aux_size(const struct record_opts *opts)
{
	uint64_t usual = geteuid() == 0 ? ROOT_AUX_SIZE : USER_AUX_SIZE;

	return ring_size(opts->buffer_size ? opts->buffer_size : usual);
}

void event_complete(struct event *event, const struct record_opts *opts)
{
	uint64_t *period = &event->words[EVENT_PERIOD];
	uint64_t least = 0;

	/* Threads take turns on a CPU, so the trace itself must say which one ran, and when. */
	if (!opts->per_thread) {
		event_default(event, "contextid", 1);
		event_default(event, "timestamp", 1);
		event_default(event, "ts_enable", 1);
	}
	if (!*period && event->pmu->kind == PMU_SPE) {
		sysfs_number(&least, "%s/" PMU_FOLDER "/%s/caps/min_interval", opts->sysfs,
			     event->pmu->name);
		*period = MAX(least, DEFAULT_SPE_PERIOD);
	} else if (!*period && event->pmu->kind == PMU_SOFTWARE) {
		*period = DEFAULT_SOFTWARE_PERIOD;
	}
}

struct perf_event_attr role_attr(const struct event *event, const struct record_opts *opts,
				 enum event_role role)
{
	struct perf_event_attr attr = event_attr(event);

	attr.disabled = attr.enable_on_exec = true;
	attr.inherit = !opts->per_thread;
	if (!opts->per_thread)
		attr.sample_type |= PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	/* Trace IDs and registers are the CPU's, also in a thread's ring. */
	if (event->pmu->kind == PMU_CORESIGHT)
		attr.sample_type |= PERF_SAMPLE_CPU;
	if (role == ROLE_TRACE)
		return attr;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.config1 = attr.config2 = 0;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	attr.context_switch = !opts->per_thread;
	return attr;
}

enum tw_status explain_refusal(int failure, const struct event *event,
			       const struct record_opts *opts, struct tw_error *error)
{
	const char *name = event->pmu->name;
	struct sysfs_text level = { "unknown" };

	if (failure == EACCES || failure == EPERM) {
		bool kernel = event->kernel || !event->user;

		sysfs_read(&level, "%s/sys/kernel/perf_event_paranoid", opts->procfs);
		return FAIL(error, TW_EUNSUPPORTED,
			    "%s: not permitted, and kernel.perf_event_paranoid is %.16s; %srun as "
			    "root, or use sysctl kernel.perf_event_paranoid=-1",
			    name, level.text,
			    kernel ? "end the event with /u to leave out the kernel, " : "");
	}
	const char *cure = "check its terms against record --list, and see dmesg";

	if (failure == EBUSY)
		cure = "another program is tracing; stop it first";
	else if (failure == EMFILE)
		cure = "each CPU needs two descriptors; raise ulimit -n";
	else if (failure == ENOSYS)
		cure = "this kernel or container has no perf events; try --driver emulate";
	return FAIL(error, TW_EUNSUPPORTED, "%s: the kernel refused the event: %s; %s", name,
		    strerror(failure), cure);
}

static int open_event(const struct recording *recording, enum event_role role, int32_t cpu)
{
	union {
		struct perf_event_attr attr;
		uint64_t words[ATTR_CONFIG3_AT / sizeof(uint64_t) + 1];
	} request = { .words = { 0 } };

	request.attr = role_attr(&recording->event, recording->opts, role);
	request.attr.size = sizeof(request);
	if (role == ROLE_TRACE)
		request.words[ATTR_CONFIG3_AT / sizeof(uint64_t)] =
			recording->event.words[EVENT_CONFIG3];
	return (int)syscall(SYS_perf_event_open, &request, recording->child.pid, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

static void *map_ring(int fd, uint64_t offset, uint64_t size)
{
	/* Writable, which tells the kernel not to overwrite what we have not read. */
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static uint64_t records_end(void)
{
	return page_size() + ring_size(RECORD_RING_SIZE);
}

static bool map_rings(struct ring *ring, int fd, const struct recording *recording)
{
	ring->control = map_ring(fd, 0, records_end());
	if (!ring->control || recording->event.pmu->kind == PMU_SOFTWARE)
		return ring->control;
	ring->control->aux_offset = records_end();
	ring->control->aux_size = aux_size(recording->opts);
	ring->aux = map_ring(fd, records_end(), ring->control->aux_size);
	return ring->aux;
}

enum tw_status pair_open(struct event_pair *pair, const struct recording *recording,
			 struct tw_error *error)
{
	int *fds = pair->fds;

	fds[ROLE_TRACE] = fds[ROLE_TRACKING] = -1;
	for (enum event_role role = 0; role < EVENT_ROLES; role++) {
		fds[role] = open_event(recording, role, pair->ring.cpu);
		if (fds[role] < 0 || ioctl(fds[role], PERF_EVENT_IOC_ID, &pair->ids[role]))
			return explain_refusal(errno, &recording->event, recording->opts, error);
	}
	if (!map_rings(&pair->ring, fds[ROLE_TRACE], recording))
		return FAIL(
			error, TW_EUNSUPPORTED, "%s: cannot map its buffers: %s; %s",
			recording->event.pmu->name, strerror(errno),
			errno == EPERM
				? "lower --buffer-size, or raise kernel.perf_event_mlock_kb"
				: "lower --buffer-size, or name a sink that the CPUs can reach");
	if (ioctl(fds[ROLE_TRACKING], PERF_EVENT_IOC_SET_OUTPUT, fds[ROLE_TRACE]))
		return explain_refusal(errno, &recording->event, recording->opts, error);
	return TW_OK;
}

void pair_close(struct event_pair *pair)
{
	if (pair->ring.aux)
		munmap((void *)pair->ring.aux, pair->ring.control->aux_size);
	if (pair->ring.control)
		munmap(pair->ring.control, records_end());
	for (enum event_role role = 0; role < EVENT_ROLES; role++)
		if (pair->fds[role] >= 0)
			close(pair->fds[role]);
}
