/* What a dump merges. A new kind of line is a file here and a row in dump.c. */
#ifndef FORMATS_DUMP_SOURCE_H
#define FORMATS_DUMP_SOURCE_H

#include "formats/dump/dump.h"
#include "formats/dump/line.h"

/* The first member of each type's own struct. */
struct source {
	const struct source_type *type;
	const struct tw_capture *capture;
	const struct selection *selection;
	struct printer *printer;
	/* Where the current item lies: */
	const struct tw_run *run;
	uint64_t offset;
};

struct source_type {
	enum dump_layer layer;
	size_t size; /* of its own struct, which starts as zeros */
	enum tw_status (*open)(struct source *source);
	/* Steps to the next item and sets its place. Returns TW_OK, TW_END or a failure. */
	enum tw_status (*next)(struct source *source);
	void (*print_text)(struct source *source);
	void (*print_json)(struct source *source);
	const struct tw_losses *(*losses)(struct source *source); /* may be NULL */
	void (*close)(struct source *source);			  /* also if open failed */
};

extern const struct source_type raw_source;
extern const struct source_type packet_source;
extern const struct source_type element_source;

#endif
