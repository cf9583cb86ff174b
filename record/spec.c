#include "record/spec.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define BLANKS " \t\r\n"

struct spec_parser {
	const char *spec;
	size_t at;
	struct spec_token token; /* the latest */
	struct event *event;
	struct tw_error *error;
};

/* Takes what comes before the next punctuation, without the blanks round it. */
static void take_token(struct spec_parser *parser)
{
	parser->at += strspn(parser->spec + parser->at, BLANKS);
	parser->token = (struct spec_token){ parser->at,
					     strcspn(parser->spec + parser->at, "/,=@" BLANKS) };
	parser->at += parser->token.length;
	parser->at += strspn(parser->spec + parser->at, BLANKS);
}

static bool take(struct spec_parser *parser, char punctuation)
{
	parser->at += strspn(parser->spec + parser->at, BLANKS);
	if (parser->spec[parser->at] != punctuation)
		return false;
	parser->at++;
	return true;
}

/* Android writes cs-etm, so a hyphen passes for an underscore. */
static bool token_is(const struct spec_parser *parser, const char *name)
{
	const char *text = parser->spec + parser->token.at;

	if (strlen(name) != parser->token.length)
		return false;
	for (; *name; name++, text++)
		if (tolower((unsigned char)*text) != tolower((unsigned char)*name) &&
		    !(*text == '-' && *name == '_'))
			return false;
	return true;
}

static enum tw_status expected(struct spec_parser *parser, const char *what)
{
	parser->token = (struct spec_token){ parser->at, parser->spec[parser->at] != 0 };
	return FAIL(parser->error, TW_EINVAL,
		    "expected %s; an event looks like cs_etm/timestamp,@tmc_etr0/u", what);
}

/* Adds to the list of names that ends an error's message. */
static void offer(struct tw_error *error, const char *name)
{
	size_t length = error ? strlen(error->message) : 0;

	if (length)
		snprintf(error->message + length, sizeof(error->message) - length, "%s %s",
			 error->message[length - 1] == ':' ? "" : ",", name);
}

static enum tw_status parse_pmu(struct spec_parser *parser, const struct pmus *pmus)
{
	struct event *event = parser->event;

	take_token(parser);
	event->is_family = token_is(parser, "arm_spe");
	event->terms = parser->spec[parser->at] ? parser->spec + parser->at : NULL;
	/* PMUs are sorted by name, so those of a family are neighbours. */
	ARRAY_FOR(pmu, &pmus->all)
		if ((event->is_family ? pmu->kind == PMU_SPE : token_is(parser, pmu->name)) &&
		    !event->pmu_count++)
			event->pmu = pmu;
	if (event->pmu)
		return TW_OK;
	error_set(parser->error, "no such PMU; this driver has:");
	ARRAY_FOR(pmu, &pmus->all)
		offer(parser->error, pmu->name);
	return TW_EUNSUPPORTED;
}

static void set_bits(struct event *event, const struct pmu_term *term, uint64_t value)
{
	event->given[term->word] |= term->mask;
	event->words[term->word] &= ~term->mask;
	for (uint64_t left = term->mask; left; left &= left - 1, value >>= 1)
		event->words[term->word] |= value & 1 ? left & -left : 0;
}

static enum tw_status parse_sink(struct spec_parser *parser)
{
	const struct pmu *pmu = parser->event->pmu;
	const struct pmu_term term = { .word = EVENT_CONFIG2, .mask = EVENT_SINK_ID };

	take_token(parser);
	ARRAY_FOR(sink, &pmu->sinks) {
		if (!token_is(parser, sink->name))
			continue;
		if (parser->event->given[term.word] & term.mask)
			return FAIL(parser->error, TW_EINVAL, "a second sink; trace goes to one");
		set_bits(parser->event, &term, sink->id);
		return TW_OK;
	}
	if (!pmu->sinks.count)
		return FAIL(parser->error, TW_EINVAL, "%s has no sinks; leave this out", pmu->name);
	error_set(parser->error, "no such sink; %s has:", pmu->name);
	ARRAY_FOR(sink, &pmu->sinks)
		offer(parser->error, sink->name);
	return TW_EINVAL;
}

static enum tw_status find_term(struct spec_parser *parser, struct pmu_term *found)
{
	const struct pmu *pmu = parser->event->pmu;

