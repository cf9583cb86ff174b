#include "analysis/diff/diff.h"

#include "analysis/coverage/executed.h"
#include "analysis/source/inline_stack.h"

/* One pair of binaries, being compared. */
struct comparison {
	struct diff *diff;
	enum diff_by by;
	bool is_one_build;
	struct table scopes;  /* numbers a name with a file */
	struct table numbers; /* a scope and a position in it to 1 + an index into rows */
	/* The side being added: */
	enum side side;
	const struct tw_binary *binary;
};

/* What is the same for a row's code on both sides. Equal names are equal pointers. */
struct row_key {
	const char *name;
	const char *file;
	uint64_t position;
};

/* Compilers add these to the names of their copies of a function, and of its parts. */
static size_t size_without_suffixes(const char *symbol)
{
	static const char *const suffixes[] = { ".__uniq.", ".cold",	    ".constprop.",
						".isra.",   ".llvm.",	    ".lto_priv.",
						".part.",   ".specialized." };
	size_t size = strlen(symbol);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(symbol, suffixes[i]);

		if (found && found > symbol)
			size = MIN(size, (size_t)(found - symbol));
	}
	return size;
}

static bool is_part(const struct tw_symbol *symbol)
{
	return strstr(symbol->name, ".cold") || strstr(symbol->name, ".part.");
}

static enum tw_status keep_name(struct comparison *comparison, const char *name, const char **kept)
{
	size_t size = comparison->is_one_build ? strlen(name) : size_without_suffixes(name);

	*kept = string_set_take(&comparison->diff->names, strndup(name, size));
	return *kept ? TW_OK : TW_ENOMEM;
}

static enum tw_status key_of_function(struct comparison *comparison, const struct tw_symbol *symbol,
				      struct row_key *key)
{
	if (!symbol)
		return TW_OK;
	key->position = comparison->is_one_build ? symbol->address : 0;
	return keep_name(comparison, symbol->name, &key->name);
}

/*
 * Between builds, a line is known by its place in its function, so that edits above it do no harm.
 */
static enum tw_status key_of_line(struct comparison *comparison, struct inline_frame frame,
				  struct row_key *key)
{
	const struct function_instance *function = frame.function;

	*key = (struct row_key){ .file = frame.at.file, .position = frame.at.line };
	if (comparison->is_one_build)
		return TW_OK;
	TRY(keep_name(comparison, basename(frame.at.file), &key->file));
	if (!function || !instance_name(function) || function->declared.file != frame.at.file)
		return TW_OK;
	key->position -= function->declared.line;
	return keep_name(comparison, instance_name(function), &key->name);
}

/* It lasts until the next is made. NULL if memory ran out. */
static struct diff_row *row_of(struct comparison *comparison, struct row_key key,
			       struct diff_row place)
{
	struct diff *diff = comparison->diff;
	uint64_t scope =
		table_ordinal(&comparison->scopes, (uintptr_t)key.name, (uintptr_t)key.file);

	place.binary = comparison->binary;
	place.placed_by = comparison->side;
	place.serial = diff->rows.count;

	size_t number =
		scope ? TABLE_NUMBER(&comparison->numbers, scope, key.position, &diff->rows, place)
		      : 0;
	struct diff_row *row = number ? &diff->rows.items[number - 1] : NULL;

	if (row && row->placed_by != comparison->side) {
		place.sides[BEFORE] = row->sides[BEFORE];
		*row = place;
	}
	return row;
}

/* *end is the address up to which the row stays the same, as long as the symbol does. */
static enum tw_status find_row(struct comparison *comparison, const struct tw_symbol *symbol,
			       uint64_t address, struct diff_row **row, uint64_t *end)
{
	struct inline_stack stack = { .end = UINT64_MAX };
	struct row_key key = { 0 };

	if (comparison->by != DIFF_BY_FUNCTION)
		TRY(inline_stack_find(&comparison->diff->lines, comparison->binary, address,
				      &stack));

	struct source_position at = stack.innermost.at;
	struct diff_row place = { .file = at.file, .line = at.line };

	*end = stack.end;
	if (at.file)
		TRY(key_of_line(comparison, stack.innermost, &key));
	else
		TRY(key_of_function(comparison, symbol, &key));
	place.function = key.name;
	if (comparison->by == DIFF_BY_BRANCH && comparison->is_one_build) {
		key = (struct row_key){ .position = address };
		place.function = symbol ? symbol->name : NULL;
		place.has_address = true;
		place.address = *end = address;
	}
	*row = row_of(comparison, key, place);
	return *row ? TW_OK : TW_ENOMEM;
}

