/* A short cut for the index, which needs only the number of instructions that atoms stand for. */
#ifndef DECODER_HISTORY_SKIM_H
#define DECODER_HISTORY_SKIM_H

#include "decoder/etm/flow.h"

/*
 * Takes the atom packets that come next, while they lead along linked direct branches, and returns
 * their instructions. It makes no elements, and leaves the flow as flow_step() would.
 */
uint64_t skim_atoms(struct flow *flow, struct lane *lane);

#endif
