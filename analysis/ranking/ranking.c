#include "analysis/ranking/ranking.h"

#include "analysis/coverage/executed.h"

static enum tw_status add_row(struct ranking *ranking, struct ranking_row row)
{
	row.rank = row.weight;
	row.serial = ranking->rows.count;
	return ARRAY_PUSH(&ranking->rows, row) ? TW_OK : TW_ENOMEM;
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranking_row *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->serial, b->serial);
}

/* That of its line if it has one, else of its function. */
static struct string_key group_of(const struct ranking_row *row)
{
	if (row->group.file)
		return (struct string_key){ (uintptr_t)row->group.file, row->group.line };
	if (row->group.inlined)
		return inlined_function_key(row->binary, row->group.inlined);
	return (struct string_key){ (uintptr_t)row->group.symbol, (uintptr_t)row->binary };
}

static enum tw_status add_to_group(struct ranking *ranking, struct table *groups,
				   struct ranking_row row)
{
	struct string_key key = group_of(&row);
	uint64_t *number = table_put(groups, key.a, key.b);

	row.group.busiest = row.weight;
	if (!number)
		return TW_ENOMEM;
	if (!*number) {
		*number = ranking->rows.count + 1;
		return add_row(ranking, row);
	}

	struct ranking_row *sum = &ranking->rows.items[*number - 1];

	sum->rank = sum->weight = add_saturating(sum->weight, row.weight);
	if (row.group.inlined && row.weight > sum->group.busiest) {
		sum->group.busiest = row.weight;
		sum->address = row.address;
	}
	return TW_OK;
}

static enum tw_status fill_groups(struct ranking *ranking, enum rank_by by,
				  const struct executed *executed, struct table *groups,
				  struct source_lines *lines)
{
	const struct tw_binary *binary = executed->counts->binary;
	struct source_line line = { 0 };

	ARRAY_FOR(instruction, &executed->instructions) {
		struct ranking_row row = { .weight = instruction->count,
					   .binary = binary,
					   .address = instruction->address };

		if (by == RANK_BY_INLINED)
			TRY(inlined_function_at(lines, binary, row.address, &row.group.inlined));
		if (by == RANK_BY_LINE && instruction->address >= line.end)
			TRY(source_lines_find(lines, binary, instruction->address, &line));
		row.group.file = line.file;
		row.group.line = line.number;
		row.group.symbol = line.file || row.group.inlined
					   ? NULL
					   : tw_binary_symbol(binary, instruction->address);
		TRY(add_to_group(ranking, groups, row));
	}
	if (executed->unplaced)
		TRY(add_to_group(
			ranking, groups,
			(struct ranking_row){ .weight = executed->unplaced, .binary = binary }));
	return TW_OK;
}

static enum tw_status add_groups(struct ranking *ranking, enum rank_by by,
				 const struct executed *executed, struct source_lines *lines)
{
	size_t first = ranking->rows.count;
	struct table groups = { 0 };
	enum tw_status status = fill_groups(ranking, by, executed, &groups, lines);

	for (size_t i = first; by != RANK_BY_LINE && i < ranking->rows.count; i++) {
		struct ranking_row *row = &ranking->rows.items[i];

		if (row->group.symbol)
			row->group.entries = executed_entries(executed, row->group.symbol);
	}
	table_free(&groups);
	return status;
}

static enum tw_status add_addresses(struct ranking *ranking, const struct executed *executed)
{
	ARRAY_FOR(instruction, &executed->instructions)
		TRY(add_row(ranking, (struct ranking_row){ .weight = instruction->count,
							   .binary = executed->counts->binary,
							   .address = instruction->address,
							   .isa = instruction->isa }));
	ranking->total = add_saturating(ranking->total, executed->unplaced);
	return TW_OK;
}

/* The rarer outcome is what the best fixed guess gets wrong. */
static enum tw_status add_branches(struct ranking *ranking, const struct executed *executed)
{
	ARRAY_FOR(branch, &executed->instructions) {
		uint64_t not_taken = branch->count - branch->taken;
		uint64_t minority = MIN(branch->taken, not_taken);

		if (minority)
			TRY(add_row(ranking, (struct ranking_row){
						     .weight = minority,
						     .binary = executed->counts->binary,
						     .address = branch->address,
						     .outcomes = { branch->taken, not_taken } }));
	}
	return TW_OK;
}

