/* What every harness includes: its entry point, its checks, and inputs that have several parts. */
#ifndef FUZZ_SUPPORT_HARNESS_H
#define FUZZ_SUPPORT_HARNESS_H

#include "base/array.h"
#include "base/reader.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What that returns for an input that is not to be kept in the corpus. */
#define INPUT_REJECTED (-1)

#define CHECK(condition)                                                                        \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

#define CHECK_OK(call) CHECK((call) == 0)

/* Ends each part. Unlike a length, a mark survives the insertion and removal of bytes. */
#define PART_MARK "\n-8<-\n"

static inline struct reader next_part(struct reader *input)
{
	size_t left = reader_left(input);
	const uint8_t *start = input->data + input->at;
	const uint8_t *mark = memmem(start, left, PART_MARK, strlen(PART_MARK));
	struct reader part = reader_part(input, mark ? (size_t)(mark - start) : left);

	reader_bytes(input, strlen(PART_MARK));
	return part;
}

/* Takes all that is left. */
static inline struct reader rest_of(struct reader *input)
{
	return reader_part(input, reader_left(input));
}

#endif
