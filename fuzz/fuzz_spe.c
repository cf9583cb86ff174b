/* SPE packets, records and counts: whole on one thread, against in pieces on several. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

static void decode(const struct rig *rig, struct transcript *transcript)
{
	check_spe(rig->capture, &rig->opts, transcript);
	check_counts(rig->capture, &rig->opts, transcript);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct transcript whole = { 0 }, pieces = { 0 };
	struct rig rig = rig_of(data, size, TW_PROTOCOL_SPE);

	rig.capture->tuning.read_size = (uint32_t)size;
	decode(&rig, &whole);
	rig.capture->tuning = rig.tuning;
	rig.opts.threads = rig.threads - 1;
	decode(&rig, &pieces);
	check_equal(&whole, &pieces);
	tw_capture_free(rig.capture);
	return 0;
}
