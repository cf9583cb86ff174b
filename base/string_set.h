/* Strings, each kept once, so that equal strings are equal pointers. All zeros is an empty set. */
#ifndef BASE_STRING_SET_H
#define BASE_STRING_SET_H

#include "base/table.h"

struct string_set {
	struct table numbers; /* of a string: 1 + its index */
	ARRAY(char *) texts;
};

/* Gives the set's copy. NULL if memory ran out. */
const char *string_set_add(struct string_set *set, const char *text);
/* The same for a string from malloc(), which it frees. NULL for NULL. */
const char *string_set_take(struct string_set *set, char *text);

void string_set_free(struct string_set *set);

#endif
