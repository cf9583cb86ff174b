#include "image/target_memory.h"

#include "base/table.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
	/* A debug probe reads some 100 KB a second, so little is read ahead. */
	READ_SIZE = 1024
};

struct target_memory {
	struct tw_mapping_opts mapping;
	uint8_t *bytes;
	pthread_mutex_t lock;
	struct table reads; /* the offset of each that was made to 1 + the size that it gave */
};

struct target_memory *target_memory_new(const struct tw_mapping_opts *mapping)
{
	struct target_memory *memory = malloc(sizeof(*memory));
	uint8_t *bytes = memory ? mmap(NULL, (size_t)mapping->length, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
				: MAP_FAILED;

	if (bytes == MAP_FAILED) {
		free(memory);
		return NULL;
	}
	*memory = (struct target_memory){ .mapping = *mapping,
					  .bytes = bytes,
					  .lock = PTHREAD_MUTEX_INITIALIZER };
	return memory;
}

void target_memory_free(struct target_memory *memory)
{
	if (!memory)
		return;
	munmap(memory->bytes, (size_t)memory->mapping.length);
	pthread_mutex_destroy(&memory->lock);
	table_free(&memory->reads);
	free(memory);
}

uint8_t *target_memory_bytes(const struct target_memory *memory)
{
	return memory->bytes;
}

/* The size of the read at an offset, which is made the first time. */
static uint64_t read_once(struct target_memory *memory, uint64_t offset)
{
	const struct tw_mapping_opts *mapping = &memory->mapping;
	const size_t size = (size_t)MIN(READ_SIZE, mapping->length - offset);
	uint64_t *known = table_put(&memory->reads, offset, 0);

	if (known && !*known) {
		size_t got = mapping->read(mapping->read_context, mapping->address + offset,
					   memory->bytes + offset, size);

		*known = 1 + (got <= size ? got : 0);
	}
	return known ? *known - 1 : 0;
}

uint64_t target_memory_fetch(struct target_memory *memory, uint64_t offset, uint64_t size)
{
	const uint64_t end = MIN(add_saturating(offset, size), memory->mapping.length);
	uint64_t at = offset - offset % READ_SIZE;

	pthread_mutex_lock(&memory->lock);
	for (uint64_t got = READ_SIZE; at < end && got == READ_SIZE; at += got)
		got = read_once(memory, at);
	pthread_mutex_unlock(&memory->lock);
	return MIN(MAX(at, offset) - offset, size);
}
