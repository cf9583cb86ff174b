#include "cli/heap.h"

#include "base/pages.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
	HUGE_PART_SIZE = 4 * HUGE_PAGE_SIZE,
	ROOM_SIZE = HUGE_PART_SIZE + HUGE_PAGE_SIZE,
};

/* Fills the heap up to the first huge page. It is never touched. */
static void *volatile filler;

void heap_use_huge_pages(void)
{
	/* So the room is taken from the heap, and stays there when it is given back. */
	mallopt(M_MMAP_THRESHOLD, 2 * ROOM_SIZE);
	mallopt(M_TRIM_THRESHOLD, 2 * ROOM_SIZE);

	uint8_t *room = malloc(ROOM_SIZE);

	if (room) {
		size_t gap = HUGE_PAGE_SIZE - (uintptr_t)room % HUGE_PAGE_SIZE;

		madvise(room + gap, HUGE_PART_SIZE, MADV_HUGEPAGE);
		filler = realloc(room, gap);
	}
	mallopt(M_MMAP_THRESHOLD, PAGES_LARGE_SIZE);
	/* Threads allocate seldom, so they can share it. */
	mallopt(M_ARENA_MAX, 1);
}
