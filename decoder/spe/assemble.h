/* Puts a packet into the record that it is part of. It is inline for the parser's reason. */
#ifndef DECODER_SPE_ASSEMBLE_H
#define DECODER_SPE_ASSEMBLE_H

#include "decoder/spe/parser.h"

static ALWAYS_INLINE uint64_t spe_canonical(uint64_t payload)
{
	return (uint64_t)sign_extend(payload, SPE_ADDRESS_BITS);
}

/* Each of these returns the enum tw_spe_field that it has filled in; 0 for an unknown index. */

static ALWAYS_INLINE uint32_t spe_take_address(struct tw_spe_record *record,
					       struct spe_packet packet)
{
	uint64_t payload = packet.payload;

	switch (packet.index) {
	case SPE_ADDRESS_PC:
		record->pc = spe_canonical(payload);
		record->exception_level = (uint8_t)FIELD_GET(SPE_ADDRESS_EL, payload);
		record->security = (enum tw_security)(FIELD_GET(SPE_ADDRESS_NSE, payload) << 1 |
						      FIELD_GET(SPE_ADDRESS_NS, payload));
		return TW_SPE_HAS_PC;
	case SPE_ADDRESS_TARGET:
		record->target = spe_canonical(payload);
		return TW_SPE_HAS_TARGET;
	case SPE_ADDRESS_VA:
		record->va = spe_canonical(payload);
		record->tag = (uint8_t)FIELD_GET(SPE_ADDRESS_TAG, payload);
		return TW_SPE_HAS_VA;
	case SPE_ADDRESS_PA:
		record->pa = FIELD_GET(SPE_ADDRESS_ADDR, payload);
		record->pa_tag = (uint8_t)FIELD_GET(SPE_ADDRESS_PAT, payload);
		record->tag_checked = payload & SPE_ADDRESS_CH;
		return TW_SPE_HAS_PA;
	case SPE_ADDRESS_PREVIOUS_TARGET:
		record->previous_target = spe_canonical(payload);
		return TW_SPE_HAS_PREVIOUS_TARGET;
	default:
		return 0;
	}
}

static ALWAYS_INLINE uint32_t spe_take_counter(struct tw_spe_record *record,
					       struct spe_packet packet)
{
	switch (packet.index) {
	case SPE_COUNTER_TOTAL:
		record->total_latency = (uint16_t)packet.payload;
		return TW_SPE_HAS_TOTAL_LATENCY;
	case SPE_COUNTER_ISSUE:
		record->issue_latency = (uint16_t)packet.payload;
		return TW_SPE_HAS_ISSUE_LATENCY;
	case SPE_COUNTER_TRANSLATION:
		record->translation_latency = (uint16_t)packet.payload;
		return TW_SPE_HAS_TRANSLATION_LATENCY;
	case SPE_COUNTER_ALTERNATE:
		record->alternate_latency = (uint16_t)packet.payload;
		return TW_SPE_HAS_ALTERNATE_LATENCY;
	default:
		return 0;
	}
}

static ALWAYS_INLINE uint32_t spe_take_context(struct tw_spe_record *record,
					       struct spe_packet packet)
{
	switch (packet.index) {
	case SPE_CONTEXT_EL1:
		record->context_el1 = (uint32_t)packet.payload;
		return TW_SPE_HAS_CONTEXT_EL1;
	case SPE_CONTEXT_EL2:
		record->context_el2 = (uint32_t)packet.payload;
		return TW_SPE_HAS_CONTEXT_EL2;
	default:
		return 0;
	}
}

static ALWAYS_INLINE enum tw_spe_op spe_op_of(uint8_t op_class, uint64_t subclass)
{
	if (op_class == SPE_CLASS_MEMORY)
		return subclass & SPE_MEMORY_STORE ? TW_SPE_OP_STORE : TW_SPE_OP_LOAD;
	return op_class == SPE_CLASS_BRANCH ? TW_SPE_OP_BRANCH : TW_SPE_OP_OTHER;
}

static ALWAYS_INLINE uint32_t spe_take(struct tw_spe_record *record, struct spe_packet packet)
{
	switch (packet.kind) {
	case TW_SPE_PACKET_ADDRESS:
		return spe_take_address(record, packet);
	case TW_SPE_PACKET_COUNTER:
		return spe_take_counter(record, packet);
	case TW_SPE_PACKET_CONTEXT:
		return spe_take_context(record, packet);
	case TW_SPE_PACKET_OPERATION:
		record->op = spe_op_of(packet.index, packet.payload);
		record->op_class = packet.index;
		record->subclass = (uint8_t)packet.payload;
		return TW_SPE_HAS_OP;
	case TW_SPE_PACKET_EVENTS:
		record->events = packet.payload;
		return TW_SPE_HAS_EVENTS;
	case TW_SPE_PACKET_DATA_SOURCE:
		record->data_source = packet.payload;
		return TW_SPE_HAS_DATA_SOURCE;
	case TW_SPE_PACKET_TIMESTAMP:
		record->timestamp = packet.payload;
		return TW_SPE_HAS_TIMESTAMP;
	default:
		return 0;
	}
}

#endif
