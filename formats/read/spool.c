#include "formats/read/spool.h"

#include "formats/read/zeros.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
	PIECE_SIZE = 32 << 10,
	/*
	 * Compressed input may give FREE_EXPANSION bytes, and MAX_EXPANSION more for each byte read
	 * so far. The trace of ordinary programs shrinks 5 to 70 times.
	 */
	FREE_EXPANSION = 256 << 20,
	MAX_EXPANSION = 200,
	/* Zeros at the end are an unfilled buffer, and take no room. An ETR's is at most this. */
	MAX_UNFILLED_GIB = 4,
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

enum tw_status input_check_expansion(const struct input *input, uint64_t compressed,
				     uint64_t expanded)
{
	/* Compression inside gzip does not earn a second allowance. */
	if (input->gzip_size)
		compressed = input->gzip_size;
	if (expanded <= FREE_EXPANSION || (expanded - FREE_EXPANSION) / MAX_EXPANSION <= compressed)
		return TW_OK;
	return FAIL(input->error, TW_ELIMIT,
		    "%s: expands past the limit of %d MiB plus %d times its size; if it is sound, "
		    "decompress it first or record without compression",
		    input->name, FREE_EXPANSION >> 20, MAX_EXPANSION);
}

static enum tw_status fail_to_read(const struct input *input)
{
	return FAIL(input->error, TW_EIO, "%s: %s", input->name, strerror(errno));
}

enum tw_status spool_piece(int fd, const char *name, struct store *store, struct tw_error *error)
{
	uint8_t piece[PIECE_SIZE];
	ssize_t got = read(fd, piece, sizeof(piece));

	if (got >= 0)
		return got ? store_append(store, piece, (size_t)got, error) : TW_END;
	if (errno == EAGAIN || errno == EINTR)
		return TW_OK;
	return FAIL(error, TW_EIO, "%s: %s", name, strerror(errno));
}

static enum tw_status copy_to_end(const struct input *input, int fd, struct store *store)
{
	enum tw_status status = store_open_temporary(store, input->opts.temp_dir, input->error);

	while (status == TW_OK) {
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		status = spool_piece(fd, input->name, store, input->error);
	}
	return status == TW_END ? TW_OK : status;
}

enum tw_status spool_descriptor(const struct input *input, int fd, struct store *store)
{
	struct stat status;

	*store = STORE_IN_MEMORY;
	if (fstat(fd, &status))
		return fail_to_read(input);
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
		return FAIL(input->error, TW_EIO,
			    "%s: is a terminal or a device; give a file, or pipe the trace in",
			    input->name);
	if (!S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0)
		return copy_to_end(input, fd, store);
	store->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	store->size = (uint64_t)status.st_size;
	return store->fd < 0 ? fail_to_read(input) : TW_OK;
}

struct inflation {
	const struct input *input;
	struct store *store;
	z_stream stream;
	uint64_t at;	/* in the compressed file */
	uint64_t zeros; /* that follow what the store holds */
	bool has_data;	/* other than zeros */
	uint8_t packed[PIECE_SIZE];
};

/* They become a hole in the file. */
static enum tw_status store_zeros(struct inflation *inflation)
{
	if (!inflation->zeros)
		return TW_OK;
	inflation->store->size += inflation->zeros - 1;
	inflation->zeros = 0;
	return store_append(inflation->store, "", 1, inflation->input->error);
}

static enum tw_status take_plain(struct inflation *inflation, const uint8_t *bytes, size_t size)
{
	const struct input *input = inflation->input;
	struct store *store = inflation->store;
	bool has_data = size_less_zeros(bytes, size);

	inflation->has_data |= has_data;
	if (has_data || !inflation->has_data) {
		TRY(input_check_expansion(input, inflation->at,
					  store->size + inflation->zeros + size));
		TRY(store_zeros(inflation));
		return store_append(store, bytes, size, input->error);
	}
	inflation->zeros += size;
	if (inflation->zeros <= (uint64_t)MAX_UNFILLED_GIB << 30)
		return TW_OK;
	return FAIL(
		input->error, TW_ELIMIT,
		"%s: expands past the limit of %d GiB of zeros; if it is sound, decompress it first",
		input->name, MAX_UNFILLED_GIB);
}

/* Returns TW_END if the file is cut or damaged. */
static enum tw_status inflate_members(struct inflation *inflation)
{
	const struct store *file = &inflation->input->store;
	z_stream *stream = &inflation->stream;
	uint8_t plain[PIECE_SIZE];
	uint64_t end;

	/* As for gzip itself, zeros after the last member are padding. */
	TRY(find_end_of_data(file, &end));
	for (;;) {
		if (!stream->avail_in) {
			stream->next_in = inflation->packed;
			stream->avail_in = (uInt)MIN(PIECE_SIZE, file->size - inflation->at);
			if (store_read(file, inflation->at, inflation->packed, stream->avail_in))
				return TW_END;
			inflation->at += stream->avail_in;
		}
		stream->next_out = plain;
		stream->avail_out = sizeof(plain);

		int result = inflate(stream, Z_NO_FLUSH);

		TRY(take_plain(inflation, plain, sizeof(plain) - stream->avail_out));
		if (result == Z_STREAM_END && inflation->at - stream->avail_in >= end)
			return TW_OK;
		if (result == Z_STREAM_END)
			result = inflateReset(stream);
		if (result != Z_OK)
			return result == Z_MEM_ERROR ? TW_ENOMEM : TW_END;
	}
}

enum tw_status spool_gzip(const struct input *input, struct tw_losses *losses, struct store *store)
{
	struct inflation inflation = { .input = input, .store = store };
	enum tw_status status;

	TRY(store_open_temporary(store, input->opts.temp_dir, input->error));
	if (inflateInit2(&inflation.stream, GZIP_WINDOW_BITS) != Z_OK)
		return TW_ENOMEM;
	status = inflate_members(&inflation);
	inflateEnd(&inflation.stream);
	if (status == TW_OK || status == TW_END)
		TRY(store_zeros(&inflation));
	if (status != TW_END)
		return status;
	if (!store->size)
		return FAIL(input->error, TW_EFORMAT,
			    "%s: the gzip data is cut or damaged at its start; copy the file again",
			    input->name);
	return losses_add(losses, &(struct tw_loss){ .reason = TW_LOSS_TRUNCATED_FILE,
						     .count = 1,
						     .detail = "the gzip data is cut or damaged",
						     .offset = store->size });
}
