/* The program that the emulated driver's tests record. Its first argument names what it does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

long library_work(long rounds);

static atomic_long ticks;
static atomic_int alarms;
static sigjmp_buf escape;
static pthread_barrier_t barrier;
static long (*volatile loaded_work)(long);

/* Tests know how often this is called. */
KEPT static void tick(void)
{
	ticks++;
}

static void tick_often(long count)
{
	void (*volatile indirectly)(void) = tick;

	for (long i = 0; i < count; i++)
		i % 3 ? tick() : indirectly();
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static int plain(char **arguments)
{
	int numbers[500];

	for (int i = 0; i < 500; i++)
		numbers[i] = i * 7919 % 500;
	qsort(numbers, 500, sizeof(numbers[0]), compare);
	tick_often(1000);
	__asm__ volatile("isb");
	printf("%d %ld %s\n", numbers[499], library_work(100), arguments[0] ? arguments[0] : "");
	fputs("to standard error\n", stderr);
	return 7;
}

static int count(char **arguments)
{
	tick_often(strtol(arguments[0], NULL, 10));
	puts("done");
	return 0;
}

static void *tick_in_thread(void *unused)
{
	tick_often(1000);
	return unused;
}

/* In waves, so that later threads take the places of earlier ones. */
static int threads(char **arguments)
{
	pthread_t workers[4];

	(void)arguments;
	for (int wave = 0; wave < 3; wave++) {
		for (int i = 0; i < 4; i++)
			pthread_create(&workers[i], NULL, tick_in_thread, NULL);
		for (int i = 0; i < 4; i++)
			pthread_join(workers[i], NULL);
	}
	return 0;
}

KEPT static void on_alarm(int number)
{
	alarms += number != 0;
}

static void on_fault(int number)
{
	siglongjmp(escape, number);
}

/* Returns where no compiler can see, so that a store to it stays in the code. */
KEPT static long *nowhere(void)
{
	long *volatile pointer = NULL;

	return pointer;
}

KEPT static void fault(void)
{
	__asm__ volatile("nop\n"
			 "str xzr, [sp, #-16]\n"
			 "nop\n"
			 ".globl faulting_instruction\n"
			 "faulting_instruction: str xzr, [%0]\n"
			 "nop\n"
			 "str xzr, [sp, #-16]\n"
			 :
			 : "r"(nowhere())
			 : "memory");
}

/* Signals from a system call, from a fault, and from a timer that interrupts anything. */
static int signals(char **arguments)
{
	(void)arguments;
	signal(SIGALRM, on_alarm);
	signal(SIGSEGV, on_fault);
	raise(SIGALRM);
	if (!sigsetjmp(escape, 1))
		fault();
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 300 }, { 0, 300 } }, NULL);
	while (alarms < 100)
		tick_often(10);
	signal(SIGALRM, SIG_IGN);
	printf("%ld %d\n", (long)ticks, (int)alarms);
	return 0;
}

static int crash(char **arguments)
{
	tick_often(100);
	if (strcmp(arguments[0], "store") == 0)
		fault();
	else if (strcmp(arguments[0], "undefined") == 0)
		__asm__ volatile(
			"nop\n.globl undefined_instruction\nundefined_instruction: udf #0");
	else if (strcmp(arguments[0], "call") == 0)
		__asm__ volatile("nop\n.globl wild_call\nwild_call: blr %0" : : "r"(nowhere()));
	abort();
}

static int forks(char **arguments)
{
	tick_often(100);
	for (int i = 0; i < 2; i++) {
		if (fork() == 0) {
			tick_often(1000);
			execl("/no/such/program", "program", NULL);
			tick_often(10);
			if (i)
				execl(arguments[0], arguments[0], NULL);
			_exit(0);
		}
		wait(NULL);
	}
	tick_often(100);
	return 0;
}

static void *run_loaded(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&barrier);
		loaded_work(10);
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

