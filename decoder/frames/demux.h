/* Reads a run chunk by chunk, and deals its bytes out to a lane for each trace unit. */
#ifndef DECODER_FRAMES_DEMUX_H
#define DECODER_FRAMES_DEMUX_H

#include "decoder/capture.h"
#include "decoder/frames/lane.h"
#include "decoder/frames/port.h"
#include "decoder/frames/vector.h"

/* All that carries over from one byte of a run to the next, apart from the lanes. */
struct demux_state {
	struct port port;
	uint64_t id; /* the current source */
};

/* What follows the bytes that the lanes hold. */
enum demux_stop {
	DEMUX_MORE,  /* more bytes, which continue them */
	DEMUX_LIMIT, /* likewise, but the limit was reached */
	DEMUX_BREAK, /* a break in the framing, after which every source starts afresh */
	DEMUX_END,   /* the end of the run */
};

/* A trace unit that has had bytes in this run. */
struct source {
	struct lane lane;
	const struct unit *unit;
	uint8_t id; /* in the frames; TRACE_ID_NONE for unframed trace */
};

struct demux {
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	const struct vector_ops *vector;
	const struct run *run;
	struct demux_state state;
	uint64_t offset; /* of the next byte to deal out */
	uint64_t limit;	 /* no byte from here on is dealt out, until the caller moves it */
	enum demux_stop stop;
	struct tw_loss
		loss; /* of the framing, in the last chunk; its count is 0 if there is none */

	/* In the order of their first bytes. They keep their places for the whole run. */
	struct source sources[TRACE_ID_COUNT];
	uint32_t source_count;
	uint32_t lanes_made;
	uint8_t routes[TRACE_ID_COUNT]; /* by ID: 1 + an index into sources, or as in demux.c */

	uint8_t *chunk;
	uint32_t chunk_size;
	uint32_t chunk_at;
	uint32_t chunk_end;
	bool out_of_memory;
};

/* The options must outlive it. They select the units; only ETMv4 and ETE units get lanes. */
void demux_init(struct demux *demux, const struct tw_capture *capture,
		const struct tw_decode_opts *opts);
void demux_free(struct demux *demux);

/* Could the run hold trace that is selected? */
bool demux_wants(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		 const struct run *run);

/*
 * Starts on a run with no sources, at an offset (for frames in memory, that of a frame), with the
 * limit at the run's end. To resume in the middle, then set state and restore the lanes.
 */
void demux_start(struct demux *demux, const struct run *run, uint64_t offset);

/* The source of an ID, made if need be. NULL if the ID is not decoded, or memory ran out. */
struct source *demux_source(struct demux *demux, uint8_t id);

/* Drops the bytes of an ID that has no source yet, for the rest of the run. */
void demux_ignore(struct demux *demux, uint8_t id);

/*
 * Deals out the next chunk, and sets stop and loss. Each lane keeps its unread bytes.
 * Returns TW_OK, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status demux_fill(struct demux *demux);

/* Is this the last that the lanes will see of their present streams? */
static inline bool demux_is_final(const struct demux *demux)
{
	return demux->stop == DEMUX_BREAK || demux->stop == DEMUX_END;
}

#endif
