#include "tests/support/toolchain.h"

#include "base/store.h"
#include "tests/support/test.h"

#include <stdio.h>

void run_in_scratch(const char *format, ...)
{
	char command[4096];
	int length = snprintf(command, sizeof(command), "set -e; cd %s; ", scratch_path(""));
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command + length, sizeof(command) - length, format, arguments);
	va_end(arguments);
	REQUIRE(!system(command), "failed: %s", command);
}

const char *build_elf(const char *name, const char *target, const char *flags, const char *source)
{
	const char *path = scratch_file(name, NULL, 0);

	scratch_file("built.s", source, strlen(source));
	run_in_scratch("llvm-mc-19 -g -triple=%s -filetype=obj built.s -o %s", target,
		       flags ? "built.o" : path);
	if (flags)
		run_in_scratch("ld.lld-19 %s built.o -o %s", flags, path);
	return path;
}

struct bytes bytes_of_file(const char *path)
{
	struct bytes bytes = { 0 };
	struct store store;

	REQUIRE_OK(store_open(&store, path, NULL));
	bytes_put_zeros(&bytes, store.size);
	REQUIRE(!bytes.failed, "out of memory");
	REQUIRE_OK(store_read(&store, 0, bytes.items, bytes.count));
	store_close(&store);
	return bytes;
}
