/* The unread bytes of a source's buffer, as pointers. */
#ifndef DECODER_SPE_WINDOW_H
#define DECODER_SPE_WINDOW_H

#include "decoder/spe/parser.h"

struct spe_window {
	const uint8_t *at;
	const uint8_t *end;  /* SPE_MAX_PACKET_SIZE zeros follow */
	const uint8_t *safe; /* any packet that begins before this is whole */
	uint64_t end_offset;
	uint64_t run_offset;
	bool final; /* no more bytes follow */
};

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
			 spe_window_offset(window, at) - window->run_offset);
}

/* Could bytes that are still to come change the packet at a place? */
static inline bool spe_window_must_wait(const struct spe_window *window, const uint8_t *at)
{
	if (at < window->safe || window->final)
		return at >= window->end;
	return at >= window->end || spe_is_cut(at, (size_t)(window->end - at),
					       spe_window_offset(window, at) - window->run_offset);
}

#endif
