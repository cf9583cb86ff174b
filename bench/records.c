/* bench-records itm|stm BYTES: prints about so much emulated trace of random events. */
#include "tests/support/record_trace.h"

#include <err.h>
#include <stdio.h>

enum {
	PIECE_SIZE = 64 << 10 /* each begins with a sync */
};

int main(int argc, char **argv)
{
	if (argc != 3 || (strcmp(argv[1], "itm") != 0 && strcmp(argv[1], "stm") != 0))
		errx(2, "usage: bench-records itm|stm BYTES");

	const enum tw_protocol protocol =
		strcmp(argv[1], "itm") ? TW_PROTOCOL_STM : TW_PROTOCOL_ITM;
	const uint64_t size = strtoull(argv[2], NULL, 10);

	for (uint64_t at = 0; at < size; at += PIECE_SIZE) {
		struct record_trace trace = record_trace_make(protocol, at, PIECE_SIZE);

		if (fwrite(trace.bytes.items, trace.bytes.count, 1, stdout) != 1)
			err(EXIT_FAILURE, "standard output");
		record_trace_free(&trace);
	}
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
