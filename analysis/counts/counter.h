/* One thread's means of counting: it decodes stretches of runs into a table. */
#ifndef ANALYSIS_COUNTS_COUNTER_H
#define ANALYSIS_COUNTS_COUNTER_H

#include "analysis/counts/count_table.h"
#include "decoder/stream/checkpoint.h"

/* What a stretch of trace counts for. Sums wrap, so the last takes back what the second added. */
#define WEIGHT_NOTHING UINT64_C(0)
#define WEIGHT_ONCE    UINT64_C(1)
#define WEIGHT_UNDO    UINT64_MAX

struct source_losses {
	struct tw_losses losses;
	uint8_t id;
};

/* Losses apart by trace ID, because one source's can turn out to be void. All zeros is none. */
struct losses_by_source {
	ARRAY(struct source_losses) sources;
};

void losses_by_source_drop(struct losses_by_source *losses, struct id_set ids);
void losses_by_source_free(struct losses_by_source *losses);

struct counter {
	struct decoder *decoder;
	struct count_table table;
	bool has_news; /* that the table lacks */
};

/* trace_size is about how much it will count. Returns TW_OK or TW_ENOMEM; free it either way. */
MUST_CHECK enum tw_status counter_init(struct counter *counter, const struct tw_capture *capture,
				       const struct tw_decode_opts *opts, uint64_t trace_size);
void counter_free(struct counter *counter);

/* Each of the following returns TW_OK, TW_EIO or TW_ENOMEM. */

/* Decodes up to an offset of the decoder's run. losses may be NULL. */
MUST_CHECK enum tw_status counter_advance(struct counter *counter, uint64_t offset, uint64_t weight,
					  struct losses_by_source *losses);

/* Counts the elements that a SINK_COUNTS has been drained of. losses may be NULL. */
MUST_CHECK enum tw_status count_elements(const struct thread_context *thread,
					 struct count_table *table, struct tw_losses *losses);

/* Brings the table up to date. Decoding can go on afterwards. */
MUST_CHECK enum tw_status counter_finish(struct counter *counter);

#endif
