/* Time and memory, as every program of the benchmark reports them. This needs only libc. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

struct usage {
	double wall; /* seconds */
	double cpu;  /* seconds, in the program and in the kernel, of all threads */
	long peak_kib;
};

/* who is RUSAGE_SELF or RUSAGE_CHILDREN. */
static inline struct usage usage_now(int who)
{
	struct timespec now;
	struct rusage used;

	getrusage(who, &used);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (struct usage){
		.wall = (double)now.tv_sec + (double)now.tv_nsec / 1e9,
		.cpu = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
		       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6,
		.peak_kib = used.ru_maxrss,
	};
}

/* Begins a JSON object. */
static inline void usage_print(const struct usage *from, const struct usage *to)
{
	printf("{\"wall\":%.7f,\"cpu\":%.6f,\"peak_bytes\":%ld", to->wall - from->wall,
	       to->cpu - from->cpu, to->peak_kib * 1024);
}

#endif
