/*
 * Code that the kernel makes as it runs: BPF programs and trampolines. KSYMBOL records name each
 * function and tell when it came and went. perf saves the code of BPF programs in a feature.
 */
#include "formats/read/perf/recording.h"

/* Offsets in struct bpf_prog_info. perf turns its pointers into offsets in the data after it. */
enum {
	INFO_ID_AT = 4,
	INFO_CODE_SIZE_AT = 16,
	INFO_CODE_AT = 24,
	INFO_FUNCTION_COUNT_AT = 104,
	INFO_ADDRESSES_AT = 112,
	INFO_SIZES_AT = 120,
};

/* The bits, in perf's mask of saved arrays, of the code, the addresses and the sizes. */
#define NEEDED_ARRAYS (BIT(0) | BIT(3) | BIT(4))

#define NO_BYTES \
	"the kernel made it, and the capture lacks its bytes; record as root, to a file, with a perf that was built with libbpf"

struct bpf_program {
	uint32_t id;
	uint32_t function_count;
	struct reader code; /* of each function in turn, as the next two are */
	struct reader addresses;
	struct reader sizes;
};

struct ksymbols {
	struct recording *recording;
	struct table programs; /* an ID to where the program is in the feature, until it is used */
	struct table latest;   /* an address to 1 + the index of the change that put code there */
};

enum tw_status perf_take_ksymbol(struct recording *recording, struct record *record)
{
	struct change symbol = { .time = record->trailer.time, .start = reader_u64(&record->body) };
	uint32_t size = reader_u32(&record->body);

	reader_u16(&record->body); /* BPF, or out of line */
	symbol.kind = reader_u16(&record->body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER
			      ? CHANGE_KSYMBOL_END
			      : CHANGE_KSYMBOL;
	symbol.last = add_saturating(symbol.start, size - UINT64_C(1));
	symbol.name = capture_string(recording->capture, reader_string(&record->body));
	if (!symbol.name)
		return TW_ENOMEM;
	if (record->body.failed || !symbol.start || !size || !recording->traces_kernel)
		return TW_OK;
	return perf_add_change(recording, &symbol);
}

enum tw_status perf_take_bpf_event(struct recording *recording, struct record *record)
{
	bool is_load = reader_u16(&record->body) == PERF_BPF_EVENT_PROG_LOAD;
	struct change load = { .kind = CHANGE_BPF_PROGRAM, .time = record->trailer.time };

	reader_u16(&record->body); /* flags */
	load.offset = reader_u32(&record->body);
	return is_load && !record->body.failed ? perf_add_change(recording, &load) : TW_OK;
}

static uint64_t field_at(struct reader info, size_t offset, size_t size)
{
	reader_seek(&info, offset);
	return reader_uint(&info, size);
}

static struct reader array_at(struct reader data, uint64_t offset, uint64_t size)
{
	reader_seek(&data, offset);
	return reader_part(&data, size);
}

/* Steps over one in the feature. It has no functions if perf could not get them. */
static struct bpf_program next_program(struct reader *feature)
{
	uint32_t info_size = reader_u32(feature);
	uint32_t data_size = reader_u32(feature);
	bool has_arrays = (reader_u64(feature) & NEEDED_ARRAYS) == NEEDED_ARRAYS;
	struct reader info = reader_part(feature, info_size);
	struct reader data = reader_part(feature, data_size);
	uint64_t count = has_arrays ? field_at(info, INFO_FUNCTION_COUNT_AT, sizeof(uint32_t)) : 0;

	return (struct bpf_program){
		.id = (uint32_t)field_at(info, INFO_ID_AT, sizeof(uint32_t)),
		.function_count = (uint32_t)count,
		.code = array_at(data, field_at(info, INFO_CODE_AT, sizeof(uint64_t)),
				 field_at(info, INFO_CODE_SIZE_AT, sizeof(uint32_t))),
		.addresses = array_at(data, field_at(info, INFO_ADDRESSES_AT, sizeof(uint64_t)),
				      count * sizeof(uint64_t)),
		.sizes = array_at(data, field_at(info, INFO_SIZES_AT, sizeof(uint64_t)),
				  count * sizeof(uint32_t)),
	};
}

static struct reader feature_of(const struct recording *recording)
{
	return perf_bytes(recording, recording->bpf_programs.items, recording->bpf_programs.count);
}

static enum tw_status index_programs(struct ksymbols *ksymbols)
{
	struct reader feature = feature_of(ksymbols->recording);

