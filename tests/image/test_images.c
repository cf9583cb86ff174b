/* Images: Intel HEX and S-records are decoded, and no text or ELF header is taken for code. */
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>
#include <stdio.h>

#define END	   ":00000001FF\n"
#define AB_AT_10   ":02001000AABB89\n"
#define S_AB_AT_10 "S1050010AABB85\n"

/* Its regions as "address:bytes", or its problem. It lasts until the next call. */
static const char *describe(struct tw_binary *binary)
{
	static char text[1024];
	const struct binary_image *image = binary_load(binary);
	FILE *out = fmemopen(text, sizeof(text), "w");

	fputs(image->problem ? image->problem : "", out);
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		REQUIRE(binary_fetch(binary, segment->bytes, segment->size), "stale");
		fprintf(out, "%s%" PRIx64 ":", i ? " " : "", segment->address);
		for (size_t at = 0; at < MIN(segment->size, 8); at++)
			fprintf(out, "%02x", segment->bytes[at]);
	}
	fclose(out);
	binary_release(binary);
	return text;
}

static struct tw_binary *image_of(const char *path, uint64_t address)
{
	return binary_from_code_file(&(struct tw_code_file){ path, address, address, true });
}

TEST(decodes_records)
{
	static const struct {
		const char *text, *regions;
	} rows[] = {
		{ AB_AT_10 END, "10:aabb" },
		{ ":020000040800F2\n" AB_AT_10 ":0400000508000011DE\n" END, "8000010:aabb" },
		{ ":020000021000EC\n:02FFFF00AABB9B\n" END, "10000:bb 1ffff:aa" },
		{ ":020000040001F9\n:02FFFF00AABB9B\n" END, "1ffff:aabb" },
		{ ":01001200CC21\n:01002000DD02\n" AB_AT_10 END, "10:aabbcc 20:dd" },
		{ AB_AT_10 ":02001100BBCC66\n" AB_AT_10 END, "10:aabbcc" },
		{ ":020000040800F2\n" AB_AT_10 END AB_AT_10 END, "10:aabb 8000010:aabb" },
		{ "\xef\xbb\xbf:02001000aabb89\r\n\r\n \t:00000001ff \r\n\x1a", "10:aabb" },
		{ "; caf\xc3\xa9\r# boot\r:02001000AABB89\r:00000001FF", "10:aabb" },
		{ "S00600004844521B\n" S_AB_AT_10 "S5030001FB\nS9030000FC\n", "10:aabb" },
		{ "s206010010aabb83\nS30708000010AABB7B", "10010:aabb 8000010:aabb" },
	};

	FOR_ROWS(row, rows)
		assert_string_equal(
			describe(image_of(scratch_file("f", row->text, strlen(row->text)), 0)),
			row->regions);
}

TEST(names_what_is_wrong)
{
	static const struct {
		const char *text, *problem;
		uint64_t address;
	} rows[] = {
		{ "\r\n\r\n:02001000AABB88\r\n" END,
		  "line 3: its checksum is 88, and its bytes give 89" },
		{ S_AB_AT_10 "S1050012AABB84\n",
		  "line 2: its checksum is 84, and its bytes give 83" },
		{ AB_AT_10 ":02001200AAB", "line 2: it is not as long as" },
		{ ":02001000AABB89:00000001FF", "line 1: it has a character that is no hex" },
		{ ":02001000AAOB89\n" END, "line 1: it has a character that is no hex" },
		{ AB_AT_10, "line 1: the file ends without an end record" },
		{ AB_AT_10 ":01001100CC22\n" END, "line 2: another line has other bytes" },
		{ AB_AT_10 ":0000000AF6\n" END, "line 2: Intel HEX has no record of type 0A" },
		{ ":0100000408F3\n" END, "line 1: its base address has 1 bytes" },
		{ "Firmware 1.2\n" AB_AT_10 END, "line 1: it is neither a record" },
		{ S_AB_AT_10 "S5030002FA\n", "line 2: it counts 2 data records, and 1" },
		{ S_AB_AT_10 "S3030000FC\n", "line 2: it is no valid S3" },
		{ END, "has no data record" },
		{ AB_AT_10 END, "own addresses begin at 0x10; give it with --image and no address",
		  0x8000 },
		{ "@8000\n00 68 09 68 04 F0 C8 B9 03 46 02 4A\nq\n", "is text, but neither",
		  0x8000 },
		{ "\x70\x47", "need the address" },
	};

	FOR_ROWS(row, rows) {
		const char *got = describe(
			image_of(scratch_file("f", row->text, strlen(row->text)), row->address));

		REQUIRE(strstr(got, row->problem), "%s: got %s", row->problem, got);
	}
	scratch_file("f", AB_AT_10 END, strlen(AB_AT_10 END));
	assert_string_equal(describe(image_of(scratch_path("f"), 0x10)), "10:aabb");
	run_in_scratch("iconv -t UTF-16 f >wide");
	assert_non_null(strstr(describe(image_of(scratch_path("wide"), 0x10)), "UTF-16"));
}

