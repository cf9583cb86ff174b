/* Makes a seekable store of input that is not: a pipe, or a gzip file. */
#ifndef FORMATS_READ_SPOOL_H
#define FORMATS_READ_SPOOL_H

#include "formats/read/input.h"

/* Appends what one read gives, which may be nothing. Returns TW_OK, TW_END or TW_EIO. */
MUST_CHECK enum tw_status spool_piece(int fd, const char *name, struct store *store,
				      struct tw_error *error);

/* Each of these leaves a store to be closed, also when it fails. */

/* What is left to read of a descriptor, which stays the caller's. A whole file is not copied. */
MUST_CHECK enum tw_status spool_descriptor(const struct input *input, int fd, struct store *store);

/* The contents of the gzip file input->store. Damage ends them, and is added to losses. */
MUST_CHECK enum tw_status spool_gzip(const struct input *input, struct tw_losses *losses,
				     struct store *store);

#endif
