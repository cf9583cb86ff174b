#include "base/unpack.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	STEP_SIZE = 64 << 10,
	MAX_DECODER_SIZE = 128 << 20, /* xz -9 needs 65 MiB */
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

struct unpacking {
	const uint8_t *packed;
	size_t size;
	size_t limit;
	struct bytes *plain;
};

/* Makes room for one more step. If there is none, the stream ends as if it were cut. */
static bool has_room(const struct unpacking *job)
{
	job->plain->failed |= !ARRAY_RESERVE(job->plain, STEP_SIZE);
	return !job->plain->failed && job->plain->count <= job->limit;
}

static enum tw_status unpack_xz(const struct unpacking *job)
{
	lzma_stream stream = { .next_in = job->packed, .avail_in = job->size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_SIZE, 0);

	while (result == LZMA_OK && has_room(job)) {
		stream.next_out = job->plain->items + job->plain->count;
		stream.avail_out = STEP_SIZE;
		result = lzma_code(&stream, LZMA_FINISH);
		job->plain->count += STEP_SIZE - stream.avail_out;
	}
	lzma_end(&stream);
	if (result == LZMA_STREAM_END)
		return TW_OK;
	return result == LZMA_MEM_ERROR ? TW_ENOMEM : TW_EFORMAT;
}

static enum tw_status unpack_gzip(const struct unpacking *job)
{
	z_stream stream = { .next_in = job->packed, .avail_in = (uInt)MIN(job->size, UINT_MAX) };
	int result = inflateInit2(&stream, GZIP_WINDOW_BITS);

	while (result == Z_OK && has_room(job)) {
		stream.next_out = job->plain->items + job->plain->count;
		stream.avail_out = STEP_SIZE;
		result = inflate(&stream, Z_NO_FLUSH);
		job->plain->count += STEP_SIZE - stream.avail_out;
	}
	inflateEnd(&stream);
	if (result == Z_STREAM_END)
		return TW_OK;
	return result == Z_MEM_ERROR ? TW_ENOMEM : TW_EFORMAT;
}

static enum tw_status unpack_zstd(const struct unpacking *job)
{
	ZSTD_DCtx *stream = ZSTD_createDCtx();
	ZSTD_inBuffer in = { job->packed, job->size, 0 };
	size_t result = 1;

	if (!stream)
		return TW_ENOMEM;
	while (result && !ZSTD_isError(result) && has_room(job)) {
		ZSTD_outBuffer out = { job->plain->items + job->plain->count, STEP_SIZE, 0 };

		result = ZSTD_decompressStream(stream, &out, &in);
		job->plain->count += out.pos;
		if (in.pos == in.size && !out.pos)
			break;
	}
	ZSTD_freeDCtx(stream);
	if (!result)
		return TW_OK;
	return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? TW_ENOMEM : TW_EFORMAT;
}

static const struct packer {
	const char *magic;
	enum tw_status (*unpack)(const struct unpacking *job);
} packers[] = {
	{ "\3757zXZ", unpack_xz },
	{ "\x28\xb5\x2f\xfd", unpack_zstd },
	{ "\x1f\x8b\x08", unpack_gzip },
};

static const struct packer *packer_of(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(packers); i++)
		if (size >= strlen(packers[i].magic) &&
		    !memcmp(data, packers[i].magic, strlen(packers[i].magic)))
			return &packers[i];
	return NULL;
}

bool is_packed(const uint8_t *data, size_t size)
{
	return packer_of(data, size);
}

enum tw_status unpack(const uint8_t *packed, size_t size, size_t limit, struct bytes *plain)
{
	const struct packer *packer = packer_of(packed, size);
	enum tw_status status =
		packer ? packer->unpack(&(struct unpacking){ packed, size, limit, plain })
		       : TW_EFORMAT;

	if (plain->failed)
		return TW_ENOMEM;
	return plain->count > limit ? TW_ELIMIT : status;
}
