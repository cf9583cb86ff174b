/* The counting path against the general one. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript counting = { 0 }, general = { 0 };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = (struct tuning){ .chunk_size = rig.tuning.chunk_size,
					       .memo_size = rig.tuning.memo_size };
	check_counts(rig.capture, &rig.opts, &counting);
	rig.capture->tuning.general_path = true;
	check_counts(rig.capture, &rig.opts, &general);
	check_equal(&counting, &general);
	tw_capture_free(rig.capture);
	return 0;
}
