/* The call tree of short paths, which are written as moves between functions a to f. */
#include "analysis/calls/calls.h"
#include "formats/write/text/out.h"
#include "record/encoder/path.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <stdio.h>

/* Each function can be left in every way. Wherever execution arrives, a jump picks the way. */
static const char source[] = ".irp name, a, b, c, d, e, f\n"
			     ".type \\name, %function\n"
			     "\\name: br x0; blr x0; br x0; ret; eret; br x0\n"
			     ".size \\name, . - \\name\n"
			     ".endr\n";

enum {
	ENTRY = 0,
	CALL = 4,
	AFTER_CALL = 8,
	RETURN = 12,
	EXCEPTION_RETURN = 16,
	MIDDLE = 20,
	FUNCTION_SIZE = 24,
	BASE = 0x10000,
	INSTRUCTION_FAULT = 0x0b,
	IRQ = 0x0e,
};

static const struct tw_context context = { .security = TW_NON_SECURE, .aarch64 = true };

/* Letters past f have no code. */
static struct code_address address_in(char function, unsigned offset)
{
	return (struct code_address){ BASE + (function > 'f' ? 1 << 20 : 0) +
				      FUNCTION_SIZE * (function - 'a') + offset };
}

static void jump(struct path_encoder *path, struct code_address target)
{
	path_branch(path,
		    &(struct path_branch){ .target = target, .taken = true, .indirect = true });
}

static void leave_by(struct path_encoder *path, char here, unsigned way, struct code_address target)
{
	jump(path, address_in(here, way));
	jump(path, target);
}

/* A move is a sign and the function that it leads to. */
static void move(struct path_encoder *path, char here, char sign, char there)
{
	if (sign == '>') {
		leave_by(path, here, CALL, address_in(there, ENTRY));
	} else if (sign == '#') { /* a call that faults at once */
		leave_by(path, here, CALL, address_in('x', ENTRY));
		path_exception(path, INSTRUCTION_FAULT, address_in('x', ENTRY));
		path_enter_handler(path, address_in(there, ENTRY), NULL);
	} else if (sign == '<') {
		leave_by(path, here, RETURN, address_in(there, AFTER_CALL));
	} else if (sign == '^') {
		leave_by(path, here, EXCEPTION_RETURN, address_in(there, MIDDLE));
	} else if (sign == '=' || sign == '~') { /* a tail call, and a longjmp */
		jump(path, address_in(there, sign == '=' ? ENTRY : MIDDLE));
	} else if (sign == '?') { /* the trace goes on in the middle of it */
		jump(path, address_in(here, MIDDLE));
		path_trace_on(path, address_in(there, MIDDLE), &context);
	} else { /* an interrupt: with a traced handler, with a signal handler, or unseen */
		jump(path, address_in(here, MIDDLE));
		path_exception(path, IRQ, address_in(here, MIDDLE));
		if (sign == '!')
			path_enter_handler(path, address_in(there, ENTRY), NULL);
		else
			path_trace_on(path, address_in(there, sign == '*' ? ENTRY : MIDDLE),
				      &context);
	}
}

static struct tw_capture *capture_of(const char *program, const char *moves)
{
	struct tw_unit unit = plain_unit(TW_PROTOCOL_ETE, 0);
	struct etm_config config = etm_config_of(&unit);
	struct tw_capture *capture;
	struct path_encoder path;

	REQUIRE_OK(tw_capture_new(&capture));
	REQUIRE_OK(tw_capture_add_mapping(capture,
					  TW_OPTS(tw_mapping_opts, .path = program, .address = BASE,
						  .offset = BASE, .length = 6 * FUNCTION_SIZE)));
	add_unit(capture, &unit, 0);
	path_init(&path, &config, &(struct path_opts){ 0 });
	path_trace_on(&path, address_in(*moves, MIDDLE), &context);
	for (; moves[1]; moves += 2)
		move(&path, moves[0], moves[1], moves[2]);
	jump(&path, address_in(*moves, MIDDLE));
	path_flush(&path);
	feed_in_pieces(capture, 0, &path.packets.out, IN_ONE_PIECE);
	ARRAY_FREE(&path.packets.out);
	return capture;
}

static enum tw_status enter(void *text, const struct call *call)
{
	const char *name = call->function->name;

	bytes_put(text, name, strlen(name));
	bytes_put(text, "(", 1);
	return TW_OK;
}

static enum tw_status leave(void *tree, const struct call *call, const struct history_position *end)
{
	struct bytes *text = tree;

	(void)end;
	if (*ARRAY_LAST(text) == '(')
		text->count--;
	else if (!call->unfinished)
		bytes_put(text, ")", 1);
	return TW_OK;
}

