/* CoreSight packets as lines of a dump. */
#include "formats/write/dump/records.h"
#include "formats/write/dump/source.h"

enum {
	MAX_ATOMS = 32, /* that a packet's mask can hold */
	PACKET_KINDS = TW_PACKET_FREQUENCY + 1,
};

struct packet_source {
	struct dump_source source;
	struct tw_packets *packets;
	const struct tw_packet *packet;
	struct short_text kinds[PACKET_KINDS];
};

static struct packet_source *own(struct dump_source *source)
{
	return (struct packet_source *)source;
}

static enum tw_status open_packets(struct dump_source *source)
{
	for (enum tw_packet_kind kind = 0; kind < ARRAY_SIZE(own(source)->kinds); kind++)
		own(source)->kinds[kind] = kind_column(tw_packet_name(kind));
	TRY(tw_packets_new(source->capture, source->selection->decode, &own(source)->packets));
	source->losses = tw_packets_losses(own(source)->packets);
	return TW_OK;
}

static enum tw_status next_packet(struct dump_source *source)
{
	TRY(tw_packets_next(own(source)->packets, &own(source)->packet));
	source->run = own(source)->packet->run;
	source->offset = own(source)->packet->offset;
	if (own(source)->packet->has_context && own(source)->packet->context.aarch64)
		source->printer->may_be_m_profile = false;
	return TW_OK;
}

static struct origin origin_of(const struct tw_packet *packet)
{
	return (struct origin){ packet->run, packet->unit, packet->offset };
}

/* Skipped bytes can be many, and --raw shows them. */
static size_t shown_bytes(const struct tw_packet *packet)
{
	return packet->kind == TW_PACKET_UNSYNCED ? 0 : packet->size;
}

static bool has_count(const struct tw_packet *packet)
{
	return packet->has_count || packet->kind == TW_PACKET_COMMIT ||
	       packet->kind == TW_PACKET_CANCEL;
}

static const char *count_name(const struct tw_packet *packet, const char *usual)
{
	return packet->kind == TW_PACKET_DATA || packet->kind == TW_PACKET_DATA_PLACEHOLDER ? "tag"
											    : usual;
}

static const char *sync_reason_name(const struct tw_packet *packet)
{
	static const char *const names[] = {
		[TW_SYNC_PERIODIC] = "periodic",
		[TW_SYNC_ENABLED] = "enabled",
		[TW_SYNC_OVERFLOW] = "overflow",
		[TW_SYNC_DEBUG] = "debug",
	};

	return names[packet->value];
}

/* Eight letters at a time: each byte keeps its own bit of the mask, which carries into its top. */
static ALWAYS_INLINE char *put_atoms(char *at, const struct tw_packet *packet)
{
	const uint64_t own_bits = UINT64_C(0x8040201008040201);
	unsigned count = MIN(packet->atom_count, MAX_ATOMS);

	for (unsigned i = 0; i < count; i += sizeof(uint64_t)) {
		uint64_t bits = (uint8_t)(packet->atoms >> i) * EACH_BYTE & own_bits;
		uint64_t taken = (bits + 0x7f * EACH_BYTE) >> 7 & EACH_BYTE;

		store_le((uint8_t *)at + i, 'N' * EACH_BYTE - ('N' - 'E') * taken, sizeof(taken));
	}
	return at + count;
}

/* The fields that mean the same in every kind of packet. */
static char *put_common_fields(char *at, const struct tw_packet *packet)
{
	if (packet->atom_count)
		at = put_text(put_atoms(at, packet), " ");
	if (packet->has_address)
		at = put_text(put_0x(at, packet->address), " ");
	if (packet->has_address && packet->thumb)
		at = put_text(at, packet->thumb_ee ? "ThumbEE " : "T32 ");
	if (packet->jazelle)
		at = put_text(at, "Jazelle ");
	if (packet->has_context)
		at = put_context(at, &packet->context);
	if (packet->has_cycles)
		at = put_named_number(at, "cycles", packet->cycles);
	if (has_count(packet))
		at = put_named_number(at,
				      count_name(packet, packet->kind == TW_PACKET_CYCLE_COUNT
								 ? "commit"
								 : "count"),
				      packet->count);
	if (packet->mispredict && packet->kind != TW_PACKET_MISPREDICT)
		at = put_text(at, "mispredict ");
	if (packet->at_target)
		at = put_text(at, "at_target ");
	if (packet->fault_pending)
		at = put_text(at, "fault_pending ");
	if (packet->cancel)
		at = put_text(at, "cancel ");
	return at;
}

static char *put_jump(char *at, const struct tw_packet *packet)
{
	at = put_0x(put_text(put_0x(at, packet->value), " to "), packet->address);
	at = put_text(at, packet->count & TW_JUMP_EXCEPTION ? " exception" : "");
	return put_text(at, packet->count & TW_JUMP_START ? " start" : "");
}

