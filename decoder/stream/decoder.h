/*
 * The push decoder: bytes are pushed in, and drained out to the sink of its thread context. It owns
 * the deformatter and every source's front end and follower, and reads no file;
 * but dating a run, or finding its first timestamp, starts a second decoder that does.
 */
#ifndef DECODER_STREAM_DECODER_H
#define DECODER_STREAM_DECODER_H

#include "decoder/core/protocol.h"
#include "decoder/frames/deformatter.h"

struct source_decoder {
	struct follower follower;
	struct front_end *front_end;
	bool is_waiting; /* its next packet is not whole */
};

struct decoder {
	struct thread_context thread;
	struct deformatter deformatter;
	struct source_decoder *sources[TRACE_ID_COUNT]; /* beside the deformatter's */
	struct decoder *look_ahead;			/* for first_timestamp.c */
	bool merges_by_offset; /* the sources take turns in the order of their bytes */
	uint32_t current;      /* the source whose turn it is, or was last */
	/* How far the bytes that were pushed have got: */
	uint32_t started;  /* sources */
	uint32_t finished; /* likewise, at a break or the end */
	uint32_t placed;   /* likewise, in next_offsets */
	bool is_ending;	   /* no more come in this run */
	/* For merging: of each source's next byte. Only the current source's can be out of date. */
	uint64_t next_offsets[TRACE_ID_COUNT];
};

/* The options must outlive it. trace_size is about how much it will decode. NULL: no memory. */
struct decoder *decoder_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			    enum sink sink, uint64_t trace_size);
/* Accepts NULL. */
void decoder_free(struct decoder *decoder);

/* Starts on a run, at an offset of it, to decode the sources with some IDs. */
void decoder_start(struct decoder *decoder, const struct run *run, uint64_t offset,
		   struct id_set ids);

/* Where to put up to deformatter.capacity bytes, once it has been drained. NULL: no memory. */
static inline uint8_t *decoder_room(struct decoder *decoder)
{
	return deformatter_room(&decoder->deformatter);
}

/* Takes the bytes that were put there. */
void decoder_push(struct decoder *decoder, uint32_t size);

/* Says that no more bytes follow those that were pushed. */
void decoder_end(struct decoder *decoder);

/* Says that trace was lost after those that were pushed, once it has been drained. */
void decoder_break(struct decoder *decoder);

/*
 * Drops all that it knows of code and views, which have been numbered anew. Block counts go
 * too. If memory runs out, the next turn fails.
 */
void decoder_forget_code(struct decoder *decoder);

/*
 * Replaces the thread context's elements with the next, which are all the current source's.
 * Returns TW_OK, TW_END if all that was pushed has been decoded, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status decoder_drain(struct decoder *decoder);

/*
 * For clients that want packets in place of that: sets the current source, and gives its turn.
 * Returns as above. The turn is empty if the last step gave only elements.
 */
MUST_CHECK enum tw_status decoder_next_turn(struct decoder *decoder, struct source_turn *turn);

static inline const struct source *decoder_source(const struct decoder *decoder)
{
	return &decoder->deformatter.sources[decoder->current];
}

/* Gives a front end and a follower to each source that lacks them. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status decoder_start_sources(struct decoder *decoder);

#endif
