/* A capture's bytes, packets and elements, a line each, as text, JSON Lines or CSV. */
#ifndef FORMATS_WRITE_DUMP_DUMP_H
#define FORMATS_WRITE_DUMP_DUMP_H

#include "analysis/selection.h"
#include "decoder/core/losses.h"
#include "formats/write/text/table_writer.h"

enum dump_layer {
	DUMP_RAW = 1 << 0,
	DUMP_PACKETS = 1 << 1,
	DUMP_ELEMENTS = 1 << 2,
	DUMP_PORT = 1 << 3, /* the text of a stimulus port; it goes with no other */
};

struct stimulus_port {
	uint16_t channel;
	uint8_t master; /* an STM's */
	bool has_master;
};

/* For DUMP_PORT, which sets all but port. */
struct port_filter {
	struct stimulus_port port;
	bool has_matched;
	/* If it has not, the first ports that were written to: */
	struct stimulus_port others[16];
	size_t other_count;
};

enum {
	DUMP_SOURCE_COUNT = 6
};

/* How far the lines of one kind have got. */
struct dump_place {
	uint64_t lines;
	uint64_t offset;
	uint64_t lines_at_offset;
};

/* What keeps up a capture whose last run is open. It lasts from one dump of that to the next. */
struct dump_pipe {
	/* Waits, and grows or closes the run. Bytes before an offset are not needed any more. */
	enum tw_status (*read)(struct dump_pipe *pipe, uint64_t needed_from);
	bool has_more;		/* it will not have to wait, so lines can stay in their order */
	bool has_dropped_bytes; /* so no dump can start over */
	/* The dump keeps these. Lines that an earlier one printed are left out. */
	struct dump_place printed[DUMP_SOURCE_COUNT];
	bool has_heading;
	bool was_wrong; /* those were not as many as there are now; it returns TW_ECANCELED */
};

struct dump_opts {
	struct selection selection;
	unsigned layers;	  /* enum dump_layer. Several are interleaved by run and offset */
	enum table_format format; /* CSV is for SPE records, and leaves all else out */
	struct port_filter *port;
	struct dump_pipe *pipe; /* NULL unless the capture is open */
};

/*
 * Adds what the highest of the layers lost to losses. It stops early, with TW_OK, if the stream
 * fails. Returns TW_OK, TW_EINVAL, TW_EIO, TW_ECANCELED or TW_ENOMEM.
 */
MUST_CHECK enum tw_status dump_capture(struct out *out, const struct tw_capture *capture,
				       const struct dump_opts *opts, struct tw_losses *losses);

#endif
