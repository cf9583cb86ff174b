/*
 * A binary without a recorded build ID may have been rebuilt since it ran. Real code never
 * contradicts its trace, so one that does so again and again is another build, and has no counts.
 */
#ifndef ANALYSIS_COUNTS_WRONG_IMAGES_H
#define ANALYSIS_COUNTS_WRONG_IMAGES_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"

/* Takes such binaries out of one input's table, and adds their losses. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status drop_wrong_images(struct count_table *table, struct tw_losses *losses);

#endif
