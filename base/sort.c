#include "base/sort.h"

#include "base/pages.h"

#include <stdlib.h>

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
	/* Below this, clearing the digits' counts costs more than comparing. */
	MIN_RADIX_COUNT = 256,
};

static uint64_t word_at(const uint8_t *items, size_t index, size_t item_size)
{
	uint64_t word;

	memcpy(&word, items + index * item_size, sizeof(word));
	return word;
}

/* Copies the items over in the order of one digit, keeping the order of equals. */
static void sort_by_digit(const uint8_t *from, uint8_t *to, size_t count, size_t item_size,
			  unsigned shift)
{
	size_t places[DIGITS] = { 0 };
	size_t place = 0;

	for (size_t i = 0; i < count; i++)
		places[(word_at(from, i, item_size) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		place += places[digit];
		places[digit] = place - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		memcpy(to + places[(word_at(from, i, item_size) >> shift) % DIGITS]++ * item_size,
		       from + i * item_size, item_size);
}

/* varying has the bits in which the words differ. */
static bool sort_by_word(uint8_t *items, size_t count, size_t item_size, uint64_t varying)
{
	uint8_t *spare = pages_alloc(count * item_size);
	uint8_t *from = items;
	uint8_t *to = spare;

	if (!spare)
		return false;
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		uint8_t *sorted = to;

		sort_by_digit(from, to, count, item_size, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	free(spare);
	return true;
}

bool sort_by_first_word(void *items, size_t count, size_t item_size,
			int (*compare)(const void *, const void *))
{
	uint8_t *bytes = items;
	uint64_t varying = 0;
	bool in_order = true;

	if (count < MIN_RADIX_COUNT) {
		if (count)
			qsort(items, count, item_size, compare);
		return true;
	}
	for (size_t i = 1; i < count; i++) {
		uint64_t previous = word_at(bytes, i - 1, item_size);

		varying |= previous ^ word_at(bytes, i, item_size);
		in_order &= previous <= word_at(bytes, i, item_size);
	}
	if (!in_order && !sort_by_word(bytes, count, item_size, varying))
		return false;
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count &&
		       word_at(bytes, end, item_size) == word_at(bytes, first, item_size))
			end++;
		if (end - first > 1)
			qsort(bytes + first * item_size, end - first, item_size, compare);
	}
	return true;
}

void sort_first(void *items, size_t count, size_t item_size, size_t wanted,
		int (*compare)(const void *, const void *))
{
	uint8_t *bytes = items;
	const uint8_t *worst = NULL; /* of the best so far */
	size_t kept = 0;

	if (!count || !wanted)
		return;
	for (size_t i = 0; i < count; i++) {
		if (worst && compare(bytes + i * item_size, worst) >= 0)
			continue;
		memmove(bytes + kept++ * item_size, bytes + i * item_size, item_size);
		if (kept / 2 == wanted) {
			qsort(items, kept, item_size, compare);
			kept = wanted;
			worst = bytes + (wanted - 1) * item_size;
		}
	}
	qsort(items, kept, item_size, compare);
}
