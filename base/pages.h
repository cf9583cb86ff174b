/*
 * Memory for large arrays. Touching fresh memory costs ten times less on huge pages, and for a
 * large program's trace that is a quarter of the whole job.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

enum {
	CACHE_LINE_SIZE = 64,
	HUGE_PAGE_SIZE = 2 * 1024 * 1024,
	/* Below this, too much of a huge page would be cleared for nothing. */
	PAGES_LARGE_SIZE = HUGE_PAGE_SIZE / 2,
};

#define PREFETCH_LINES_AFTER(item, lines) \
	__builtin_prefetch((const char *)(item) + (size_t)(lines)*CACHE_LINE_SIZE)

/* The size that pages_alloc() really gives for a size. */
size_t pages_size(size_t size);

/* As malloc(), but aligned to a cache line, and on huge pages if it is large. Use free(). */
void *pages_alloc(size_t size);

/* The same, zeroed. */
void *pages_zeroed(size_t size);

#endif
