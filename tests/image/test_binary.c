/* What is read from ELF files: segments, attributes, symbols, and the patching of code. */
#include "image/binary.h"
#include "tests/support/assemble.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <pthread.h>

#define FUNCTION(name, body) \
	".type " name ", %function; " name ": " body "; .size " name ", .-" name ";"

static const char library_source[] =
	".globl __open, label; .weak open;"
	".type open, %function; open: " FUNCTION("__open", "bl puts; b exit") ".size open, 8;" FUNCTION(
		"outer",
		"nop; inside: nop;" FUNCTION(
			"inner", "nop") "nop; .word 1") "nop;"
							"label: nop; nop;"
							".type unsized, %function; unsized: nop;"
							".data; variable: .word 0";

static const char module_source[] =
	".globl local; nop; bl local; bl printk; b.eq printk; b cold; local: ret;"
	".section .text.unlikely, \"ax\"; nop;" FUNCTION("cold", "ret");

static struct tw_binary *loaded(const char *path)
{
	struct tw_binary *binary = binary_new(path);

	REQUIRE(binary, "out of memory");
	REQUIRE(binary_load(binary)->state == BINARY_LOADED, "%s", binary_load(binary)->problem);
	return binary;
}

static const uint8_t *text_of(const struct tw_binary *binary)
{
	const struct segment *segment;
	uint64_t text;

	REQUIRE(binary_section_address(binary, ".text", &text), "no .text");
	segment = binary_segment(binary, text);
	REQUIRE(segment && segment->executable, "no code at .text");
	return segment->bytes + (text - segment->address);
}

static const char *name_at(const struct tw_binary *binary, uint64_t address)
{
	const struct tw_symbol *symbol = tw_binary_symbol(binary, address);

	return symbol ? symbol->name : "";
}

TEST(gives_little_endian_instructions)
{
	static const char mixed[] = ".arm; bx lr; .thumb; bx lr; nop.w; bx lr; .word 0x11223344";
	static const char mixed_bytes[] = "\x1e\xff\x2f\xe1\x70\x47\xaf\xf3\x00\x80\x70\x47";
	static const struct {
		const char *target, *flags, *source, *bytes;
		size_t size;
		bool is_64_bit;
	} rows[] = {
		{ "aarch64", "-e0", "ret", "\xc0\x03\x5f\xd6", 4, true },
		{ "aarch64_be", "-e0", "ret", "\xc0\x03\x5f\xd6", 4, true },
		{ "armv7a", "-e0", mixed, mixed_bytes, 12 },
		{ "armebv7a", "-e0 --be8", mixed, mixed_bytes, 12 },
		{ "armebv7r", "-e0", mixed, mixed_bytes, 12 },
		{ "thumbebv7r", "-e1 -s -N", "nop.w", "\xaf\xf3\x00\x80", 4 },
		{ "armebv7r", "-e0 -s", "bx lr", "\x1e\xff\x2f\xe1", 4 },
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *binary =
			loaded(build_elf("order", row->target, row->flags, row->source));

		REQUIRE(!memcmp(text_of(binary), row->bytes, row->size), "%s %s", row->target,
			row->flags);
		assert_int_equal(binary_load(binary)->is_64_bit, row->is_64_bit);
		binary_release(binary);
	}
}

TEST(reads_the_profile_from_build_attributes)
{
	static const struct {
		const char *target, *source;
		bool m_profile, armv6_m;
	} rows[] = {
		{ "thumbv6m", ".cpu cortex-m0; .arch armv6-m; nop", true, true },
		{ "thumbv7m", ".eabi_attribute 67, \"2.09\"; .arch armv7-m; nop", true },
		{ "thumbebv7m", ".arch armv7e-m; nop", true },
		{ "thumbv8m.main", ".eabi_attribute 6, 17; nop", true },
		{ "thumbv7a", ".cpu cortex-a9; .arch armv7-a; nop" },
		{ "aarch64", "nop" },
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *binary =
			loaded(build_elf("core", row->target, NULL, row->source));
		const struct binary_image *image = binary_load(binary);

		REQUIRE(image->m_profile == row->m_profile && image->armv6_m == row->armv6_m, "%s",
			row->target);
		binary_release(binary);
	}
}

