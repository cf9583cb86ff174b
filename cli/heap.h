/* How the command has the C library lay out its memory. */
#ifndef CLI_HEAP_H
#define CLI_HEAP_H

/*
 * Puts the next few MiB of small allocations on huge pages. Decoding makes many arrays that are too
 * small for huge pages of their own, and their page faults are a tenth of a short job. Call it
 * once.
 */
void heap_use_huge_pages(void);

#endif
