/* The counting path, with vector code and without, against the general one. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript vector = { 0 }, portable = { 0 }, general = { 0 };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = (struct tuning){ .read_size = rig.tuning.read_size,
					       .segment_entries = rig.tuning.segment_entries,
					       .chunk_room = rig.tuning.chunk_room };
	check_counts(rig.capture, &rig.opts, &vector);
	rig.capture->tuning.portable = true;
	check_counts(rig.capture, &rig.opts, &portable);
	rig.capture->tuning.no_segments = true;
	check_counts(rig.capture, &rig.opts, &general);
	check_alike(&vector, &portable);
	transcript_free(&portable);
	check_equal(&vector, &general);
	tw_capture_free(rig.capture);
	return 0;
}
