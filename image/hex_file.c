/* The formats are those of Intel's "Hexadecimal Object File Format Specification" and srec(5). */
#include "image/hex_file.h"

#include "base/text_lines.h"

#include <inttypes.h>

enum {
	HEAD_SIZE = 4096,
	SHORTEST_RECORD = 10, /* characters */
	INTEL_OVERHEAD = 5,   /* a count, an offset, a type and a checksum */
	MAX_RECORD_SIZE = INTEL_OVERHEAD + UINT8_MAX,
	INTEL_SEGMENT_SIZE = 1 << 16,
};

enum intel_type {
	INTEL_DATA,
	INTEL_END,
	INTEL_SEGMENT_BASE,
	INTEL_SEGMENT_START,
	INTEL_LINEAR_BASE,
	INTEL_LINEAR_START,
};

/* The data of one record. */
struct hex_record {
	uint64_t address;
	size_t at; /* in the data of all */
	size_t size;
	size_t line;
};

struct hex_reading {
	const char *path;
	struct tw_error *error;
	size_t line;
	ARRAY(struct hex_record) chunks;
	struct bytes data;
	/* Of Intel HEX: */
	uint64_t base;
	bool is_segmented;
	bool lacks_end;
	/* Of S-records: */
	uint64_t data_records;
};

#define BAD_LINE(reading, format, ...)                                                 \
	FAIL((reading)->error, TW_EFORMAT,                                             \
	     "%s: line %zu: " format "; make or copy the file again", (reading)->path, \
	     (reading)->line, __VA_ARGS__)

static bool is_s_record(struct text_line line)
{
	return line.size >= 2 && (*line.text == 'S' || *line.text == 's') && line.text[1] >= '0' &&
	       line.text[1] <= '9';
}

static const char *kind_of_line(struct text_line line)
{
	if (line.size < SHORTEST_RECORD || (*line.text != ':' && !is_s_record(line)))
		return NULL;
	for (size_t i = 1; i < SHORTEST_RECORD; i++)
		if (digit_value(line.text[i]) < 0)
			return NULL;
	return *line.text == ':' ? "Intel HEX" : "S-records";
}

const char *hex_file_kind(const struct code_file *file)
{
	size_t head = code_file_fetch(file, 0, HEAD_SIZE) ? MIN(file->size, HEAD_SIZE) : 0;
	struct reader text = reader_of(file->bytes, 0);
	const char *kind = NULL;

	while (text.size < head && is_text_byte(file->bytes[text.size]))
		text.size++;
	while (!kind && reader_left(&text))
		kind = kind_of_line(next_line(&text));
	return kind;
}

/* Turns the digits after a record's mark into bytes. They add up to sum, with the checksum. */
static enum tw_status read_record(const struct hex_reading *reading, struct text_line digits,
				  size_t overhead, uint8_t sum, uint8_t bytes[MAX_RECORD_SIZE],
				  struct reader *record)
{
	size_t size = MIN(digits.size / 2, MAX_RECORD_SIZE);

	for (size_t i = 0; i < size; i++) {
		int high = digit_value(digits.text[2 * i]);
		int low = digit_value(digits.text[2 * i + 1]);

		if (high < 0 || low < 0)
			return BAD_LINE(reading, "%s", "it has a character that is no hex digit");
		bytes[i] = (uint8_t)(high << 4 | low);
		sum = (uint8_t)(sum - bytes[i]);
	}
	if (size < 2 || digits.size != 2 * (bytes[0] + overhead))
		return BAD_LINE(reading, "%s", "it is not as long as its count says");
	if (sum)
		return BAD_LINE(reading, "its checksum is %02X, and its bytes give %02X",
				bytes[size - 1], (uint8_t)(bytes[size - 1] + sum));
	*record = (struct reader){ .data = bytes + 1, .size = size - 2, .big_endian = true };
	return TW_OK;
}

static enum tw_status add_chunk(struct hex_reading *reading, uint64_t address,
				struct reader *record, size_t size)
{
	struct hex_record chunk = { address, reading->data.count, size, reading->line };

	if (!size)
		return TW_OK;
	bytes_put(&reading->data, reader_bytes(record, size), size);
	return !reading->data.failed && ARRAY_PUSH(&reading->chunks, chunk) ? TW_OK : TW_ENOMEM;
}

static enum tw_status take_intel_record(struct hex_reading *reading, struct reader record)
{
	size_t offset = reader_u16(&record);
	uint8_t type = reader_u8(&record);
	size_t size = reader_left(&record);

	reading->lacks_end = type != INTEL_END;
	switch (type) {
	case INTEL_DATA:
		/* An offset wraps inside a segment. */
		TRY(add_chunk(reading, reading->base + offset, &record,
			      reading->is_segmented ? MIN(size, INTEL_SEGMENT_SIZE - offset)
						    : size));
		return add_chunk(reading, reading->base, &record, reader_left(&record));
	case INTEL_SEGMENT_BASE:
	case INTEL_LINEAR_BASE:
		if (size != sizeof(uint16_t))
			return BAD_LINE(reading, "its base address has %zu bytes, not 2", size);
		reading->is_segmented = type == INTEL_SEGMENT_BASE;
		reading->base = (uint64_t)reader_u16(&record) << (reading->is_segmented ? 4 : 16);
		return TW_OK;
	case INTEL_END:
		/* A boot loader's file and a program's are often just joined. */
		reading->base = 0;
		reading->is_segmented = false;
		return TW_OK;
	case INTEL_SEGMENT_START:
	case INTEL_LINEAR_START:
		return TW_OK;
	default:
		return BAD_LINE(reading, "Intel HEX has no record of type %02X", type);
	}
}

