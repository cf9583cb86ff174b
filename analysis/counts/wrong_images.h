/*
 * A binary without a recorded build ID may have been rebuilt since it ran. Real code never
 * contradicts its trace, so one that does so again and again is another build, and has no counts.
 */
#ifndef ANALYSIS_COUNTS_WRONG_IMAGES_H
#define ANALYSIS_COUNTS_WRONG_IMAGES_H

#include "analysis/counts/count_table.h"
#include "decoder/core/losses.h"

/* Are these too many for the counts of a binary? */
bool is_wrong_image(const struct count_part *part, uint64_t contradictions);

/*
 * Takes such binaries out of one input's table, and adds their losses. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status drop_wrong_images(struct count_table *table, struct tw_losses *losses);

/* Only adds the losses, for a job that has run so many instructions and keeps no counts. */
MUST_CHECK enum tw_status note_wrong_images(struct tw_losses *losses, uint64_t instructions);

#endif
