/* Slides over the selected runs of SPE, a chunk at a time. */
#ifndef DECODER_SPE_WINDOW_H
#define DECODER_SPE_WINDOW_H

#include "decoder/core/capture.h"
#include "decoder/spe/parser.h"

struct spe_window {
	const uint8_t *at;
	const uint8_t *end;  /* SPE_MAX_PACKET_SIZE zeros follow */
	const uint8_t *safe; /* any packet that begins before this is whole */
	uint64_t end_offset;
	const struct run *run; /* NULL before the first */
	const struct unit *unit;
	const struct tw_capture *capture;
	struct tw_decode_opts opts;
	struct tw_losses losses;
	size_t next_run;
	uint64_t bytes_read;
	uint64_t bytes_total;
	size_t chunk_size;
	uint8_t *buffer;
};

/* The window must be zeros. Free it even after a failure. Returns TW_OK, TW_EINVAL or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_window_init(struct spe_window *window,
					  const struct tw_capture *capture,
					  const struct tw_decode_opts *opts);
void spe_window_free(struct spe_window *window);

/* Goes to the start of the next run, with nothing of it read. False past the last. */
bool spe_window_next_run(struct spe_window *window);

/*
 * Reads on until size bytes, at most SPE_MAX_RECORD_SIZE, lie ahead, or the rest of the run does.
 * Returns TW_OK or TW_EIO.
 */
MUST_CHECK enum tw_status spe_window_fill(struct spe_window *window, size_t size);

/* Notes a loss in the current run. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_window_lose(struct spe_window *window, struct tw_loss loss);

static inline size_t spe_window_left(const struct spe_window *window)
{
	return (size_t)(window->end - window->at);
}

static inline uint64_t spe_window_offset(const struct spe_window *window, const uint8_t *at)
{
	return window->end_offset - (uint64_t)(window->end - at);
}

/* The packet at a place before the end. */
static inline struct spe_packet spe_window_packet(const struct spe_window *window,
						  const uint8_t *at)
{
	return spe_parse(at, (size_t)(window->end - at),
			 spe_window_offset(window, at) - window->run->info.offset);
}

#endif
