#include "bench/short_traces.h"

#include "bench/sample.h"

#include <err.h>
#include <tracewalk/packets.h>

struct short_traces short_traces_of(const struct tw_capture *capture, size_t size)
{
	struct short_traces traces = { .size = size };
	const struct tw_packet *packet;
	struct tw_packets *packets;

	must(tw_packets_new(capture, NULL, &packets));
	while (traces.count < SHORT_TRACE_COUNT && must(tw_packets_next(packets, &packet))) {
		const size_t filled = traces.bytes.count % size;

		if (filled || packet->kind == TW_PACKET_ASYNC)
			bytes_put(&traces.bytes, packet->bytes, MIN(packet->size, size - filled));
		traces.count = traces.bytes.count / size;
	}
	tw_packets_free(packets);
	must_have(!traces.bytes.failed);
	if (!traces.count)
		errx(EXIT_FAILURE, "the capture has no %zu bytes after a sync point", size);
	return traces;
}
