/* Code that a caller's function reads as it is needed. Every function is safe from any thread. */
#ifndef IMAGE_TARGET_MEMORY_H
#define IMAGE_TARGET_MEMORY_H

#include <tracewalk/capture.h>

/* Addresses are reserved for all of it, though only what is read takes memory. */
#define MAX_TARGET_MEMORY_SIZE (UINT64_C(1) << 36)

struct target_memory;

/* Of a mapping that has a function to read it. NULL if memory ran out. */
struct target_memory *target_memory_new(const struct tw_mapping_opts *mapping);
/* Accepts NULL. */
void target_memory_free(struct target_memory *memory);

/* They are zeros until they are fetched. */
uint8_t *target_memory_bytes(const struct target_memory *memory);

/* Reads a stretch, if it has not been tried. Returns how much of its start could be read. */
uint64_t target_memory_fetch(struct target_memory *memory, uint64_t offset, uint64_t size);

#endif
