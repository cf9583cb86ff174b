/* One function's instructions and source, as a line of JSON. page/listings.js describes it. */
#ifndef FORMATS_WRITE_HTML_LISTING_H
#define FORMATS_WRITE_HTML_LISTING_H

#include "analysis/coverage/routines.h"
#include "analysis/source/inline_stack.h"
#include "analysis/source/text.h"
#include "formats/write/text/out.h"

/* What all of a page's listings use. */
struct listing_context {
	struct routines routines;
	struct table binary_numbers; /* of a binary: 1 + its index */
	struct source_lines lines;
	struct source_texts texts;
};

/* Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status html_print_listing(struct out *out, struct listing_context *context,
					     const struct routine *routine);

#endif
