/* The public iterator of SPE packets. */
#include "decoder/stream/spe_records.h"

struct tw_spe_packets {
	struct spe_front_end *spe; /* NULL between turns */
	struct tw_spe_packet packet;
	struct capture_input input;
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
	enum tw_status status =
		fresh ? capture_input_init(&fresh->input, capture, opts, SINK_SAMPLES) : TW_ENOMEM;

	if (status == TW_OK)
		*packets = fresh;
	else
		tw_spe_packets_free(fresh);
	return status;
}

void tw_spe_packets_free(struct tw_spe_packets *packets)
{
	if (packets)
		capture_input_free(&packets->input);
	free(packets);
}

struct capture_input *spe_packets_input(struct tw_spe_packets *packets)
{
	return &packets->input;
}

const struct tw_losses *tw_spe_packets_losses(struct tw_spe_packets *packets)
{
	losses_sort(&packets->input.losses);
	return &packets->input.losses;
}

enum tw_status tw_spe_packets_next(struct tw_spe_packets *packets,
				   const struct tw_spe_packet **packet)
{
	enum tw_status status =
		packets->spe ? spe_next_packet(packets->spe, &packets->packet) : TW_END;

	for (; status == TW_END; status = spe_next_packet(packets->spe, &packets->packet))
		TRY(spe_next_turn(&packets->input, &packets->spe));
	*packet = &packets->packet;
	return status;
}
