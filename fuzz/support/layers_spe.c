#include "fuzz/support/layers.h"

static void check_spe_packets(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			      struct transcript *transcript)
{
	const struct tw_spe_packet *packet;
	struct tw_spe_packets *packets;
	const struct tw_run *run = NULL;
	enum tw_status status;
	uint64_t next = 0;

	CHECK_OK(tw_spe_packets_new(capture, opts, &packets));
	while ((status = tw_spe_packets_next(packets, &packet)) == TW_OK) {
		uint8_t bytes[16];

		CHECK(packet->size && packet->size <= sizeof(bytes));
		CHECK_OK(
			tw_capture_read(capture, packet->run, packet->offset, bytes, packet->size));
		CHECK_OK(memcmp(bytes, packet->bytes, packet->size));
		CHECK(packet->offset == (packet->run == run ? next : packet->run->offset));
		run = packet->run;
		next = packet->offset + packet->size;
		NOTE(transcript, 0, tw_spe_packet_name(packet->kind), packet->offset, packet->size,
		     packet->payload, packet->index);
	}
	CHECK(status == TW_END);
	check_losses(tw_spe_packets_losses(packets), transcript);
	tw_spe_packets_free(packets);
}

static bool is_canonical(uint64_t address)
{
	return (uint64_t)sign_extend(address & GENMASK(55, 0), 56) == address;
}

static void check_record(const struct tw_spe_record *record)
{
	uint32_t vector_bits = tw_spe_vector_bits(record->op_class, record->subclass);

	CHECK(run_holds(record->run, record->offset, 1) && record->command);
	CHECK(is_canonical(record->pc) && is_canonical(record->target) && is_canonical(record->va));
	CHECK(record->fields & TW_SPE_HAS_PC || !record->pc);
	CHECK(record->fields & TW_SPE_HAS_TARGET || !record->target);
	CHECK(record->fields & TW_SPE_HAS_VA || !record->va);
	CHECK(record->fields & TW_SPE_HAS_EVENTS || !record->events);
	CHECK(!(vector_bits & (vector_bits - 1)));
}

void check_spe(const struct tw_capture *capture, const struct tw_decode_opts *opts,
	       struct transcript *transcript)
{
	const struct tw_spe_record *record;
	struct tw_spe_records *records;
	enum tw_status status;

	check_spe_packets(capture, opts, transcript);
	CHECK_OK(tw_spe_records_new(capture, opts, &records));
	while ((status = tw_spe_records_next(records, &record)) == TW_OK) {
		struct tw_spe_place place = tw_spe_records_locate(records, record->pc);

		check_record(record);
		CHECK(place.binary || (place.address == record->pc && !place.has_code));
		NOTE(transcript, 0, "record", record->offset, record->fields, place.address,
		     record->target, record->va, record->pa, record->events, record->timestamp,
		     record->total_latency, (uint32_t)record->tid,
		     tw_spe_traits(record->op_class, record->subclass),
		     (uintptr_t)tw_spe_source_name(record->unit->midr, record->data_source));
	}
	CHECK(status == TW_END);
	check_losses(tw_spe_records_losses(records), transcript);
	tw_spe_records_free(records);
}