static enum tw_status take_s_record(struct hex_reading *reading, unsigned type,
				    struct reader record)
{
	/* S0 is a title, S1 to S3 are data, S5 and S6 count those, and the rest end a block. */
	static const uint8_t address_sizes[] = { 2, 2, 3, 4, 0, 2, 3, 4, 3, 2 };
	uint64_t address = reader_uint(&record, address_sizes[type]);

	if (record.failed || !address_sizes[type])
		return BAD_LINE(reading, "it is no valid S%u record", type);
	if (type >= 1 && type <= 3) {
		reading->data_records++;
		return add_chunk(reading, address, &record, reader_left(&record));
	}
	if ((type == 5 || type == 6) &&
	    address != (reading->data_records & GENMASK(8U * address_sizes[type] - 1, 0)))
		return BAD_LINE(reading,
				"it counts %" PRIu64 " data records, and %" PRIu64
				" came before it",
				address, reading->data_records);
	reading->data_records = 0;
	return TW_OK;
}

static enum tw_status take_line(struct hex_reading *reading, struct text_line line)
{
	uint8_t bytes[MAX_RECORD_SIZE];
	struct reader record;

	if (!line.size || strchr("#;/", *line.text))
		return TW_OK;
	if (*line.text == ':') {
		TRY(read_record(reading, (struct text_line){ line.text + 1, line.size - 1 },
				INTEL_OVERHEAD, 0, bytes, &record));
		return take_intel_record(reading, record);
	}
	if (!is_s_record(line))
		return BAD_LINE(reading, "%s", "it is neither a record nor a comment");
	TRY(read_record(reading, (struct text_line){ line.text + 2, line.size - 2 }, 1, UINT8_MAX,
			bytes, &record));
	return take_s_record(reading, (unsigned)(line.text[1] - '0'), record);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct hex_record *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->line, b->line);
}

static enum tw_status begin_region(struct code_file *file, uint64_t address)
{
	struct segment region = { .bytes = file->bytes + file->size,
				  .address = address,
				  .offset = file->size,
				  .executable = true };

	return ARRAY_PUSH(&file->segments, region) ? TW_OK : TW_ENOMEM;
}

/* Chunks come in the order of their addresses. They may repeat what is there, but not change it. */
static enum tw_status place_chunk(struct hex_reading *reading, const struct hex_record *chunk,
				  struct code_file *file)
{
	const uint8_t *data = reading->data.items + chunk->at;
	uint64_t end = 0;

	reading->line = chunk->line;
	if (file->segments.count)
		end = ARRAY_LAST(&file->segments)->address + ARRAY_LAST(&file->segments)->size;
	if (!file->segments.count || chunk->address > end) {
		if (file->segments.count == MAX_SEGMENTS)
			return FAIL(reading->error, TW_ELIMIT,
				    "%s: is past the limit of %d separate regions; fill its gaps "
				    "with objcopy --gap-fill",
				    reading->path, MAX_SEGMENTS);
		TRY(begin_region(file, chunk->address));
	}

	struct segment *last = ARRAY_LAST(&file->segments);
	size_t into = (size_t)(chunk->address - last->address);
	size_t repeated = MIN(chunk->size, (size_t)last->size - into);

	if (memcmp(last->bytes + into, data, repeated) != 0)
		return BAD_LINE(reading,
				"another line has other bytes for the same place, from 0x%" PRIx64,
				chunk->address);
	memcpy(file->bytes + file->size, data + repeated, chunk->size - repeated);
	file->size += chunk->size - repeated;
	last->size += chunk->size - repeated;
	return TW_OK;
}

static enum tw_status decode(struct hex_reading *reading, struct code_file *file)
{
	if (!code_file_fetch(file, 0, file->size))
		return FAIL(reading->error, TW_EIO, "%s: it changed while it was being read",
			    reading->path);
	for (struct reader text = reader_of(file->bytes, file->size); reader_left(&text);) {
		reading->line++;
		TRY(take_line(reading, next_line(&text)));
	}
	if (reading->lacks_end)
		return BAD_LINE(reading, "%s", "the file ends without an end record (:00000001FF)");
	if (!reading->chunks.count)
		return FAIL(reading->error, TW_EFORMAT,
			    "%s: has no data record; make it again from the linked program",
			    reading->path);
	code_file_close(file);
	file->bytes = file->memory = malloc(reading->data.count);
	if (!file->memory)
		return TW_ENOMEM;
	ARRAY_SORT(&reading->chunks, compare_chunks);
	ARRAY_FOR(chunk, &reading->chunks)
		TRY(place_chunk(reading, chunk, file));
	return TW_OK;
}

enum tw_status hex_file_decode(struct code_file *file, const char *path, struct tw_error *error)
{
	struct hex_reading reading = { .path = path, .error = error };
	enum tw_status status = decode(&reading, file);

	ARRAY_FREE(&reading.chunks);
	ARRAY_FREE(&reading.data);
	return status;
}
