#include "analysis/names.h"
#include "formats/write/text/columns.h"
#include "formats/write/text/json.h"
#include "formats/write/text/labels.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static struct bytes memory;
static struct out stream;

static struct out *start(void)
{
	ARRAY_FREE(&memory);
	out_to_memory(&stream, &memory);
	return &stream;
}

static const char *printed(void)
{
	out_char(&stream, '\0');
	REQUIRE(out_flush(&stream), "the stream failed");
	return (const char *)memory.items;
}

static void check_number(uint64_t value)
{
	char want[3 * PUT_NUMBER_SIZE];
	char got[4 * PUT_NUMBER_SIZE];
	char *at = put_text(put_decimal(got, value), " ");

	*put_hex_digits(put_text(put_0x(at, value), " "), value, 16) = '\0';
	snprintf(want, sizeof(want), "%" PRIu64 " 0x%" PRIx64 " %016" PRIx64, value, value, value);
	assert_string_equal(got, want);
}

TEST(numbers_equal_printf)
{
	struct random random = { 1 };
	uint64_t power = 1;

	for (unsigned i = 0; i < 20; i++, power *= 10) {
		check_number(power - 1);
		check_number(power);
	}
	for (unsigned i = 0; i < 64; i++) {
		check_number(BIT(i));
		check_number(GENMASK(i, 0));
	}
	for (unsigned i = 0; i < 20000; i++)
		check_number(random_next(&random) >> i % 64);
}

TEST(text_stays_text)
{
	static const struct {
		const char *text, *safe, *json, *csv, *shell;
	} rows[] = {
		{ "", "", "\"\"", "", "''" },
		{ "lib/a.so", "lib/a.so", "\"lib/a.so\"", "lib/a.so", "lib/a.so" },
		{ "a\"b,\\", "a\"b,\\", "\"a\\\"b,\\\\\"", "\"a\"\"b,\\\"", "'a\"b,\\'" },
		{ "it's $x", "it's $x", "\"it's $x\"", "it's $x", "'it'\\''s $x'" },
		{ "=1+1", "=1+1", "\"=1+1\"", "'=1+1", "=1+1" },
		{ "'\n\\", "'\\x0a\\", "\"'\\u000a\\\\\"", "'\\x0a\\", "$'\\'\\x0a\\\\'" },
		{ "\x1b[m\x7f", "\\x1b[m\\x7f", "\"\\u001b[m\\u007f\"", "\\x1b[m\\x7f",
		  "$'\\x1b[m\\x7f'" },
		{ "é€😀", "é€😀", "\"é€😀\"", "é€😀", "'é€😀'" },
		/* C1's CSI, then a line separator. */
		{ "\xc2\x9b", "\\xc2\\x9b", "\"\\u009b\"" },
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8", "\"\\u2028\"" },
		/* Not UTF-8: a lone tail, cut short, overlong, a surrogate, past U+10FFFF. */
		{ "\x9b", "\\x9b", "\"\\ufffd\"" },
		{ "\xe2\x82", "\\xe2\\x82", "\"\\ufffd\\ufffd\"" },
		{ "\xc3\"", "\\xc3\"", "\"\\ufffd\\\"\"" },
		{ "\xc0\xaf", "\\xc0\\xaf", "\"\\ufffd\\ufffd\"" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\ufffd\\ufffd\\ufffd\"" },
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\"" },
	};

	FOR_ROWS(row, rows) {
		assert_int_equal(out_safe(start(), row->text), safe_width(row->text));
		assert_string_equal(printed(), row->safe);
		out_json_string(start(), row->text);
		assert_string_equal(printed(), row->json);
		if (!row->csv)
			continue;
		out_csv_field(start(), row->text);
		assert_string_equal(printed(), row->csv);
		out_shell_word(start(), row->text);
		assert_string_equal(printed(), row->shell);
	}
}

TEST(json_lines)
{
	struct out *out = start();

	json_begin(out, "k");
	json_hex(out, "h", 0);
	json_number(out, "n", UINT64_MAX);
	json_id(out, "unknown", -1);
	json_id(out, "id", 0);
	json_bool(out, "b", false);
	json_flag(out, "off", false);
	json_flag(out, "on", true);
	json_string(out, "absent", NULL);
	json_name(out, "s", "t");
	json_end(out);
	assert_string_equal(printed(), "{\"kind\":\"k\",\"h\":\"0x0\",\"n\":18446744073709551615,"
				       "\"id\":0,\"b\":false,\"on\":true,\"s\":\"t\"}\n");
}

