#include "image/symbols/perf_map.h"

#include "image/pieces.h"

/* Each line is laid over those before it, as a mapping is. */
struct layers {
	ARRAY(struct text_line) names; /* by a mapping's number - 1 */
	struct pieces pieces;
	uint32_t root;
};

static enum tw_status lay_lines(struct symbol_file *file, struct layers *layers)
{
	for (struct text_line line; symbol_file_next(file, &line);) {
		uint64_t start, size;

		if (!next_hex(&line, &start) || !next_hex(&line, &size) || !line.size) {
			symbol_file_reject(file);
		} else if (size) {
			if (!ARRAY_PUSH(&layers->names, line))
				return TW_ENOMEM;
			TRY(pieces_put(&layers->pieces, &layers->root,
				       (struct extent){ start, add_saturating(start, size - 1) },
				       (uint32_t)layers->names.count));
		}
	}
	return TW_OK;
}

static enum tw_status list_pieces(const struct layers *layers, struct symbol_list *list)
{
	const struct piece *piece;

	for (uint64_t at = 0;
	     layers->names.count && (piece = pieces_from(&layers->pieces, layers->root, at));) {
		at = piece->extent.last + 1;
		TRY(symbol_list_add(list, layers->names.items[piece->mapping - 1],
				    piece->extent.start, at - piece->extent.start));
		if (!at)
			break;
	}
	return TW_OK;
}

enum tw_status perf_map_parse(struct symbol_file *file, struct symbol_list *list,
			      struct tw_error *error)
{
	struct layers layers = { 0 };
	enum tw_status status = lay_lines(file, &layers);

	if (status == TW_OK)
		status = list_pieces(&layers, list);
	ARRAY_FREE(&layers.names);
	pieces_free(&layers.pieces);
	if (status != TW_OK)
		return FAIL(error, status, "%s: %s", file->path, tw_status_text(status));
	return symbol_file_check(file, "START SIZE NAME", error);
}
