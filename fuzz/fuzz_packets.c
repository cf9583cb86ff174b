/* ETMv4 and ETE packets, under any registers. Without frames, they must tile their run. */
#include "fuzz/support/layers.h"
#include "fuzz/support/rig.h"

static void check_tiling(const struct rig *rig)
{
	const struct tw_packet *packet;
	const struct tw_run *run = NULL;
	struct tw_packets *packets;
	uint64_t next = 0;

	CHECK_OK(tw_packets_new(rig->capture, &rig->opts, &packets));
	while (tw_packets_next(packets, &packet) == TW_OK) {
		if (packet->run->framing != TW_FRAMING_NONE)
			break;
		if (packet->run != run) {
			CHECK(!run || next == run->offset + run->size);
			run = packet->run;
			next = run->offset;
		}
		CHECK(packet->offset == next);
		next += packet->size;
	}
	CHECK(!run || next == run->offset + run->size);
	tw_packets_free(packets);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct rig rig = rig_etm(data, size);

	rig.capture->tuning = rig.tuning;
	check_packets(rig.capture, &rig.opts, NULL);
	check_tiling(&rig);
	tw_capture_free(rig.capture);
	return 0;
}
