/* Branches that go both ways, and the targets of indirect calls. */
#include "formats/write/report/ranking.h"

/* clang-format off */
static const struct table_column branch_columns[] = {
	{ "percent", "share", true },
	{ "minority", "minority", true },
	{ "taken", "taken", true },
	{ "not_taken", "not taken", true },
	PLACE_COLUMNS,
	{ 0 },
};

static const struct table_column target_columns[] = {
	{ "count", "calls", true },
	{ "percent_of_site", "of site", true },
	PLACE_COLUMNS,
	OFFSET_COLUMNS("to_", "target"),
	BINARY_COLUMNS("to_", "in"),
	{ .key = "to" },
	{ 0 },
};
/* clang-format on */

/* The rarer outcome is what the best fixed guess gets wrong. */
static enum tw_status gather_branches(struct ranking *ranking, const struct executed *executed)
{
	ARRAY_FOR(branch, &executed->instructions) {
		uint64_t not_taken = branch->count - branch->taken;
		uint64_t minority = MIN(branch->taken, not_taken);

		if (minority)
			TRY(ranking_add(
				ranking,
				(struct ranking_row){ .rank = minority,
						      .weight = minority,
						      .binary = executed->counts->binary,
						      .address = branch->address,
						      .outcomes = { branch->taken, not_taken } }));
	}
	return TW_OK;
}

static enum tw_status print_branch(struct ranking *ranking, const struct ranking_row *row)
{
	struct table_writer *table = &ranking->table;

	cell_percent(table, row->weight, ranking->total);
	cell_count(table, row->weight);
	cell_count(table, row->outcomes.taken);
	cell_count(table, row->outcomes.not_taken);
	cell_place(table, &ranking->lines, row->binary, row->address);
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

static int compare_targets(const void *left, const void *right)
{
	const struct ranking_row *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight)
				      : COMPARE(a->serial, b->serial);
}

/* The rows from first on are one call site's. They rank as one, the commonest target first. */
static void end_site(struct ranking *ranking, size_t first)
{
	size_t count = ranking->rows.count - first;
	uint64_t calls = 0;

	if (!count)
		return;

	struct ranking_row *rows = &ranking->rows.items[first];

	qsort(rows, count, sizeof(*rows), compare_targets);
	for (size_t i = 0; i < count; i++)
		calls = add_saturating(calls, rows[i].weight);
	for (size_t i = 0; i < count; i++) {
		rows[i].rank = calls;
		rows[i].serial = first + i;
	}
}

static enum tw_status gather_targets(struct ranking *ranking, const struct executed *executed)
{
	const struct tw_binary_counts *counts = executed->counts;
	size_t first = ranking->rows.count;

	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];

		if (is_indirect_call(executed, edge))
			TRY(ranking_add(ranking, (struct ranking_row){ .weight = edge->count,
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

static enum tw_status print_target(struct ranking *ranking, const struct ranking_row *row)
{
	const struct tw_branch_count *edge = row->edge;
	struct table_writer *table = &ranking->table;

	cell_count(table, row->weight);
	cell_percent(table, row->weight, row->rank);
	cell_place(table, &ranking->lines, row->binary, row->address);
	cell_offset(table, edge->to_binary, edge->to);
	/* People are told the target's binary only where it is another. */
	cell_binary(table, table->format == TABLE_TEXT && edge->to_binary == row->binary
				   ? NULL
				   : edge->to_binary);
	if (edge->to_binary)
		cell_address(table, edge->to);
	else
		cell_blank(table);
	return TW_OK;
}

const struct ranking_type branch_ranking = {
	"branch", "branches", "minority outcomes", branch_columns, gather_branches, print_branch,
};

const struct ranking_type target_ranking = {
	"target", "targets", "indirect calls", target_columns, gather_targets, print_target,
};
