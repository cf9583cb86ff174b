/* Runs the cases in tests/records/cases/, each whole and in pieces. */
#include "base/text_lines.h"
#include "decoder/core/capture.h"
#include "formats/write/dump/records.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>
#include <stdio.h>

struct text_case {
	struct text_line title;
	struct bytes trace;
	struct bytes expected; /* a line an element */
	size_t nibbles;
};

/* ITM's digits are bytes. STM's are nibbles in the order of the stream, the low one first. */
static void put_digits(struct text_case *test, enum tw_protocol protocol, struct text_line line)
{
	for (const uint8_t *at = line.text; at < line.text + line.size; at++) {
		if (*at == ' ')
			continue;
		REQUIRE(digit_value(*at) >= 0, "%c is no hex digit", *at);
		if (test->nibbles++ % 2 == 0)
			bytes_put_zeros(&test->trace, 1);
		*ARRAY_LAST(&test->trace) |=
			digit_value(*at)
			<< (test->nibbles % 2 == (protocol == TW_PROTOCOL_ITM) ? 4 : 0);
	}
}

static void put_element(struct bytes *text, const struct tw_element *element)
{
	char line[256];
	char *at = put_text(put_text(line, tw_element_name(element->kind)), " ");

	if (is_record(element))
		at = put_record(at, element);
	else if (element->kind == TW_ELEMENT_TIMESTAMP)
		at = put_text(put_0x(at, element->timestamp.value), " ");
	else if (element->kind == TW_ELEMENT_GAP)
		at += sprintf(at, "%s at %" PRIu64 " ", tw_loss_name(element->gap.reason),
			      element->offset);
	at[-1] = '\n';
	bytes_put(text, line, at - line);
}

static void check_case(struct text_case *test, enum tw_protocol protocol)
{
	struct tw_capture *capture;

	bytes_put_zeros(&test->expected, 1);
	REQUIRE_OK(tw_capture_new(&capture));
	add_unit(capture, &(struct tw_unit){ .protocol = protocol }, 0);
	feed_in_pieces(capture, 0, &test->trace, IN_ONE_PIECE);
	for (uint32_t piece = 0; piece < 8; piece++) {
		const struct tw_element *element;
		struct tw_elements *elements;
		struct bytes got = { 0 };

		capture->tuning.read_size = piece;
		REQUIRE_OK(tw_elements_new(capture, NULL, &elements));
		while (tw_elements_next(elements, &element) == TW_OK)
			put_element(&got, element);
		bytes_put_zeros(&got, 1);
		REQUIRE(!strcmp((char *)got.items, (char *)test->expected.items),
			"%.*s, in pieces of %u:\n%s", (int)test->title.size, test->title.text,
			piece, got.items);
		tw_elements_free(elements);
		ARRAY_FREE(&got);
	}
	tw_capture_free(capture);
	ARRAY_FREE(&test->trace);
	ARRAY_FREE(&test->expected);
}

static void run_file(const char *path, enum tw_protocol protocol)
{
	struct bytes file = bytes_of_file(path);
	struct reader text = reader_of(file.items, file.count);
	struct text_case test = { 0 };

	while (reader_left(&text)) {
		struct text_line line = next_line(&text), word = next_word(&line);

		if (lines_equal(word, line_of_string("=="))) {
			if (test.title.size)
				check_case(&test, protocol);
			test = (struct text_case){ line };
		} else if (lines_equal(word, line_of_string("trace"))) {
			put_digits(&test, protocol, line);
		} else if (lines_equal(word, line_of_string("expect"))) {
			bytes_put(&test.expected, line.text, line.size);
			bytes_put(&test.expected, "\n", 1);
		} else {
			REQUIRE(!word.size, "no line begins with %.*s", (int)word.size, word.text);
		}
	}
	check_case(&test, protocol);
	ARRAY_FREE(&file);
}

TEST(itm)
{
	run_file(SOURCE_DIR "/tests/records/cases/itm.txt", TW_PROTOCOL_ITM);
}

TEST(stm)
{
	run_file(SOURCE_DIR "/tests/records/cases/stm.txt", TW_PROTOCOL_STM);
}

RUN_TESTS(cmocka_unit_test(itm), cmocka_unit_test(stm))
