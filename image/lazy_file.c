#include "image/lazy_file.h"

#include "base/unpack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
	/* Files up to this size are read at once: a JIT leaves more than a process can map. */
	SMALL_FILE_SIZE = 32 << 10,
	/* Fresh memory costs more than system calls do, so little is read ahead. */
	PIECE_SIZE = 8 << 10,
	MAX_KEPT_DESCRIPTOR = 256,
};

struct lazy_file {
	uint8_t *bytes;
	size_t size;
	atomic_bool *fetched; /* for each piece; NULL for a small file, which is from malloc() */
	atomic_bool is_stale;
	bool is_mapped;	      /* in part, so that it can change with nothing fetched */
	bool is_unpacked;     /* and so all in memory, like a small file */
	pthread_mutex_t lock; /* for fetching */
	struct store kept;    /* open, unless descriptors are scarce */
	char *path;	      /* absolute, to open it again */
	struct stat as_opened;
};

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/*
 * A copy can restore the time of modification, but not that of the change of status. Only linking
 * or unlinking excuses that one, so a file that a new one has replaced can still be read.
 */
static bool same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       same_time(a->st_mtim, b->st_mtim) &&
	       (same_time(a->st_ctim, b->st_ctim) || a->st_nlink != b->st_nlink);
}

/* A new descriptor is the lowest that is free, so its number tells how many are in use. */
static bool can_spare(int fd)
{
	struct rlimit limit;

	return fd < MAX_KEPT_DESCRIPTOR && !getrlimit(RLIMIT_NOFILE, &limit) &&
	       (rlim_t)fd < limit.rlim_cur / 4;
}

static enum tw_status read_small(struct lazy_file *file)
{
	file->bytes = malloc(MAX(file->size, 1));
	if (!file->bytes)
		return TW_ENOMEM;
	TRY(store_read(&file->kept, 0, file->bytes, file->size));
	return lazy_file_return(file, &file->kept) ? TW_OK : TW_EIO;
}

static enum tw_status reserve(struct lazy_file *file)
{
	void *room;

	file->fetched = calloc(file->size / PIECE_SIZE + 1, sizeof(*file->fetched));
	room = file->fetched ? mmap(NULL, file->size, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
			     : MAP_FAILED;
	if (room == MAP_FAILED)
		return TW_ENOMEM;
	file->bytes = room;
	return TW_OK;
}

static enum tw_status prepare(struct lazy_file *file, const char *path)
{
	if (fstat(file->kept.fd, &file->as_opened))
		return TW_EIO;
	file->size = (size_t)file->as_opened.st_size;
	file->kept.size = file->size;
	file->path = realpath(path, NULL);
	if (!file->path && memory_ran_out())
		return TW_ENOMEM;
	TRY(file->size <= SMALL_FILE_SIZE ? read_small(file) : reserve(file));
	/* A memfd has no path. */
	if (file->path && !(file->fetched && can_spare(file->kept.fd)))
		store_close(&file->kept);
	return TW_OK;
}

enum tw_status lazy_file_open(const char *path, struct lazy_file **file, struct tw_error *error)
{
	struct lazy_file *fresh;
	struct store store;
	enum tw_status status = TW_ENOMEM;

	TRY(store_open(&store, path, error));
	fresh = malloc(sizeof(*fresh));
	if (fresh) {
		*fresh = (struct lazy_file){ .lock = PTHREAD_MUTEX_INITIALIZER, .kept = store };
		status = prepare(fresh, path);
	} else {
		store_close(&store);
	}
	if (status == TW_OK) {
		*file = fresh;
		return TW_OK;
	}
	lazy_file_close(fresh);
	return FAIL(error, status, "%s: %s", path, tw_status_text(status));
}

static void release_bytes(struct lazy_file *file)
{
	if (!file->fetched)
		free(file->bytes);
	else if (file->bytes)
		munmap(file->bytes, file->size);
	store_close(&file->kept);
	free(file->fetched);
	file->fetched = NULL;
}

enum tw_status lazy_file_unpack(struct lazy_file *file, size_t limit)
{
	struct bytes plain = { 0 };
	enum tw_status status = lazy_file_fetch(file, 0, file->size)
					? unpack(file->bytes, file->size, limit, &plain)
					: TW_EIO;

