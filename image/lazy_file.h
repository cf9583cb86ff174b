/*
 * A file that is read into memory piece by piece, as each is first needed. It is not mapped: a
 * build that rewrote it would then crash the process, or change the code under it. Every function
 * here is safe from any thread.
 */
#ifndef IMAGE_LAZY_FILE_H
#define IMAGE_LAZY_FILE_H

#include "base/store.h"

struct lazy_file;

/* Opens a regular file. The error names the path. */
MUST_CHECK enum tw_status lazy_file_open(const char *path, struct lazy_file **file,
					 struct tw_error *error);
/* Accepts NULL. */
void lazy_file_close(struct lazy_file *file);

/*
 * Before it is shared: replaces its bytes with what they unpack to. Returns as unpack(), or TW_EIO.
 */
MUST_CHECK enum tw_status lazy_file_unpack(struct lazy_file *file, size_t limit);

/* Room for all of it. What has been fetched may be read and written; the rest is zeros. */
uint8_t *lazy_file_bytes(const struct lazy_file *file);
size_t lazy_file_size(const struct lazy_file *file);

/* Reads as much of a stretch as lies in the file. False if that is needed and the file is stale. */
bool lazy_file_fetch(struct lazy_file *file, uint64_t offset, uint64_t size);

/* False, unless the program defines it anew, and then survives the SIGBUS of a file that is cut. */
bool lazy_file_may_map(void);

/* If so, maps a stretch that nothing has written to yet, and whose bytes may be anything. */
void lazy_file_map(struct lazy_file *file, uint64_t offset, uint64_t size);

/* Adds a stretch to a CRC-32, and does not keep it in memory. False if the file is stale. */
MUST_CHECK bool lazy_file_crc(struct lazy_file *file, uint64_t offset, uint64_t size,
			      uint32_t *crc);

/*
 * Lends a store, for a library that reads the file itself. What was read through it is sound
 * if both calls return true. The second is due whatever the first returned.
 */
MUST_CHECK bool lazy_file_borrow(struct lazy_file *file, struct store *store);
MUST_CHECK bool lazy_file_return(struct lazy_file *file, struct store *store);

/* Was it found changed, or unreadable, since it was opened? What was read before still holds. */
bool lazy_file_is_stale(struct lazy_file *file);

/* Were they opened from one file, which did not change in between? */
bool lazy_files_match(const struct lazy_file *a, const struct lazy_file *b);

#endif