	ARRAY_FOR(term, &pmu->terms) {
		if (token_is(parser, term->name)) {
			*found = *term;
			return TW_OK;
		}
	}
	for (enum event_word word = 0; word < EVENT_WORDS; word++) {
		if (token_is(parser, event_word_name(word))) {
			*found = (struct pmu_term){ .word = word, .mask = UINT64_MAX };
			return TW_OK;
		}
	}
	error_set(parser->error, "no such term; %s has:", pmu->name);
	ARRAY_FOR(term, &pmu->terms)
		offer(parser->error, term->name);
	for (enum event_word word = 0; word < EVENT_WORDS; word++)
		offer(parser->error, event_word_name(word));
	return TW_EINVAL;
}

static enum tw_status parse_value(struct spec_parser *parser, uint64_t mask, uint64_t *value)
{
	uint64_t most = GENMASK(__builtin_popcountll(mask) - 1, 0);
	char *end;

	take_token(parser);
	const char *text = parser->spec + parser->token.at;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || end != text + parser->token.length)
		return FAIL(parser->error, TW_EINVAL, "expected a number, such as 30 or 0x1e");
	if (errno || *value > most)
		return FAIL(parser->error, TW_EINVAL, "too large; this term takes 0 to %" PRIu64,
			    most);
	return TW_OK;
}

static enum tw_status parse_term(struct spec_parser *parser)
{
	struct pmu_term term;
	uint64_t value = 1;

	if (take(parser, '@'))
		return parse_sink(parser);
	take_token(parser);
	if (!parser->token.length)
		return expected(parser, "a term");
	TRY(find_term(parser, &term));
	if (take(parser, '='))
		TRY(parse_value(parser, term.mask, &value));
	set_bits(parser->event, &term, value);
	return TW_OK;
}

static enum tw_status parse_terms(struct spec_parser *parser)
{
	if (take(parser, '/'))
		return TW_OK;
	if (!parser->spec[parser->at])
		return expected(parser, "a closing /");
	do
		TRY(parse_term(parser));
	while (take(parser, ','));
	return take(parser, '/') ? TW_OK : expected(parser, "a comma or a closing /");
}

static enum tw_status parse_modifiers(struct spec_parser *parser)
{
	take_token(parser);
	for (size_t at = parser->token.at; at < parser->token.at + parser->token.length; at++) {
		int letter = tolower((unsigned char)parser->spec[at]);

		if (letter != 'u' && letter != 'k') {
			parser->token = (struct spec_token){ at, 1 };
			return FAIL(parser->error, TW_EINVAL,
				    "no such modifier; there are u (user) and k (kernel)");
		}
		*(letter == 'u' ? &parser->event->user : &parser->event->kernel) = true;
	}
	return TW_OK;
}

static enum tw_status parse(struct spec_parser *parser, const struct pmus *pmus)
{
	TRY(parse_pmu(parser, pmus));
	if (!parser->spec[parser->at])
		return TW_OK;
	if (!take(parser, '/'))
		return expected(parser, "a /");
	TRY(parse_terms(parser));
	TRY(parse_modifiers(parser));
	if (take(parser, ',')) {
		parser->token =
			(struct spec_token){ parser->at, strlen(parser->spec + parser->at) };
		return FAIL(parser->error, TW_EINVAL, SPEC_ONE_EVENT);
	}
	return parser->spec[parser->at] ? expected(parser, "the end") : TW_OK;
}

enum tw_status spec_parse(const char *spec, const struct pmus *pmus, struct event *event,
			  struct spec_token *wrong, struct tw_error *error)
{
	struct spec_parser parser = { .spec = spec, .event = event, .error = error };

	*event = (struct event){ 0 };
	enum tw_status status = parse(&parser, pmus);

	*wrong = parser.token;
	return status;
}

static const struct pmu_term *term_named(const struct pmu *pmu, const char *name)
{
	ARRAY_FOR(term, &pmu->terms)
		if (!strcmp(term->name, name))
			return term;
	return NULL;
}

uint64_t event_term(const struct event *event, const char *name)
{
	const struct pmu_term *term = term_named(event->pmu, name);
	uint64_t value = 0;
	unsigned bit = 0;

	for (uint64_t left = term ? term->mask : 0; left; left &= left - 1, bit++)
		value |= event->words[term->word] & left & -left ? BIT(bit) : 0;
	return value;
}

void event_default(struct event *event, const char *name, uint64_t value)
{
	const struct pmu_term *term = term_named(event->pmu, name);

	if (term && !(event->given[term->word] & term->mask))
		set_bits(event, term, value);
}
