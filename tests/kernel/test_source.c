/* The DWARF of a module is not relocated, and all its sections begin at 0. */
#include "analysis/source/inline_stack.h"
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#define GCC   "aarch64-linux-gnu-gcc -g -O2 -c m.c -o m.ko "
#define CLANG "clang-19 -g -O2 -c m.c -o m.ko --target="

/* Function fN lies on line N. */
static const char source[] =
	"int f1(int n) { return n + 1; }\n"
	"int f2(int n) { return n * n; }\n"
	"__attribute__((section(\".init.text\"))) int f3(int n) { return -n; }\n"
	"__attribute__((section(\".exit.text\"))) int f4(int n) { return ~n; }\n";

TEST(each_function_has_its_line)
{
	static const char *const commands[] = {
		GCC,
		GCC "-gz -ffunction-sections",
		GCC "-gdwarf-4 && xz m.ko && mv m.ko.xz m.ko",
		GCC
		"&& llvm-objcopy-19 --only-keep-debug m.ko m.debug && llvm-objcopy-19 -g --add-gnu-debuglink=m.debug m.ko",
		CLANG "aarch64-linux-gnu",
		CLANG "armv7a-linux-gnueabi",
	};

	scratch_file("m.c", source, strlen(source));
	FOR_ROWS(command, commands) {
		struct tw_binary *binary = binary_new(scratch_path("m.ko"));
		struct source_lines lines = { 0 };
		const struct tw_symbol *symbol;
		struct inline_stack stack;
		size_t count = 0;

		run_in_scratch("%s", *command);
		for (; (symbol = binary_symbol_at(binary, count)); count++) {
			REQUIRE_OK(inline_stack_find(&lines, binary, symbol->address, &stack));
			REQUIRE(stack.innermost.function, "%s: no DWARF for %s", *command,
				symbol->name);
			assert_string_equal(stack.innermost.function->name, symbol->name);
			assert_int_equal(stack.innermost.at.line, symbol->name[1] - '0');
		}
		assert_int_equal(count, 4);
		source_lines_free(&lines);
		binary_release(binary);
	}
}

RUN_TESTS(cmocka_unit_test(each_function_has_its_line))
