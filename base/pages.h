/* Memory for large tables that are used at random: zeroed, aligned, and on huge pages if it can be.
 */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

/* NULL if memory ran out. */
void *pages_new(size_t size);

/* Accepts NULL. */
void pages_free(void *pages, size_t size);

#endif
