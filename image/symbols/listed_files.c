#include "image/symbols/listed_files.h"

enum {
	SIMPLEPERF_DEX = 3,
	SIMPLEPERF_PERF_MAP = 4,
	HIPERF_KERNEL_THREAD = 2,
	HIPERF_ELF = 3,
};

/* Fields of simpleperf's messages. */
enum {
	FILE2_PATH = 1,
	FILE2_KIND = 2,
	FILE2_MIN_ADDRESS = 3,
	FILE2_SYMBOL = 4,
	FILE2_ELF = 6,
	FILE2_MODULE = 7,
	KIND_OFFSET = 1, /* in the message of either kind */
	SYMBOL_ADDRESS = 1,
	SYMBOL_SIZE = 2,
	SYMBOL_NAME = 3,
};

enum {
	WIRE_NUMBER = 0,
	WIRE_BYTES = 2,
};

#define TAG_WIRE  GENMASK(2, 0)
#define TAG_FIELD GENMASK(63, 3)

typedef const char *string_reader(struct reader *reader);

/* Both have a count, and then an address, a size and a name for each. */
static enum tw_status read_symbols(struct reader *entry, string_reader *read_name,
				   struct symbol_list *list)
{
	for (uint32_t left = reader_u32(entry); left && !entry->failed; left--) {
		uint64_t address = reader_u64(entry);
		uint32_t size = reader_u32(entry);

		TRY(symbol_list_add(list, line_of_string(read_name(entry)), address, size));
	}
	return entry->failed ? TW_EFORMAT : TW_OK;
}

static enum listed_kind simpleperf_kind(uint64_t number)
{
	if (number < SIMPLEPERF_DEX)
		return (enum listed_kind)number;
	return number == SIMPLEPERF_PERF_MAP ? LISTED_PERF_MAP : LISTED_OTHER;
}

enum tw_status read_simpleperf_file(struct reader *list, struct listed_file *file)
{
	struct reader entry = reader_part(list, reader_u32(list));

	*file = (struct listed_file){ .path = line_of_string(reader_string(&entry)) };
	file->kind = simpleperf_kind(reader_u32(&entry));
	file->address = reader_u64(&entry);
	TRY(read_symbols(&entry, reader_string, &file->symbols));
	file->offset = reader_u64(&entry);
	file->has_offset = !entry.failed;
	return TW_OK;
}

/* Steps past the next field of a number. A number reads as a varint; a missing one fails. */
static struct reader next_field(struct reader *message, uint64_t number)
{
	while (reader_left(message)) {
		uint64_t tag = reader_varint(message);
		struct reader value = *message;

		if (FIELD_GET(TAG_WIRE, tag) == WIRE_BYTES)
			value = reader_part(message, reader_varint(message));
		else if (FIELD_GET(TAG_WIRE, tag) == WIRE_NUMBER)
			reader_varint(message);
		else
			break;
		if (FIELD_GET(TAG_FIELD, tag) == number)
			return value;
	}
	return (struct reader){ .data = message->data, .failed = true };
}

static struct reader first_field(struct reader message, uint64_t number)
{
	return next_field(&message, number);
}

static uint64_t number_field(struct reader message, uint64_t number)
{
	struct reader value = first_field(message, number);

	return reader_varint(&value);
}

static struct text_line text_field(struct reader message, uint64_t number)
{
	struct reader value = first_field(message, number);

	return (struct text_line){ value.data + value.at, reader_left(&value) };
}

enum tw_status read_simpleperf_file2(struct reader *list, struct listed_file *file)
{
	struct reader entry = reader_part(list, reader_u32(list));
	struct reader module = first_field(entry, FILE2_MODULE);
	struct reader of_kind = module.failed ? first_field(entry, FILE2_ELF) : module;

	*file = (struct listed_file){ .kind = simpleperf_kind(number_field(entry, FILE2_KIND)),
				      .path = text_field(entry, FILE2_PATH),
				      .address = number_field(entry, FILE2_MIN_ADDRESS),
				      .offset = number_field(of_kind, KIND_OFFSET),
				      .has_offset = !of_kind.failed };
	for (struct reader symbol; !(symbol = next_field(&entry, FILE2_SYMBOL)).failed;)
		TRY(symbol_list_add(&file->symbols, text_field(symbol, SYMBOL_NAME),
				    number_field(symbol, SYMBOL_ADDRESS),
				    number_field(symbol, SYMBOL_SIZE)));
	return entry.failed ? TW_EFORMAT : TW_OK;
}

static enum listed_kind hiperf_kind(uint32_t number)
{
	if (number < HIPERF_KERNEL_THREAD)
		return (enum listed_kind)number;
	return number == HIPERF_ELF ? LISTED_ELF : LISTED_OTHER;
}

enum tw_status read_hiperf_file(struct reader *list, struct listed_file *file)
{
	*file = (struct listed_file){ .path = line_of_string(reader_sized_string(list)) };
	file->kind = hiperf_kind(reader_u32(list));
	file->address = reader_u64(list);
	file->offset = reader_u64(list);
	file->has_offset = file->kind == LISTED_ELF && file->address != UINT64_MAX;
	file->build_id = reader_sized_string(list);
	return read_symbols(list, reader_sized_string, &file->symbols);
}
