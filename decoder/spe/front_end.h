/* The front end of SPE. It gives packets or records, and nothing reaches the follower. */
#ifndef DECODER_SPE_FRONT_END_H
#define DECODER_SPE_FRONT_END_H

#include "decoder/core/protocol.h"
#include "decoder/spe/locator.h"
#include "decoder/spe/resync.h"

struct spe_front_end {
	struct front_end base;
	struct tw_spe_record record;
	struct spe_window window;
	struct spe_fields_seen seen; /* it lasts from run to run */
	bool is_interrupted;	     /* the last turn ended in a record, or in a search for one */
	bool is_resyncing;
	struct spe_resync resync;
	struct tw_loss skipped; /* what the search will report; its bytes are where they began */
	struct source_buffer *buffer;
	struct tw_losses *losses;
	struct thread_context *thread;
	struct spe_locator locator;
};

void spe_begin_turn(struct spe_front_end *spe, const struct source_turn *turn,
		    struct tw_losses *losses);

/* Each returns TW_OK, TW_ENOMEM, or TW_END when the turn has no more. Use only one in a run. */

/* Sets spe->record to the next that the filters keep. */
MUST_CHECK enum tw_status spe_next_record(struct spe_front_end *spe);
MUST_CHECK enum tw_status spe_next_packet(struct spe_front_end *spe, struct tw_spe_packet *packet);

/* Notes a loss in the current run. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_lose(struct spe_front_end *spe, struct tw_loss loss);

/* For records.c: gives the unread bytes back to the buffer, and returns TW_END. */
enum tw_status spe_end_turn(struct spe_front_end *spe);

/* In records.c: reports the record that the end of the run has cut, if there is one. */
MUST_CHECK enum tw_status spe_end_records(struct spe_front_end *spe);

#endif
