#include "analysis/coverage/routines.h"

enum {
	MAX_IDLE_SIZE = 4096 /* inside a function without a symbol */
};

/* A jump into another binary is a PLT stub's, for a call. */
static enum tw_status note_entries(struct table *entries, const struct executed *executed)
{
	const struct tw_binary_counts *counts = executed->counts;

	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		const struct counted_instruction *branch = executed_at(executed, edge->from);

		if (branch &&
		    (branch->branch_flags & TW_BRANCH_CALL ||
		     (!branch->branch_flags && edge->to_binary != counts->binary)) &&
		    !table_put(entries, (uintptr_t)edge->to_binary, edge->to))
			return TW_ENOMEM;
	}
	return TW_OK;
}

/* The routine that an address belongs to, which is made if need be. NULL if memory ran out. */
static struct routine *routine_at(struct routines *routines, struct table *starts, size_t index,
				  uint64_t address)
{
	const struct tw_binary *binary = routines->binaries.items[index].counts->binary;
	const struct tw_symbol *symbol = tw_binary_symbol(binary, address);
	struct routine *last = routines->list.count ? ARRAY_LAST(&routines->list) : NULL;
	uint64_t start = symbol ? symbol->address : address;

	if (last && last->binary == index && last->symbol == symbol &&
	    (symbol || (address <= last->end + MAX_IDLE_SIZE &&
			!table_find(starts, (uintptr_t)binary, address))))
		return last;

	size_t number = TABLE_NUMBER(
		starts, (uintptr_t)binary, start, &routines->list,
		(struct routine){ 0, start, start + (symbol ? symbol->size : 0), symbol, index });

	return number ? &routines->list.items[number - 1] : NULL;
}

/* starts has (binary, address) to 1 + an index into the list, or to 0 if it has no routine yet. */
static enum tw_status cut_binaries(struct routines *routines, struct table *starts)
{
	ARRAY_FOR(executed, &routines->binaries)
		TRY(note_entries(starts, executed));
	for (size_t i = 0; i < routines->binaries.count; i++) {
		ARRAY_FOR(instruction, &routines->binaries.items[i].instructions) {
			struct routine *routine =
				routine_at(routines, starts, i, instruction->address);

			if (!routine)
				return TW_ENOMEM;
			routine->end = MAX(routine->end, instruction->address + instruction->size);
			routine->instructions =
				add_saturating(routine->instructions, instruction->count);
		}
	}
	return TW_OK;
}

static int compare_routines(const void *left, const void *right)
{
	const struct routine *a = left, *b = right;

	if (a->instructions != b->instructions)
		return COMPARE(b->instructions, a->instructions);
	return a->binary != b->binary ? COMPARE(a->binary, b->binary) : COMPARE(a->start, b->start);
}

enum tw_status routines_find(struct routines *routines, const struct tw_binary_counts *binaries,
			     size_t count)
{
	*routines = (struct routines){ 0 };
	if (!ARRAY_RESERVE(&routines->binaries, count))
		return TW_ENOMEM;
	for (size_t i = 0; i < count; i++)
		TRY(executed_init(&routines->binaries.items[routines->binaries.count++],
				  &binaries[i]));

	struct table starts = { 0 };
	enum tw_status status = cut_binaries(routines, &starts);

	table_free(&starts);
	ARRAY_SORT(&routines->list, compare_routines);
	return status;
}

void routines_free(struct routines *routines)
{
	ARRAY_FOR(executed, &routines->binaries)
		executed_free(executed);
	ARRAY_FREE(&routines->binaries);
	ARRAY_FREE(&routines->list);
}
