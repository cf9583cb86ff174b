/* A thread's share of a run: how it is counted from a guess, and put right afterwards. */
#ifndef DECODER_COUNTS_PIECE_H
#define DECODER_COUNTS_PIECE_H

#include "decoder/counts/counter.h"

/* Part of a piece. Each is twice as long as the last: a wrong guess soon stops mattering. */
struct leg {
	uint64_t from;
	uint64_t to;
	struct cut start;
	struct cut end;
	struct ledger ledger;
};

struct piece {
	const struct run *run;
	uint64_t from;
	uint64_t to;
	ARRAY(struct leg) legs; /* none if the piece is a whole run */
};

/* Told of each stretch that has been counted. It returns TW_OK to go on. */
struct piece_observer {
	enum tw_status (*counted)(struct piece_observer *observer, uint64_t bytes);
};

/* Each returns TW_OK, TW_EIO, TW_ENOMEM or what the observer did. */

/* The losses of a whole run are final, and go into the ledger. */
MUST_CHECK enum tw_status piece_count(struct piece *piece, struct counter *counter,
				      struct ledger *ledger, struct piece_observer *observer);

/* Puts a piece right, given the one before it in its run, which has been put right. */
MUST_CHECK enum tw_status piece_correct(struct piece *piece, const struct piece *previous,
					struct counter *counter, struct piece_observer *observer);

void piece_free(struct piece *piece);

#endif
