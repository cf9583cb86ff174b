/* A program whose counts are known by reading it, and whose names would be markup if they could. */
#include <pthread.h>
#include <stdalign.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

alignas(64) volatile long counters[2]; /* one for each thread, in one cache line */
volatile int rounds = 1000;

/* The test renames it. */
NOINLINE static void rare(void)
{
	counters[0] ^= 1; /* </script><!-- <img src=x onerror="window.broken=1"> */
}

static inline __attribute__((always_inline)) void bump(void)
{
	counters[0]++;
}

NOINLINE static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	bump();
}

NOINLINE static void choose(int round)
{
	if (round % 10 == 0)
		rare();
	else
		descend(2);
	counters[0]++;
}

NOINLINE static void *assist(void *unused)
{
	for (int round = 0; round < rounds; round++)
		counters[1]++;
	for (int call = 0; call < 50; call++)
		getppid();
	return unused;
}

int main(void)
{
	pthread_t other;

	if (pthread_create(&other, NULL, assist, NULL))
		return 1;
	for (int round = 0; round < rounds; round++)
		choose(round);
	return pthread_join(other, NULL);
}
