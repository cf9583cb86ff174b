#include "cli/spe_options.h"

#include "analysis/selection.h"
#include "formats/write/text/spe_words.h"

#include <strings.h>

/* The name and the bit of choice number index. NULL past the last. */
typedef const char *flag_namer(size_t index, uint32_t *bit);

static const char *op_flag(size_t index, uint32_t *bit)
{
	*bit = 1U << index;
	return spe_op_name(index);
}

static const char *event_flag(size_t index, uint32_t *bit)
{
	const struct spe_event_words *words = spe_event_at(index);

	*bit = words ? words->event : 0;
	return words ? words->name : NULL;
}

/* 0 if no flag has the name. */
static uint32_t find_flag(flag_namer *namer, const char *word, size_t size)
{
	const char *name;
	uint32_t bit;

	for (size_t i = 0; (name = namer(i, &bit)); i++)
		if (strlen(name) == size && strncasecmp(name, word, size) == 0)
			return bit;
	return 0;
}

static bool take_flags(uint32_t *flags, flag_namer *namer, const char *text, struct tw_error *error)
{
	const char *const separators = ", ";
	struct phrase names = { 0 };
	const char *name;
	uint32_t bit;

	do {
		size_t size = strcspn(text, separators);

		bit = find_flag(namer, text, size);
		*flags |= bit;
		text += size + strspn(text + size, separators);
	} while (bit && *text);
	if (bit)
		return true;
	for (size_t i = 0; (name = namer(i, &bit)); i++)
		phrase_add(&names, "%s%s", i ? ", " : "", name);
	return FAIL(error, false, "choose, with commas between, from %.900s", names.text);
}

static bool take_ops(void *field, const char *text, struct tw_error *error)
{
	return take_flags(field, op_flag, text, error);
}

static bool take_events(void *field, const char *text, struct tw_error *error)
{
	return take_flags(field, event_flag, text, error);
}

static bool take_latency(void *field, const char *text, struct tw_error *error)
{
	uint64_t cycles;

	if (!parse_number(text, &cycles) || cycles > UINT16_MAX)
		return FAIL(error, false, "give a whole number from 0 to %d", UINT16_MAX);
	*(uint16_t *)field = (uint16_t)cycles;
	return true;
}

#define FIELD(member) .type = OPTION_CUSTOM, .field = offsetof(struct spe_filter, member)

/* clang-format off */
const struct option spe_filter_options[] = {
	{ "op", .value = "LIST", FIELD(ops), .take = take_ops,
	  .help = "only these operations: load, store, branch, other" },
	{ "event", .value = "LIST", FIELD(events), .take = take_events,
	  .help = "only records with all of these events, such as l1d-miss or branch-miss" },
	{ "min-latency", .value = "CYCLES", FIELD(least_latency), .take = take_latency,
	  .help = "only records whose total latency is at least this" },
	{ 0 },
};
/* clang-format on */
