#include "analysis/diff/pairing.h"

#include "analysis/names.h"
#include "image/binary.h"

typedef bool pairing_rule(const struct tw_binary *a, const struct tw_binary *b);

static bool have_one_path(const struct tw_binary *a, const struct tw_binary *b)
{
	return !strcmp(tw_binary_path(a), tw_binary_path(b));
}

/* Without the version of a library. */
static size_t name_size(const char *name)
{
	const char *version = strstr(name, ".so.");

	return version ? (size_t)(version - name) + strlen(".so") : strlen(name);
}

static bool have_one_name(const struct tw_binary *a, const struct tw_binary *b)
{
	const char *left = binary_short_name(a), *right = binary_short_name(b);

	return name_size(left) == name_size(right) && !strncmp(left, right, name_size(left));
}

static bool are_programs(const struct tw_binary *a, const struct tw_binary *b)
{
	uint64_t address;

	return binary_symbol_value(a, "main", &address) && binary_symbol_value(b, "main", &address);
}

static bool are_any(const struct tw_binary *a, const struct tw_binary *b)
{
	(void)a;
	(void)b;
	return true;
}

/* Moves each lone binary of the second side to the first of the other that the rule allows. */
static void apply_rule(struct binary_pairs *pairs, pairing_rule *rule)
{
	size_t kept = 0;

	ARRAY_FOR(pair, &pairs->list) {
		struct binary_pair *other = pairs->list.items, *end = other + kept;

		while (!pair->sides[BEFORE] && other < end &&
		       (other->sides[AFTER] ||
			!rule(other->sides[BEFORE]->binary, pair->sides[AFTER]->binary)))
			other++;
		if (pair->sides[BEFORE] || other == end) {
			pairs->list.items[kept++] = *pair;
		} else {
			other->sides[AFTER] = pair->sides[AFTER];
			other->is_one_build = rule == binary_same;
		}
	}
	pairs->list.count = kept;
}

enum tw_status binary_pairs_make(struct binary_pairs *pairs,
				 const struct side_counts sides[SIDE_COUNT])
{
	static pairing_rule *const rules[] = { binary_same, have_one_path, have_one_name,
					       are_programs };

	*pairs = (struct binary_pairs){ 0 };
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		for (size_t i = 0; i < sides[side].count; i++) {
			if (!ARRAY_PUSH(&pairs->list, (struct binary_pair){ 0 }))
				return TW_ENOMEM;
			ARRAY_LAST(&pairs->list)->sides[side] = &sides[side].binaries[i];
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		apply_rule(pairs, rules[i]);
	/* Is just one left on each side? */
	if (sides[BEFORE].count == sides[AFTER].count &&
	    pairs->list.count == sides[BEFORE].count + 1)
		apply_rule(pairs, are_any);
	return TW_OK;
}
