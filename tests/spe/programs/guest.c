/* A program to sample, whose branches and accesses are known. */
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>

enum {
	ROUNDS = 3000
};

/* Each thread has a counter of its own, but the two lie in one cache line. */
alignas(64) volatile long counters[8];
alignas(64) _Atomic long shared[8];
alignas(64) volatile long marks[8];

void rare(void);
void often(void);
void choose(int round);
void *count(void *counter);

__attribute__((noinline)) void rare(void)
{
	marks[0]++;
}

__attribute__((noinline)) void often(void)
{
	marks[1]++;
}

__attribute__((noinline)) void choose(int round)
{
	if (round % 10)
		often();
	else
		rare();
	marks[2]++;
}

__attribute__((noinline)) void *count(void *counter)
{
	for (int round = 0; round < ROUNDS; round++) {
		++*(volatile long *)counter;
		atomic_fetch_add(&shared[0], 1);
	}
	return NULL;
}

int main(void)
{
	pthread_t other;

	if (pthread_create(&other, NULL, count, (void *)&counters[1]))
		return 1;
	count((void *)&counters[0]);
	pthread_join(other, NULL);
	for (int round = 0; round < ROUNDS; round++)
		choose(round);
	printf("%p %p\n", (void *)counters, (void *)shared);
	return 0;
}
