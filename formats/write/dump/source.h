/* What a dump merges. A new kind of line is a file here and a row in dump.c. */
#ifndef FORMATS_WRITE_DUMP_SOURCE_H
#define FORMATS_WRITE_DUMP_SOURCE_H

#include "formats/write/dump/dump.h"
#include "formats/write/dump/line.h"

/* The first member of each type's own struct. */
struct dump_source {
	const struct dump_source_type *type;
	const struct tw_capture *capture;
	const struct selection *selection;
	struct port_filter *port;
	struct printer *printer;
	const struct tw_losses *losses; /* its iterator's, which grow; or NULL */
	/* Where the current item lies: */
	const struct tw_run *run;
	uint64_t offset;
	bool has_item;
	struct dump_place place; /* from a pipe: of the lines before it */
};

/* open, close and the two for CSV may be NULL. */
struct dump_source_type {
	enum dump_layer layer;
	size_t size; /* of its own struct, which starts as zeros */
	enum tw_status (*open)(struct dump_source *source);
	/*
	 * Steps to the next item and sets its place. Returns TW_OK, TW_END or a failure. In a
	 * capture that is open, it can be called again after TW_END.
	 */
	enum tw_status (*next)(struct dump_source *source);
	void (*print_text)(struct dump_source *source);
	void (*print_json)(struct dump_source *source);
	void (*print_csv_heading)(struct out *out);
	void (*print_csv)(struct dump_source *source);
	void (*close)(struct dump_source *source); /* also if open failed */
};

extern const struct dump_source_type raw_source;
extern const struct dump_source_type packet_source;
extern const struct dump_source_type element_source;
extern const struct dump_source_type spe_packet_source;
extern const struct dump_source_type spe_record_source;
extern const struct dump_source_type port_source;

#endif
