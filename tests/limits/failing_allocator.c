/*
 * Preloaded, it makes allocation number $FAIL_ALLOCATION fail, in whichever library that is asked
 * for, and then writes the name of that library to the file $FAIL_MARK. If $FAIL_ALL_LATER is set,
 * so do all after it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define CALLER	       __builtin_return_address(0)

/* What is allocated before main(), as by a sanitizer, is not counted. */
static atomic_long countdown;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	countdown = number ? strtol(number, NULL, 10) : 0;
}

static void write_mark(const char *path, const void *caller)
{
	int fd = creat(path, 0600);
	Dl_info library;

	if (dladdr(caller, &library) && write(fd, library.dli_fname, strlen(library.dli_fname)) < 0)
		abort();
	close(fd);
}

static bool fails(const void *caller)
{
	const char *mark;

	if (countdown <= 0 || --countdown)
		return false;
	countdown = getenv("FAIL_ALL_LATER") != NULL;
	mark = getenv("FAIL_MARK");
	if (mark)
		write_mark(mark, caller);
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails(CALLER) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails(CALLER) ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails(CALLER) ? NULL : NEXT(realloc)(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	return fails(CALLER) ? ENOMEM : NEXT(posix_memalign)(memptr, alignment, size);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	return fails(CALLER) ? MAP_FAILED : NEXT(mmap64)(addr, len, prot, flags, fd, offset);
}