static void run_in_two_threads(void *work)
{
	loaded_work = (long (*)(long))work;
	loaded_work(50);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

/* QEMU never gives dlopen() an address twice, so each library is also mapped over the last. */
static int load(char **arguments)
{
	char *place = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_t worker;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&worker, NULL, run_loaded, NULL);
	for (; *arguments; arguments++) {
		void *library = dlopen(*arguments, RTLD_NOW);
		char *work = library ? dlsym(library, "library_work") : NULL;
		int fd = open(*arguments, O_RDONLY);

		if (!work || fd < 0 ||
		    mmap(place, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0) !=
			    place)
			return 1;
		run_in_two_threads(work);
		run_in_two_threads(place + (size_t)work % 4096);
		dlclose(library);
	}
	return 0;
}

static int generate(char **arguments)
{
	unsigned *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)arguments;
	code[0] = 0xd65f03c0; /* ret */
	__builtin___clear_cache((char *)code, (char *)(code + 1));
	((void (*)(void))code)();
	tick_often(100);
	return 0;
}

static int spin(char **arguments)
{
	(void)arguments;
	tick_often(100);
	puts("ready");
	fflush(stdout);
	for (;;)
		usleep(1000);
}

/* Starts when it gets a line. */
static int await(char **arguments)
{
	puts("ready");
	fflush(stdout);
	getchar();
	return count(arguments);
}

static int replace(char **arguments)
{
	tick_often(100);
	return execv(arguments[0], arguments);
}

/* The child goes on once the recorder has gone. */
static int abandon(char **arguments)
{
	pid_t recorder = getppid();

	(void)arguments;
	if (fork())
		return 0;
	while (kill(recorder, 0) == 0)
		usleep(1000);
	return count((char *[]){ "100000" });
}

/* Two processes that run no code, after enough of it that some is in the file. */
static int sleepers(char **arguments)
{
	pid_t parent = getpid();

	(void)arguments;
	tick_often(300000);
	if (fork() == 0) {
		printf("%d %d\n", parent, getpid());
		fflush(stdout);
	}
	return pause();
}

static void *tick_for_ever(void *unused)
{
	for (;;)
		library_work(10);
	return unused;
}

/* The exec ends the other thread wherever that is. */
static int replace_threads(char **arguments)
{
	pthread_t worker;

	pthread_create(&worker, NULL, tick_for_ever, NULL);
	usleep(2000);
	return replace(arguments);
}

/* As a script's interpreter, whose name comes last but for the script's own argument. */
static int interpret(char **arguments)
{
	printf("%s\n", arguments[0]);
	return count(arguments + 1);
}

/* A handler is also an ordinary function. Newer QEMUs have a vDSO for the time. */
static int calls(char **arguments)
{
	void (*volatile indirectly)(int) = on_alarm;
	struct timespec now;

	(void)arguments;
	signal(SIGALRM, on_alarm);
	signal(SIGRTMIN + 1, on_alarm);
	for (int i = 0; i < 10; i++)
		indirectly(i);
	/* With these, no mask shows whether a signal is being handled. */
	signal(SIGSEGV, on_alarm);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_alarm, .sa_flags = SA_NODEFER },
		  NULL);
	raise(SIGUSR1);
	for (int i = 0; i < 10; i++)
		indirectly(i);
	/* A wild call still enters its handler by an exception. */
	signal(SIGSEGV, on_fault);
	if (!sigsetjmp(escape, 1))
		__asm__ volatile("blr %0" : : "r"(nowhere()) : "x30");
	return clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(char **arguments);
	} modes[] = {
		{ "plain", plain },
		{ "count", count },
		{ "threads", threads },
		{ "signals", signals },
		{ "crash", crash },
		{ "forks", forks },
		{ "load", load },
		{ "generate", generate },
		{ "spin", spin },
		{ "await", await },
		{ "replace", replace },
		{ "abandon", abandon },
		{ "sleepers", sleepers },
		{ "calls", calls },
		{ "replace_threads", replace_threads },
		{ "interpret", interpret },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			return modes[i].run(argv + 2);
	return 2;
}
