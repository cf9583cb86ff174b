/* Two threads make calls whose numbers of instructions are known, and one sleeps. */
#include <pthread.h>
#include <time.h>

/* 2 * turns + 1 instructions. */
void spin(long turns);
__asm__(".type spin, %function\n"
	"spin: subs x0, x0, #1; b.ne spin; ret\n"
	".size spin, . - spin\n");

static __attribute__((noinline)) void naps(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = 50000000 }, NULL);
	spin(1000);
}

static void *works(void *argument)
{
	spin(10);
	spin(400);
	naps();
	return argument;
}

int main(void)
{
	pthread_t thread;

	spin(3);
	spin(200);
	return pthread_create(&thread, NULL, works, NULL) || pthread_join(thread, NULL);
}
