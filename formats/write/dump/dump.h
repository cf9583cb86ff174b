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

struct dump_opts {
	struct selection selection;
	unsigned layers;	  /* enum dump_layer. Several are interleaved by run and offset */
	enum table_format format; /* CSV is for SPE records, and leaves all else out */
	struct port_filter *port;
};

/*
 * Adds what the highest of the layers lost to losses. It stops early, with TW_OK, if the stream
 * fails. Returns TW_OK, TW_EINVAL, TW_EIO, TW_ECANCELED or TW_ENOMEM.
 */
MUST_CHECK enum tw_status dump_capture(struct out *out, const struct tw_capture *capture,
				       const struct dump_opts *opts, struct tw_losses *losses);

#endif
