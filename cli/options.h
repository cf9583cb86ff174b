/* Options as tables, from which both the parser and --help work. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/messages.h"
#include "formats/write/text/out.h"

/* Each type names the type of the field that it sets. */
enum option_type {
	OPTION_FLAG,   /* bool */
	OPTION_TEXT,   /* const char * */
	OPTION_NUMBER, /* struct number */
	OPTION_CHOICE, /* size_t: which of the choices. The first is the default */
	OPTION_CUSTOM, /* whatever take() wants */
};

struct number {
	uint64_t value;
	bool given;
};

struct option {
	const char *name; /* without its dashes; NULL ends a table */
	const char *alias;
	const char *value; /* what --help calls the value; NULL for a flag */
	const char *help;
	size_t field; /* its offset in the struct that the table fills */
	/* For a number: */
	uint64_t least;
	uint64_t most;
	/* For a choice: the name of each, and NULL past the last. */
	const char *(*choice)(size_t index);
	/* For a custom option: false, with what is wrong in error, if the text is refused. */
	bool (*take)(void *field, const char *text, struct tw_error *error);
	enum option_type type;
	char letter;
};

/* A table of options, and the struct that it fills. */
struct option_group {
	const char *title;
	const struct option *options; /* NULL ends a list of groups */
	void *values;
};

struct operands {
	char **items; /* followed by NULL */
	size_t count;
};

/*
 * Reads the words that follow a subcommand, in any order; all after "--" are operands. The
 * operands are moved to the front of words. On a mistake it says so, and returns false.
 */
bool options_parse(const char *command, const struct option_group *groups, char **words,
		   struct operands *operands);

void options_help(struct out *out, const struct option_group *groups);

/* Decimal, or hex after 0x. Signs, spaces, other text and overflow are refused. */
bool parse_number(const char *text, uint64_t *value);

#endif
