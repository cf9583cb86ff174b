/* An image of memory: Intel HEX, S-records or plain bytes. */
#include "fuzz/support/folder.h"
#include "image/binary.h"

static void check_image(const char *path, size_t size, bool has_address)
{
	struct tw_binary *binary =
		binary_from_code_file(&(struct tw_code_file){ path, 0x8000, has_address, true });
	uint64_t end = 0, total = 0;

	CHECK(binary);

	const struct binary_image *image = binary_load(binary);

	CHECK(image->state == BINARY_LOADED ? image->segment_count > 0 : image->problem != NULL);
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		const volatile uint8_t *bytes = segment->bytes;

		/* Regions are in order, and those that touch are one. */
		CHECK(segment->size && (!i || segment->address > end));
		end = segment->address + segment->size;
		total += segment->size;
		CHECK(binary_segment(binary, end - 1) == segment);
		(void)bytes[segment->size - 1];
	}
	/* Only text has its own addresses, and it spells a byte in two digits. */
	CHECK(total <= (has_address ? size : size / 2));
	CHECK(strlen(binary_checksum(binary)) == (total ? CHECKSUM_DIGITS : 0));
	binary_release(binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *path = folder_fill("image", reader_of(data, size));

	check_image(path, size, false);
	check_image(path, size, true);
	return 0;
}