TEST(names_functions)
{
	static const char *const names[] = { "open",  "open", "outer", "outer", "inner",   "outer",
					     "outer", "",     "label", "label", "unsized", "" };
	struct tw_binary *binary = loaded(build_elf("names", "aarch64", "-shared", library_source));
	uint64_t text;
	uint64_t value;

	REQUIRE(binary_section_address(binary, ".text", &text), "no .text");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(name_at(binary, text + 4 * i), names[i]);
	assert_string_equal(name_at(binary, text - 1), "");
	assert_string_equal(binary_symbol_at(binary, 2)->name, "inner");
	assert_null(binary_symbol_at(binary, 7));
	assert_true(binary_symbol_value(binary, "variable", &value));
	assert_string_equal(name_at(binary, value), "");
	assert_false(binary_symbol_value(binary, "puts", &value));
	binary_release(binary);

	binary = loaded(build_elf("thumb", "thumbv7m", "-e0 -Ttext=0x100", FUNCTION("f", "bx lr")));
	assert_string_equal(name_at(binary, 0x100), "f");
	assert_string_equal(name_at(binary, 0x102), "");
	binary_release(binary);
}

/* The library's first two instructions call puts and exit, so they tell where the stubs are. */
TEST(names_plt_stubs_in_stripped_files)
{
	static const char *const flags[] = { "-shared -s",
					     "-shared -s -z force-bti -z pac-plt 2>warnings" };

	FOR_ROWS(row, flags) {
		struct tw_binary *binary =
			loaded(build_elf("plt", "aarch64", *row, library_source));
		uint64_t text;

		REQUIRE(binary_section_address(binary, ".text", &text), "no .text");
		assert_string_equal(name_at(binary, text), "open");
		for (size_t at = 0; at < 8; at += 4) {
			uint64_t stub =
				text + at + 4 * sign_extend(load_le32(text_of(binary) + at), 26);

			assert_string_equal(name_at(binary, stub + 12),
					    at ? "exit@plt" : "puts@plt");
			assert_int_equal(tw_binary_symbol(binary, stub)->address, stub);
		}
		binary_release(binary);
	}
}

TEST(links_the_branches_of_modules)
{
	static const struct {
		const char *target;
		enum assembly_target assembler;
		const char *source, *linked;
	} rows[] = {
		{ "aarch64", ASSEMBLE_A64, module_source,
		  "nop; bl 1f; bl .+24; b.eq .+20; b .+12; 1: ret" },
		{ "aarch64", ASSEMBLE_A64, "tbz x0, 1, printk; .zero 40000",
		  "br x16; .zero 40000" },
		{ "armv7a", ASSEMBLE_AARCH32, ".globl f; nop; f: nop; bl f; bl printk; beq printk",
		  "nop; nop; bl .-4; bl .+8; beq .+4" },
		{ "thumbv7a", ASSEMBLE_AARCH32,
		  ".globl f; nop; .thumb_func; f: nop; .zero 5000; bl f; bl printk; b.w printk",
		  ".thumb; nop; 1: nop; .zero 5000; bl 1b; bl 2f; b.w 2f; 2:" },
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *binary =
			loaded(build_elf("m.ko", row->target, NULL, row->source));
		const struct binary_image *image = binary_load(binary);
		struct bytes want = assemble(row->assembler, row->linked);

		assert_int_equal(image->segments[0].address, 0);
		assert_int_equal(image->segments[0].size, want.count);
		assert_memory_equal(image->segments[0].bytes, want.items, want.count);
		assert_string_not_equal(name_at(binary, 4), "cold");
		ARRAY_FREE(&want);
		binary_release(binary);
	}
}

/* Gives the section that has one name another, which is as long. */
static void rename_section(const char *path, const char *from, const char *to)
{
	struct bytes file = bytes_of_file(path);
	uint8_t *name = memmem(file.items, file.count, from, strlen(from));

	REQUIRE(name, "no section %s", from);
	memcpy(name, to, strlen(from));
	scratch_file(strrchr(path, '/') + 1, file.items, file.count);
	ARRAY_FREE(&file);
}