	for (uint32_t left = reader_u32(&feature); left && !feature.failed; left--) {
		size_t at = feature.at;
		uint64_t *place = table_put(&ksymbols->programs, next_program(&feature).id, 0);

		if (!place)
			return TW_ENOMEM;
		*place = at;
	}
	return TW_OK;
}

static struct change *symbol_at(const struct ksymbols *ksymbols, uint64_t address)
{
	const uint64_t *number = table_find(&ksymbols->latest, address, 0);

	return number ? &ksymbols->recording->changes.items[*number - 1] : NULL;
}

static uint64_t size_of(const struct change *symbol)
{
	return symbol->last - symbol->start + 1;
}

/* As in perf, each function is a binary of its own name. This takes one over. */
static enum tw_status give_binary(struct recording *recording, struct change *symbol,
				  struct tw_binary *binary)
{
	struct symbol_list list = { 0 };
	enum tw_status status;

	symbol->code = perf_own_binary(recording, binary);
	if (!symbol->code)
		return TW_ENOMEM;
	status = symbol_list_add(&list, line_of_string(symbol->name), 0, size_of(symbol));
	if (status == TW_OK)
		status = binary_add_symbols(symbol->code, &list, "the capture");
	symbol_list_free(&list);
	return status;
}

/* The record of a program comes just after those of its functions. */
static enum tw_status give_code(struct ksymbols *ksymbols, uint64_t id)
{
	uint64_t *place = table_find(&ksymbols->programs, id, 0);
	struct reader feature = feature_of(ksymbols->recording);

	if (!place || !*place)
		return TW_OK;
	reader_seek(&feature, *place);
	*place = 0;

	struct bpf_program program = next_program(&feature);

	for (uint32_t left = program.function_count; left && !program.sizes.failed; left--) {
		struct change *symbol = symbol_at(ksymbols, reader_u64(&program.addresses));
		struct reader code = reader_part(&program.code, reader_u32(&program.sizes));

		if (symbol && !symbol->code && !code.failed && code.size == size_of(symbol))
			TRY(give_binary(ksymbols->recording, symbol,
					binary_from_memory(symbol->name, code.data, code.size, 0)));
	}
	return TW_OK;
}

static enum tw_status find_programs(struct ksymbols *ksymbols)
{
	struct recording *recording = ksymbols->recording;

	TRY(index_programs(ksymbols));
	ARRAY_FOR(change, &recording->changes) {
		if (change->kind == CHANGE_BPF_PROGRAM)
			TRY(give_code(ksymbols, change->offset));
		if (change->kind != CHANGE_KSYMBOL)
			continue;

		uint64_t *number = table_put(&ksymbols->latest, change->start, 0);

		if (!number)
			return TW_ENOMEM;
		*number = 1 + (uint64_t)(change - recording->changes.items);
	}
	return TW_OK;
}

enum tw_status perf_find_bpf_code(struct recording *recording)
{
	struct ksymbols ksymbols = { .recording = recording };
	enum tw_status status = recording->bpf_programs.count ? find_programs(&ksymbols) : TW_OK;

	table_free(&ksymbols.programs);
	table_free(&ksymbols.latest);
	return status;
}

/* perf copies kcore before it starts, so that has the code only of what was there by then. */
static struct tw_binary *binary_in_kcore(const struct recording *recording,
					 const struct change *symbol)
{
	const struct segment *segment = recording->kcore && symbol->time <= recording->first_start
						? binary_segment(recording->kcore, symbol->start)
						: NULL;

	if (!segment || symbol->last - segment->address >= segment->size)
		return binary_without_file(symbol->name, NO_BYTES);
	return binary_from_image(symbol->name, tw_binary_path(recording->kcore),
				 segment->offset + (symbol->start - segment->address),
				 size_of(symbol), 0);
}

enum tw_status perf_map_ksymbol(struct recording *recording, const struct change *change)
{
	struct change symbol = *change;

	if (symbol.kind == CHANGE_KSYMBOL_END)
		return spaces_unmap(recording->capture->spaces, PID_SHARED, symbol.time,
				    (struct extent){ symbol.start, symbol.last },
				    recording->kernel_spaces);
	if (!symbol.code)
		TRY(give_binary(recording, &symbol, binary_in_kcore(recording, &symbol)));
	return spaces_map(recording->capture->spaces, PID_SHARED, symbol.time,
			  &(struct mapping){ .start = symbol.start,
					     .last = symbol.last,
					     .binary = symbol.code,
					     .anchor = ANCHOR_ADDRESS,
					     .memory_spaces = recording->kernel_spaces });
}
