/* Holds the inline stack of every address of a program against llvm-symbolizer's. */
#include "analysis/source/inline_stack.h"
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>
#include <stdio.h>

#define GCC   "aarch64-linux-gnu-gcc "
#define CLANG "clang-19 -fuse-ld=lld -fdebug-info-for-profiling --target="

static const char header[] = "extern volatile int sink;\n"
			     "void far(int);\n"
			     "namespace space {\n"
			     "struct Box { void put(int); };\n"
			     "inline void Box::put(int value)\n"
			     "{\n"
			     "	if (value & 1) sink = value; else sink += 2;\n"
			     "}\n"
			     "template <int N> inline void repeat(Box box)\n"
			     "{\n"
			     "	for (int i = 0; i < sink; i++) box.put(i + N);\n"
			     "}\n"
			     "__attribute__((noinline)) inline void shared() { repeat<3>({}); }\n"
			     "}\n";
static const char first[] = "#include \"box.h\"\n"
			    "void unused() { space::repeat<7>({}); }\n"
			    "extern \"C\" void _start()\n"
			    "{\n"
			    "	auto twice = [](int n) { far(n); space::repeat<1>({}); };\n"
			    "	twice(sink); if (sink) twice(2);\n"
			    "	space::shared();\n"
			    "}\n";
static const char second[] = "#include \"box.h\"\n"
			     "volatile int sink;\n"
			     "void far(int n) { space::Box().put(n); space::shared(); }\n";

static void print_stack(FILE *file, struct source_lines *lines, const struct tw_binary *binary,
			uint64_t address)
{
	struct inline_stack stack, last;

	REQUIRE_OK(inline_stack_find(lines, binary, address, &stack));
	REQUIRE_OK(inline_stack_find(lines, binary, stack.end - 1, &last));
	assert_true(stack.end > address);
	assert_memory_equal(&stack.innermost, &last.innermost, sizeof(last.innermost));
	fprintf(file, "0x%" PRIx64, address);
	for (struct inline_frame frame = stack.innermost; frame.function;
	     frame = inline_frame_caller(frame)) {
		assert_non_null(frame.function->name);
		assert_true(frame.function->caller || frame.function == inline_stack_root(&stack));
		fprintf(file, " %s@%" PRIu32 " %s:%" PRIu32 ".%" PRIu32,
			instance_name(frame.function), frame.function->declared.line,
			frame.at.line ? basename(frame.at.file) : "", frame.at.line,
			frame.at.discriminator);
	}
	fputc('\n', file);
}

/* Backwards, to show that the order does not matter. */
static void print_stacks(const char *program)
{
	struct tw_binary *binary = binary_new(scratch_path(program));
	FILE *file = fopen(scratch_path("ours"), "w");
	struct source_lines lines = { 0 };
	const struct tw_symbol *symbol;

	REQUIRE(file, "cannot write");
	for (size_t i = 0; (symbol = binary_symbol_at(binary, i)); i++)
		for (uint64_t at = symbol->size; at; at -= 2)
			print_stack(file, &lines, binary, symbol->address + at - 2);
	fclose(file);
	source_lines_free(&lines);
	binary_release(binary);
}

TEST(agrees_with_llvm_symbolizer)
{
	static const struct {
		const char *compiler, *then;
	} rows[] = {
		{ GCC "-gdwarf-4", "cp whole program" },
		{ GCC "-gdwarf-5 -flto", "cp whole program" },
		{ GCC "-gdwarf-5 -gsplit-dwarf", "cp whole program" },
		{ GCC "-gdwarf-4 -gsplit-dwarf", "cp whole program" },
		{ CLANG "aarch64-linux-gnu -gdwarf-4 -flto", "cp whole program" },
		{ CLANG "aarch64-linux-gnu -gdwarf-5 -flto=thin", "cp whole program" },
		{ CLANG "aarch64-linux-gnu -gdwarf-5 -gsplit-dwarf", "cp whole program" },
		{ CLANG "thumbv7m-none-eabi -gdwarf-5",
		  "llvm-objcopy-19 --only-keep-debug whole program.debug;"
		  "llvm-objcopy-19 -S --add-gnu-debuglink=program.debug whole program" },
	};

	scratch_file("box.h", header, strlen(header));
	scratch_file("first.cc", first, strlen(first));
	scratch_file("second.cc", second, strlen(second));
	FOR_ROWS(row, rows) {
		run_in_scratch("%s -O2 -nostdlib -static -fno-exceptions -ffunction-sections "
			       "-Wl,--gc-sections first.cc second.cc -o whole; %s",
			       row->compiler, row->then);
		print_stacks("program");
		/* Unlike llvm-symbolizer, this name takes no function from the symbol table. */
		run_in_scratch(
			"cut -d' ' -f1 ours | llvm-addr2line-19 -fie whole --output-style=JSON | "
			"jq -r '[.Address, (.Symbol[] | \"\\(.FunctionName)@\\(.StartLine) "
			"\\(if .Line > 0 then .FileName | sub(\".*/\"; \"\") else \"\" end):"
			"\\(.Line).\\(.Discriminator)\")] | join(\" \")' | diff ours -;"
			"grep -q '3putEi@5 box.h:7.[0-9]* .*repeat.*@9 box.h:11.* _start@3 first.cc:6' "
			"ours");
	}
}

RUN_TESTS(cmocka_unit_test(agrees_with_llvm_symbolizer))
