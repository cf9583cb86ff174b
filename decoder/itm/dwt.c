/* What the DWT's packets mean. */
#include "decoder/itm/parser.h"

static enum tw_element_kind exception_kind(uint64_t payload)
{
	static const enum tw_element_kind kinds[] = { TW_ELEMENT_HARDWARE,
						      TW_ELEMENT_EXCEPTION_ENTERED,
						      TW_ELEMENT_EXCEPTION_EXITED,
						      TW_ELEMENT_EXCEPTION_RESUMED };

	return kinds[FIELD_GET(DWT_EXCEPTION_FUNCTION, payload)];
}

static enum tw_element_kind kind_of(uint16_t discriminator, uint8_t bits, uint64_t payload)
{
	if (discriminator == DWT_COUNTER_WRAP && bits == 8)
		return TW_ELEMENT_COUNTER_WRAP;
	if (discriminator == DWT_EXCEPTION && bits == 16)
		return exception_kind(payload);
	if (discriminator == DWT_PC_SAMPLE &&
	    (bits == 32 || (bits == 8 && (payload == DWT_ASLEEP || payload == DWT_PROHIBITED))))
		return TW_ELEMENT_PC_SAMPLE;
	/* Armv8-M sends a PC or an address in any size. */
	if (discriminator >= DWT_DATA_ADDRESS && discriminator < DWT_RESERVED)
		return TW_ELEMENT_WATCHPOINT;
	return TW_ELEMENT_HARDWARE;
}

bool dwt_is_known(const struct tw_packet *packet)
{
	return kind_of(packet->channel, packet->bits, packet->value) != TW_ELEMENT_HARDWARE ||
	       (packet->channel == DWT_PMU_OVERFLOW && packet->bits == 8);
}

static enum tw_access access_of(uint16_t discriminator)
{
	if (discriminator < DWT_DATA_VALUE)
		return discriminator & DWT_ADDRESS_OR_WRITE ? TW_ACCESS_ADDRESS : TW_ACCESS_PC;
	return discriminator & DWT_ADDRESS_OR_WRITE ? TW_ACCESS_WRITE : TW_ACCESS_READ;
}

enum tw_element_kind dwt_interpret(struct tw_record *record)
{
	const uint16_t discriminator = record->channel;
	enum tw_element_kind kind = kind_of(discriminator, record->bits, record->value);

	if (kind == TW_ELEMENT_WATCHPOINT) {
		record->channel = (uint16_t)FIELD_GET(DWT_COMPARATOR, discriminator);
		record->access = access_of(discriminator);
	} else if (kind != TW_ELEMENT_HARDWARE) {
		record->channel = 0;
		if (discriminator == DWT_EXCEPTION)
			record->value &= DWT_EXCEPTION_NUMBER;
	}
	return kind;
}
