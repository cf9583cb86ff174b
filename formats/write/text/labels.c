#include "formats/write/text/labels.h"

/* The cache starts afresh at this much text, which the hot code of a large program fits in. */
enum {
	MAX_LABEL_TEXT = 16 << 20
};

void labels_render(struct labels *labels, struct out *out, uint64_t a, uint64_t b,
		   label_renderer *render, const void *subject)
{
	size_t start = labels->text.count;
	uint64_t *label = NULL;
	struct out scratch;

	out_to_memory(&scratch, &labels->text);
	render(&scratch, subject);
	if (out_flush(&scratch) && ARRAY_RESERVE(&labels->text, SHORT_LABEL_SIZE) &&
	    labels->text.count <= MAX_LABEL_TEXT)
		label = table_put(&labels->index, a, b);
	if (!label) {
		labels_free(labels);
		render(out, subject);
		return;
	}

	size_t size = labels->text.count - start;

	*label = FIELD_PREP(LABEL_START, start) | FIELD_PREP(LABEL_SIZE, size);
	out_bytes(out, labels->text.items + start, size);
}

void labels_free(struct labels *labels)
{
	table_free(&labels->index);
	free(labels->text.items);
	*labels = (struct labels){ 0 };
}
