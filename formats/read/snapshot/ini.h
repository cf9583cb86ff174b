/* One of a snapshot's .ini files, in memory. Sections and keys match in any letter case. */
#ifndef FORMATS_READ_SNAPSHOT_INI_H
#define FORMATS_READ_SNAPSHOT_INI_H

#include "base/store.h"

struct ini_entry {
	char *key;
	char *value; /* without the quotes around it */
	unsigned line;
};

/* A name that repeats begins a new section. */
struct ini_section {
	char *name;
	unsigned line;
	ARRAY(struct ini_entry) entries;
};

struct ini {
	char *path;
	char *text; /* which the names, keys and values are cut from */
	uint64_t size;
	unsigned bad_line; /* the first that was left out because it has no meaning; 0: none */
	ARRAY(struct ini_section) sections;
};

/* Fails with a message about a line of the file. */
#define INI_FAIL(error, ini, line, format, ...) \
	FAIL(error, TW_EFORMAT, "%s:%u: " format, (ini)->path, line, ##__VA_ARGS__)

/* Call ini_free() afterwards, also when it fails. */
MUST_CHECK enum tw_status ini_load(struct ini *ini, const char *path, struct tw_error *error);
void ini_free(struct ini *ini);

bool ini_is(const struct ini_section *section, const char *name);

/* *entry is NULL if the key is absent or empty. A key with two different values is an error. */
MUST_CHECK enum tw_status ini_get(const struct ini *ini, const struct ini_section *section,
				  const char *key, const struct ini_entry **entry,
				  struct tw_error *error);

/* The same, but the key must be there. */
MUST_CHECK enum tw_status ini_need(const struct ini *ini, const struct ini_section *section,
				   const char *key, const struct ini_entry **entry,
				   struct tw_error *error);

/* The first section of a name, which must be there. */
MUST_CHECK enum tw_status ini_need_section(const struct ini *ini, const char *name,
					   const struct ini_section **section,
					   struct tw_error *error);

/* A number as C writes it, up to max. A NULL entry gives 0. */
MUST_CHECK enum tw_status ini_number(const struct ini *ini, const struct ini_entry *entry,
				     uint64_t max, uint64_t *number, struct tw_error *error);

/* Cuts the next item that is not empty off a list with commas. NULL at its end. */
char *ini_next_item(char **list);

/* Cuts the brackets off "name(extra)", and returns "extra)"; "" if there are none. */
const char *ini_cut_extra(char *name);

#endif
