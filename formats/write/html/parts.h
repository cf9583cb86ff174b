/* What the writers of a page's parts share. */
#ifndef FORMATS_WRITE_HTML_PARTS_H
#define FORMATS_WRITE_HTML_PARTS_H

#include "formats/write/html/page.h"
#include "formats/write/text/json.h"

#include <tracewalk/history.h>

/* The files of page/, joined by cmake/embed_page.cmake. The data goes between the two. */
extern const char html_before_data[];
extern const char html_after_data[];

size_t html_data_size(struct html_page *page);

/* Drops the lines that end past a size, if any do. Names can be long, so rows bound nothing. */
bool html_cut_data(struct html_page *page, size_t size);

MUST_CHECK enum tw_status html_add_calls(struct html_page *page, const struct tw_capture *capture,
					 const struct tw_decode_opts *opts);

/* If so, the history that is timed must keep them. It is of all threads. */
bool html_shows_cycles(const struct tw_capture *capture);
MUST_CHECK enum tw_status html_add_timing(struct html_page *page, struct tw_history *history,
					  const struct tw_decode_opts *opts);

/* Adds the listings of the busiest functions, until the page's data has this size. */
MUST_CHECK enum tw_status html_add_listings(struct html_page *page, const struct report *report,
					    size_t size);

/* Tells the reader of something that is left out, in a sentence that holds no text of the input. */
#define HTML_OMIT(page, format, ...) \
	out_format(&(page)->out, "{\"kind\":\"omission\",\"text\":\"" format "\"}\n", __VA_ARGS__)

/* A JSON array, being printed. */
struct json_array {
	struct out *out;
	bool has_items;
};

static inline struct json_array json_array_begin(struct out *out, const char *key)
{
	json_key(out, key);
	out_char(out, '[');
	return (struct json_array){ out, false };
}

/* Prints what goes before an item, and then the item's first characters. */
static inline void json_array_item(struct json_array *array, const char *start)
{
	if (array->has_items)
		out_char(array->out, ',');
	array->has_items = true;
	out_text(array->out, start);
}

static inline void json_array_add_numbers(struct json_array *array, const uint64_t *numbers,
					  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		json_array_item(array, "");
		out_decimal(array->out, numbers[i]);
	}
}

#define JSON_ARRAY_ADD(array, ...)                                       \
	json_array_add_numbers(array, (const uint64_t[]){ __VA_ARGS__ }, \
			       sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static inline void json_array_end(const struct json_array *array)
{
	out_char(array->out, ']');
}

#endif
