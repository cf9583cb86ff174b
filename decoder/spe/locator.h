/* Keeps the attribution of the latest SPE record, and the code that was looked up under it. */
#ifndef DECODER_SPE_LOCATOR_H
#define DECODER_SPE_LOCATOR_H

#include "decoder/core/attribution.h"

#include <tracewalk/spe.h>

enum {
	SPE_CODE_CACHE_BITS = 9,
	SPE_CONTEXT_FIELDS = TW_SPE_HAS_CONTEXT_EL1 | TW_SPE_HAS_CONTEXT_EL2,
};

struct spe_locator {
	struct attribution_query query;
	struct attribution attribution;
	/* That holds for records with this key, and for times in [from, from + span). */
	uint64_t key;
	uint64_t from;
	uint64_t span;
	uint64_t until;		   /* and only before this offset */
	const struct code *latest; /* in the cache, and of this view; or NULL */
	struct code fitting;	   /* for a record in ambiguous code */
	struct spe_cached_code {
		struct view view;
		struct code code;
		bool known;
	} cache[1 << SPE_CODE_CACHE_BITS];
};

void spe_locator_begin_run(struct spe_locator *locator, const struct tw_capture *capture,
			   const struct run *run, const struct unit *unit);

/* For spe_locator_assign(). time is 0 if the record has none. */
void spe_locator_attribute(struct spe_locator *locator, struct tw_spe_record *record,
			   uint64_t time);

/* Linux writes the thread's ID at the level that it runs at; below that, it is a guest's. */
static ALWAYS_INLINE uint32_t spe_context_of(const struct tw_spe_record *record)
{
	return record->fields & TW_SPE_HAS_CONTEXT_EL2 ? record->context_el2 : record->context_el1;
}

/* Sets pid, tid and command, which must be as the last call left them. */
static ALWAYS_INLINE void spe_locator_assign(struct spe_locator *locator,
					     struct tw_spe_record *record)
{
	const struct clock *clock = &locator->query.capture->clock;
	uint64_t key =
		(uint64_t)(record->fields & SPE_CONTEXT_FIELDS) << 32 | spe_context_of(record);
	uint64_t time =
		clock->mult && record->timestamp ? clock_nanoseconds(clock, record->timestamp) : 0;

	if (LIKELY(key == locator->key && time - locator->from < locator->span &&
		   record->offset < locator->until))
		return;
	locator->key = key;
	spe_locator_attribute(locator, record, time);
}

static ALWAYS_INLINE bool code_holds(const struct code *code, uint64_t address)
{
	return address - code->start <= code->last - code->start;
}

/* For spe_locator_code(). */
const struct code *spe_locator_find(struct spe_locator *locator, const struct tw_spe_record *record,
				    uint64_t address);

/* The code that holds an address, for the latest record. It lasts until the next call. */
static ALWAYS_INLINE const struct code *
spe_locator_code(struct spe_locator *locator, const struct tw_spe_record *record, uint64_t address)
{
	if (LIKELY(locator->latest && code_holds(locator->latest, address)))
		return locator->latest;
	return spe_locator_find(locator, record, address);
}

/* The A64 instruction at an address of some code. False if it is not there. */
bool spe_fetch(const struct code *code, uint64_t address, uint32_t *word);

#endif
