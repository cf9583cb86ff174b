/* The words of a script's items. */
#include "tests/support/script.h"
#include "tests/support/test.h"

struct script_words words_of(char *text, const char *place)
{
	struct script_words words = { .place = place };

	for (char *rest, *word = strtok_r(text, " \t", &rest); word;
	     word = strtok_r(NULL, " \t", &rest)) {
		REQUIRE(words.count < ARRAY_SIZE(words.items), "%s: too many words", place);
		words.items[words.count++] = word;
	}
	return words;
}

/* Takes the first word that is prefix and then end. A NULL prefix takes any word. */
static const char *take(struct script_words *words, const char *prefix, char end)
{
	size_t length = prefix ? strlen(prefix) : 0;

	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];

		if (word && (!prefix || (!strncmp(word, prefix, length) && word[length] == end))) {
			words->items[i] = NULL;
			return word;
		}
	}
	return NULL;
}

const char *take_word(struct script_words *words)
{
	const char *word = take(words, NULL, 0);

	return word ? word : "";
}

bool take_flag(struct script_words *words, const char *flag)
{
	return take(words, flag, '\0');
}

const char *take_option(struct script_words *words, const char *key)
{
	const char *word = take(words, key, '=');

	return word ? word + strlen(key) + 1 : NULL;
}

static uint64_t number_of(const struct script_words *words, const char *text, int base)
{
	char *end;
	uint64_t value = strtoull(text, &end, base);

	REQUIRE(*text && !*end, "%s: \"%s\" is not a number", words->place, text);
	return value;
}

uint64_t take_number(struct script_words *words, const char *key)
{
	const char *value = take_option(words, key);

	return value ? number_of(words, value, 0) : 0;
}

uint64_t take_digits(struct script_words *words, int base)
{
	return number_of(words, take_word(words), base);
}

bool words_left(const struct script_words *words)
{
	struct script_words copy = *words;

	return *take_word(&copy);
}

void words_end(struct script_words *words)
{
	const char *word = take_word(words);

	REQUIRE(!*word, "%s: \"%s\" is not understood", words->place, word);
}

void take_bytes(struct script_words *words, struct bytes *bytes)
{
	while (words_left(words))
		bytes_put_le(bytes, take_digits(words, 16), 1);
}
