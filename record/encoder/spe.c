#include "record/encoder/spe.h"

void spe_encode_packet(struct bytes *out, unsigned header, uint64_t payload)
{
	bytes_put_le(out, header, 1);
	if (header > SPE_END)
		bytes_put_le(out, payload, BIT(FIELD_GET(SPE_HEADER_SIZE, header)));
}

/* The smallest size of payload that holds a value. */
static unsigned payload_size(uint64_t value)
{
	if (value <= UINT16_MAX)
		return value <= UINT8_MAX ? SPE_PAYLOAD_1 : SPE_PAYLOAD_2;
	return value <= UINT32_MAX ? SPE_PAYLOAD_4 : SPE_PAYLOAD_8;
}

static uint64_t with_security(const struct tw_spe_record *record, uint64_t address)
{
	return FIELD_PREP(SPE_ADDRESS_ADDR, address) |
	       FIELD_PREP(SPE_ADDRESS_NS, record->security) |
	       FIELD_PREP(SPE_ADDRESS_NSE, record->security >> 1);
}

static uint64_t code_address(const struct tw_spe_record *record, uint64_t address)
{
	return with_security(record, address) | FIELD_PREP(SPE_ADDRESS_EL, record->exception_level);
}

void spe_encode_record(struct bytes *out, const struct tw_spe_record *record, size_t size)
{
	const struct {
		uint32_t field;
		unsigned header;
		uint64_t payload;
	} packets[] = {
		{ TW_SPE_HAS_PC, SPE_ADDRESS + SPE_ADDRESS_PC, code_address(record, record->pc) },
		{ TW_SPE_HAS_ISSUE_LATENCY, SPE_COUNTER + SPE_COUNTER_ISSUE,
		  record->issue_latency },
		{ TW_SPE_HAS_TOTAL_LATENCY, SPE_COUNTER + SPE_COUNTER_TOTAL,
		  record->total_latency },
		{ TW_SPE_HAS_ALTERNATE_LATENCY, SPE_COUNTER + SPE_COUNTER_ALTERNATE,
		  record->alternate_latency },
		{ TW_SPE_HAS_EVENTS, SPE_EVENTS + MAX(payload_size(record->events), SPE_PAYLOAD_2),
		  record->events },
		{ TW_SPE_HAS_OP, SPE_OPERATION + (unsigned)record->op_class, record->subclass },
		{ TW_SPE_HAS_VA, SPE_ADDRESS + SPE_ADDRESS_VA,
		  FIELD_PREP(SPE_ADDRESS_ADDR, record->va) |
			  FIELD_PREP(SPE_ADDRESS_TAG, record->tag) },
		{ TW_SPE_HAS_TRANSLATION_LATENCY, SPE_COUNTER + SPE_COUNTER_TRANSLATION,
		  record->translation_latency },
		{ TW_SPE_HAS_PA, SPE_ADDRESS + SPE_ADDRESS_PA,
		  with_security(record, record->pa) |
			  FIELD_PREP(SPE_ADDRESS_CH, record->tag_checked) |
			  FIELD_PREP(SPE_ADDRESS_PAT, record->pa_tag) },
		{ TW_SPE_HAS_DATA_SOURCE, SPE_SOURCE + payload_size(record->data_source),
		  record->data_source },
		{ TW_SPE_HAS_TARGET, SPE_ADDRESS + SPE_ADDRESS_TARGET,
		  code_address(record, record->target) },
		{ TW_SPE_HAS_PREVIOUS_TARGET, SPE_ADDRESS + SPE_ADDRESS_PREVIOUS_TARGET,
		  code_address(record, record->previous_target) },
		{ TW_SPE_HAS_CONTEXT_EL1, SPE_CONTEXT + SPE_CONTEXT_EL1, record->context_el1 },
		{ TW_SPE_HAS_CONTEXT_EL2, SPE_CONTEXT + SPE_CONTEXT_EL2, record->context_el2 },
	};
	bool timed = record->fields & TW_SPE_HAS_TIMESTAMP;
	size_t start = out->count;

	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		if (record->fields & packets[i].field)
			spe_encode_packet(out, packets[i].header, packets[i].payload);

	size_t unpadded = out->count - start + 1 + (timed ? sizeof(record->timestamp) : 0);

	if (unpadded < size)
		bytes_put_zeros(out, size - unpadded);
	spe_encode_packet(out, timed ? SPE_TIMESTAMP : SPE_END, record->timestamp);
}
