/*
 * Preloaded, it makes allocation number $FAIL_ALLOCATION fail, in whichever library that is asked
 * for, and then creates the file $FAIL_MARK. If $FAIL_ALL_LATER is set, so do all after it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* What is allocated before main(), as by a sanitizer, is not counted. */
static atomic_long countdown;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	countdown = number ? strtol(number, NULL, 10) : 0;
}

static bool fails(void)
{
	const char *mark;

	if (countdown <= 0 || --countdown)
		return false;
	countdown = getenv("FAIL_ALL_LATER") != NULL;
	mark = getenv("FAIL_MARK");
	if (mark)
		close(creat(mark, 0600));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : NEXT(realloc)(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	return fails() ? ENOMEM : NEXT(posix_memalign)(memptr, alignment, size);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	return fails() ? MAP_FAILED : NEXT(mmap64)(addr, len, prot, flags, fd, offset);
}
