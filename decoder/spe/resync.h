/*
 * Finds the next record after damage. SPE has no marker for that, and parsing on from a bad header
 * reads payloads as headers, which can invent the end of a record or step over the real one. So
 * each byte is tried as the start of a record that looks like those before.
 */
#ifndef DECODER_SPE_RESYNC_H
#define DECODER_SPE_RESYNC_H

#include "decoder/spe/window.h"

/* What the hardware's records have looked like, as enum tw_spe_field. */
struct spe_fields_seen {
	uint32_t first;	 /* the packet that one began with; 0: none has been seen */
	uint32_t fields; /* all that one had */
};

/* Those of its fields that hardware puts in every record, whatever the operation. */
static inline uint32_t spe_usual_fields(struct spe_fields_seen seen)
{
	return seen.fields & (TW_SPE_HAS_PC | TW_SPE_HAS_OP | TW_SPE_HAS_EVENTS);
}

/* What a search begins at. */
enum spe_damage {
	SPE_DAMAGE_CUT,	    /* any byte of a record */
	SPE_DAMAGE_WITHIN,  /* a bad header, in a record that was far from whole */
	SPE_DAMAGE_AT_EDGE, /* one that may have been an End, or padding between records */
};

/* A search. All zeros, with its damage set, is its start. */
struct spe_resync {
	enum spe_damage damage;
	uint64_t passed;     /* bytes */
	uint64_t boundaries; /* bit n: the byte n ahead follows what could be the end of a record */
	uint64_t payload;    /* likewise: it lies in the bad packet's payload, if that had one */
	uint64_t records;    /* that plainly began in those bytes, and were damaged too */
	bool any_trace;	     /* they were not all padding */
};

/* Moves the window towards the next whole record. False if it needs more bytes to get there. */
bool spe_resync(struct spe_resync *resync, struct spe_window *window, struct spe_fields_seen seen);

#endif
