/* Counts from one thread against those from several, which share the trace in small pieces. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript one = { 0 }, several = { 0 };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = (struct tuning){ .read_size = rig.tuning.read_size,
					       .segment_entries = rig.tuning.segment_entries,
					       .chunk_room = rig.tuning.chunk_room };
	check_counts(rig.capture, &rig.opts, &one);
	rig.capture->tuning = rig.tuning;
	rig.opts.threads = rig.threads;
	check_counts(rig.capture, &rig.opts, &several);
	check_equal(&one, &several);
	tw_capture_free(rig.capture);
	return 0;
}