TEST(refuses_too_many_regions)
{
	struct bytes text = { 0 };
	char line[20];

	for (unsigned at = 0; at <= 2 * 4096; at += 2)
		bytes_put(&text, line,
			  sprintf(line, "S104%04X00%02X\n", at, ~(4 + at + (at >> 8)) & 0xff));
	assert_non_null(strstr(describe(image_of(scratch_file("f", text.items, text.count), 0)),
			       "limit of 4096"));
	ARRAY_FREE(&text);
}

/* Over 64 KiB, far apart, and with a vector table. */
TEST(reads_what_objcopy_writes)
{
	static const char *const formats[] = { "ihex", "srec" };

	build_elf("fw", "thumbv7m", "-e0 -N -Ttext=0x8000000 --section-start=.ram=0x20000000",
		  ".word 0x20001000, 0x8000011, 0, 0x8000011; .zero 70000; .word 0x11223344;"
		  ".section .ram, \"ax\"; bx lr");
	FOR_ROWS(format, formats) {
		run_in_scratch("llvm-objcopy-19 -O %s fw text", *format);

		struct tw_binary *binary = image_of(scratch_path("text"), 0);

		assert_true(binary_load(binary)->m_profile);
		assert_int_equal(load_le32(binary_segment(binary, 0x8000000)->bytes + 70016),
				 0x11223344);
		assert_string_equal(describe(binary), "8000000:0010002011000008 20000000:7047");
	}
}

/* As an image, and as the dump of a snapshot. */
TEST(takes_an_elf_file_for_memory_only_if_it_lay_there)
{
	static const struct {
		const char *flags;
		uint64_t address;
		const char *result;
	} rows[] = {
		{ "-e0 -N -Ttext=0x8000", 0x8000, "give it with --elf" },
		{ NULL, 0x8000, "give it with --elf" },
		{ "-shared", 0x70000, "give it with --elf" }, /* lld shifts its code */
		{ "-shared --no-rosegment -Ttext=0x400", 0x70000, "70400:c0035fd6" },
		{ "-e0 --no-rosegment --image-base=0x10000 -Ttext=0x10400", 0x10000,
		  "10400:c0035fd6" },
		{ "-e0 --no-rosegment --image-base=0x10000 -Ttext=0x10400", 0x10400,
		  "give it with --elf" },
	};

	FOR_ROWS(row, rows) {
		const char *path = build_elf("app", "aarch64", row->flags, "ret");
		const char *got = describe(image_of(path, row->address));

		REQUIRE(strstr(got, row->result), "row %td: %s", row - rows, got);
		got = describe(binary_from_image("dump", path, 0, 0, row->address));
		REQUIRE(strstr(got, row->result), "row %td as a dump: %s", row - rows, got);
	}
}

TEST(takes_no_text_for_a_dump_or_for_elf)
{
	const char *path = scratch_file("f.hex", AB_AT_10 END, strlen(AB_AT_10 END));
	struct search *search;
	struct tw_error error;

	assert_string_equal(describe(binary_from_image("dump", path, 0, 0, 0x10)), "10:aabb");
	assert_non_null(strstr(describe(binary_from_image("dump", path, 0, 0, 0)), "is Intel HEX"));
	assert_non_null(
		strstr(describe(binary_from_image("dump", path, 4, 4, 0x10)), "is Intel HEX"));
	assert_int_equal(
		search_new(TW_OPTS(tw_open_opts, .code_files = &(struct tw_code_file){ path },
				   .code_file_count = 1),
			   &search, &error),
		TW_EFORMAT);
	assert_non_null(strstr(error.message,
			       "f.hex: is Intel HEX, not an ELF file; give it with --image"));
}

RUN_TESTS(cmocka_unit_test(decodes_records), cmocka_unit_test(names_what_is_wrong),
	  cmocka_unit_test(refuses_too_many_regions), cmocka_unit_test(reads_what_objcopy_writes),
	  cmocka_unit_test(takes_an_elf_file_for_memory_only_if_it_lay_there),
	  cmocka_unit_test(takes_no_text_for_a_dump_or_for_elf))
