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
	/* Words of the attr that older headers lack. */
	ATTR_CONFIG3 = 128 / sizeof(uint64_t),
	ATTR_CONFIG4,
	ATTR_WORDS,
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

/* One for all the PMUs, so that a sample weighs the same on every CPU. */
static uint64_t default_spe_period(const struct event *event, const char *sysfs)
{
	uint64_t period = DEFAULT_SPE_PERIOD;

	for (size_t i = 0; i < event->pmu_count; i++) {
		uint64_t least = 0;

		sysfs_number(&least, "%s/" PMU_FOLDER "/%s/caps/min_interval", sysfs,
			     event->pmu[i].name);
		period = MAX(period, least);
	}
	return period;
}

void event_complete(struct event *event, const char *sysfs, const struct event_plan *plan)
{
	uint64_t *period = &event->words[EVENT_PERIOD];

	/* Threads take turns on a CPU, so the trace itself must say which one ran, and when. */
	if (plan->per_cpu) {
		event_default(event, "contextid", 1);
		event_default(event, "timestamp", 1);
		event_default(event, "ts_enable", 1);
	}
	if (!*period && event->pmu->kind == PMU_SPE)
		*period = default_spe_period(event, sysfs);
	else if (!*period && event->pmu->kind == PMU_SOFTWARE)
		*period = DEFAULT_SOFTWARE_PERIOD;
}

struct perf_event_attr role_attr(const struct event *event, const struct event_plan *plan,
				 enum event_role role)
{
	struct perf_event_attr attr = event_attr(event);

	attr.disabled = attr.enable_on_exec = true;
	attr.inherit = plan->inherit;
	if (plan->per_cpu)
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
	attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR);
	attr.context_switch = plan->per_cpu;
	attr.build_id = plan->build_ids;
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
	else if (failure == E2BIG)
		cure = "this kernel has no config3 or config4; leave them out";
	else if (failure == ENOSYS)
		cure = "this kernel or container has no perf events; try --driver emulate";
	return FAIL(error, TW_EUNSUPPORTED, "%s: the kernel refused the event: %s; %s", name,
		    strerror(failure), cure);
}

static int open_event(const struct event *event, const struct event_plan *plan,
		      enum event_role role, pid_t pid, int32_t cpu)
{
	/* A kernel takes an attr that is longer than its own, if the rest is zero. */
	union {
		struct perf_event_attr attr;
		uint64_t words[ATTR_WORDS];
	} request = { .words = { 0 } };

	request.attr = role_attr(event, plan, role);
	request.attr.size = sizeof(request);
	if (role == ROLE_TRACE) {
		request.words[ATTR_CONFIG3] = event->words[EVENT_CONFIG3];
		request.words[ATTR_CONFIG4] = event->words[EVENT_CONFIG4];
	}
	return (int)syscall(SYS_perf_event_open, &request, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool open_role(struct event_pair *pair, const struct event *event, struct event_plan *plan,
		      enum event_role role, pid_t pid)
{
	int *fd = &pair->fds[role];

	*fd = open_event(event, plan, role, pid, pair->ring.cpu);
	/* Before Linux 5.12. */
	if (*fd < 0 && errno == EINVAL && role == ROLE_TRACKING && plan->build_ids) {
		plan->build_ids = false;
		*fd = open_event(event, plan, role, pid, pair->ring.cpu);
	}
	return *fd >= 0 && ioctl(*fd, PERF_EVENT_IOC_ID, &pair->ids[role]) == 0;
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

static bool map_rings(struct event_pair *pair, const struct record_opts *opts)
{
	struct ring *ring = &pair->ring;
	int fd = pair_ring_fd(pair);

	ring->control = map_ring(fd, 0, records_end());
	if (!ring->control || !pair->pmu || pair->pmu->kind == PMU_SOFTWARE)
		return ring->control;
	ring->is_spe = pair->pmu->kind == PMU_SPE;
	ring->control->aux_offset = records_end();
	ring->control->aux_size = aux_size(opts);
	ring->aux = map_ring(fd, records_end(), ring->control->aux_size);
	return ring->aux;
}

enum tw_status pair_open(struct event_pair *pair, const struct record_job *recording,
			 struct event_plan *plan, struct tw_error *error)
{
	struct event event = recording->event;
	int *fds = pair->fds;

	event.pmu = pair->pmu ? pair->pmu : event.pmu;
	fds[ROLE_TRACE] = fds[ROLE_TRACKING] = -1;
	for (enum event_role role = pair->pmu ? ROLE_TRACE : ROLE_TRACKING; role < EVENT_ROLES;
	     role++)
		if (!open_role(pair, &event, plan, role, recording->child.pid))
			return explain_refusal(errno, &event, recording->opts, error);
	if (!map_rings(pair, recording->opts))
		return FAIL(
			error, TW_EUNSUPPORTED, "%s: cannot map its buffers: %s; %s",
			event.pmu->name, strerror(errno),
			errno == EPERM
				? "lower --buffer-size, or raise kernel.perf_event_mlock_kb"
				: "lower --buffer-size, or name a sink that the CPUs can reach");
	if (pair->pmu && ioctl(fds[ROLE_TRACKING], PERF_EVENT_IOC_SET_OUTPUT, fds[ROLE_TRACE]))
		return explain_refusal(errno, &event, recording->opts, error);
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
