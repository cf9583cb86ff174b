#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
	HELP_COLUMN = 28,
	HELP_WIDTH = 80,
	MAX_NAME_SIZE = 64, /* of an option as typed; a longer one is unknown anyway */
};

/* An option as the user typed it. */
struct typed_option {
	char spelling[MAX_NAME_SIZE]; /* with its dashes */
	const char *value;	      /* NULL unless it is in the same word */
	const struct option *option;
	void *field;
};

bool parse_number(const char *text, uint64_t *value)
{
	bool hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return !errno;
}

static void add_choices(struct phrase *list, const struct option *option)
{
	for (size_t i = 0; option->choice(i); i++)
		phrase_add_item(list, "%s", option->choice(i));
}

static bool take_choice(const struct option *option, const char *text, size_t *choice,
			struct tw_error *error)
{
	struct phrase list = { 0 };

	for (*choice = 0; option->choice(*choice); ++*choice)
		if (strcasecmp(option->choice(*choice), text) == 0)
			return true;
	add_choices(&list, option);
	return FAIL(error, false, "choose one of %s", phrase_end_list(&list));
}

static bool take_number(const struct option *option, const char *text, struct number *number,
			struct tw_error *error)
{
	number->given = parse_number(text, &number->value) && number->value >= option->least &&
			number->value <= option->most;
	return number->given ||
	       FAIL(error, false, "give a whole number from %" PRIu64 " to %" PRIu64, option->least,
		    option->most);
}

static bool take_value(const struct typed_option *typed, struct tw_error *error)
{
	const struct option *option = typed->option;

	switch (option->type) {
	case OPTION_FLAG:
		return FAIL(error, false, "this option takes no value");
	case OPTION_TEXT:
		*(const char **)typed->field = typed->value;
		return true;
	case OPTION_NUMBER:
		return take_number(option, typed->value, typed->field, error);
	case OPTION_CHOICE:
		return take_choice(option, typed->value, typed->field, error);
	case OPTION_CUSTOM:
		break;
	}
	return option->take(typed->field, typed->value, error);
}

static bool is_called(const struct option *option, const char *spelling)
{
	if (spelling[1] != '-')
		return option->letter == spelling[1];
	return strcmp(option->name, spelling + 2) == 0 ||
	       (option->alias && strcmp(option->alias, spelling + 2) == 0);
}

/* Splits "--name=value" or "-xvalue", and finds the option. */
static bool find_option(const struct option_group *groups, const char *word,
			struct typed_option *typed)
{
	bool is_long = word[1] == '-';
	size_t size = is_long ? strcspn(word, "=") : 2;

	snprintf(typed->spelling, sizeof(typed->spelling), "%.*s",
		 (int)MIN(size, MAX_NAME_SIZE - 1), word);
	typed->value = word[size] ? word + size + (word[size] == '=') : NULL;
	for (const struct option_group *group = groups; group->options; group++) {
		for (const struct option *option = group->options; option->name; option++) {
			if (!is_called(option, typed->spelling))
				continue;
			typed->option = option;
			typed->field = (char *)group->values + option->field;
			return true;
		}
	}
	return false;
}

static bool refuse_unknown(const char *command, const struct option_group *groups, const char *word)
{
	char typed[MAX_NAME_SIZE];

	snprintf(typed, sizeof(typed), "%.*s", (int)MIN(strcspn(word, "="), MAX_NAME_SIZE - 1),
		 word);

	struct suggestion suggestion = { .word = typed + strspn(typed, "-") };

	for (const struct option_group *group = groups; group->options; group++)
		for (const struct option *option = group->options; option->name; option++)
			suggestion_offer(&suggestion, option->name);
	if (suggestion.best)
		return REFUSE("%s has no option %s; did you mean --%s?", command, typed,
			      suggestion.best);
	return REFUSE("%s has no option %s; see 'tracewalk %s --help'", command, typed, command);
}

/* Takes the option at *words, and steps *words to the last word that it used. */
static bool parse_option(const char *command, const struct option_group *groups, char ***words)
{
	const char *next = (*words)[1];
	struct typed_option typed;
	struct tw_error error;

	if (!find_option(groups, **words, &typed))
		return refuse_unknown(command, groups, **words);
	if (typed.option->type == OPTION_FLAG && !typed.value) {
		*(bool *)typed.field = true;
		return true;
	}
	/* A word like an option means that the value was forgotten. --name=--value still works. */
	if (!typed.value && next && strncmp(next, "--", 2) != 0)
		typed.value = *++*words;
	if (typed.option->type != OPTION_FLAG && (!typed.value || !*typed.value))
		return REFUSE("%s needs a value: %s %s", typed.spelling, typed.spelling,
			      typed.option->value);
	return take_value(&typed, &error) ||
	       REFUSE("%s '%s': %s", typed.spelling, typed.value, error.message);
}

bool options_parse(const char *command, const struct option_group *groups, char **words,
		   struct operands *operands)
{
	bool options_ended = false;

	*operands = (struct operands){ .items = words };
	for (; *words; words++) {
		if (options_ended || (*words)[0] != '-' || !(*words)[1])
			operands->items[operands->count++] = *words;
		else if (strcmp(*words, "--") == 0)
			options_ended = true;
		else if (!parse_option(command, groups, &words))
			return false;
	}
	operands->items[operands->count] = NULL;
	return true;
}

/* Prints words from the help column on, in as many lines as they need. */
static void print_wrapped(struct out *out, const char *text, size_t column)
{
	while (*text) {
		size_t size = strcspn(text, " ");

		if (column > HELP_COLUMN && column + 1 + size >= HELP_WIDTH) {
			out_char(out, '\n');
			column = 0;
		}
		out_padding(out, column, MAX(column + 1, HELP_COLUMN));
		out_bytes(out, text, size);
		column = MAX(column + 1, HELP_COLUMN) + size;
		text += size + (text[size] == ' ');
	}
	out_char(out, '\n');
}

static void print_option(struct out *out, const struct option *option)
{
	struct phrase left = { 0 };
	struct phrase right = { 0 };

	if (option->letter)
		phrase_add(&left, "  -%c, --%s", option->letter, option->name);
	else
		phrase_add(&left, "  --%s", option->name);
	if (option->value)
		phrase_add(&left, " %s", option->value);
	phrase_add(&right, "%s", option->help);
	if (option->type == OPTION_CHOICE) {
		phrase_add(&right, ": %s (default)", option->choice(0));
		for (size_t i = 1; option->choice(i); i++)
			phrase_add(&right, ", %s", option->choice(i));
	}
	if (option->alias)
		phrase_add(&right, " (also --%s)", option->alias);
	out_text(out, left.text);
	print_wrapped(out, right.text, left.size);
}

void options_help(struct out *out, const struct option_group *groups)
{
	for (const struct option_group *group = groups; group->options; group++) {
		out_format(out, "\n%s:\n", group->title);
		for (const struct option *option = group->options; option->name; option++)
			print_option(out, option);
	}
}
