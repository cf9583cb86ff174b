/* Packets, elements and counts of trace that is read whole, against the same read in pieces. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static layer_check *const layers[] = { check_packets, check_elements, check_counts };
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning.segment_entries = rig.tuning.segment_entries;
	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		struct transcript whole = { 0 }, pieces = { 0 };

		rig.capture->tuning.read_size = (uint32_t)size;
		layers[i](rig.capture, &rig.opts, &whole);
		rig.capture->tuning.read_size = rig.tuning.read_size;
		layers[i](rig.capture, &rig.opts, &pieces);
		check_equal(&whole, &pieces);
	}
	tw_capture_free(rig.capture);
	return 0;
}
