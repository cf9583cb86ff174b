/* Whose a record is: its thread, and the code that the thread saw at that time. */
#ifndef DECODER_SPE_OWNER_H
#define DECODER_SPE_OWNER_H

#include "decoder/spe/window.h"

enum {
	SPE_STRETCH_BITS = 9,
	SPE_CONTEXT_FIELDS = TW_SPE_HAS_CONTEXT_EL1 | TW_SPE_HAS_CONTEXT_EL2,
};

struct spe_owner {
	/* What the latest answer was for. It holds for times in [from, from + span). */
	uint64_t question;
	uint64_t from;
	uint64_t span;
	int32_t last_context; /* in this run; TID_UNKNOWN if there was none */
	struct view view;
	const struct code *latest; /* in stretches, and of this view; or NULL */
	struct spe_stretch {
		struct view view;
		struct code code;
		bool known;
	} stretches[1 << SPE_STRETCH_BITS];
};

void spe_owner_begin_run(struct spe_owner *owner);

/* For spe_owner_assign(). */
void spe_owner_look_up(struct spe_owner *owner, const struct spe_window *window,
		       struct tw_spe_record *record, uint64_t time);

/* Linux writes the thread's ID at the level that it runs at; below that, it is a guest's. */
static ALWAYS_INLINE uint32_t spe_context_of(const struct tw_spe_record *record)
{
	return record->fields & TW_SPE_HAS_CONTEXT_EL2 ? record->context_el2 : record->context_el1;
}

/* Sets pid, tid and command, which must be as the last call left them. */
static ALWAYS_INLINE void spe_owner_assign(struct spe_owner *owner, const struct spe_window *window,
					   struct tw_spe_record *record)
{
	const struct clock *clock = &window->capture->clock;
	uint64_t question =
		(uint64_t)(record->fields & SPE_CONTEXT_FIELDS) << 32 | spe_context_of(record);
	uint64_t time =
		clock->mult && record->timestamp ? clock_nanoseconds(clock, record->timestamp) : 0;

	if (LIKELY(question == owner->question && time - owner->from < owner->span))
		return;
	owner->question = question;
	spe_owner_look_up(owner, window, record, time);
}

static ALWAYS_INLINE bool spe_stretch_holds(const struct code *code, uint64_t address)
{
	return address - code->start <= code->last - code->start;
}

/* For spe_owner_code(). */
void spe_owner_find(struct spe_owner *owner, const struct spaces *spaces, uint64_t address);

/* The stretch that holds an address, for the latest record. It lasts until the next call. */
static ALWAYS_INLINE const struct code *
spe_owner_code(struct spe_owner *owner, const struct spaces *spaces, uint64_t address)
{
	if (UNLIKELY(!owner->latest || !spe_stretch_holds(owner->latest, address)))
		spe_owner_find(owner, spaces, address);
	return owner->latest;
}

#endif
