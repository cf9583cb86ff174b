/*
 * What software wrote to one stimulus port of an ITM or STM. It comes from the packets, and so
 * waits for no timestamp.
 */
#include "base/utf8.h"
#include "decoder/core/capture.h"
#include "formats/write/dump/source.h"

enum {
	MAX_CHARACTER_SIZE = 4
};

struct port_source {
	struct dump_source source;
	struct tw_packets *packets;
	const struct tw_packet *packet;
	/* The start of a character of UTF-8, or a CR, that the next write may go on with: */
	char held[MAX_CHARACTER_SIZE + 1];
	size_t held_size;
	bool is_inside_line;
};

static struct port_source *own(struct dump_source *source)
{
	return (struct port_source *)source;
}

static enum tw_status open_port(struct dump_source *source)
{
	TRY(tw_packets_new(source->capture, source->selection->decode, &own(source)->packets));
	source->losses = tw_packets_losses(own(source)->packets);
	return TW_OK;
}

static void print_held(struct port_source *self)
{
	self->held[self->held_size] = '\0';
	out_safe(self->source.printer->out, self->held);
	self->held_size = 0;
}

static bool goes_on_with(const struct port_source *self, uint8_t byte)
{
	return (uint8_t)self->held[0] > 0x7f && (byte & UTF8_TAIL_MARK) == 0x80;
}

/* Only a tab and the end of a line, which may be CR LF or LF CR, stay control characters. */
static void print_byte(struct port_source *self, uint8_t byte)
{
	struct out *out = self->source.printer->out;

	if (byte == '\r' && !self->is_inside_line)
		return;
	if (byte == '\n' && self->held_size && self->held[0] == '\r')
		self->held_size = 0;
	if (self->held_size && !goes_on_with(self, byte))
		print_held(self);
	self->is_inside_line = byte != '\n';
	if (byte == '\n' || byte == '\t') {
		out_char(out, (char)byte);
	} else if (!byte) {
		out_text(out, "\\x00");
	} else {
		self->held[self->held_size++] = (char)byte;
		if (byte != '\r' && self->held_size == announced_size((uint8_t)self->held[0]))
			print_held(self);
	}
}

/* A wide write holds characters from its low byte up, and zeros if there are too few. */
static void print_text(struct dump_source *source)
{
	const struct tw_packet *packet = own(source)->packet;
	uint64_t rest = packet->value;

	if (!packet->bits) {
		/* An STM's flag ends a message. */
		if (own(source)->is_inside_line)
			print_byte(own(source), '\n');
		return;
	}
	do
		print_byte(own(source), (uint8_t)rest);
	while (rest >>= 8);
}

static void print_json(struct dump_source *source)
{
	const struct tw_packet *packet = own(source)->packet;
	struct out *out = source->printer->out;
	uint8_t bytes[sizeof(packet->value)];

	store_le(bytes, packet->value, sizeof(bytes));
	begin_json_line(source->printer,
			&(struct origin){ packet->run, packet->unit, packet->offset }, "write");
	json_bytes(out, "bytes", bytes, (packet->bits + 7U) / 8);
	json_flag(out, "marked", packet->marked);
	json_end(out);
}

static void note_other(struct port_filter *filter, struct stimulus_port port)
{
	for (size_t i = 0; i < filter->other_count; i++)
		if (filter->others[i].master == port.master &&
		    filter->others[i].channel == port.channel)
			return;
	if (filter->other_count < ARRAY_SIZE(filter->others))
		filter->others[filter->other_count++] = port;
}

static bool is_selected(struct port_filter *filter, const struct tw_packet *packet)
{
	if (packet->kind != TW_PACKET_STIMULUS)
		return false;

	bool matches = packet->channel == filter->port.channel &&
		       (!filter->port.has_master || packet->master == filter->port.master);

	filter->has_matched |= matches;
	if (!filter->has_matched)
		note_other(filter,
			   (struct stimulus_port){ packet->channel, packet->master,
						   packet->unit->protocol == TW_PROTOCOL_STM });
	return matches;
}

static enum tw_status next_write(struct dump_source *source)
{
	struct port_source *self = own(source);
	enum tw_status status;

	do
		status = tw_packets_next(self->packets, &self->packet);
	while (status == TW_OK && !is_selected(source->port, self->packet));
	if (status == TW_END && !capture_is_open(source->capture))
		print_held(self);
	TRY(status);
	source->run = self->packet->run;
	source->offset = self->packet->offset;
	return TW_OK;
}

static void close_port(struct dump_source *source)
{
	tw_packets_free(own(source)->packets);
}

const struct dump_source_type port_source = {
	.layer = DUMP_PORT,
	.size = sizeof(struct port_source),
	.open = open_port,
	.next = next_write,
	.print_text = print_text,
	.print_json = print_json,
	.close = close_port,
};