static void add_to(uint64_t *sum, uint64_t count)
{
	*sum = add_saturating(*sum, count);
}

static enum tw_status add_instructions(struct comparison *comparison,
				       const struct executed *executed)
{
	const struct tw_symbol *latest = NULL;
	struct diff_row *row = NULL;
	uint64_t end = 0;

	ARRAY_FOR(instruction, &executed->instructions) {
		bool is_conditional = instruction_is_conditional(instruction);

		if (comparison->by == DIFF_BY_BRANCH && !is_conditional)
			continue;

		const struct tw_symbol *symbol =
			tw_binary_symbol(comparison->binary, instruction->address);

		if (!row || symbol != latest || instruction->address >= end)
			TRY(find_row(comparison, symbol, instruction->address, &row, &end));
		latest = symbol;

		struct diff_counts *counts = &row->sides[comparison->side];

		add_to(&counts->instructions, instruction->count);
		add_to(&counts->taken, instruction->taken);
		if (is_conditional)
			add_to(&counts->not_taken, instruction->count - instruction->taken);
		if (comparison->by == DIFF_BY_FUNCTION && symbol &&
		    symbol->address == instruction->address &&
		    (comparison->is_one_build || !is_part(symbol)))
			add_to(&counts->entries, executed_entries(executed, symbol));
	}
	return TW_OK;
}

/* Those whose code is not at hand. */
static enum tw_status add_unplaced(struct comparison *comparison, uint64_t instructions)
{
	if (!instructions || comparison->by == DIFF_BY_BRANCH)
		return TW_OK;

	struct diff_row *row = row_of(comparison, (struct row_key){ 0 }, (struct diff_row){ 0 });

	if (row)
		add_to(&row->sides[comparison->side].instructions, instructions);
	return row ? TW_OK : TW_ENOMEM;
}

static enum tw_status add_side(struct comparison *comparison, enum side side,
			       const struct tw_binary_counts *counts)
{
	struct diff_counts *total = &comparison->diff->totals[side];
	struct executed executed;
	enum tw_status status = executed_init(&executed, counts);

	comparison->side = side;
	comparison->binary = counts->binary;
	if (status == TW_OK)
		status = add_instructions(comparison, &executed);
	if (status == TW_OK)
		status = add_unplaced(comparison, executed.unplaced);
	executed_free(&executed);
	add_to(&total->instructions, instruction_total(counts));
	for (size_t i = 0; i < counts->branch_count; i++)
		add_to(&total->taken, counts->branches[i].count);
	return status;
}

static enum tw_status add_pair(struct diff *diff, enum diff_by by, const struct binary_pair *pair)
{
	struct comparison comparison = { diff, by, .is_one_build = pair->is_one_build };
	enum tw_status status = TW_OK;

	for (enum side side = BEFORE; side < SIDE_COUNT && status == TW_OK; side++)
		if (pair->sides[side])
			status = add_side(&comparison, side, pair->sides[side]);
	table_free(&comparison.scopes);
	table_free(&comparison.numbers);
	return status;
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->serial, b->serial);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

static void rank_changes(struct diff *diff, enum diff_by by)
{
	size_t kept = 0;

	ARRAY_FOR(row, &diff->rows) {
		const struct diff_counts *a = &row->sides[BEFORE], *b = &row->sides[AFTER];

		row->rank = by == DIFF_BY_BRANCH ? distance(a->taken, b->taken)
						 : distance(a->instructions, b->instructions);
		if (a->instructions != b->instructions || a->taken != b->taken ||
		    a->entries != b->entries)
			diff->rows.items[kept++] = *row;
	}
	diff->rows.count = kept;
	ARRAY_SORT(&diff->rows, compare_rows);
}

enum tw_status diff_make(struct diff *diff, enum diff_by by,
			 const struct side_counts sides[SIDE_COUNT])
{
	struct binary_pairs pairs;
	enum tw_status status = binary_pairs_make(&pairs, sides);

	*diff = (struct diff){ 0 };
	for (size_t i = 0; i < pairs.list.count && status == TW_OK; i++)
		status = add_pair(diff, by, &pairs.list.items[i]);
	ARRAY_FREE(&pairs.list);
	rank_changes(diff, by);
	return status;
}

void diff_free(struct diff *diff)
{
	ARRAY_FREE(&diff->rows);
	source_lines_free(&diff->lines);
	string_set_free(&diff->names);
}
