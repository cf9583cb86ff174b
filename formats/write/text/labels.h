/*
 * Pieces of a line that come again and again, such as an escaped path or a symbol with its offset.
 * Each is rendered once and then copied. All zeros is an empty cache.
 */
#ifndef FORMATS_WRITE_TEXT_LABELS_H
#define FORMATS_WRITE_TEXT_LABELS_H

#include "base/table.h"
#include "formats/write/text/out.h"

#define LABEL_START GENMASK(63, 32)
#define LABEL_SIZE  GENMASK(31, 0)

/* A label up to this size is copied with what follows it: a fixed size needs no branches. */
enum {
	SHORT_LABEL_SIZE = 64
};

struct labels {
	struct table index; /* a key to LABEL_START and LABEL_SIZE in text */
	struct bytes text;  /* with room for SHORT_LABEL_SIZE more */
};

typedef void label_renderer(struct out *out, const void *subject);

void labels_render(struct labels *labels, struct out *out, uint64_t a, uint64_t b,
		   label_renderer *render, const void *subject);

/* Prints what render prints for the subject. The key (a, b) must determine that. */
static ALWAYS_INLINE void out_label(struct labels *labels, struct out *out, uint64_t a, uint64_t b,
				    label_renderer *render, const void *subject)
{
	const uint64_t *label = table_find(&labels->index, a, b);

	if (UNLIKELY(!label)) {
		labels_render(labels, out, a, b, render, subject);
		return;
	}

	const uint8_t *text = labels->text.items + FIELD_GET(LABEL_START, *label);
	size_t size = FIELD_GET(LABEL_SIZE, *label);

	if (LIKELY(size <= SHORT_LABEL_SIZE)) {
		char *at = out_reserve(out, SHORT_LABEL_SIZE);

		memcpy(at, text, SHORT_LABEL_SIZE);
		out_commit(out, at + size);
	} else {
		out_bytes(out, text, size);
	}
}

void labels_free(struct labels *labels);

#endif
