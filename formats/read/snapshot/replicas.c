/*
 * A source that names several buffers was replicated, so each holds the same trace, or the last of
 * it if the buffer wrapped. Only the largest is read, or else everything would count twice.
 */
#include "formats/read/snapshot/snapshot.h"

#include <sys/stat.h>

static enum tw_status measure(const struct snapshot *snapshot, struct buffer *buffer)
{
	char *files = strdup(buffer->files ? buffer->files->value : "");
	enum tw_status status = files ? TW_OK : TW_ENOMEM;
	char *list = files;

	for (const char *file; status == TW_OK && (file = ini_next_item(&list));) {
		char *path = snapshot_path(snapshot, file);
		struct stat about;

		if (!path) {
			status = TW_ENOMEM;
		} else if (stat(path, &about) == 0 && S_ISREG(about.st_mode)) {
			buffer->size = add_saturating(buffer->size, (uint64_t)about.st_size);
			/* It is part of the input, even if it is not read. */
			store_opened(&about);
		}
		free(path);
	}
	free(files);
	return status;
}

/* chosen leads from a source to 1 + the index of its buffer. */
static enum tw_status choose(struct snapshot *snapshot, struct table *chosen)
{
	struct buffer *buffers = snapshot->buffers.items;

	for (size_t i = 0; i < snapshot->buffers.count; i++) {
		TRY(measure(snapshot, &buffers[i]));
		ARRAY_FOR(source, &buffers[i].sources) {
			uint64_t *number =
				table_put(chosen, (uintptr_t)source->device, source->data_stream);

			if (!number)
				return TW_ENOMEM;
			if (!*number || buffers[i].size > buffers[*number - 1].size)
				*number = i + 1;
		}
	}
	return TW_OK;
}

enum tw_status snapshot_mark_replicas(struct snapshot *snapshot)
{
	struct table chosen = { 0 };
	enum tw_status status = choose(snapshot, &chosen);

	for (size_t i = 0; status == TW_OK && i < snapshot->buffers.count; i++)
		ARRAY_FOR(source, &snapshot->buffers.items[i].sources)
			source->is_replica =
				i + 1 != *table_find(&chosen, (uintptr_t)source->device,
						     source->data_stream);
	table_free(&chosen);
	return status;
}
