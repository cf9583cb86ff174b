/* The summary of losses, in words. */
#ifndef CLI_LOSSES_H
#define CLI_LOSSES_H

#include "analysis/loss_shares.h"

struct loss_wording {
	const char *what;
	const char *cause;
	const char *cure; /* NULL if the cause ends with it */
};

struct loss_wording loss_wording(const struct tw_loss *loss);

/*
 * A line for each of the largest losses of each reason, and a short one for each further binary.
 * It reorders them: only free them after.
 */
void say_losses(const char *input, struct tw_losses *losses, const struct loss_shares *shares);

/* Is there a loss that supplying the right code would cure? */
bool lacks_code(const struct tw_losses *losses);

#endif
