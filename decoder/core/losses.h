/* Sums losses up by reason and subject. All zeros is an empty summary. */
#ifndef DECODER_CORE_LOSSES_H
#define DECODER_CORE_LOSSES_H

#include "base/status.h"
#include "base/table.h"

#include <tracewalk/losses.h>

enum {
	LOSS_REASON_COUNT = TW_LOSS_OTHER + 1,
	MAX_INHERITED_SUBJECTS = 16, /* of one reason */
};

struct tw_losses {
	ARRAY(struct tw_loss) entries;
	uint64_t samples; /* of SPE that wanted code, of which a loss for lack of it counts some */
	struct table index; /* reason and subject to 1 + an index into entries */
};

/*
 * Adds to the entry of the same reason, binary and detail, which keeps the earliest place. Strings
 * are copied and the binary is retained. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status losses_add(struct tw_losses *losses, const struct tw_loss *loss);
MUST_CHECK enum tw_status losses_add_all(struct tw_losses *losses, const struct tw_losses *more);

/* Is there an entry that this would be added to? */
bool losses_have(const struct tw_losses *losses, const struct tw_loss *loss);

/*
 * Adds to the sorted losses that a saved file will hold. Of each reason it keeps the first subjects
 * by name apart, and sums up the rest in an entry without one. So they stay few, and neither the
 * order nor the grouping of what is added changes them. Returns TW_OK or TW_ENOMEM.
 */
MUST_CHECK enum tw_status losses_inherit(struct tw_losses *kept, const struct tw_losses *more);

/* Puts the entries in an order that does not depend on the order of adding. */
void losses_sort(struct tw_losses *losses);

void losses_free(struct tw_losses *losses);

#endif
