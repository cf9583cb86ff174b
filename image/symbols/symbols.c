#include "image/symbols/symbols.h"

#include "base/sort.h"

enum {
	/* How many functions inside another can come before an address of the outer one. */
	MAX_NESTED = 16,
	/* Aliases are ordered by so much of their names, so that one huge name costs little. */
	MAX_COMPARED_NAME = 4096,
};

enum tw_status symbol_list_add(struct symbol_list *list, struct text_line name, uint64_t address,
			       uint64_t size)
{
	struct listed_symbol symbol = { address, size, list->names.count };

	if (!name.size)
		return TW_OK;
	bytes_put(&list->names, name.text, name.size);
	bytes_put_le(&list->names, 0, 1);
	return !list->names.failed && ARRAY_PUSH(&list->symbols, symbol) ? TW_OK : TW_ENOMEM;
}

void symbol_list_free(struct symbol_list *list)
{
	ARRAY_FREE(&list->symbols);
	ARRAY_FREE(&list->names);
}

bool symbols_offer_list(struct symbols *symbols, const struct symbol_list *list, uint64_t shift)
{
	if (!ARRAY_RESERVE(&symbols->candidates, list->symbols.count))
		return false;
	ARRAY_FOR(listed, &list->symbols)
		symbols->candidates.items[symbols->candidates.count++] =
			(struct symbol_candidate){ .symbol = { symbol_list_name(list, listed),
							       listed->address - shift,
							       listed->size } };
	return true;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct symbol_candidate *a = left;
	const struct symbol_candidate *b = right;

	if (a->symbol.address != b->symbol.address)
		return COMPARE(a->symbol.address, b->symbol.address);
	if (a->merit != b->merit)
		return COMPARE(b->merit, a->merit);
	return strncmp(a->symbol.name, b->symbol.name, MAX_COMPARED_NAME);
}

/* Keeps the best name at each address. One with no size runs to the next, if it is in no other. */
bool symbols_choose(struct symbols *symbols)
{
	struct tw_symbol *last = NULL;
	uint64_t covered_to = 0;
	bool last_is_open = false;

	if (!ARRAY_RESERVE(&symbols->functions, symbols->candidates.count))
		return false;
	ARRAY_SORT(&symbols->candidates, compare_candidates);
	ARRAY_FOR(candidate, &symbols->candidates) {
		struct tw_symbol symbol = candidate->symbol;

		if ((last && last->address == symbol.address) ||
		    (!symbol.size &&
		     (symbol.address < covered_to || symbol.address >= candidate->section_end)))
			continue;
		if (last_is_open)
			last->size = MIN(last->size, symbol.address - last->address);
		covered_to = MAX(covered_to, add_saturating(symbol.address, symbol.size));
		last_is_open = !symbol.size;
		if (last_is_open)
			symbol.size = candidate->section_end - symbol.address;
		last = &symbols->functions.items[symbols->functions.count++];
		*last = symbol;
	}
	ARRAY_FREE(&symbols->candidates);
	return true;
}

const struct tw_symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	size_t low;

	PARTITION_POINT(low, symbols->functions.count,
			symbols->functions.items[low].address <= address);
	for (size_t back = 1; back <= MIN(low, MAX_NESTED + 1); back++) {
		const struct tw_symbol *symbol = &symbols->functions.items[low - back];

		if (address - symbol->address < symbol->size)
			return symbol;
	}
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	ARRAY_FOR(name, &symbols->made_names)
		free(*name);
	ARRAY_FREE(&symbols->made_names);
	ARRAY_FREE(&symbols->candidates);
	ARRAY_FREE(&symbols->functions);
}
