#include "base/pages.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

size_t pages_size(size_t size)
{
	return size < PAGES_LARGE_SIZE || size > PTRDIFF_MAX ? size : size + -size % HUGE_PAGE_SIZE;
}

void *pages_alloc(size_t size)
{
	void *pages;

	if (posix_memalign(&pages, size < PAGES_LARGE_SIZE ? CACHE_LINE_SIZE : HUGE_PAGE_SIZE,
			   pages_size(size)))
		return NULL;
	if (size >= PAGES_LARGE_SIZE)
		madvise(pages, pages_size(size), MADV_HUGEPAGE);
	return pages;
}

void *pages_zeroed(size_t size)
{
	void *pages = pages_alloc(size);

	return pages ? memset(pages, 0, size) : NULL;
}
