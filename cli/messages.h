/* What the command says on standard error, and how it ends. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "base/status.h"

enum exit_status {
	EXIT_DONE = 0, /* losses included */
	EXIT_FAILED = 1,
	EXIT_USAGE = 2,
};

/* One line, after the program's name. It is escaped, so it may quote the input. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Says it, and gives false. */
#define REFUSE(...) (say(__VA_ARGS__), false)

/* A part of a message, being put together. What does not fit is cut. All zeros is an empty one. */
struct phrase {
	char text[2048];
	size_t size;
	size_t items;
};

PRINTF_LIKE(2) void phrase_add(struct phrase *phrase, const char *format, ...);

/* Adds to a list with commas, of which only the start is kept. */
PRINTF_LIKE(2) void phrase_add_item(struct phrase *list, const char *format, ...);

/* The list's text, with the number of items left out; "none" if it is empty. Call it once. */
const char *phrase_end_list(struct phrase *list);

/* Finds the known word that a mistyped one is closest to. Set word, and offer each candidate. */
struct suggestion {
	const char *word;
	const char *best; /* NULL: none is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