	release_bytes(file);
	file->bytes = plain.items;
	file->size = plain.count;
	file->is_unpacked = true;
	return status;
}

void lazy_file_close(struct lazy_file *file)
{
	if (!file)
		return;
	release_bytes(file);
	pthread_mutex_destroy(&file->lock);
	free(file->path);
	free(file);
}

uint8_t *lazy_file_bytes(const struct lazy_file *file)
{
	return file->bytes;
}

size_t lazy_file_size(const struct lazy_file *file)
{
	return file->size;
}

bool lazy_file_borrow(struct lazy_file *file, struct store *store)
{
	if (file->is_unpacked) {
		*store = (struct store){ -1,
					 file->size,
					 { .items = file->bytes, .count = file->size } };
		return true;
	}
	*store = file->kept;
	return !file->is_stale && (store->fd >= 0 || store_open(store, file->path, NULL) == TW_OK);
}

/* A writer sets the times before it writes, so looking after the reading misses nothing. */
bool lazy_file_return(struct lazy_file *file, struct store *store)
{
	struct stat now;

	if (file->is_unpacked)
		return true;
	if (fstat(store->fd, &now) || !same_version(&file->as_opened, &now))
		file->is_stale = true;
	if (store->fd != file->kept.fd)
		store_close(store);
	return !file->is_stale;
}

static bool end_reading(struct lazy_file *file, struct store *store, bool has_read)
{
	if (!has_read)
		file->is_stale = true;
	return lazy_file_return(file, store);
}

/* Of the pieces from first up to end, none has been fetched. */
static bool read_pieces(struct lazy_file *file, size_t first, size_t end)
{
	size_t offset = first * PIECE_SIZE;
	size_t size = MIN(end * PIECE_SIZE, file->size) - offset;
	struct store store;
	bool has_read = lazy_file_borrow(file, &store);

#ifdef MADV_POPULATE_WRITE
	/* One call is cheaper than a fault for each page. */
	madvise(file->bytes + offset, size, MADV_POPULATE_WRITE);
#endif
	has_read = has_read && store_read(&store, offset, file->bytes + offset, size) == TW_OK;
	if (!end_reading(file, &store, has_read)) {
		memset(file->bytes + offset, 0, size);
		return false;
	}
	while (first < end)
		atomic_store_explicit(&file->fetched[first++], true, memory_order_release);
	return true;
}

static NEVER_INLINE bool fetch_pieces(struct lazy_file *file, size_t first, size_t last)
{
	bool ok = true;

	pthread_mutex_lock(&file->lock);
	for (size_t end = first; ok && first <= last; first = ++end) {
		while (end <= last && !file->fetched[end])
			end++;
		ok = first == end || (!file->is_stale && read_pieces(file, first, end));
	}
	pthread_mutex_unlock(&file->lock);
	return ok;
}

bool lazy_file_fetch(struct lazy_file *file, uint64_t offset, uint64_t size)
{
	if (!file->fetched || offset >= file->size || !size)
		return true;

	size_t last = (size_t)(offset + MIN(size, file->size - offset) - 1) / PIECE_SIZE;

	for (size_t piece = (size_t)offset / PIECE_SIZE; piece <= last; piece++)
		if (UNLIKELY(!atomic_load_explicit(&file->fetched[piece], memory_order_acquire)))
			return fetch_pieces(file, piece, last);
	return true;
}

__attribute__((weak)) bool lazy_file_may_map(void)
{
	return false;
}

void lazy_file_map(struct lazy_file *file, uint64_t offset, uint64_t size)
{
	const uint64_t grain = MAX((uint64_t)sysconf(_SC_PAGESIZE), PIECE_SIZE);
	const uint64_t start = offset + -offset % grain;
	const uint64_t end = MIN(add_saturating(offset, size), file->size) / grain * grain;

	if (!file->fetched || file->kept.fd < 0 || offset > start || start >= end ||
	    !lazy_file_may_map())
		return;
	file->is_mapped = true;
	if (mmap(file->bytes + start, end - start, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file->kept.fd,
		 (off_t)start) == MAP_FAILED)
		return;
	for (uint64_t piece = start / PIECE_SIZE; piece < end / PIECE_SIZE; piece++)
		atomic_store_explicit(&file->fetched[piece], true, memory_order_relaxed);
}

bool lazy_file_crc(struct lazy_file *file, uint64_t offset, uint64_t size, uint32_t *crc)
{
	uint8_t bytes[4 * PIECE_SIZE];
	struct store store;
	bool has_read;

	if (!file->fetched) {
		*crc = (uint32_t)crc32_z(*crc, file->bytes + offset, (size_t)size);
		return true;
	}
	has_read = lazy_file_borrow(file, &store);
	for (uint64_t done = 0; has_read && done < size; done += sizeof(bytes)) {
		size_t part = (size_t)MIN(size - done, sizeof(bytes));

		has_read = store_read(&store, offset + done, bytes, part) == TW_OK;
		if (has_read)
			*crc = (uint32_t)crc32_z(*crc, bytes, part);
	}
	return end_reading(file, &store, has_read);
}

bool lazy_file_is_stale(struct lazy_file *file)
{
	return file->is_mapped ? !lazy_file_return(file, &file->kept) : file->is_stale;
}

bool lazy_files_match(const struct lazy_file *a, const struct lazy_file *b)
{
	return same_version(&a->as_opened, &b->as_opened);
}