/* A jump to the start of a function is a tail call, unless it is a stub's for a direct call. */
static bool is_indirect_call(const struct executed *executed, const struct tw_branch_count *edge)
{
	const struct counted_instruction *branch = executed_at(executed, edge->from);

	if (!branch || branch->waypoint != TW_WAYPOINT_INDIRECT ||
	    branch->branch_flags & (TW_BRANCH_RETURN | TW_BRANCH_EXCEPTION_RETURN))
		return false;
	if (branch->branch_flags & TW_BRANCH_CALL)
		return true;

	const struct tw_symbol *from = tw_binary_symbol(executed->counts->binary, edge->from);
	const struct tw_symbol *to =
		edge->to_binary ? tw_binary_symbol(edge->to_binary, edge->to) : NULL;

	return from && !strstr(from->name, "@plt") && to && to->address == edge->to;
}

/* The rows from first on are one call site's. They rank as one, the commonest target first. */
static void end_site(struct ranking *ranking, size_t first)
{
	size_t count = ranking->rows.count - first;
	uint64_t calls = 0;

	if (!count)
		return;

	struct ranking_row *rows = &ranking->rows.items[first];

	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count; i++)
		calls = add_saturating(calls, rows[i].weight);
	for (size_t i = 0; i < count; i++) {
		rows[i].rank = calls;
		rows[i].serial = first + i;
	}
}

static enum tw_status add_targets(struct ranking *ranking, const struct executed *executed)
{
	const struct tw_binary_counts *counts = executed->counts;
	size_t first = ranking->rows.count;

	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];

		if (is_indirect_call(executed, edge))
			TRY(add_row(ranking, (struct ranking_row){ .weight = edge->count,
								   .binary = counts->binary,
								   .address = edge->from,
								   .edge = edge }));
		if (i + 1 == counts->branch_count || edge[1].from != edge->from) {
			end_site(ranking, first);
			first = ranking->rows.count;
		}
	}
	return TW_OK;
}

static enum tw_status add_binary(struct ranking *ranking, enum rank_by by,
				 const struct tw_binary_counts *counts, struct source_lines *lines)
{
	if (by == RANK_BY_BINARY)
		return add_row(ranking, (struct ranking_row){ instruction_total(counts),
							      .binary = counts->binary });

	struct executed executed;
	enum tw_status status = executed_init(&executed, counts);

	if (status == TW_OK && by == RANK_BY_ADDRESS)
		status = add_addresses(ranking, &executed);
	else if (status == TW_OK && by == RANK_BY_BRANCH)
		status = add_branches(ranking, &executed);
	else if (status == TW_OK && by == RANK_BY_TARGET)
		status = add_targets(ranking, &executed);
	else if (status == TW_OK)
		status = add_groups(ranking, by, &executed, lines);
	executed_free(&executed);
	return status;
}

static void sum_and_sort(struct ranking *ranking)
{
	ARRAY_FOR(row, &ranking->rows)
		ranking->total = add_saturating(ranking->total, row->weight);
	ARRAY_SORT(&ranking->rows, compare_rows);
}

enum tw_status ranking_make(struct ranking *ranking, enum rank_by by,
			    const struct tw_binary_counts *binaries, size_t count,
			    struct source_lines *lines)
{
	*ranking = (struct ranking){ 0 };
	for (size_t i = 0; i < count; i++)
		TRY(add_binary(ranking, by, &binaries[i], lines));
	sum_and_sort(ranking);
	return TW_OK;
}

static enum tw_status add_samples(struct ranking *ranking, struct table *groups, enum rank_by by,
				  const struct pc_samples *pc, struct source_lines *lines)
{
	struct ranking_row row = { pc->count, .binary = pc->binary, .address = pc->address };
	struct source_line line = { 0 };

	if (by == RANK_BY_ADDRESS)
		return add_row(ranking, row);
	if (pc->binary && by == RANK_BY_LINE)
		TRY(source_lines_find(lines, pc->binary, pc->address, &line));
	if (pc->binary && by == RANK_BY_INLINED)
		TRY(inlined_function_at(lines, pc->binary, pc->address, &row.group.inlined));
	if (pc->binary && by != RANK_BY_BINARY)
		row.group.symbol = tw_binary_symbol(pc->binary, pc->address);
	row.group.file = line.file;
	row.group.line = line.number;
	return add_to_group(ranking, groups, row);
}

enum tw_status ranking_of_samples(struct ranking *ranking, enum rank_by by,
				  const struct pc_samples *pcs, size_t count,
				  struct source_lines *lines)
{
	struct table groups = { 0 };
	enum tw_status status = TW_OK;

	*ranking = (struct ranking){ 0 };
	for (size_t i = 0; i < count && status == TW_OK; i++)
		status = add_samples(ranking, &groups, by, &pcs[i], lines);
	table_free(&groups);
	sum_and_sort(ranking);
	return status;
}