TEST(builds_the_tree)
{
	/* An unfinished call has no closing bracket. */
	static const struct {
		const char *name;
		const char *moves;
		const char *tree;
	} rows[] = {
		{ "calls", "a>b>c<b<a>d", "a(b(c)d" },
		{ "recursion", "a>a>a<a<a>b", "a(a(a)b" },
		{ "tail calls", "a>b=c=d<a>e", "a(bcde" },
		{ "a start deep in the stack", "c>d<c<b>e<b<a>f", "a(b(c(d)e)f" },
		{ "a start deep in recursion", "a<a<a>b", "a(a(a)b" },
		{ "longjmp", "a>b>c>d~a>e", "a(b(c(d))e" },
		{ "a return past frames", "a>b>c>d<a>e", "a(b(c(d))e" },
		{ "a handler", "a>b!e>f<e^b>c", "a(b([exception: IRQ](e(f))c" },
		{ "nested handlers", "a!e!f^e^a>b", "a([exception: IRQ](e([exception: IRQ](f)))b" },
		{ "a start in a handler", "e^a>b", "a(eb" },
		{ "an unseen handler", "a>b.b>c", "a(b(c" },
		{ "a signal", "a>b*e<f.b>c", "a(b([exception: IRQ](ef)c" },
		{ "a gap within a function", "a>b?b<a>c", "a(bc" },
		{ "a gap back to a caller", "a>b>c?a>d", "a(b(c)d" },
		{ "a gap to elsewhere", "a>b?d<c<b>e", "a(b([gap](dc)e" },
		{ "gaps do not pile up", "a?b?c?d", "a([gap](bcd" },
		{ "a wild call", "a#f", "a([unmapped]([exception: instruction fault](f" },
		{ "missing code", "a>x<a>b", "a([unmapped]b" },
		{ "a callback from it", "a>x>b<x>b<x<a>c", "a([unmapped](bb)c" },
	};
	const char *program =
		build_elf("letters", "aarch64-linux-gnu", "-e 0 -Ttext=0x10000", source);

	FOR_ROWS(row, rows) {
		struct tw_capture *capture = capture_of(program, row->moves);
		struct functions functions = { 0 };
		struct tw_history *history;
		struct bytes text = { 0 };

		REQUIRE_OK(tw_history_new(capture, NULL, &history));
		REQUIRE_OK(walk_calls(
			history,
			&(struct history_interval){ 0, tw_history_stats(history)->items, 99 },
			&functions, &(struct call_visitor){ NULL, enter, leave }, &text));
		bytes_put_zeros(&text, 1);
		REQUIRE(!strcmp((char *)text.items, row->tree), "%s: %s", row->name, text.items);
		ARRAY_FREE(&text);
		functions_free(&functions);
		tw_history_free(history);
		tw_capture_free(capture);
	}
}

static enum tw_status ignore_entry(void *out, const struct call *call)
{
	(void)out, (void)call;
	return TW_OK;
}

static enum tw_status note_size(void *out, const struct call *call,
				const struct history_position *end)
{
	out_format(out, "%s %d;", call->function->name,
		   (int)(end->instructions - call->start.instructions));
	return TW_OK;
}

/* The first file is mapped below the page boundary, and the second from there on. */
TEST(splits_a_range_that_runs_on)
{
	static const struct {
		const char *first;
		const char *second;
		const char *calls;
	} rows[] = {
		{ "FN a, nop; FN b, nop", "FN c, nop; .size c, 8", "a 1;b 1;c 2;" },
		{ "FN a, nop; nop", "FN c, nop; .size c, 8", "a 1;first+0x10ffc 1;c 2;" },
		{ "nop; FN b, nop", "nop", "first+0x10ff8 1;b 1;second+0x11000 2;" },
		{ "nop; nop; nop; nop", "nop", "first+0x10ff8 2;second+0x11000 2;" },
		{ "FN a, nop; .size a, 16; nop; nop; nop", "FN c, nop; .size c, 8", "a 2;c 2;" },
	};
	static const char macro[] = ".macro FN name, code\n.type \\name, %function\n"
				    "\\name: \\code\n.size \\name, 4\n.endm\n";

	FOR_ROWS(row, rows) {
		struct tw_unit unit = plain_unit(TW_PROTOCOL_ETE, 0);
		struct etm_config config = etm_config_of(&unit);
		struct functions functions = { 0 };
		struct tw_capture *capture;
		struct tw_history *history;
		struct path_encoder path;
		struct bytes text = { 0 };
		struct out out;
		char code[256];

		REQUIRE_OK(tw_capture_new(&capture));
		snprintf(code, sizeof(code), "%s.zero 0xff8\n%s", macro, row->first);
		REQUIRE_OK(tw_capture_add_mapping(
			capture, TW_OPTS(tw_mapping_opts,
					 .path = build_elf("first", "aarch64-linux-gnu",
							   "-e 0 -Ttext=0x10000", code),
					 .address = BASE, .offset = BASE, .length = 0x1000)));
		snprintf(code, sizeof(code), "%s%s; ret", macro, row->second);
		REQUIRE_OK(tw_capture_add_mapping(
			capture,
			TW_OPTS(tw_mapping_opts,
				.path = build_elf("second", "aarch64-linux-gnu",
						  "-e 0 -Ttext=0x11000", code),
				.address = BASE + 0x1000, .offset = 0x1000, .length = 0x1000)));
		add_unit(capture, &unit, 0);
		path_init(&path, &config, &(struct path_opts){ 0 });
		path_trace_on(&path, (struct code_address){ BASE + 0xff8 }, &context);
		jump(&path, (struct code_address){ BASE + 0xff8 });
		path_flush(&path);
		feed_in_pieces(capture, 0, &path.packets.out, IN_ONE_PIECE);
		out_to_memory(&out, &text);
		REQUIRE_OK(tw_history_new(capture, NULL, &history));
		REQUIRE_OK(walk_calls(
			history,
			&(struct history_interval){ 0, tw_history_stats(history)->items, 99 },
			&functions, &(struct call_visitor){ NULL, ignore_entry, note_size }, &out));
		out_char(&out, '\0');
		assert_true(out_flush(&out));
		assert_string_equal((char *)text.items, row->calls);
		ARRAY_FREE(&text);
		ARRAY_FREE(&path.packets.out);
		functions_free(&functions);
		tw_history_free(history);
		tw_capture_free(capture);
	}
}

RUN_TESTS(cmocka_unit_test(builds_the_tree), cmocka_unit_test(splits_a_range_that_runs_on))
