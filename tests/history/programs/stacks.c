/* Leaves its functions in every way that a call tree must cope with, and then crashes. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define KEPT __attribute__((noinline, used))
/* Work after a call, so that it is no tail call. */
#define AFTERWARDS() (sink++)

static volatile int sink;
static int *volatile nowhere;
static jmp_buf landing;

KEPT static void leaf(void)
{
	sink++;
}

KEPT static void ends_in_leaf(void)
{
	sink++;
	leaf();
}

KEPT static void jumps_out(int depth)
{
	if (depth)
		jumps_out(depth - 1);
	else if (sink)
		longjmp(landing, 1);
	AFTERWARDS();
}

KEPT static void after_jump(void)
{
	sink += 2;
}

KEPT static void catches(void)
{
	if (!setjmp(landing))
		jumps_out(2);
	after_jump();
	AFTERWARDS();
}

KEPT static void on_signal(int number)
{
	sink += number;
}

KEPT static void after_signal(void)
{
	sink += 3;
}

KEPT static void signals(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	after_signal();
	AFTERWARDS();
}

KEPT static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEPT static void after_sort(void)
{
	sink += 4;
}

KEPT static void sorts(void)
{
	int numbers[] = { 3, sink, 2 };

	qsort(numbers, 3, sizeof(*numbers), compare);
	after_sort();
	AFTERWARDS();
}

KEPT static void recurses(int depth)
{
	if (depth)
		recurses(depth - 1);
	for (int i = 0; i < 40; i++)
		AFTERWARDS();
}

KEPT static void *works(void *argument)
{
	prctl(PR_SET_NAME, "worker\033[2J with a long name");
	leaf();
	return argument;
}

KEPT static void faults(int *pointer)
{
	*pointer = 0; /* the fault */
}

KEPT static void leads_to_fault(void)
{
	sink += 5;
	faults(nowhere);
	AFTERWARDS();
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(how, "thread"))
		return pthread_create(&thread, NULL, works, NULL) || pthread_join(thread, NULL);
	ends_in_leaf();
	catches();
	signals();
	sorts();
	recurses(600);
	leads_to_fault();
	return 0;
}
