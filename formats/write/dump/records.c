#include "formats/write/dump/records.h"

#include "decoder/core/records.h"
#include "decoder/itm/fields.h"

static const char *const accesses[] = {
	[TW_ACCESS_PC] = "pc",
	[TW_ACCESS_ADDRESS] = "address",
	[TW_ACCESS_READ] = "read",
	[TW_ACCESS_WRITE] = "write",
};

static const char *const delays[] = {
	[TW_DELAY_TIMESTAMP] = "timestamp",
	[TW_DELAY_PACKET] = "packet",
	[TW_DELAY_TIMESTAMP | TW_DELAY_PACKET] = "both",
};

static bool is_stm(const struct tw_unit *unit)
{
	return unit->protocol == TW_PROTOCOL_STM;
}

static const char *state_without_pc(const struct tw_record *sample)
{
	return sample->value == DWT_ASLEEP ? "sleep" : "prohibited";
}

static char *put_word(char *at, const char *word)
{
	return put_text(put_text(at, word), " ");
}

static char *put_value(char *at, const struct tw_record *record)
{
	return put_named_hex(put_named_number(at, "bits", record->bits), "value", record->value);
}

static void json_value(struct out *out, const struct tw_record *record)
{
	json_number(out, "bits", record->bits);
	if (record->bits)
		json_hex(out, "value", record->value);
}

/* The value as characters, if all of it is plain ASCII. */
static char *put_characters(char *start, const struct tw_record *record)
{
	char *at = put_text(start, "\"");

	for (uint64_t rest = record->value; rest; rest >>= 8) {
		if ((uint8_t)rest < ' ' || (uint8_t)rest > '~')
			return start;
		*at++ = (char)rest;
	}
	return record->value ? put_text(at, "\" ") : start;
}

static char *put_write(char *at, const struct tw_unit *unit, const struct tw_record *record)
{
	if (is_stm(unit))
		at = put_named_number(at, "master", record->master);
	at = put_named_number(at, "channel", record->channel);
	if (!record->bits)
		return put_word(at, "flag");
	at = put_characters(put_value(at, record), record);
	return record->marked ? put_word(at, "marked") : at;
}

static void json_write(struct out *out, const struct tw_unit *unit, const struct tw_record *record)
{
	if (is_stm(unit))
		json_number(out, "master", record->master);
	json_number(out, "channel", record->channel);
	json_value(out, record);
	json_flag(out, "marked", record->marked);
}

static char *put_local_timestamp(char *at, uint64_t ticks, uint64_t delay)
{
	at = put_named_number(at, "cycles", ticks);
	return delay ? put_word(put_text(at, "delayed="), delays[delay]) : at;
}

static void json_local_timestamp(struct out *out, uint64_t ticks, uint64_t delay)
{
	json_number(out, "cycles", ticks);
	json_string(out, "delayed", delays[delay]);
}

/* An STM's is in hex, as the timestamps of ETM trace on the same clock are. */
static char *put_time(char *at, const struct tw_unit *unit, const struct tw_record *record)
{
	if (!record->has_time)
		return at;
	return is_stm(unit) ? put_named_hex(at, "time", record->time)
			    : put_named_number(at, "time", record->time);
}

char *put_record_packet(char *at, const struct tw_packet *packet)
{
	const struct tw_record record = record_of_packet(packet);

	at = put_time(at, packet->unit, &record);
	switch (packet->kind) {
	case TW_PACKET_STIMULUS:
		return put_write(at, packet->unit, &record);
	case TW_PACKET_HARDWARE:
		return put_value(put_named_number(at, "channel", record.channel), &record);
	case TW_PACKET_LOCAL_TIMESTAMP:
		return put_local_timestamp(at, packet->cycles, packet->value);
	case TW_PACKET_MASTER:
		return put_named_number(at, "master", packet->master);
	case TW_PACKET_CHANNEL:
		return put_named_number(at, "channel", packet->channel);
	case TW_PACKET_FREQUENCY:
		return put_named_number(at, "hertz", packet->value);
	case TW_PACKET_TIMESTAMP_PART:
	case TW_PACKET_EXTENSION:
	case TW_PACKET_VERSION:
		return put_word(put_0x(at, packet->value), "");
	default:
		return at;
	}
}

