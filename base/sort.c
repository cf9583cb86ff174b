#include "base/sort.h"

#include "base/pages.h"

#include <stdlib.h>

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
	/* Below this, clearing the digits' counts costs more than comparing. */
	MIN_RADIX_COUNT = 256,
	/* Up to this, a call of qsort() costs more than the sorting. */
	MAX_INSERTION_COUNT = 12,
};

struct items {
	uint8_t *bytes;
	size_t count;
	size_t size; /* of one */
};

static uint8_t *item_at(struct items items, size_t index)
{
	return items.bytes + index * items.size;
}

static uint64_t word_at(struct items items, size_t index)
{
	uint64_t word;

	memcpy(&word, item_at(items, index), sizeof(word));
	return word;
}

/* By words, because a call of memcpy() for each item would cost more than the rest. */
static void copy_item(uint8_t *to, const uint8_t *from, size_t size)
{
	size_t at = 0;

	for (; at + 2 * sizeof(uint64_t) <= size; at += 2 * sizeof(uint64_t))
		memcpy(to + at, from + at, 2 * sizeof(uint64_t));
	if (at < size)
		memcpy(to + at, from + at, sizeof(uint64_t));
}

/* Copies the items over in the order of one digit, keeping the order of equals. */
static void sort_by_digit(struct items from, struct items to, unsigned shift)
{
	size_t places[DIGITS] = { 0 };
	size_t place = 0;

	for (size_t i = 0; i < from.count; i++)
		places[(word_at(from, i) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		place += places[digit];
		places[digit] = place - places[digit];
	}
	for (size_t i = 0; i < from.count; i++)
		copy_item(item_at(to, places[(word_at(from, i) >> shift) % DIGITS]++),
			  item_at(from, i), from.size);
}

/* Sorts by the first words, into the one array or the other, and returns that. */
static struct items radix_sort(struct items items, struct items spare)
{
	uint64_t varying = 0;

	for (size_t i = 1; i < items.count; i++)
		varying |= word_at(items, i - 1) ^ word_at(items, i);
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct items sorted = spare;

		sort_by_digit(items, spare, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		spare = items;
		items = sorted;
	}
	return items;
}

/* Merges sorted items from elsewhere with the sorted ones that follow their place in all. */
static void merge(struct items all, struct items head)
{
	size_t from_tail = head.count;
	uint8_t *to = all.bytes;

	for (size_t from_head = 0; from_head < head.count; from_head++, to += all.size) {
		size_t end = from_tail;

		while (end < all.count && word_at(all, end) < word_at(head, from_head))
			end++;
		memmove(to, item_at(all, from_tail), (end - from_tail) * all.size);
		to += (end - from_tail) * all.size;
		from_tail = end;
		copy_item(to, item_at(head, from_head), all.size);
	}
}

static size_t sorted_tail_start(struct items items)
{
	size_t start = items.count - 1;

	while (start && word_at(items, start - 1) <= word_at(items, start))
		start--;
	return start;
}

/*
 * Sorts only what comes before the sorted tail: arrays often grow by being appended a sorted one.
 */
static bool sort_by_word(struct items items)
{
	struct items head = { items.bytes, sorted_tail_start(items), items.size };
	struct items spare = head;

	if (!head.count)
		return true;
	spare.bytes = pages_alloc(head.count * head.size);
	if (!spare.bytes)
		return false;
	if (!sorted_tail_start(head) || radix_sort(head, spare).bytes != spare.bytes)
		memcpy(spare.bytes, head.bytes, head.count * head.size);
	merge(items, spare);
	free(spare.bytes);
	return true;
}

static void sort_by_comparing(struct items items, int (*compare)(const void *, const void *))
{
	uint8_t held[SORT_MAX_ITEM_SIZE];

	if (items.count > MAX_INSERTION_COUNT) {
		qsort(items.bytes, items.count, items.size, compare);
		return;
	}
	for (size_t i = 1; i < items.count; i++) {
		size_t place = i;

		copy_item(held, item_at(items, i), items.size);
		for (; place && compare(item_at(items, place - 1), held) > 0; place--)
			copy_item(item_at(items, place), item_at(items, place - 1), items.size);
		copy_item(item_at(items, place), held, items.size);
	}
}

bool sort_by_first_word(void *array, size_t count, size_t item_size,
			int (*compare)(const void *, const void *))
{
	struct items items = { array, count, item_size };

	if (count < MIN_RADIX_COUNT && compare) {
		sort_by_comparing(items, compare);
		return true;
	}
	if (count && !sort_by_word(items))
		return false;
	for (size_t first = 0, end = 1; compare && first < count; first = end++) {
		while (end < count && word_at(items, end) == word_at(items, first))
			end++;
		if (end - first > 1)
			sort_by_comparing(
				(struct items){ item_at(items, first), end - first, item_size },
				compare);
	}
	return true;
}

void sort_first(void *array, size_t count, size_t item_size, size_t wanted,
		int (*compare)(const void *, const void *))
{
	uint8_t *bytes = array;
	const uint8_t *worst = NULL; /* of the best so far */
	size_t kept = 0;

	if (!count || !wanted)
		return;
	for (size_t i = 0; i < count; i++) {
		if (worst && compare(bytes + i * item_size, worst) >= 0)
			continue;
		memmove(bytes + kept++ * item_size, bytes + i * item_size, item_size);
		if (kept / 2 == wanted) {
			qsort(array, kept, item_size, compare);
			kept = wanted;
			worst = bytes + (wanted - 1) * item_size;
		}
	}
	qsort(array, kept, item_size, compare);
}