/* ".text" is stored as the end of ".rela.text", so only the start of that name can change. */
TEST(finds_relocations_under_any_name)
{
	const char *path = build_elf("m.ko", "aarch64", NULL, module_source);
	struct tw_binary *binary;
	uint64_t text;

	rename_section(path, ".rela.", ".else.");
	binary = loaded(path);
	assert_int_equal(load_le32(text_of(binary) + 4), 0x94000004); /* bl local */
	binary_release(binary);

	path = build_elf("plt", "aarch64", "-shared -s", library_source);
	rename_section(path, ".rela.", ".else.");
	binary = loaded(path);
	REQUIRE(binary_section_address(binary, ".text", &text), "no .text");
	assert_string_equal(name_at(binary, text + 4 * sign_extend(load_le32(text_of(binary)), 26)),
			    "puts@plt");
	binary_release(binary);
}

/* Sections from 0xff00 on are named by SHN_XINDEX, and 0xfff1 is also the number of SHN_ABS. */
TEST(reads_symbols_in_any_of_very_many_sections)
{
	static const char source[] = ".macro one; .section .s\\@, \"ax\"; " FUNCTION(
		"f\\@", "ret") ".endm;"
			       ".rept 65600; one; .endr; .word 1;"
			       ".type absolute, %function; .set absolute, 0x10; .size absolute, 4";
	struct tw_binary *binary;
	const struct content_mark *mark;
	uint64_t last;

	/* Debug information for so many would take seconds. */
	scratch_file("many.s", source, strlen(source));
	run_in_scratch(
		"llvm-mc-19 -triple=aarch64 -filetype=obj many.s -o many.o; ld.lld-19 -e0 many.o -o many");
	binary = loaded(scratch_path("many"));
	REQUIRE(binary_symbol_value(binary, "f65599", &last), "no symbol");
	assert_string_equal(name_at(binary, last), "f65599");
	assert_string_equal(name_at(binary, 0x10), "");
	mark = binary_mark(binary, last + 4, &(uint64_t){ 0 });
	assert_true(mark && mark->is_data);
	binary_release(binary);
}

/* Saved profiles hold checksums, so this one can never change. It is zlib's CRC-32. */
TEST(has_a_checksum_of_its_code_if_no_build_id)
{
	static const char flags[] = "-e0 --no-rosegment";
	struct tw_binary *image = binary_from_code_file(
		&(struct tw_code_file){ scratch_file("image", "1234", 4), 0x1000, true, true });
	struct tw_binary *first = loaded(build_elf("app", "aarch64", flags, "nop; ret"));
	struct tw_binary *other;

	assert_string_equal(binary_checksum(image), "6f843d1b");
	run_in_scratch("llvm-strip-19 app");
	other = loaded(scratch_path("app"));
	assert_true(binary_same(first, other));
	binary_release(other);
	other = loaded(build_elf("app", "aarch64", flags, "ret; ret"));
	assert_false(binary_same(first, other));
	binary_release(other);

	other = binary_new(scratch_path("app"));
	binary_expect_checksum(other, binary_checksum(first));
	assert_int_equal(binary_load(other)->state, BINARY_WRONG_BUILD_ID);
	assert_true(binary_same(first, other));
	binary_release(other);
	other = loaded(build_elf("app", "aarch64", "-e0 --build-id", "ret"));
	assert_string_equal(binary_checksum(other), "");
	binary_release(other);
	binary_release(first);
	binary_release(image);
}

TEST(cuts_images_to_their_file)
{
	static const struct {
		uint64_t offset, size, address, got;
	} rows[] = {
		{ 0, 0, 0x100, 8 }, { 2, 3, 0x100, 3 },		 { 6, 100, 0x100, 2 },
		{ 8, 0, 0x100, 0 }, { 0, 0, UINT64_MAX - 2, 3 }, { UINT64_MAX, 2, 0, 0 },
	};
	const char *path = scratch_file("image", "01234567", 8);

	FOR_ROWS(row, rows) {
		struct tw_binary *binary =
			binary_from_image("rom", path, row->offset, row->size, row->address);
		const struct segment *segment = binary_segment(binary, row->address);

		assert_int_equal(segment ? segment->size : 0, row->got);
		if (segment)
			assert_int_equal(segment->bytes[0], '0' + row->offset);
		else
			assert_non_null(strstr(binary_load(binary)->problem, "it has 8 bytes"));
		assert_null(tw_binary_symbol(binary, row->address));
		assert_null(binary_debug_file(binary));
		binary_release(binary);
	}
}

