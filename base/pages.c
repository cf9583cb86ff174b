#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>

enum {
	HUGE_PAGE_SIZE = 2 * 1024 * 1024
};

void *pages_new(size_t size)
{
	size_t spare = size % HUGE_PAGE_SIZE ? 0 : HUGE_PAGE_SIZE;
	uint8_t *pages = mmap(NULL, size + spare, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;
	if (!spare)
		return pages;

	/* A huge page must be aligned, so the spare is trimmed from both ends. */
	size_t lead = -(uintptr_t)pages % HUGE_PAGE_SIZE;

	if (lead)
		munmap(pages, lead);
	munmap(pages + lead + size, spare - lead);
	madvise(pages + lead, size, MADV_HUGEPAGE);
	return pages + lead;
}

void pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, size);
}
