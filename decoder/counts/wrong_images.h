/*
 * A binary without a recorded build ID may have been rebuilt since it ran. Real code never
 * contradicts its trace, so one that does so again and again is another build, and has no counts.
 */
#ifndef DECODER_COUNTS_WRONG_IMAGES_H
#define DECODER_COUNTS_WRONG_IMAGES_H

#include "decoder/counts/tally.h"
#include "decoder/losses.h"

/* Takes such binaries out of one input's tally, and adds their losses. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status drop_wrong_images(struct tally *tally, struct tw_losses *losses);

#endif
