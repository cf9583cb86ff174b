/* The text of source files. Their paths come from binaries, and are not trusted. */
#ifndef ANALYSIS_SOURCE_TEXT_H
#define ANALYSIS_SOURCE_TEXT_H

#include "base/status.h"
#include "base/table.h"

enum {
	/* A larger file is not read. SQLite in one file has 9 MiB. */
	SOURCE_FILE_LIMIT = 64 << 20,
	/* Nor are more files, once they and their indexes hold this much. */
	SOURCE_TOTAL_LIMIT = 512 << 20,
};

struct source_file {
	char *text;		/* with a NUL for the end of each line */
	ARRAY(uint32_t) starts; /* of each line */
};

/* The files that have been asked for. All zeros is an empty one. */
struct source_texts {
	struct table numbers; /* of a path's pointer: 1 + its index */
	ARRAY(struct source_file) files;
	size_t held; /* bytes */
};

/*
 * A line, from 1, without its ending or a byte-order mark. Escape it before it is shown. *text is
 * NULL if there is no such line, or no regular file within the limits. path is a source_line's
 * file: it is known again by its pointer. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status source_texts_line(struct source_texts *texts, const char *path,
					    uint32_t number, const char **text);

void source_texts_free(struct source_texts *texts);

struct excerpt {
	char text[160];
};

/* A line without its indentation, with spaces for tabs, and cut if it is long. It lies in room. */
const char *source_excerpt(const char *line, struct excerpt *room);

#endif
