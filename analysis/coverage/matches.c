#include "analysis/coverage/matches.h"

#include "analysis/source/inline_stack.h"
#include "image/binary.h"

/* Is it the name, but for spaces, template arguments that the name omits, and a clone's suffix? */
static bool reads_as(const char *candidate, const char *name)
{
	for (size_t at = 0;;) {
		at += strspn(candidate + at, " ");
		name += strspn(name, " ");

		bool elided = !strncmp(name, ELIDED_ARGUMENTS, strlen(ELIDED_ARGUMENTS));
		size_t skipped =
			elided || *name != '<' ? template_arguments_size(candidate, at) : 0;

		if (skipped) {
			at += skipped;
			name += elided ? strlen(ELIDED_ARGUMENTS) : 0;
		} else if (!*name) {
			return !candidate[at] || candidate[at] == '.' ||
			       !strncmp(candidate + at, "[clone", strlen("[clone"));
		} else if (candidate[at++] != *name++) {
			return false;
		}
	}
}

static bool has_name(const char *symbol, const char *name)
{
	struct demangled room;

	return reads_as(symbol, name) || reads_as(demangle(symbol, &room), name) ||
	       reads_as(demangle_briefly(symbol, &room), name);
}

static enum tw_status add_match(struct matches *matches, struct executed *executed,
				const struct tw_binary_counts *counts,
				const struct tw_symbol *symbol)
{
	struct match match = { executed, symbol, .serial = matches->list.count };

	if (!executed->counts)
		TRY(executed_init(executed, counts));
	for (const struct counted_instruction *at = executed_from(executed, symbol->address);
	     at && at <= ARRAY_LAST(&executed->instructions) &&
	     at->address - symbol->address < symbol->size;
	     at++) {
		match.instructions = add_saturating(match.instructions, at->count);
		match.highest_count = MAX(match.highest_count, at->count);
	}
	match.entries = executed_entries(executed, symbol);
	matches->ran += match.instructions > 0;
	return ARRAY_PUSH(&matches->list, match) ? TW_OK : TW_ENOMEM;
}

/* A function is known by one name, but the user may give an alias of it. */
static const struct tw_symbol *aliased(const struct tw_binary *binary, const char *name)
{
	const struct tw_symbol *symbol;
	uint64_t value;

	if (!binary_symbol_value(binary, name, &value))
		return NULL;
	symbol = tw_binary_symbol(binary, value);
	return symbol && symbol->address == (value & ~BIT(0)) ? symbol : NULL;
}

static bool is_in_function(const struct function_instance *inlined, const char *name)
{
	for (; instance_is_inlined(inlined); inlined = inlined->caller)
		if ((inlined->name && reads_as(inlined->name, name)) ||
		    (inlined->linkage_name && has_name(inlined->linkage_name, name)))
			return true;
	return false;
}

static enum tw_status add_inliners(struct matches *matches, struct executed *executed,
				   const struct tw_binary_counts *counts, const char *name,
				   struct source_lines *lines)
{
	const struct function_instance *inlined, *previous = NULL;
	const struct tw_symbol *added = NULL;

	if (!executed->counts)
		TRY(executed_init(executed, counts));
	ARRAY_FOR(instruction, &executed->instructions) {
		const struct tw_symbol *symbol =
			tw_binary_symbol(counts->binary, instruction->address);

		if (!symbol || symbol == added)
			continue;
		TRY(inlined_function_at(lines, counts->binary, instruction->address, &inlined));
		if (inlined != previous && is_in_function(inlined, name)) {
			TRY(add_match(matches, executed, counts, symbol));
			added = symbol;
		}
		previous = inlined;
	}
	return TW_OK;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return a->instructions != b->instructions ? COMPARE(b->instructions, a->instructions)
						  : COMPARE(a->serial, b->serial);
}

enum tw_status matches_find(struct matches *matches, const struct tw_binary_counts *binaries,
			    size_t count, const char *name, struct source_lines *lines)
{
	*matches = (struct matches){ .binaries = calloc(count, sizeof(struct executed)) };
	if (!matches->binaries)
		return TW_ENOMEM;
	matches->binary_count = count;
	for (size_t i = 0; i < count; i++) {
		const struct tw_binary_counts *counts = &binaries[i];
		const struct tw_symbol *alias = aliased(counts->binary, name);
		const struct tw_symbol *symbol;

		for (size_t j = 0; (symbol = binary_symbol_at(counts->binary, j)); j++)
			if (symbol == alias || has_name(symbol->name, name))
				TRY(add_match(matches, &matches->binaries[i], counts, symbol));
	}
	for (size_t i = matches->ran ? count : 0; i < count; i++)
		TRY(add_inliners(matches, &matches->binaries[i], &binaries[i], name, lines));
	ARRAY_SORT(&matches->list, compare_matches);
	return matches->list.count ? TW_OK : TW_END;
}

void matches_free(struct matches *matches)
{
	for (size_t i = 0; i < matches->binary_count; i++)
		executed_free(&matches->binaries[i]);
	free(matches->binaries);
	ARRAY_FREE(&matches->list);
}
