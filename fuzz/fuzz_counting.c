/* The counting path, with vector code and without, against the general one. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript vector = { 0 }, portable = { 0 }, general = { 0 };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = (struct tuning){ .chunk_size = rig.tuning.chunk_size,
					       .memo_size = rig.tuning.memo_size,
					       .phrase_room = rig.tuning.phrase_room };
	check_counts(rig.capture, &rig.opts, &vector);
	rig.capture->tuning.portable = true;
	check_counts(rig.capture, &rig.opts, &portable);
	rig.capture->tuning.general_path = true;
	check_counts(rig.capture, &rig.opts, &general);
	check_alike(&vector, &portable);
	transcript_free(&portable);
	check_equal(&vector, &general);
	tw_capture_free(rig.capture);
	return 0;
}
