#include "formats/write/report/ranking.h"

static const struct ranking_type *const types[REPORT_BY_COUNT] = {
	[REPORT_BY_FUNCTION] = &function_ranking, [REPORT_BY_BINARY] = &binary_ranking,
	[REPORT_BY_LINE] = &line_ranking,	  [REPORT_BY_ADDRESS] = &address_ranking,
	[REPORT_BY_BRANCH] = &branch_ranking,	  [REPORT_BY_TARGET] = &target_ranking,
};

const char *report_by_name(size_t by)
{
	return by < ARRAY_SIZE(types) ? types[by]->name : NULL;
}

enum tw_status ranking_add(struct ranking *ranking, struct ranking_row row)
{
	row.serial = ranking->rows.count;
	return ARRAY_PUSH(&ranking->rows, row) ? TW_OK : TW_ENOMEM;
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranking_row *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->serial, b->serial);
}

static enum tw_status gather(struct ranking *ranking, const struct ranking_type *type,
			     const struct tw_binary_counts *counts)
{
	struct executed executed;
	enum tw_status status = executed_init(&executed, counts);

	if (status == TW_OK)
		status = type->gather(ranking, &executed);
	executed_free(&executed);
	return status;
}

static void print_footer(struct out *out, const struct ranking *ranking,
			 const struct ranking_type *type, size_t shown)
{
	struct grouped total, rows;

	if (!ranking->rows.count) {
		out_format(out, "No %s.\n", type->weight_noun);
		return;
	}
	out_format(out, "\nTotal %s: %s.", type->weight_noun, group_digits(ranking->total, &total));
	if (shown < ranking->rows.count)
		out_format(out, " Shown: %zu of %s %s; --limit 0 shows all.", shown,
			   group_digits(ranking->rows.count, &rows), type->rows_noun);
	out_char(out, '\n');
}

static enum tw_status rank_and_print(const struct report *report, struct ranking *ranking,
				     const struct ranking_type *type)
{
	enum tw_status status = TW_OK;

	for (size_t i = 0; i < report->binary_count; i++)
		TRY(gather(ranking, type, &report->binaries[i]));
	ARRAY_FOR(row, &ranking->rows)
		ranking->total = add_saturating(ranking->total, row->weight);
	ARRAY_SORT(&ranking->rows, compare_rows);

	size_t shown = report_shown(report, ranking->rows.count);

	table_writer_begin(&ranking->table, report->out, report->format, type->name, type->columns);
	for (size_t i = 0; i < shown && status == TW_OK && !report->out->error; i++)
		status = type->print(ranking, &ranking->rows.items[i]);
	table_writer_end(&ranking->table);
	if (status == TW_OK && report->format == TABLE_TEXT)
		print_footer(report->out, ranking, type, shown);
	return status;
}

enum tw_status report_ranking(const struct report *report, enum report_by by)
{
	struct ranking ranking = { .scanner = scanner_new(TW_WALKER_FAST) };
	enum tw_status status =
		ranking.scanner ? rank_and_print(report, &ranking, types[by]) : TW_ENOMEM;

	ARRAY_FREE(&ranking.rows);
	source_texts_free(&ranking.texts);
	source_lines_free(&ranking.lines);
	scanner_free(ranking.scanner);
	return status;
}