static char *put_meaning(const struct printer *printer, char *at, const struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_UNSYNCED:
		at = put_text(put_decimal(at, packet->size), " byte");
		return put_text(put_text(at, plural(packet->size)), " skipped");
	case TW_PACKET_BAD:
		return put_bytes(at, packet->problem, strnlen(packet->problem, MAX_MEANING_SIZE));
	case TW_PACKET_TRACE_INFO:
		at = put_named_hex(at, "info", packet->value);
		at = put_named_number(at, "speculation", packet->count);
		return put_named_number(at, "threshold", packet->cycles);
	case TW_PACKET_CONTEXT:
		if (!packet->has_context)
			return put_text(at, "as before");
		break;
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_ADDRESS:
		if (packet->kind == TW_PACKET_EXCEPTION || packet->value)
			at = put_exception(at, unit_if_known(printer, packet->unit), packet->value);
		break;
	case TW_PACKET_ISYNC:
		at = put_text(put_text(at, sync_reason_name(packet)), " ");
		break;
	case TW_PACKET_DATA:
		at = put_named_hex(at, "value", packet->value);
		break;
	case TW_PACKET_JUMP:
		return put_jump(at, packet);
	case TW_PACKET_INSTRUMENTATION:
		at = put_decimal(put_text(at, "EL"), packet->context.exception_level);
		return put_0x(put_text(at, " "), packet->value);
	case TW_PACKET_TIMESTAMP:
	case TW_PACKET_EVENT:
		at = put_text(put_0x(at, packet->value), " ");
		break;
	default:
		break;
	}
	if (is_record_packet(packet))
		return put_record_packet(at, packet);
	return put_common_fields(at, packet);
}

static NEVER_INLINE void print_other(struct printer *printer, const struct tw_packet *packet,
				     const struct short_text *kind)
{
	size_t size = shown_bytes(packet);
	char *at = begin_line_fast(printer, origin_of(packet), packet->bytes, size, kind);

	end_text_line(printer, put_meaning(printer, at, packet), packet->bytes, size);
}

static void print_text(struct dump_source *source)
{
	const struct tw_packet *packet = own(source)->packet;
	struct printer *printer = source->printer;
	const struct short_text *kind = &own(source)->kinds[packet->kind];

	/* Most packets are atoms, whose line takes no further decision. */
	if (packet->kind == TW_PACKET_ATOM && !packet->has_cycles) {
		char *at = begin_line_fast(printer, origin_of(packet), packet->bytes, 1, kind);

		out_commit(printer->out, put_text(put_atoms(at, packet), "\n"));
	} else {
		print_other(printer, packet, kind);
	}
}

static void json_common_fields(struct out *out, const struct tw_packet *packet)
{
	if (packet->atom_count) {
		char *at = put_text(json_put_key(out, "atoms"), "\"");

		out_commit(out, put_text(put_atoms(at, packet), "\""));
	}
	if (packet->has_address)
		json_hex(out, "address", packet->address);
	json_flag(out, "thumb", packet->thumb);
	json_flag(out, "thumb_ee", packet->thumb_ee);
	json_flag(out, "jazelle", packet->jazelle);
	if (packet->has_context)
		json_context(out, &packet->context);
	if (packet->has_cycles)
		json_number(out, "cycles", packet->cycles);
	if (has_count(packet))
		json_number(out, count_name(packet, "count"), packet->count);
	json_flag(out, "mispredict", packet->mispredict);
	json_flag(out, "at_target", packet->at_target);
	json_flag(out, "fault_pending", packet->fault_pending);
	json_flag(out, "cancel", packet->cancel);
}

static void json_meaning(const struct printer *printer, struct out *out,
			 const struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_UNSYNCED:
		json_number(out, "size", packet->size);
		return;
	case TW_PACKET_BAD:
		json_string(out, "problem", packet->problem);
		return;
	case TW_PACKET_TRACE_INFO:
		json_hex(out, "info", packet->value);
		json_number(out, "speculation", packet->count);
		json_number(out, "threshold", packet->cycles);
		return;
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_ADDRESS:
		if (packet->kind == TW_PACKET_EXCEPTION || packet->value)
			json_exception(out, unit_if_known(printer, packet->unit), packet->value);
		break;
	case TW_PACKET_ISYNC:
		json_name(out, "reason", sync_reason_name(packet));
		break;
	case TW_PACKET_JUMP:
		json_hex(out, "source", packet->value);
		json_flag(out, "exception", packet->count & TW_JUMP_EXCEPTION);
		json_flag(out, "start", packet->count & TW_JUMP_START);
		break;
	case TW_PACKET_INSTRUMENTATION:
		json_number(out, "exception_level", packet->context.exception_level);
		json_hex(out, "value", packet->value);
		return;
	case TW_PACKET_TIMESTAMP:
	case TW_PACKET_EVENT:
	case TW_PACKET_DATA:
		json_hex(out, "value", packet->value);
		break;
	default:
		break;
	}
	if (is_record_packet(packet))
		json_record_packet(out, packet);
	else
		json_common_fields(out, packet);
}

static void print_json(struct dump_source *source)
{
	const struct tw_packet *packet = own(source)->packet;
	struct origin origin = origin_of(packet);
	struct out *out = source->printer->out;

	begin_json_line(source->printer, &origin, tw_packet_name(packet->kind));
	json_meaning(source->printer, out, packet);
	if (shown_bytes(packet))
		json_bytes(out, "bytes", packet->bytes, packet->size);
	json_end(out);
}

static void close_packets(struct dump_source *source)
{
	tw_packets_free(own(source)->packets);
}

const struct dump_source_type packet_source = {
	.layer = DUMP_PACKETS,
	.size = sizeof(struct packet_source),
	.open = open_packets,
	.next = next_packet,
	.print_text = print_text,
	.print_json = print_json,
	.close = close_packets,
};
