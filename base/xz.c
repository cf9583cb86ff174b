#include "base/xz.h"

#include <lzma.h>

enum {
	STEP_SIZE = 64 << 10,
	MAX_DECODER_SIZE = 128 << 20, /* xz -9 needs 65 MiB */
};

enum tw_status xz_unpack(const uint8_t *packed, size_t size, size_t limit, struct bytes *plain)
{
	lzma_stream stream = { .next_in = packed, .avail_in = size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_DECODER_SIZE, 0);

	while (result == LZMA_OK && plain->count <= limit) {
		if (!ARRAY_RESERVE(plain, STEP_SIZE)) {
			result = LZMA_MEM_ERROR;
			break;
		}
		stream.next_out = plain->items + plain->count;
		stream.avail_out = STEP_SIZE;
		result = lzma_code(&stream, LZMA_FINISH);
		plain->count += STEP_SIZE - stream.avail_out;
	}
	lzma_end(&stream);
	if (plain->count > limit)
		return TW_ELIMIT;
	if (result == LZMA_STREAM_END)
		return TW_OK;
	return result == LZMA_MEM_ERROR ? TW_ENOMEM : TW_EFORMAT;
}
