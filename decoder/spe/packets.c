/* The public iterator of SPE packets. */
#include "decoder/spe/window.h"

struct tw_spe_packets {
	struct spe_window window;
	struct tw_spe_packet packet;
};

const char *tw_spe_packet_name(enum tw_spe_packet_kind kind)
{
	static const char *const names[] = {
		[TW_SPE_PACKET_BAD] = "bad",	     [TW_SPE_PACKET_PADDING] = "padding",
		[TW_SPE_PACKET_END] = "end",	     [TW_SPE_PACKET_TIMESTAMP] = "timestamp",
		[TW_SPE_PACKET_EVENTS] = "events",   [TW_SPE_PACKET_DATA_SOURCE] = "data_source",
		[TW_SPE_PACKET_CONTEXT] = "context", [TW_SPE_PACKET_OPERATION] = "operation",
		[TW_SPE_PACKET_ADDRESS] = "address", [TW_SPE_PACKET_COUNTER] = "counter",
	};

	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

enum tw_status tw_spe_packets_new(const struct tw_capture *capture,
				  const struct tw_decode_opts *opts,
				  struct tw_spe_packets **packets)
{
	struct tw_spe_packets *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? spe_window_init(&fresh->window, capture, opts) : TW_ENOMEM;

	if (status == TW_OK)
		*packets = fresh;
	else
		tw_spe_packets_free(fresh);
	return status;
}

void tw_spe_packets_free(struct tw_spe_packets *packets)
{
	if (packets)
		spe_window_free(&packets->window);
	free(packets);
}

const struct tw_losses *tw_spe_packets_losses(struct tw_spe_packets *packets)
{
	losses_sort(&packets->window.losses);
	return &packets->window.losses;
}

enum tw_status tw_spe_packets_next(struct tw_spe_packets *packets,
				   const struct tw_spe_packet **packet)
{
	struct spe_window *window = &packets->window;

	for (;;) {
		TRY(spe_window_fill(window, SPE_MAX_PACKET_SIZE));
		if (spe_window_left(window))
			break;
		if (!spe_window_next_run(window))
			return TW_END;
	}

	const uint8_t *bytes = window->at;
	struct spe_packet parsed = spe_window_packet(window, bytes);
	size_t most = MIN(spe_window_left(window), SPE_MAX_PACKET_SIZE);

	while (parsed.kind == TW_SPE_PACKET_PADDING && parsed.size < most && !bytes[parsed.size])
		parsed.size++;
	packets->packet = (struct tw_spe_packet){ .kind = parsed.kind,
						  .size = parsed.size,
						  .bytes = bytes,
						  .offset = spe_window_offset(window, bytes),
						  .run = &window->run->info,
						  .unit = &window->unit->info,
						  .payload = parsed.payload,
						  .index = parsed.index };
	window->at += parsed.size;
	if (parsed.kind == TW_SPE_PACKET_BAD)
		TRY(spe_window_lose(window, (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
							      .count = 1,
							      .bytes = parsed.size,
							      .detail = spe_problem(bytes),
							      .offset = packets->packet.offset }));
	*packet = &packets->packet;
	return TW_OK;
}
