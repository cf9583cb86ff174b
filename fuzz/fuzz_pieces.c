/* Packets, elements and counts of trace that is read whole, against the same read in pieces. */
#include "fuzz/support/pieces.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning.segment_entries = rig.tuning.segment_entries;
	check_pieces(&rig, size, check_packets);
	check_pieces(&rig, size, check_elements);
	check_pieces(&rig, size, check_counts);
	tw_capture_free(rig.capture);
	return 0;
}