void json_record_packet(struct out *out, const struct tw_packet *packet)
{
	const struct tw_record record = record_of_packet(packet);

	if (record.has_time)
		json_hex(out, "time", record.time);
	switch (packet->kind) {
	case TW_PACKET_STIMULUS:
	case TW_PACKET_HARDWARE:
		json_write(out, packet->unit, &record);
		break;
	case TW_PACKET_LOCAL_TIMESTAMP:
		json_local_timestamp(out, packet->cycles, packet->value);
		break;
	case TW_PACKET_MASTER:
		json_number(out, "master", packet->master);
		break;
	case TW_PACKET_CHANNEL:
		json_number(out, "channel", packet->channel);
		break;
	case TW_PACKET_FREQUENCY:
		json_number(out, "hertz", packet->value);
		break;
	case TW_PACKET_TIMESTAMP_PART:
	case TW_PACKET_EXTENSION:
	case TW_PACKET_VERSION:
		json_hex(out, "value", packet->value);
		break;
	default:
		break;
	}
}

static char *put_counters(char *at, uint64_t mask)
{
	static const char *const names[] = { "cpi", "exception", "sleep", "lsu", "fold", "cycles" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (mask & BIT(i))
			at = put_word(at, names[i]);
	return at;
}

char *put_record(char *at, const struct tw_element *element)
{
	const struct tw_record *record = &element->record;
	char room[EXCEPTION_NAME_SIZE];
	const char *name;

	at = put_time(at, element->unit, record);
	switch (element->kind) {
	case TW_ELEMENT_STIMULUS:
		return put_write(at, element->unit, record);
	case TW_ELEMENT_PC_SAMPLE:
		return record_has_pc(element->kind, record)
			       ? put_word(put_0x(at, record->value), "")
			       : put_word(at, state_without_pc(record));
	case TW_ELEMENT_EXCEPTION_ENTERED:
	case TW_ELEMENT_EXCEPTION_EXITED:
	case TW_ELEMENT_EXCEPTION_RESUMED:
		name = exception_number_name(record->value, room);
		return put_named_hex(name ? put_word(at, name) : at, "type", record->value);
	case TW_ELEMENT_WATCHPOINT:
		at = put_named_number(at, "comparator", record->channel);
		return put_value(put_word(at, accesses[record->access]), record);
	case TW_ELEMENT_COUNTER_WRAP:
		return put_counters(put_word(put_0x(at, record->value), ""), record->value);
	case TW_ELEMENT_HARDWARE:
		return put_value(put_named_number(at, "channel", record->channel), record);
	case TW_ELEMENT_LOCAL_TIMESTAMP:
		return put_local_timestamp(at, record->value, record->delay);
	case TW_ELEMENT_FREQUENCY:
		return put_named_number(at, "hertz", record->value);
	default:
		return put_word(put_0x(at, record->value), "");
	}
}

void json_record(struct out *out, const struct tw_element *element)
{
	const struct tw_record *record = &element->record;
	char room[EXCEPTION_NAME_SIZE];

	if (record->has_time)
		json_hex(out, "time", record->time);
	switch (element->kind) {
	case TW_ELEMENT_STIMULUS:
	case TW_ELEMENT_HARDWARE:
		json_write(out, element->unit, record);
		break;
	case TW_ELEMENT_PC_SAMPLE:
		if (record_has_pc(element->kind, record))
			json_hex(out, "address", record->value);
		else
			json_name(out, "state", state_without_pc(record));
		break;
	case TW_ELEMENT_EXCEPTION_ENTERED:
	case TW_ELEMENT_EXCEPTION_EXITED:
	case TW_ELEMENT_EXCEPTION_RESUMED:
		json_number(out, "type", record->value);
		json_string(out, "name", exception_number_name(record->value, room));
		break;
	case TW_ELEMENT_WATCHPOINT:
		json_number(out, "comparator", record->channel);
		json_name(out, "access", accesses[record->access]);
		json_value(out, record);
		break;
	case TW_ELEMENT_LOCAL_TIMESTAMP:
		json_local_timestamp(out, record->value, record->delay);
		break;
	case TW_ELEMENT_FREQUENCY:
		json_number(out, "hertz", record->value);
		break;
	default:
		json_hex(out, "value", record->value);
		break;
	}
}
