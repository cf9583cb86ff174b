/*
 * Runs in the guest: `guest COMMAND...` has the plugin log the command, and saves what perf record
 * --kcore would: each CPU's records, as cpuN, and the kernel's code, as kcore. Standard input has a
 * line for each stretch of that code, with its first and last address.
 */
#include "tests/machine/block_log.h"

#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	RING_SIZE = 1 << 20,
	MAX_SEGMENTS = 64,
};

struct core_headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[MAX_SEGMENTS];
};

static void check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
}

static int create(const char *path)
{
	int file = creat(path, 0644);

	check(file, path);
	return file;
}

static int open_event(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.disabled = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.context_switch = 1,
		.sample_id_all = 1,
	};
	long event = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

	check(event, "perf_event_open");
	return (int)event;
}

static void mark(void)
{
#ifdef __aarch64__
	__asm__ volatile(".inst %c0" : : "i"(MARKER_OPCODE));
#endif
}

/* Copies a segment from the one of /proc/kcore that holds it. */
static void copy_code(int live, int copy, const Elf64_Phdr *wanted)
{
	struct core_headers all;
	void *code = malloc(wanted->p_filesz);

	check(pread(live, &all, sizeof(all), 0), "/proc/kcore");
	for (const Elf64_Phdr *at = all.segments; at < all.segments + all.file.e_phnum; at++) {
		uint64_t into = wanted->p_vaddr - at->p_vaddr;

		if (at->p_type != PT_LOAD || into >= at->p_memsz)
			continue;
		check(pread(live, code, wanted->p_filesz, (off_t)(at->p_offset + into)), "kcore");
		check(pwrite(copy, code, wanted->p_filesz, (off_t)wanted->p_offset), "kcore");
		break;
	}
	free(code);
}

static void save_kcore(void)
{
	int live = open("/proc/kcore", O_RDONLY), copy = create("kcore");
	struct core_headers headers = { 0 };
	uint64_t offset = PAGE;
	char line[80];

	check(pread(live, &headers.file, sizeof(headers.file), 0), "/proc/kcore");
	for (headers.file.e_phnum = 0; fgets(line, sizeof(line), stdin);) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t size = strtoull(rest, NULL, 16) - start;
		Elf64_Phdr *segment = &headers.segments[headers.file.e_phnum++];

		*segment = (Elf64_Phdr){ PT_LOAD, PF_R | PF_X, offset, start, 0, size, size, PAGE };
		copy_code(live, copy, segment);
		offset += size;
	}
	check(pwrite(copy, &headers, sizeof(headers), 0), "kcore");
}

int main(int argc, char **argv)
{
	const struct perf_event_mmap_page *rings[MACHINE_CPUS];
	int events[MACHINE_CPUS], status;

	for (int cpu = 0; cpu < MACHINE_CPUS; cpu++) {
		events[cpu] = open_event(cpu);
		rings[cpu] = mmap(NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
				  events[cpu], 0);
		check(-(rings[cpu] == MAP_FAILED), "mmap");
	}
	mark();
	for (int cpu = 0; cpu < MACHINE_CPUS; cpu++)
		check(ioctl(events[cpu], PERF_EVENT_IOC_ENABLE, 0), "ioctl");
	/* The mappings are older than the events, and a change of protection has one told. */
	extern char __executable_start[], etext[]; /* NOLINT: the linker's names */
	check(mprotect(__executable_start, (size_t)(etext - __executable_start),
		       PROT_READ | PROT_WRITE | PROT_EXEC),
	      "mprotect");
	if (argc > 1 && !fork())
		check(execvp(argv[1], argv + 1), argv[1]);
	check(wait(&status), "wait");
	mark();
	for (int cpu = 0; cpu < MACHINE_CPUS; cpu++) {
		char name[] = { 'c', 'p', 'u', (char)('0' + cpu), 0 };

		check(write(create(name), (const char *)rings[cpu] + PAGE, rings[cpu]->data_head),
		      name);
	}
	save_kcore();
	return status != 0;
}