TEST(pieces_of_any_size_arrive_in_order)
{
	static uint8_t want[8 * OUT_BUFFER_SIZE];
	struct random random = { 2 };
	struct out *out = start();

	for (size_t i = 0; i < sizeof(want); i++)
		want[i] = random_next(&random);
	for (size_t at = 0, size; at < sizeof(want); at += size) {
		size = random_below(&random, BIT(random_below(&random, 18)));
		size = MIN(size, sizeof(want) - at);
		out_bytes(out, want + at, size);
	}
	assert_true(out_flush(out));
	assert_int_equal(memory.count, sizeof(want));
	assert_memory_equal(memory.items, want, sizeof(want));
}

TEST(the_first_error_sticks)
{
	int fd = open("/dev/full", O_WRONLY);

	out_to_fd(&stream, fd);
	out_text(&stream, "lost");
	assert_false(out_flush(&stream));
	close(fd);
	out_text(&stream, "dropped");
	assert_false(out_flush(&stream));
	assert_int_equal(stream.error, ENOSPC);
}

static unsigned renderings;

static void render_spaces(struct out *out, const void *subject)
{
	static char spaces[1 << 20];

	renderings++;
	memset(spaces, ' ', sizeof(spaces));
	out_bytes(out, spaces, *(const size_t *)subject);
	out_char(out, '|');
}

TEST(labels_are_rendered_once_and_bounded)
{
	struct labels labels = { 0 };
	struct out *out = start();

	for (size_t i = 0; i < 6; i++)
		out_label(&labels, out, i % 3, 0, render_spaces, &(size_t){ i % 3 });
	assert_string_equal(printed(), "| |  || |  |");
	assert_int_equal(renderings, 3);
	for (size_t i = 0; i < 20; i++) {
		out_label(&labels, start(), i, 1, render_spaces, &(size_t){ 1 << 20 });
		assert_int_equal(strlen(printed()), (1 << 20) + 1);
		assert_in_range(labels.text.count, 0, 16 << 20);
	}
	labels_free(&labels);
}

TEST(columns_align)
{
	static const char *const cells[] = { "é", "", "1", "x", "a\n", "", "100", "" };
	struct columns table = { .layout = "llrl" };

	FOR_ROWS(cell, cells)
		columns_add(&table, "%s", *cell);
	columns_print(start(), &table);
	assert_string_equal(printed(), "  é        1  x\n"
				       "  a\\x0a  100\n");
}

TEST(exceptions_are_named_by_profile)
{
	static const struct {
		uint64_t type;
		const char *a_name, *m_name;
	} rows[] = {
		{ 0x02, "call", "NMI" }, { 0x0f, "FIQ", "SysTick" }, { 0x08, "?", "?" },
		{ 0x10, "?", "IRQ 0" },	 { 0x17, "?", "IRQ 7" },     { 0x207, "?", "?" },
		{ 0x208, "?", "IRQ 8" }, { 0x3ef, "?", "IRQ 495" },  { 0x3f0, "?", "?" },
	};
	char room[EXCEPTION_NAME_SIZE];

	FOR_ROWS(row, rows) {
		for (int m_profile = 0; m_profile < 2; m_profile++) {
			const char *name =
				unit_exception_name(&(struct tw_unit){ .protocol = TW_PROTOCOL_ETM4,
								       .m_profile = m_profile },
						    row->type, room);

			assert_string_equal(name ? name : "?",
					    m_profile ? row->m_name : row->a_name);
		}
	}
}

RUN_TESTS(cmocka_unit_test(numbers_equal_printf), cmocka_unit_test(text_stays_text),
	  cmocka_unit_test(json_lines), cmocka_unit_test(pieces_of_any_size_arrive_in_order),
	  cmocka_unit_test(the_first_error_sticks),
	  cmocka_unit_test(labels_are_rendered_once_and_bounded), cmocka_unit_test(columns_align),
	  cmocka_unit_test(exceptions_are_named_by_profile))
