/* An ELF file or an APK: its code, symbols and source lines. Further parts are debug files. */
#include "analysis/profile/sample_counts.h"
#include "analysis/source/demangle.h"
#include "analysis/source/inline_stack.h"
#include "fuzz/support/folder.h"
#include "image/binary.h"

static void check_segments(const struct tw_binary *binary, const struct binary_image *image,
			   size_t file_size)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		const volatile uint8_t *bytes = segment->bytes;

		CHECK(segment->size && segment->size <= file_size);
		CHECK(segment->offset <= file_size - segment->size);
		CHECK(segment->address + (segment->size - 1) >= segment->address);
		CHECK(binary_segment(binary, segment->address + (segment->size - 1)));
		(void)bytes[segment->size - 1];
	}
}

static void check_symbols(const struct tw_binary *binary)
{
	static struct demangled room;
	const struct tw_symbol *symbol, *last = NULL;
	uint64_t value;

	for (size_t i = 0; (symbol = binary_symbol_at(binary, i)); i++, last = symbol) {
		CHECK(symbol->size && (!last || last->address < symbol->address));
		CHECK(tw_binary_symbol(binary, symbol->address) == symbol);
		CHECK(*demangle(symbol->name, &room) && *demangle_briefly(symbol->name, &room));
	}
	binary_mark(binary, 0, &value);
	binary_checksum(binary);
	binary_symbol_value(binary, "_text", &value);
	binary_section_address(binary, ".text", &value);
}

static enum tw_status check_line(void *context, const struct source_line *line)
{
	uint64_t *reached = context;

	CHECK(line->file && line->number);
	CHECK(line->start >= *reached && line->end >= line->start);
	*reached = line->start;
	return TW_OK;
}

static void check_lines(const struct tw_binary *binary, uint64_t address)
{
	struct source_lines lines = { 0 };
	struct inline_stack stack;
	struct source_line line;
	uint64_t reached = 0;

	for (int i = 0; i < 16 && address < UINT64_MAX; i++, address = line.end) {
		CHECK_OK(source_lines_find(&lines, binary, address, &line));
		CHECK(line.end > address && (!line.file || line.start <= address));
		CHECK_OK(inline_stack_find(&lines, binary, address, &stack));
		CHECK(stack.end > address && stack.end <= line.end);
		CHECK(!inline_stack_root(&stack) == !stack.innermost.function);
	}
	CHECK_OK(source_lines_walk(&lines, binary, check_line, &reached));
	source_lines_free(&lines);
	source_has_dwarf(binary);
}

/* As if the start of a segment had run in a loop. */
static void check_samples(const struct tw_binary *binary, const struct segment *segment)
{
	uint64_t start = segment->address, end = start + MIN(segment->size, 1024);
	struct tw_range_count range = { .start = start, .last = end - 4, .end = end, .count = 1 };
	struct tw_branch_count edge = {
		.from = end - 4, .to = start, .to_binary = binary, .count = 1
	};
	struct sample_request request = {
		.counts = &(struct tw_binary_counts){ binary, &range, 1, &edge, 1 },
		.reader.family = segment->size % 2 ? COMPILER_LLVM : COMPILER_GCC,
	};
	struct sample_profile samples;

	CHECK_OK(sample_profile_make(&samples, &request));
	ARRAY_FOR(function, &samples.functions)
		CHECK(*(*function)->name && (*function)->total <= end - start + 4);
	sample_profile_free(&samples);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct binary_image *image;
	struct tw_binary *binary;
	struct search *search;

	folder_fill("code.apk", reader_of(data, size));
	CHECK_OK(search_new(TW_OPTS(tw_open_opts, .sysroot = folder_path()), &search, NULL));
	/* An ELF file is taken whole, whatever member is asked for. */
	binary = binary_recorded(search, "/code.apk!/library.so", "");
	CHECK(binary);
	image = binary_load(binary);
	if (image->state == BINARY_LOADED) {
		CHECK(image->segment_count);
		check_segments(binary, image, size);
		check_symbols(binary);
		check_lines(binary, image->segments[0].address);
		check_samples(binary, &image->segments[0]);
	} else {
		CHECK(image->state == BINARY_MISSING && image->problem);
	}
	CHECK(!tw_binary_build_id(binary)[strspn(tw_binary_build_id(binary), "0123456789abcdef")]);
	binary_release(binary);
	search_release(search);
	return 0;
}
