/* Feeds the push decoder from a capture's runs. */
#ifndef DECODER_STREAM_RUN_INPUT_H
#define DECODER_STREAM_RUN_INPUT_H

#include "decoder/stream/decoder.h"

static inline uint64_t run_end(const struct run *run)
{
	return run->info.offset + run->info.size;
}

/* The bytes of all the runs that a decoder with these options reads. */
uint64_t selected_trace_size(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			     uint32_t kinds);

/*
 * Pushes the next bytes of a drained decoder's run, up to an offset, and ends the run with its
 * last, unless it is open. Returns TW_OK, TW_END if there are none, TW_EIO or TW_ENOMEM.
 */
MUST_CHECK enum tw_status decoder_read(struct decoder *decoder, uint64_t until);

/* As decoder_drain(), but reads on, up to an offset, until there are elements. */
MUST_CHECK enum tw_status decoder_drain_until(struct decoder *decoder, uint64_t until);

struct stream_input;

/* A decoder on its way through a whole capture, or a stream. */
struct capture_input {
	struct tw_decode_opts opts;
	struct decoder *decoder;
	struct tw_losses losses;     /* of the framing; the owner adds its own */
	struct stream_input *stream; /* in place of the runs; or NULL */
	size_t next_run;
	bool reports_progress; /* so reading can return TW_ECANCELED */
	uint64_t bytes_before; /* of the runs that are done */
	uint64_t bytes_total;
};

/* It is all zeros. Returns TW_OK, TW_EINVAL or TW_ENOMEM. Free it either way. */
MUST_CHECK enum tw_status capture_input_init(struct capture_input *input,
					     const struct tw_capture *capture,
					     const struct tw_decode_opts *opts, enum sink sink);
/* Likewise, with caches for so many bytes of trace, which the capture does not have yet. */
MUST_CHECK enum tw_status capture_input_init_for(struct capture_input *input,
						 const struct tw_capture *capture,
						 const struct tw_decode_opts *opts, enum sink sink,
						 uint64_t expected_size);
void capture_input_free(struct capture_input *input);

/* As decoder_next_turn(), but reads on until a turn has bytes. */
MUST_CHECK enum tw_status capture_input_next_turn(struct capture_input *input,
						  struct source_turn *turn);
/* As decoder_drain(), but reads on until there are elements. */
MUST_CHECK enum tw_status capture_input_drain(struct capture_input *input);

/* As tw_elements_new(), for the sources that give records, and no others. */
MUST_CHECK enum tw_status record_elements_new(const struct tw_capture *capture,
					      const struct tw_decode_opts *opts,
					      struct tw_elements **elements);

/* Those of the public iterators. */
struct capture_input *elements_input(struct tw_elements *elements);
struct capture_input *packets_input(struct tw_packets *packets);
struct capture_input *spe_packets_input(struct tw_spe_packets *packets);

#endif
