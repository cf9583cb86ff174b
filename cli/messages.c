#include "cli/messages.h"

#include "base/status.h"
#include "formats/write/text/escape.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
	MAX_MESSAGE_SIZE = 4096,
	MAX_LIST_ITEMS = 16,
	MAX_WORD_SIZE = 32, /* no option or command is longer */
	MIN_PREFIX_SIZE = 3,
};

void say(const char *format, ...)
{
	FORMAT_INTO(message, MAX_MESSAGE_SIZE, format);
	struct out out;

	out_to_fd(&out, STDERR_FILENO);
	out_text(&out, "tracewalk: ");
	out_safe(&out, message);
	out_char(&out, '\n');
	out_flush(&out);
}

__attribute__((format(printf, 2, 0))) static void append(struct phrase *phrase, const char *format,
							 va_list arguments)
{
	char *end = phrase->text + phrase->size;

	vsnprintf(end, sizeof(phrase->text) - phrase->size, format, arguments);
	phrase->size += strlen(end);
}

void phrase_add(struct phrase *phrase, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append(phrase, format, arguments);
	va_end(arguments);
}

void phrase_add_item(struct phrase *list, const char *format, ...)
{
	va_list arguments;

	if (++list->items > MAX_LIST_ITEMS)
		return;
	if (list->items > 1)
		phrase_add(list, ", ");
	va_start(arguments, format);
	append(list, format, arguments);
	va_end(arguments);
}

const char *phrase_end_list(struct phrase *list)
{
	if (list->items > MAX_LIST_ITEMS)
		phrase_add(list, " and %zu more", list->items - MAX_LIST_ITEMS);
	return list->items ? list->text : "none";
}

/* How many letters must be added, dropped, changed or swapped. Letter case is free. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	size_t cost[MAX_WORD_SIZE + 1][MAX_WORD_SIZE + 1];

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}

			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			size_t least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			least = MIN(least, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_size][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	const char *word = suggestion->word;
	size_t size = strnlen(word, MAX_WORD_SIZE);
	size_t distance = edit_distance(word, size, candidate, strnlen(candidate, MAX_WORD_SIZE));

	if (size >= MIN_PREFIX_SIZE && strncmp(word, candidate, size) == 0)
		distance = MIN(distance, 1);
	if (distance <= (size + 1) / 3 && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
