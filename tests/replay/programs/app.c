/* Crashes in a library: at once, in one of its threads, or after it has run two plugins. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

void store(int *pointer);

static const char greeting[] = "a constant";
static int variable = 7;

static void count(int *pointer)
{
	++*pointer; /* counts */
} /* has counted */

static inline __attribute__((always_inline)) void pass_on(int *pointer)
{
	store(pointer); /* passes on */
}

static void *work(void *pointer)
{
	usleep(200000);	  /* so that the first thread is waiting, and not running, at a crash */
	pass_on(pointer); /* works */
	return NULL;
}

static void run_thread(int *pointer)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, pointer);
	pthread_join(thread, NULL);
	sched_yield(); /* which gets a timestamp, even if the join did not wait */
}

static void run_plugin(const char *path, const char *name)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*function)(int *);

	*(void **)&function = dlsym(plugin, name);
	function(&variable);
	dlclose(plugin);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : greeting;

	if (!strcmp(how, "threads")) {
		run_thread(&variable);
		count(&variable);
		run_thread(NULL);
	} else if (!strcmp(how, "plugins")) {
		run_plugin("./first.so", "first");
		run_plugin("./second.so", "second");
	}
	for (int i = 0; i < 3; i++)
		count(&variable);
	count(&variable); /* calls count */
	store(&variable); /* calls store */
	work(NULL);	  /* calls work */
	return 0;
}
