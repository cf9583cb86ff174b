/* What the rankings share. Each makes rows from one binary at a time, and prints a row. */
#ifndef FORMATS_WRITE_REPORT_RANKING_H
#define FORMATS_WRITE_REPORT_RANKING_H

#include "analysis/coverage/executed.h"
#include "analysis/source/text.h"
#include "formats/write/report/cells.h"
#include "formats/write/report/report.h"

/* Rows are sorted by rank, then stay in the order of their making. */
struct ranking_row {
	uint64_t rank;	 /* the highest comes first */
	uint64_t weight; /* its part of the total */
	size_t serial;
	const struct tw_binary *binary;
	uint64_t address;
	union {
		struct {
			const struct tw_symbol *symbol; /* or NULL */
			const char *file;		/* or NULL */
			uint32_t line;
			uint64_t entries; /* of a function */
		} group;
		struct {
			uint64_t taken;
			uint64_t not_taken;
		} outcomes;
		enum tw_isa isa;
		const struct tw_branch_count *edge;
	};
};

struct ranking {
	ARRAY(struct ranking_row) rows;
	uint64_t total;
	struct table_writer table;
	struct source_lines lines;
	struct source_texts texts;
	struct scanner *scanner;
};

struct ranking_type {
	const char *name;
	const char *rows_noun;	 /* what its rows are, in the plural */
	const char *weight_noun; /* and what it counts */
	const struct table_column *columns;
	enum tw_status (*gather)(struct ranking *ranking, const struct executed *executed);
	enum tw_status (*print)(struct ranking *ranking, const struct ranking_row *row);
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status ranking_add(struct ranking *ranking, struct ranking_row row);

extern const struct ranking_type function_ranking;
extern const struct ranking_type binary_ranking;
extern const struct ranking_type line_ranking;
extern const struct ranking_type address_ranking;
extern const struct ranking_type branch_ranking;
extern const struct ranking_type target_ranking;

#endif
