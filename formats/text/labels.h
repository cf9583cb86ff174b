/*
 * Pieces of a line that come again and again, such as an escaped path or a symbol with its offset.
 * Each is rendered once and then copied. All zeros is an empty cache.
 */
#ifndef FORMATS_TEXT_LABELS_H
#define FORMATS_TEXT_LABELS_H

#include "base/table.h"
#include "formats/text/out.h"

#define LABEL_START GENMASK(63, 32)
#define LABEL_SIZE  GENMASK(31, 0)

struct labels {
	struct table index; /* a key to LABEL_START and LABEL_SIZE in text */
	struct bytes text;
};

typedef void label_renderer(struct out *out, const void *subject);

void labels_render(struct labels *labels, struct out *out, uint64_t a, uint64_t b,
		   label_renderer *render, const void *subject);

/* Prints what render prints for the subject. The key (a, b) must determine that. */
static ALWAYS_INLINE void out_label(struct labels *labels, struct out *out, uint64_t a, uint64_t b,
				    label_renderer *render, const void *subject)
{
	const uint64_t *label = table_find(&labels->index, a, b);

	if (LIKELY(label))
		out_bytes(out, labels->text.items + FIELD_GET(LABEL_START, *label),
			  FIELD_GET(LABEL_SIZE, *label));
	else
		labels_render(labels, out, a, b, render, subject);
}

void labels_free(struct labels *labels);

#endif