/* Files over 32 KiB are read piece by piece. */
TEST(keeps_what_is_left_of_a_cut_file)
{
	const char *path = build_elf("cut", "aarch64", "-e0 -Ttext=0x250000", "ret; .zero 100000");
	struct tw_binary *binary;

	run_in_scratch("truncate -s %d cut", 0x10000 + 40000);
	binary = loaded(path);
	assert_int_equal(binary_segment(binary, 0x250000)->size, 40000);
	assert_int_equal(load_le32(binary_segment(binary, 0x250000)->bytes), 0xd65f03c0);
	binary_release(binary);
}

/* Whatever loads keeps its segments inside the file; whatever does not says why. */
static void use_damaged(size_t size, const char *path)
{
	struct tw_binary *binary = binary_new(path);
	const struct binary_image *image = binary_load(binary);
	const struct tw_symbol *symbol;
	uint64_t value;

	assert_true(image->state == BINARY_LOADED ? image->segment_count > 0 : !!image->problem);
	for (size_t i = 0; i < image->segment_count; i++)
		assert_in_range(add_saturating(image->segments[i].offset, image->segments[i].size),
				1, size);
	for (size_t i = 0; (symbol = binary_symbol_at(binary, i)); i++)
		assert_ptr_equal(tw_binary_symbol(binary, symbol->address), symbol);
	assert_false(binary_symbol_value(binary, "no such name", &value));
	binary_release(binary);
}

TEST(survives_damaged_files)
{
	const char *paths[] = {
		build_elf("a", "aarch64", "-shared --build-id", library_source),
		build_elf("b", "aarch64", NULL, module_source),
		build_elf("c", "armebv7r", NULL, ".arch armv7-r; bl f; .thumb; bl g; .word 1"),
	};
	struct random random = { 1 };

	FOR_ROWS(path, paths) {
		for (int round = 0; round < 1000; round++) {
			struct bytes file = bytes_of_file(*path);
			size_t size = round % 8 ? file.count : random_below(&random, file.count);

			for (int i = 0; i < 12; i++)
				file.items[random_below(&random, file.count)] =
					random_next(&random);
			use_damaged(size, scratch_file("damaged", file.items, size));
			ARRAY_FREE(&file);
		}
	}
}

static void *first_symbol(void *binary)
{
	return (void *)binary_symbol_at(binary, 0);
}

TEST(loads_once_for_all_threads)
{
	struct tw_binary *binary =
		binary_new(build_elf("shared", "aarch64", "-shared", library_source));
	pthread_t threads[4];

	FOR_ROWS(thread, threads)
		REQUIRE_OK(pthread_create(thread, NULL, first_symbol, binary));
	FOR_ROWS(thread, threads) {
		void *symbol;

		REQUIRE_OK(pthread_join(*thread, &symbol));
		assert_non_null(symbol);
		assert_ptr_equal(symbol, first_symbol(binary));
	}
	binary_release(binary);
}

RUN_TESTS(cmocka_unit_test(gives_little_endian_instructions),
	  cmocka_unit_test(reads_the_profile_from_build_attributes),
	  cmocka_unit_test(names_functions), cmocka_unit_test(names_plt_stubs_in_stripped_files),
	  cmocka_unit_test(links_the_branches_of_modules),
	  cmocka_unit_test(finds_relocations_under_any_name),
	  cmocka_unit_test(reads_symbols_in_any_of_very_many_sections),
	  cmocka_unit_test(has_a_checksum_of_its_code_if_no_build_id),
	  cmocka_unit_test(cuts_images_to_their_file),
	  cmocka_unit_test(keeps_what_is_left_of_a_cut_file),
	  cmocka_unit_test(survives_damaged_files), cmocka_unit_test(loads_once_for_all_threads))
