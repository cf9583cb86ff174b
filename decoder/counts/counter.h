/* One thread's means of counting: it decodes stretches of runs into a tally. */
#ifndef DECODER_COUNTS_COUNTER_H
#define DECODER_COUNTS_COUNTER_H

#include "decoder/counts/cut.h"
#include "decoder/counts/sprint.h"

/* What a stretch of trace counts for. Sums wrap, so the last takes back what the second added. */
#define WEIGHT_NOTHING UINT64_C(0)
#define WEIGHT_ONCE    UINT64_C(1)
#define WEIGHT_UNDO    UINT64_MAX

struct source_losses {
	struct tw_losses losses;
	uint8_t id;
};

/* Losses apart by trace ID, because one source's can turn out to be void. All zeros is none. */
struct ledger {
	ARRAY(struct source_losses) sources;
};

void ledger_drop(struct ledger *ledger, struct id_set ids);
void ledger_free(struct ledger *ledger);

struct counter {
	struct workspace workspace;
	struct demux demux;
	struct flow flows[TRACE_ID_COUNT]; /* for the demux's sources */
	uint32_t flows_started;
	struct id_set ids; /* that are being decoded */
	struct sprinter sprinter;
	struct tally tally;
	bool has_news; /* that the tally lacks */
};

/* trace_size is about how much it will count. Returns TW_OK or TW_ENOMEM; free it either way. */
MUST_CHECK enum tw_status counter_init(struct counter *counter, const struct tw_capture *capture,
				       const struct tw_decode_opts *opts, uint64_t trace_size);
void counter_free(struct counter *counter);

/* Each of the following returns TW_OK, TW_EIO or TW_ENOMEM. */

/* Goes to an offset of a run, in the state of a cut, to decode only some IDs. */
MUST_CHECK enum tw_status counter_seek(struct counter *counter, const struct run *run,
				       uint64_t offset, const struct cut *cut, struct id_set ids);

/* Decodes up to an offset. Losses go into the ledger, unless that is NULL. */
MUST_CHECK enum tw_status counter_advance(struct counter *counter, uint64_t offset, uint64_t weight,
					  struct ledger *ledger);

/* Adds the state of the IDs being decoded to a cut that does not list them. */
MUST_CHECK enum tw_status counter_save(struct counter *counter, struct cut *cut);

/* Brings the tally up to date. Decoding can go on afterwards. */
MUST_CHECK enum tw_status counter_finish(struct counter *counter);

#endif
