#include "fuzz/support/aarch32.h"

#include "fuzz/support/pieces.h"

static void check_counting(struct rig *rig)
{
	struct transcript plain = { 0 }, quick = { 0 };

	rig->capture->tuning =
		(struct tuning){ .read_size = rig->tuning.read_size, .no_segments = true };
	check_counts(rig->capture, &rig->opts, &plain);
	rig->capture->tuning = rig->tuning;
	rig->opts.threads = rig->threads - 1;
	check_counts(rig->capture, &rig->opts, &quick);
	check_equal(&plain, &quick);
}

void check_aarch32(const uint8_t *data, size_t size, enum tw_protocol protocol)
{
	struct rig rig = rig_of(data, size, protocol);

	check_pieces(&rig, size, check_packets);
	check_pieces(&rig, size, check_elements);
	check_counting(&rig);
	if (rig.flags & RIG_HISTORY)
		check_history(rig.capture, &rig.opts);
	tw_capture_free(rig.capture);
}
