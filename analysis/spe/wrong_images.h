/* A binary whose loads and stores are not where the records have them is another build. */
#ifndef ANALYSIS_SPE_WRONG_IMAGES_H
#define ANALYSIS_SPE_WRONG_IMAGES_H

#include "analysis/spe/samples.h"

/*
 * Puts an empty binary in the place of each, so that its samples get no names, and adds the losses.
 * Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status spe_drop_wrong_images(struct spe_samples *samples,
						struct tw_losses *losses);

#endif
