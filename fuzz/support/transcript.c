#include "fuzz/support/transcript.h"

#include <inttypes.h>

void transcript_add(struct transcript *transcript, uint8_t id, const struct row *row)
{
	if (transcript)
		CHECK(ARRAY_PUSH(&transcript->by_id[id % ARRAY_SIZE(transcript->by_id)], *row));
}

static void print_rows(const char *side, const struct row *rows, size_t count, size_t at)
{
	for (size_t i = at - MIN(at, 2); i < MIN(count, at + 3); i++) {
		fprintf(stderr, "%s %c %s", side, i == at ? '>' : ' ', rows[i].what);
		for (size_t k = 0; k < ARRAY_SIZE(rows[i].values); k++)
			fprintf(stderr, " %" PRIx64, rows[i].values[k]);
		fputc('\n', stderr);
	}
}

void transcript_free(struct transcript *transcript)
{
	for (size_t id = 0; id < ARRAY_SIZE(transcript->by_id); id++)
		ARRAY_FREE(&transcript->by_id[id]);
}

void check_alike(const struct transcript *a, const struct transcript *b)
{
	for (size_t id = 0; id < ARRAY_SIZE(a->by_id); id++) {
		const struct row *first = a->by_id[id].items, *second = b->by_id[id].items;
		size_t first_count = a->by_id[id].count, second_count = b->by_id[id].count;
		size_t at = 0;

		while (at < MIN(first_count, second_count) &&
		       !memcmp(&first[at], &second[at], sizeof(*first)))
			at++;
		if (at < MAX(first_count, second_count)) {
			print_rows("first ", first, first_count, at);
			print_rows("second", second, second_count, at);
		}
		CHECK(at == first_count && at == second_count);
	}
}

void check_equal(struct transcript *a, struct transcript *b)
{
	check_alike(a, b);
	transcript_free(a);
	transcript_free(b);
}
