/*
 * Finds the next record after damage. SPE has no marker for that, and parsing on from a bad header
 * reads payloads as headers, which can invent the end of a record or step over the real one. So
 * each byte is tried as the start of a record that looks like those before.
 */
#ifndef DECODER_SPE_RESYNC_H
#define DECODER_SPE_RESYNC_H

#include "decoder/spe/window.h"

/* What the hardware's records have looked like, as enum tw_spe_field. */
struct spe_habits {
	uint32_t first;	 /* the packet that one began with; 0: none has been seen */
	uint32_t fields; /* all that one had */
};

/* Those of its fields that hardware puts in every record, whatever the operation. */
static inline uint32_t spe_usual_fields(struct spe_habits habits)
{
	return habits.fields & (TW_SPE_HAS_PC | TW_SPE_HAS_OP | TW_SPE_HAS_EVENTS);
}

/* What a search begins at. */
enum spe_damage {
	SPE_DAMAGE_CUT,	    /* any byte of a record */
	SPE_DAMAGE_WITHIN,  /* a bad header, in a record that was far from whole */
	SPE_DAMAGE_AT_EDGE, /* one that may have been an End, or padding between records */
};

/* What a search passed over. */
struct spe_skipped {
	uint64_t records; /* that plainly began there, and were damaged too */
	bool any_trace;	  /* it was not all padding */
};

/* Moves the window to the next whole record, or to the end of the run. Returns TW_OK or TW_EIO. */
MUST_CHECK enum tw_status spe_resync(struct spe_window *window, struct spe_habits habits,
				     enum spe_damage damage, struct spe_skipped *skipped);

#endif
