#include "analysis/source/demangle.h"
#include "analysis/source/lines.h"
#include "analysis/source/text.h"
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(demangles)
{
	static const struct {
		const char *symbol, *whole, *brief;
	} rows[] = {
		{ "main", "main", "main" },
		{ "_ZN2ns1fEi", "ns::f(int)", "ns::f" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt", "operator new@plt" },
		{ "_Z1fv.cold", "f() [clone .cold]", "f" },
		{ "_Z3maxIiET_S0_", "int max<int>(int)", "max<int>" },
		{ "_Z9short", "_Z9short", "_Z9short" },
		{ "", "", "" },
	};
	struct demangled room;

	FOR_ROWS(row, rows) {
		assert_string_equal(demangle(row->symbol, &room), row->whole);
		assert_string_equal(demangle_briefly(row->symbol, &room), row->brief);
	}
}

#define LONG "a_name_that_is_long_enough_for_the_whole_to_be_more_than_a_table_can_show"

TEST(abridges_long_names)
{
	static const struct {
		const char *name, *want;
	} rows[] = {
		{ "std::vector<long>::at", "std::vector<long>::at" },
		{ LONG, LONG },
		{ "A<B<" LONG "> >::f<T>(C<long>)", "A<...>::f<T>(C<...>)" },
		{ "operator<< <" LONG ">(A<long>&)", "operator<< <...>(A<...>&)" },
		{ "A<" LONG ">::operator<(B<long>)", "A<...>::operator<(B<...>)" },
		{ "f<&" LONG "::operator< >", "f<...>" },
	};
	struct demangled room;

	FOR_ROWS(row, rows)
		assert_string_equal(abridge(row->name, &room), row->want);
}

TEST(leaves_huge_names_mangled)
{
	char symbol[100000] = "_Z1f1AIiE";
	struct demangled room;

	/* Each parameter names the one before it twice. */
	for (const char *id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
		snprintf(strchr(symbol, '\0'), 16, "S_IS%c_S%c_E", *id, *id);
	assert_ptr_equal(demangle(symbol, &room), symbol);
	symbol[strlen("_Z1f1AIiES_IS0_S0_E")] = '\0';
	assert_string_equal(demangle(symbol, &room), "f(A<int>, A<A<int>, A<int> >)");

	memset(symbol + strlen("_Z1f"), 'P', sizeof(symbol) - strlen("_Z1f") - 1);
	assert_ptr_equal(demangle(symbol, &room), symbol);
}

TEST(tidies_paths_and_keeps_each_once)
{
	static const struct {
		const char *folder, *name, *want;
	} rows[] = {
		{ "/a/b", "c.c", "/a/b/c.c" },	    { "/a/b", "./../x//c.c", "/a/x/c.c" },
		{ "/a", "/usr/../../c.c", "/c.c" }, { "./lib", "./lib/c.c", "lib/c.c" },
		{ "./lib", "../s/c.c", "s/c.c" },   { NULL, "../../a/../c.c", "../../c.c" },
		{ "", "..a/.b/c..", "..a/.b/c.." },
	};
	struct string_set paths = { 0 };

	FOR_ROWS(row, rows) {
		const char *path = source_paths_add(&paths, row->folder, row->name);

		assert_string_equal(path, row->want);
		assert_ptr_equal(source_paths_add(&paths, NULL, row->want), path);
	}
	string_set_free(&paths);
}

TEST(reads_lines_of_text)
{
	static const char content[] = "\xef\xbb\xbfone\r\n\ntwo\rthree";
	static const char *const lines[] = { NULL, "one", "", "two", "three", NULL };
	const char *path = scratch_file("a.c", content, strlen(content));
	const char *unreadable[] = { scratch_path("absent"), scratch_path("fifo"), scratch_path(""),
				     scratch_file("huge.c", "x", 1) };
	struct source_texts texts = { 0 };
	const char *text;

	for (uint32_t i = 0; i < ARRAY_SIZE(lines); i++) {
		REQUIRE_OK(source_texts_line(&texts, path, i, &text));
		REQUIRE(lines[i] ? text && !strcmp(text, lines[i]) : !text, "line %u", i);
	}
	REQUIRE_OK(mkfifo(unreadable[1], 0600));
	REQUIRE_OK(truncate(unreadable[3], SOURCE_FILE_LIMIT + 1));
	FOR_ROWS(row, unreadable) {
		REQUIRE_OK(source_texts_line(&texts, *row, 1, &text));
		assert_null(text);
	}
	source_texts_free(&texts);
}

static enum tw_status note_line(void *context, const struct source_line *line)
{
	*(uint64_t *)context |= BIT(MIN(line->number, 63));
	return TW_OK;
}

static void check_lines(const struct tw_binary *binary, bool has_lines)
{
	struct source_lines lines = { 0 };
	struct source_line line;
	uint64_t address;
	uint64_t seen = 0;

	assert_true(binary_symbol_value(binary, "_start", &address));
	address &= ~BIT(0); /* which marks Thumb code */
	REQUIRE_OK(source_lines_find(&lines, binary, address, &line));
	if (has_lines) {
		assert_string_equal(line.file, scratch_path("lines.c"));
		assert_int_equal(line.number, 3);
		assert_int_equal(line.start, address);
	} else {
		assert_null(line.file);
	}
	REQUIRE_OK(source_lines_find(&lines, binary, 0, &line));
	assert_null(line.file);
	REQUIRE_OK(source_lines_walk(&lines, binary, note_line, &seen));
	assert_int_equal(seen, has_lines ? BIT(1) | BIT(3) | BIT(4) : 0);
	source_lines_free(&lines);
}

TEST(finds_lines_in_what_compilers_write)
{
	static const char source[] = "int used(void) { return 1; }\n"
				     "int discarded(void) { return 2; }\n"
				     "int _start(void) {\n"
				     "	return used(); }\n";
	static const struct {
		const char *compiler;
		unsigned version;
	} rows[] = {
		{ "aarch64-linux-gnu-gcc -gdwarf-4", 4 },
		{ "aarch64-linux-gnu-gcc -gdwarf-5 -gz", 5 },
		{ "aarch64-linux-gnu-gcc -gdwarf-5 -gsplit-dwarf", 5 },
		{ "aarch64-linux-gnu-gcc", 0 },
		{ "aarch64-linux-gnu-gcc -g -Wl,--compress-debug-sections=zstd", 5 },
		{ "clang-19 --target=aarch64_be-none-elf -fuse-ld=lld -g -gz=zstd", 5 },
		{ "clang-19 --target=thumbv7m-none-eabi -fuse-ld=lld -fno-unwind-tables -g -gz=zstd",
		  5 },
		{ "clang-19 --target=aarch64-linux-gnu -fuse-ld=lld -gdwarf-5", 5 },
		{ "clang-19 --target=thumbv7m-none-eabi -fuse-ld=lld -fno-unwind-tables -gdwarf-3",
		  3 },
	};

	scratch_file("lines.c", source, strlen(source));
	FOR_ROWS(row, rows) {
		run_in_scratch("%s -nostdlib -static -ffunction-sections -Wl,--gc-sections "
			       "lines.c -o lines",
			       row->compiler);

		struct tw_binary *binary = binary_new(scratch_path("lines"));

		assert_int_equal(source_has_dwarf(binary), row->version != 0);
		check_lines(binary, row->version);
		binary_release(binary);
	}
}

TEST(gives_the_lines_under_discarded_code)
{
	static const char *const compilers[] = {
		"aarch64-linux-gnu-gcc -pie -gdwarf-5",
		"aarch64-linux-gnu-gcc -pie -gdwarf-4 -gz",
		"clang-19 --target=aarch64_be-none-elf -fuse-ld=lld -Wl,-Ttext=0x200 -g -gdwarf64",
		"clang-19 --target=thumbv7m-none-eabi -fuse-ld=lld -Wl,-Ttext=0x200 -g -gz=zstd",
	};

	run_in_scratch(
		"{ echo 'volatile int v; void _start(void) { for (;;) v++; } void gone(void) {';"
		"yes 'v++;' | head -n 300; echo '}'; } >gone.c");
	FOR_ROWS(compiler, compilers) {
		run_in_scratch("%s -nostdlib -fno-unwind-tables -ffunction-sections "
			       "-Wl,--gc-sections gone.c -o gone",
			       *compiler);

		struct tw_binary *binary = binary_new(scratch_path("gone"));
		struct source_lines lines = { 0 };
		uint64_t seen = 0;

		REQUIRE_OK(source_lines_walk(&lines, binary, note_line, &seen));
		assert_int_equal(seen, BIT(1));
		source_lines_free(&lines);
		binary_release(binary);
	}
}

RUN_TESTS(cmocka_unit_test(gives_the_lines_under_discarded_code), cmocka_unit_test(demangles),
	  cmocka_unit_test(abridges_long_names), cmocka_unit_test(leaves_huge_names_mangled),
	  cmocka_unit_test(tidies_paths_and_keeps_each_once), cmocka_unit_test(reads_lines_of_text),
	  cmocka_unit_test(finds_lines_in_what_compilers_write))
