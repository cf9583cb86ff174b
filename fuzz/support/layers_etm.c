#include "fuzz/support/layers.h"

#include "decoder/stream/protocols.h"
#include "formats/write/dump/records.h"

static uint64_t context_state(const struct tw_context *context)
{
	CHECK(context->exception_level <= 3 || context->exception_level == TW_LEVEL_UNKNOWN);
	CHECK(context->security <= TW_REALM);
	return (uint64_t)((int)context->security << 12 | context->exception_level << 4 |
			  context->aarch64 << 2 | context->has_context_id << 1 | context->has_vmid);
}

static void check_packet(const struct tw_capture *capture, const struct tw_packet *packet)
{
	uint8_t first;

	CHECK(packet->size && run_holds(packet->run, packet->offset, 1));
	CHECK_OK(tw_capture_read(capture, packet->run, packet->offset, &first, 1));
	CHECK(may_be_byte(packet->run, first, packet->bytes[0]));
	CHECK(packet->atom_count <= 24 && !(packet->atoms >> packet->atom_count));
	CHECK(packet->kind != TW_PACKET_ATOM || packet->atom_count ||
	      packet->unit->protocol == TW_PROTOCOL_ETM3);
	CHECK((packet->kind == TW_PACKET_BAD) == (packet->problem != NULL));
	CHECK(packet->has_address || !packet->address);
}

void note_packet(const struct tw_packet *packet, struct transcript *transcript)
{
	NOTE(transcript, packet->unit->trace_id, tw_packet_name(packet->kind), packet->offset,
	     packet->size, packet->address, packet->value, packet->count, packet->cycles,
	     packet->atoms, packet->atom_count, packet->context.context_id, packet->context.vmid,
	     context_state(&packet->context), packet->thumb);
	if (unit_gives_records(packet->unit))
		NOTE(transcript, packet->unit->trace_id, "record", packet->size, packet->master,
		     packet->channel, packet->bits, packet->marked, packet->has_timestamp,
		     packet->timestamp, packet->has_cycles);
}

void check_packets(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		   struct transcript *transcript)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	enum tw_status status;

	CHECK_OK(tw_packets_new(capture, opts, &packets));
	while ((status = tw_packets_next(packets, &packet)) == TW_OK) {
		check_packet(capture, packet);
		note_packet(packet, transcript);
	}
	CHECK(status == TW_END);
	check_losses(tw_packets_losses(packets), transcript);
	tw_packets_free(packets);
}

static void check_range(const struct tw_range *range)
{
	uint64_t size = range->end - range->start;
	uint64_t smallest = range->isa == TW_ISA_T32 ? 2 : 4;

	CHECK(range->binary && range->instructions);
	CHECK(range->last_size == 4 || range->last_size == smallest);
	CHECK(size >= smallest * range->instructions && size <= UINT64_C(4) * range->instructions);
	CHECK(!range->taken || range->waypoint == TW_WAYPOINT_DIRECT ||
	      range->waypoint == TW_WAYPOINT_INDIRECT);
}

static struct row row_of_record(const struct tw_record *record)
{
	CHECK(record->bits <= 64 && (record->has_time || !record->time));
	CHECK(!record->bits || !(record->value >> 1 >> (record->bits - 1)));
	return (struct row){ .values = { record->value, record->time, record->has_time,
					 binary_number(record->binary), record->access,
					 record->channel, record->master, record->bits,
					 record->delay, record->marked } };
}

static struct row row_of(const struct tw_element *element)
{
	const struct tw_range *range = &element->range;
	const struct tw_target *target = &element->target;

	switch (element->kind) {
	case TW_ELEMENT_RANGE:
		check_range(range);
		return (struct row){ .values = { range->start, range->end, range->binary_start,
						 binary_number(range->binary), range->instructions,
						 range->isa, range->waypoint, range->taken } };
	case TW_ELEMENT_TARGET:
		CHECK(!target->from_binary == target->of_exception);
		return (struct row){ .values = { target->address, binary_number(target->binary),
						 target->binary_address, target->from,
						 binary_number(target->from_binary) } };
	case TW_ELEMENT_UNKNOWN_PATH:
		return (struct row){ .values = { element->unknown_path.start,
						 element->unknown_path.next,
						 element->unknown_path.instructions } };
	case TW_ELEMENT_EXCEPTION:
		return (struct row){ .values = { element->exception.return_address,
						 element->exception.type } };
	case TW_ELEMENT_CONTEXT:
		return (struct row){ .values = { element->context.context_id, element->context.vmid,
						 context_state(&element->context) } };
	case TW_ELEMENT_TIMESTAMP:
		return (struct row){ .values = { element->timestamp.value,
						 element->timestamp.cycles } };
	case TW_ELEMENT_CYCLE_COUNT:
		return (struct row){ .values = { element->timestamp.cycles } };
	case TW_ELEMENT_EVENT:
	case TW_ELEMENT_INSTRUMENTATION:
		return (struct row){ .values = { element->event.value } };
	case TW_ELEMENT_TRANSACTION:
		return (struct row){ .values = { element->transaction } };
	case TW_ELEMENT_GAP:
		return (struct row){ .values = { element->gap.reason, element->gap.bytes,
						 element->gap.address,
						 binary_number(element->gap.binary) } };
	default:
		return is_record(element) ? row_of_record(&element->record) : (struct row){ 0 };
	}
}

void note_element(const struct tw_element *element, struct transcript *transcript)
{
	struct row row = row_of(element);

	CHECK(run_holds(element->run, element->offset, 0) && element->unit);
	row.what = tw_element_name(element->kind);
	row.values[10] = (uint32_t)element->tid;
	row.values[11] = element->offset;
	transcript_add(transcript, element->unit->trace_id, &row);
}

void check_elements(const struct tw_capture *capture, const struct tw_decode_opts *opts,
		    struct transcript *transcript)
{
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status;

	CHECK_OK(tw_elements_new(capture, opts, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK)
		note_element(element, transcript);
	CHECK(status == TW_END);
	check_losses(tw_elements_losses(elements), transcript);
	tw_elements_free(elements);
}
