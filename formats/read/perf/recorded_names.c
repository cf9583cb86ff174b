/* Keeps the symbols that simpleperf and hiperf put in a capture, until their binaries are made. */
#include "formats/read/perf/recording.h"

enum tw_status perf_keep_symbols(struct recording *recording, const char *path,
				 struct listed_file *file)
{
	if (file->kind == LISTED_OTHER || !file->symbols.symbols.count)
		return TW_OK;

	size_t number = TABLE_NUMBER(&recording->symbols_of_path, string_id(path), 0,
				     &recording->symbol_lists, (struct symbol_list){ 0 });

	if (!number)
		return TW_ENOMEM;
	if (file->kind == LISTED_ELF && file->has_offset && file->offset != UINT64_MAX)
		file->symbols.file_shift = file->address - file->offset;
	symbol_list_free(&recording->symbol_lists.items[number - 1]);
	recording->symbol_lists.items[number - 1] = file->symbols;
	file->symbols = (struct symbol_list){ 0 };
	return TW_OK;
}

struct symbol_list *perf_kept_symbols(const struct recording *recording, const char *path)
{
	const uint64_t *number = table_find(&recording->symbols_of_path, string_id(path), 0);

	return number ? &recording->symbol_lists.items[*number - 1] : NULL;
}

enum tw_status perf_give_symbols(const struct recording *recording, const char *path,
				 const struct tw_binary *binary, uint64_t shift)
{
	struct symbol_list *list = perf_kept_symbols(recording, path);

	if (!list)
		return TW_OK;
	ARRAY_FOR(symbol, &list->symbols)
		symbol->address += shift;
	return binary_add_symbols(binary, list, "the capture");
}

static enum tw_status take_kallsyms(struct recording *recording, struct reader body)
{
	struct reader text = reader_part(&body, reader_u32(&body));
	struct bytes *kept = &recording->kallsyms.file.text;

	kept->count = 0;
	bytes_put(kept, text.data, text.size);
	return kept->failed ? TW_ENOMEM : TW_OK;
}

enum tw_status simpleperf_take_record(struct recording *recording, const struct record *record)
{
	struct bytes *joined = &recording->split_record;

	if (record->type == SIMPLEPERF_RECORD_KERNEL_SYMBOL)
		return take_kallsyms(recording, record->body);
	if (record->type == SIMPLEPERF_RECORD_SPLIT) {
		bytes_put(joined, record->body.data, record->body.size);
		return joined->failed ? TW_ENOMEM : TW_OK;
	}
	if (record->type != SIMPLEPERF_RECORD_SPLIT_END || !joined->count)
		return TW_OK;

	struct reader whole = perf_bytes(recording, joined->items, joined->count);
	uint32_t type = reader_u32(&whole);

	reader_seek(&whole, PERF_RECORD_HEADER_SIZE);
	joined->count = 0;
	return type == SIMPLEPERF_RECORD_KERNEL_SYMBOL ? take_kallsyms(recording, whole) : TW_OK;
}
