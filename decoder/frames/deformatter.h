/* Takes the frames off a run's bytes, and deals them out to a buffer for each trace source. */
#ifndef DECODER_FRAMES_DEFORMATTER_H
#define DECODER_FRAMES_DEFORMATTER_H

#include "decoder/core/capture.h"
#include "decoder/core/source_buffer.h"
#include "decoder/frames/port.h"
#include "decoder/frames/vector.h"

/* A set of trace IDs. */
struct id_set {
	uint64_t words[TRACE_ID_COUNT / 64];
};

#define ALL_IDS ((struct id_set){ { UINT64_MAX, UINT64_MAX } })

/* An ID that no source has. In a set it stands for the framing itself. */
enum {
	FRAMING_ID = TRACE_ID_COUNT - 1
};

static inline bool id_set_is_empty(struct id_set set)
{
	return !set.words[0] && !set.words[1];
}

static inline bool id_set_has(struct id_set set, uint8_t id)
{
	return set.words[id / 64] & BIT(id % 64);
}

static inline void id_set_add(struct id_set *set, uint8_t id)
{
	set->words[id / 64] |= BIT(id % 64);
}

/* All that carries over from one frame of a run to the next, apart from the sources. */
struct deformatter_state {
	struct port port;
	uint64_t id; /* the current source */
};

/* A trace unit that has had bytes in this run. */
struct source {
	struct source_buffer buffer;
	const struct unit *unit;
	uint8_t id; /* in the frames; TRACE_ID_NONE without frames */
};

struct deformatter {
	const struct tw_capture *capture;
	const struct tw_decode_opts *opts;
	uint32_t kinds; /* enum trace_kind: those that are decoded */
	const struct vector_ops *vector;
	struct tw_losses *losses; /* the client's, for those of the framing; NULL drops them */
	enum tw_status status;	  /* TW_ENOMEM, once memory has run out */

	const struct run *run;
	struct id_set ids; /* that are decoded */
	struct deformatter_state state;
	uint64_t offset; /* of the next byte to deal out */
	uint64_t origin; /* where the run began, or went on after a loss */

	/* Dealing has stopped at a break in the framing, after which every source starts afresh. */
	bool is_broken;
	enum tw_loss_reason break_reason;
	uint64_t break_offset;
	const char *break_detail;

	/* In the order of their first bytes. They keep their places for the whole run. */
	struct source sources[TRACE_ID_COUNT];
	uint32_t source_count;
	uint32_t buffers_made;
	uint8_t routes[TRACE_ID_COUNT]; /* by ID: 1 + an index into sources, or a ROUTE_ value */

	/* Frames that have not been dealt out yet. */
	uint8_t *input;
	uint32_t capacity; /* the most that can be pushed at a time */
	uint32_t input_at;
	uint32_t input_end;
};

/* It is all zeros. The options must outlive it, and select the units. */
void deformatter_init(struct deformatter *deformatter, const struct tw_capture *capture,
		      const struct tw_decode_opts *opts, uint32_t kinds);
void deformatter_free(struct deformatter *deformatter);

/* Could the run hold trace that is selected, and is of one of these kinds? */
bool deformatter_wants(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		       uint32_t kinds, const struct run *run);

/* Starts on a run with no sources, at an offset: for frames in memory, that of a frame. */
void deformatter_start(struct deformatter *deformatter, const struct run *run, uint64_t offset,
		       struct id_set ids);

/* The source of an ID, made if need be. NULL if the ID is not decoded, or memory ran out. */
struct source *deformatter_source(struct deformatter *deformatter, uint8_t id);

/*
 * Before each of the following, the sources' buffers must have been read as far as they can be.
 * They keep their unread bytes.
 */

/* Where to put the next bytes, up to the capacity. NULL if memory ran out. */
uint8_t *deformatter_room(struct deformatter *deformatter);
/* Deals out the bytes that were put there, up to the first break. */
void deformatter_push(struct deformatter *deformatter, uint32_t size);
/* Makes a break where the bytes end, as those that should follow were lost. */
void deformatter_break(struct deformatter *deformatter);
/* Goes on after a break. */
void deformatter_resume(struct deformatter *deformatter);
/* No more bytes come. Reports part of a frame, if there is one. */
void deformatter_end(struct deformatter *deformatter);

#endif
