/* SPE packets as lines of a dump. */
#include "formats/write/dump/source.h"
#include "formats/write/text/spe_words.h"

struct spe_packet_source {
	struct dump_source source;
	struct tw_spe_packets *packets;
	const struct tw_spe_packet *packet;
};

static struct spe_packet_source *own(struct dump_source *source)
{
	return (struct spe_packet_source *)source;
}

static enum tw_status open_packets(struct dump_source *source)
{
	TRY(tw_spe_packets_new(source->capture, source->selection->decode, &own(source)->packets));
	source->losses = tw_spe_packets_losses(own(source)->packets);
	return TW_OK;
}

static enum tw_status next_packet(struct dump_source *source)
{
	struct spe_packet_source *self = own(source);

	TRY(tw_spe_packets_next(self->packets, &self->packet));
	source->run = self->packet->run;
	source->offset = self->packet->offset;
	return TW_OK;
}

static void print_text(struct dump_source *source)
{
	const struct tw_spe_packet *packet = own(source)->packet;
	struct origin origin = { packet->run, packet->unit, packet->offset };
	char *at = begin_text_line(source->printer, &origin, packet->bytes, packet->size,
				   tw_spe_packet_name(packet->kind));

	end_text_line(source->printer, put_spe_packet(at, packet), packet->bytes, packet->size);
}

static void print_json(struct dump_source *source)
{
	const struct tw_spe_packet *packet = own(source)->packet;
	struct origin origin = { packet->run, packet->unit, packet->offset };
	struct out *out = source->printer->out;

	begin_json_line(source->printer, &origin, tw_spe_packet_name(packet->kind));
	if (packet->kind >= TW_SPE_PACKET_CONTEXT)
		json_number(out, "index", packet->index);
	if (packet->kind >= TW_SPE_PACKET_TIMESTAMP)
		json_hex(out, "value", packet->payload);
	out_commit(out, put_text(put_spe_packet(put_text(json_put_key(out, "text"), "\""), packet),
				 "\""));
	json_bytes(out, "bytes", packet->bytes, packet->size);
	json_end(out);
}

static void close_packets(struct dump_source *source)
{
	tw_spe_packets_free(own(source)->packets);
}

const struct dump_source_type spe_packet_source = {
	.layer = DUMP_PACKETS,
	.size = sizeof(struct spe_packet_source),
	.open = open_packets,
	.next = next_packet,
	.print_text = print_text,
	.print_json = print_json,
	.close = close_packets,
};
