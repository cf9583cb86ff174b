/* Packs listings into a page in groups, which it unpacks one at a time. */
#include "formats/write/html/listing.h"
#include "formats/write/html/parts.h"

#include <zlib.h>

enum {
	GROUP_SIZE = 256 << 10, /* before it is compressed */
	COMPRESSION_LEVEL = 4,
	INDEX_ROW_SIZE = 40, /* at most */
};

struct listing_packer {
	struct html_page *page;
	struct listing_context context;
	size_t packed; /* of the routines */
	struct bytes text;
	struct out out; /* into text */
	ARRAY(uint8_t) compressed;
};

static void out_base64(struct out *out, const uint8_t *data, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	uint32_t bits = 0;
	unsigned held = 0;

	for (size_t i = 0; i < size; i++)
		for (bits = bits << 8 | data[i], held += 8; held >= 6; held -= 6)
			out_char(out, digits[bits >> (held - 6) & 63]);
	/* atob() needs no padding. */
	if (held)
		out_char(out, digits[bits << (6 - held) & 63]);
}

/* Compresses the routines that come next, and gives the index after the last. */
static enum tw_status compress_group(struct listing_packer *packer, size_t *end)
{
	const struct routines *routines = &packer->context.routines;

	packer->text.count = packer->compressed.count = 0;
	for (*end = packer->packed; *end < routines->list.count && packer->text.count < GROUP_SIZE;
	     ++*end)
		TRY(html_print_listing(&packer->out, &packer->context,
				       &routines->list.items[*end]));
	if (!out_flush(&packer->out))
		return TW_ENOMEM;

	uLongf size = compressBound(packer->text.count);

	if (!ARRAY_RESERVE(&packer->compressed, size) ||
	    compress2(packer->compressed.items, &size, packer->text.items, packer->text.count,
		      COMPRESSION_LEVEL) != Z_OK)
		return TW_ENOMEM;
	packer->compressed.count = size;
	return TW_OK;
}

static void print_group(struct listing_packer *packer, size_t end)
{
	struct out *out = &packer->page->out;

	json_begin(out, "listings");

	struct json_array index = json_array_begin(out, "index");

	for (; packer->packed < end; packer->packed++) {
		const struct routine *routine =
			&packer->context.routines.list.items[packer->packed];

		json_array_item(&index, "[\"");
		out_0x(out, routine->start);
		out_char(out, '"');
		JSON_ARRAY_ADD(&index, routine->end - routine->start, routine->binary);
		out_char(out, ']');
	}
	json_array_end(&index);
	json_key(out, "deflate");
	out_char(out, '"');
	out_base64(out, packer->compressed.items, packer->compressed.count);
	out_char(out, '"');
	json_end(out);
}

static enum tw_status pack(struct listing_packer *packer, const struct report *report, size_t size)
{
	const struct routines *routines = &packer->context.routines;
	struct html_page *page = packer->page;

	TRY(routines_find(&packer->context.routines, report->binaries, report->binary_count));
	for (size_t i = 0; i < report->binary_count; i++)
		if (!table_ordinal(&packer->context.binary_numbers,
				   (uintptr_t)report->binaries[i].binary, 0))
			return TW_ENOMEM;
	for (size_t end; packer->packed < routines->list.count && out_flush(&page->out);) {
		TRY(compress_group(packer, &end));
		if (page->data.count + packer->compressed.count / 3 * 4 +
			    (end - packer->packed) * INDEX_ROW_SIZE >
		    size)
			break;
		print_group(packer, end);
	}
	if (packer->packed < routines->list.count)
		HTML_OMIT(page,
			  "Only the %zu busiest of %zu functions have their code here; --binary "
			  "makes room, and --annotate lists any.",
			  packer->packed, routines->list.count);
	return TW_OK;
}

enum tw_status html_add_listings(struct html_page *page, const struct report *report, size_t size)
{
	struct listing_packer packer = { .page = page };

	out_to_memory(&packer.out, &packer.text);

	enum tw_status status = pack(&packer, report, size);

	ARRAY_FREE(&packer.compressed);
	ARRAY_FREE(&packer.text);
	source_texts_free(&packer.context.texts);
	source_lines_free(&packer.context.lines);
	table_free(&packer.context.binary_numbers);
	routines_free(&packer.context.routines);
	return status;
}
