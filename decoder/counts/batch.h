/*
 * A batch: the steps of one window of trace, parsed before any is looked up. A step's key needs
 * nothing of the code or of the memo, so its cache line is on its way long before it is wanted.
 */
#ifndef DECODER_COUNTS_BATCH_H
#define DECODER_COUNTS_BATCH_H

#include "decoder/counts/memo.h"
#include "decoder/counts/plan.h"
#include "decoder/etm/config.h"

/* A run of atoms too long for one step is taken this many packets at a time: longer ones recur
 * less. */
enum {
	OPEN_STEP_ATOM_PACKETS = 4
};

struct open_step {
	uint64_t atoms;
	uint32_t before; /* the closed step that comes next */
	uint32_t at;
};

/* Closed steps, which end in an address, are numbered from 0. at is an index into the window. */
struct batch {
	uint64_t history[ETM_ADDRESS_HISTORY +
			 PLAN_SIZE]; /* oldest first; then each step's address */
	uint64_t atoms[PLAN_SIZE];
	struct step *places[PLAN_SIZE]; /* if the step begins at the address before it */
	uint16_t at[PLAN_SIZE + 1];
	struct open_step open[PLAN_SIZE + 1]; /* the last only marks the end */
	size_t open_count;
};

static ALWAYS_INLINE uint64_t *batch_addresses(struct batch *batch)
{
	return batch->history + ETM_ADDRESS_HISTORY;
}

/* Every form of address as one sum, so that no branch depends on the form. */
struct address_forms {
	uint64_t times_4[FORM_COUNT]; /* masks of the payload */
	uint64_t times_2[FORM_COUNT];
	uint64_t times_1[FORM_COUNT];
	uint64_t thumb[FORM_COUNT];
	uint64_t kept[FORM_COUNT];		   /* a mask of the history's entry */
	int64_t entry[FORM_COUNT];		   /* counted from the new address */
	uint64_t atoms[MAX_STEP_ATOM_PACKETS + 1]; /* a mask of so many bytes */
};

/* For AArch32 and for AArch64. */
extern const struct address_forms address_forms[2];

/* What a batch is parsed from. */
struct window {
	const uint8_t *bytes;
	const struct plan *plan;
	const struct address_forms *forms;
	const struct etm_config *config;
	size_t at;
	size_t end; /* no step begins here or later */
};

/* next is where the address will go in the history. */
static ALWAYS_INLINE uint64_t address_of(const struct address_forms *forms, size_t form,
					 uint64_t payload, const uint64_t *next)
{
	uint64_t sent = (payload & forms->times_4[form]) * 4 +
			(payload & forms->times_2[form]) * 2 + (payload & forms->times_1[form]) +
			forms->thumb[form];

	return sent | (next[forms->entry[form]] & forms->kept[form]);
}

/* The size of a cycle count that changes no state, whatever it holds. 0 for any other packet. */
static ALWAYS_INLINE size_t cycle_count_size(const uint8_t *bytes, const struct etm_config *config)
{
	uint8_t header = bytes[0];

	if (header >= ETM_CYCLES_F3 && header < ETM_DATA_SYNC)
		return 1;
	if (header == ETM_CYCLES_F2)
		return 2;
	if (header != ETM_CYCLES_F1 || config->cycle_counts_commit ||
	    bytes[1] & bytes[2] & VARINT_MORE)
		return 0;
	return bytes[1] & VARINT_MORE ? 3 : 2;
}

/* Takes atoms that no address follows, and a cycle count after them. Returns how many bytes. */
static ALWAYS_INLINE size_t parse_open_step(struct batch *batch, const struct window *window,
					    size_t at, size_t before)
{
	bool too_long = window->plan->sizes[at] == RUN_TOO_LONG;
	size_t count = too_long ? OPEN_STEP_ATOM_PACKETS : window->plan->atom_packets[at];

	batch->open[batch->open_count++] =
		(struct open_step){ load_le64(window->bytes + at) & window->forms->atoms[count],
				    (uint32_t)before, (uint32_t)at };
	return too_long ? count
			: count + cycle_count_size(window->bytes + at + count, window->config);
}

/*
 * Parses steps up to the window's end, or to a packet that is no part of one, and moves at there.
 * The history has been set. Steps are placed in the memo as steps of a mode.
 */
static ALWAYS_INLINE void batch_parse(struct batch *restrict batch, struct window *window,
				      const struct memo *memo, uint32_t mode)
{
	const struct plan *plan = window->plan;
	const struct address_forms *forms = window->forms;
	const uint8_t *bytes = window->bytes;
	uint64_t *addresses = batch_addresses(batch);
	uint64_t start = addresses[-1];
	size_t at = window->at;
	size_t count = 0;

	batch->open_count = 0;
	while (at < window->end) {
		size_t size = plan->sizes[at];

		if (UNLIKELY(size > MAX_STEP_SIZE)) {
			size = parse_open_step(batch, window, at, count);
			at += size;
			if (size)
				continue;
			batch->open_count--;
			break;
		}

		size_t packet = at + plan->atom_packets[at];
		uint64_t atoms = load_le64(bytes + at) & forms->atoms[plan->atom_packets[at]];
		uint64_t end = address_of(forms, plan->forms[packet], load_le64(bytes + packet + 1),
					  addresses + count);
		struct step *place = memo_place(memo, start, atoms, end, mode);

		__builtin_prefetch(place);
		batch->places[count] = place;
		batch->atoms[count] = atoms;
		batch->at[count] = (uint16_t)at;
		addresses[count++] = start = end;
		at += size;
	}
	batch->open[batch->open_count] =
		(struct open_step){ .before = (uint32_t)count, .at = (uint32_t)at };
	window->at = at;
}

#endif
