/* Decodes a sample as the trace of a supposed trace unit, to see how well the two fit. */
#ifndef FORMATS_READ_RAW_TRIAL_H
#define FORMATS_READ_RAW_TRIAL_H

#include "base/status.h"
#include "formats/read/raw/survey.h"

#include <tracewalk/packets.h>

struct spaces;

enum {
	FORGED_TOGETHER = 4 /* signs, of the kinds that damage forges easily */
};

struct trial {
	const struct sample *sample;
	struct spaces *code; /* NULL if none was given */
	bool is_brief;	     /* only the start of each piece is decoded, and all of the last */
};

/*
 * Damage and a wrong setting both spoil the trace up to the next sync point. So faults are not
 * counted, since one can hide many: the measure is how much of each such period comes before them.
 */
struct fit {
	uint32_t periods;
	uint32_t spoiled;  /* periods */
	uint64_t doubtful; /* bytes, from the first fault of a period on */
};

/*
 * Does so much of a sign speak for a setting? Damage forges a few, and spoils more than it forges.
 */
static inline bool fit_is_evidence(const struct fit *fit, uint64_t signs)
{
	return signs > fit->spoiled / 2 + (fit->periods > 2);
}

/* Follows the periods of a sample in its order. All zeros is the start. */
struct sync_period {
	const struct tw_run *run; /* NULL: none has begun */
	uint64_t fault;		  /* the offset of its first */
	bool is_spoiled;
};

static inline void period_spoil(struct sync_period *period, uint64_t offset)
{
	period->fault = period->is_spoiled ? MIN(period->fault, offset) : offset;
	period->is_spoiled = true;
}

/* Adds the period to fit, and begins the next at a sync point. At the end, run is NULL. */
void period_next(struct sync_period *period, const struct tw_run *run, uint64_t offset,
		 struct fit *fit);

typedef enum tw_status trial_packet_visitor(void *context, const struct tw_packet *packet);

/* Visits each packet, and then NULL. Returns TW_OK, TW_ENOMEM, or what a visit failed with. */
MUST_CHECK enum tw_status trial_packets(const struct trial *trial, const struct tw_unit *unit,
					trial_packet_visitor *visit, void *context);

/* What following the code shows. Signs are counted only before the first fault of a period. */
struct path_signs {
	struct fit fit;
	uint64_t popped_targets; /* that only a return stack gave */
	uint64_t sent_returns;	 /* whose address came, though a return stack would have had it */
	uint64_t waits;		 /* WFI and WFE, if they are waypoints */
	uint64_t telling_waits;	 /* those that more than taken direct branches led to */
	uint64_t exception_returns; /* by the code */
};

/* Returns TW_OK, TW_EIO or TW_ENOMEM. Bad packets are left to trial_packets(). */
MUST_CHECK enum tw_status trial_path(const struct trial *trial, const struct tw_unit *unit,
				     struct path_signs *signs);

/* The signs are those of a unit that has one. */
bool path_shows_return_stack(const struct sample *sample, const struct path_signs *path);

#endif
