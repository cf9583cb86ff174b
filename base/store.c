#include "base/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((weak)) void store_opened(const struct stat *file)
{
	(void)file;
}

enum tw_status store_open(struct store *store, const char *path, struct tw_error *error)
{
	struct stat status;

	*store = STORE_IN_MEMORY;
	/* Look first: merely opening a device can act on it. */
	if (stat(path, &status))
		return FAIL(error, TW_EIO, "%s: %s", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return FAIL(error, TW_EIO, "%s: not a regular file", path);
	store->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (store->fd < 0)
		return FAIL(error, TW_EIO, "%s: %s", path, strerror(errno));
	store->size = (uint64_t)status.st_size;
	store_opened(&status);
	return TW_OK;
}

enum tw_status store_open_temporary(struct store *store, const char *folder, struct tw_error *error)
{
	char path[PATH_MAX];

	*store = STORE_IN_MEMORY;
	folder = folder ? folder : "/tmp";
	snprintf(path, sizeof(path), "%s/tracewalk.XXXXXX", folder);
	store->fd = mkostemp(path, O_CLOEXEC);
	if (store->fd < 0)
		return FAIL(error, TW_EIO,
			    "%s: cannot make a temporary file: %s; set TMPDIR to another folder",
			    folder, strerror(errno));
	unlink(path);
	return TW_OK;
}

enum tw_status store_append(struct store *store, const void *data, size_t size,
			    struct tw_error *error)
{
	const uint8_t *next = data;

	if (store->fd < 0) {
		bytes_put(&store->memory, data, size);
		store->size = store->memory.count;
		return store->memory.failed ? FAIL(error, TW_ENOMEM, "out of memory") : TW_OK;
	}
	while (size) {
		ssize_t written = pwrite(store->fd, next, size, (off_t)store->size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return FAIL(
				error, TW_EIO,
				"cannot write a temporary file: %s; set TMPDIR to a folder with room",
				strerror(errno));
		next += written;
		size -= (size_t)written;
		store->size += (size_t)written;
	}
	return TW_OK;
}

enum tw_status store_read(const struct store *store, uint64_t offset, void *data, size_t size)
{
	uint8_t *next = data;

	if (offset > store->size || size > store->size - offset)
		return TW_EIO;
	if (store->fd < 0 && size) {
		memcpy(data, store->memory.items + offset, size);
		return TW_OK;
	}
	while (size) {
		ssize_t got = pread(store->fd, next, size, (off_t)offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return TW_EIO;
		next += got;
		size -= (size_t)got;
		offset += (size_t)got;
	}
	return TW_OK;
}

void store_close(struct store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	ARRAY_FREE(&store->memory);
	*store = STORE_IN_MEMORY;
}
