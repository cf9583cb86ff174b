/*
 * A stream decodes trace as its bytes arrive, in bounded memory. However the bytes are cut into
 * pieces, each trace unit's results are those of decoding them whole.
 *
 * Its trace units and code are those of a capture, whose own trace it ignores. What is mapped or
 * unmapped there holds from the next byte that is fed, so map code before the trace that runs it.
 *
 * A call that returns TW_EINVAL has changed nothing. After TW_EIO or TW_ENOMEM, only free it.
 */
#ifndef TRACEWALK_STREAM_H
#define TRACEWALK_STREAM_H

#include <tracewalk/counts.h>
#include <tracewalk/elements.h>
#include <tracewalk/spe.h>

struct tw_stream;

/* What a stream gives, and how that is taken. */
enum tw_output {
	TW_OUTPUT_ELEMENTS,    /* tw_stream_next_element() */
	TW_OUTPUT_PACKETS,     /* tw_stream_next_packet() */
	TW_OUTPUT_SPE_RECORDS, /* tw_stream_next_spe_record() */
	TW_OUTPUT_SPE_PACKETS, /* tw_stream_next_spe_packet() */
	TW_OUTPUT_COUNTS,      /* tw_stream_take_counts() */
	TW_OUTPUT_EDGES,       /* in the caller's edge_map, as it is fed */
};

/* ELF virtual addresses, as counts have them. Its size is fixed. */
struct tw_address_filter {
	const char *path; /* of a binary, as it was mapped; NULL: any */
	uint64_t start;
	uint64_t end; /* exclusive */
};

struct tw_stream_opts {
	size_t size;
	enum tw_output output;
	enum tw_framing framing; /* default none. Frames are dealt to the units by trace ID */
	/*
	 * For TW_OUTPUT_EDGES. Each outcome of a branch adds 1 to a byte, up to 255. The byte is
	 * chosen by a hash of the branch and of where it led: of their binaries' file names and ELF
	 * addresses. Taking an exception is no edge, nor is returning from one.
	 */
	uint8_t *edge_map; /* it stays the caller's, who clears it */
	size_t edge_map_size;
	const struct tw_address_filter *filters; /* if there are any, only branches in one count */
	size_t filter_count;
	/* Without frames, whose bytes come. A unit that knows no CPU matches any. */
	int32_t cpu;
	uint32_t reserved; /* 0 */
};

/*
 * The capture needs its units by now, and must outlive the stream. It can have several; making or
 * freeing one changes it. Returns TW_OK, TW_ENOMEM or TW_EINVAL, also if the output is not one that
 * the unit can give.
 */
TW_API enum tw_status tw_stream_new(struct tw_capture *capture, const struct tw_stream_opts *opts,
				    struct tw_stream **stream);

/*
 * Each of the next four returns TW_OK, TW_EIO, TW_ENOMEM or, once the stream is finished,
 * TW_EINVAL.
 */

/*
 * Counts and edges are decoded at once. For other outputs the bytes are copied, and kept until
 * what they give has been taken. Offsets in results count the bytes fed since the last reset.
 */
TW_API enum tw_status tw_stream_feed(struct tw_stream *stream, const uint8_t *bytes, size_t size);

/*
 * Trace was lost here. Each unit that has had bytes has a gap, TW_LOSS_MISSING_TRACE, and goes on
 * at its next sync point. Frames from memory, or DSTREAM's blocks, must begin with the next byte.
 */
TW_API enum tw_status tw_stream_lose(struct tw_stream *stream);

/* This thread runs from the next byte on, unless the trace names another. -1: each unit's own. */
TW_API enum tw_status tw_stream_switch_thread(struct tw_stream *stream, int32_t tid);

/* No more bytes follow. The results that waited for more can then be taken. */
TW_API enum tw_status tw_stream_finish(struct tw_stream *stream);

/*
 * Drops the trace that has not been decoded, and begins a new run, on a CPU as in the options.
 * Counts, losses and all that was learnt of the code stay. Returns TW_OK or TW_EINVAL.
 */
TW_API enum tw_status tw_stream_reset(struct tw_stream *stream, int32_t cpu);

/*
 * A result lives until the next call on the stream. Each returns TW_OK, TW_END if all that was fed
 * has been decoded, TW_EIO, TW_ENOMEM, or TW_EINVAL if the stream has another output.
 */
TW_API enum tw_status tw_stream_next_element(struct tw_stream *stream,
					     const struct tw_element **element);
TW_API enum tw_status tw_stream_next_packet(struct tw_stream *stream,
					    const struct tw_packet **packet);
TW_API enum tw_status tw_stream_next_spe_record(struct tw_stream *stream,
						const struct tw_spe_record **record);
TW_API enum tw_status tw_stream_next_spe_packet(struct tw_stream *stream,
						const struct tw_spe_packet **packet);

/*
 * Moves what has been counted so far into counts, and its losses to tw_counts_losses(). It takes
 * time for all the code that has run. Returns as those above, but never TW_END.
 */
TW_API enum tw_status tw_stream_take_counts(struct tw_stream *stream, struct tw_counts *counts);

/* What has been found lost so far, apart from what went with counts. */
TW_API const struct tw_losses *tw_stream_losses(struct tw_stream *stream);

TW_API void tw_stream_free(struct tw_stream *stream);

#endif
