/*
 * The HTML report: one file that holds a program, which is in page/, and its data as JSON Lines.
 * page/data.js describes those. Begin, add each input and each loss, and write.
 *
 * Each function that has a status returns TW_OK, TW_EIO, TW_ECANCELED or TW_ENOMEM.
 */
#ifndef FORMATS_WRITE_HTML_PAGE_H
#define FORMATS_WRITE_HTML_PAGE_H

#include "formats/write/report/spe_report.h"

struct html_page {
	struct bytes data;
	struct out out;	    /* into data */
	size_t input_count; /* they share the room for calls */
	size_t inputs_added;
	size_t frames_added;
	bool has_saved_input;
	bool has_records;
	bool lacks_timing;
};

/* filters are the options that select trace, as the reader is told them. */
void html_page_begin(struct html_page *page, size_t input_count, const char *filters);

/* Follows the calls of every thread that the options select, if it holds instruction trace. */
MUST_CHECK enum tw_status html_page_add_input(struct html_page *page, const char *name,
					      const struct tw_capture *capture,
					      const struct tw_decode_opts *opts);

/* cure may be NULL. */
void html_page_add_loss(struct html_page *page, const struct tw_loss *loss, const char *what,
			const char *cause, const char *cure);

/* Each prints the page to the report's stream. The report's format is TABLE_JSONL. */
MUST_CHECK enum tw_status html_page_write_counts(struct html_page *page,
						 const struct report *report);
MUST_CHECK enum tw_status html_page_write_samples(struct html_page *page,
						  const struct spe_report *report);

void html_page_free(struct html_page *page);

#endif
