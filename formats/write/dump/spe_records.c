/* SPE records as lines of a dump. */
#include "formats/write/dump/location.h"
#include "formats/write/dump/source.h"
#include "formats/write/text/spe_words.h"

enum notation {
	AS_NUMBER,
	AS_HEX,
};

/* The numbers of a record, in the order of their keys and columns. */
static const struct value {
	const char *key;
	uint32_t field; /* enum tw_spe_field */
	uint8_t offset;
	uint8_t size;
	uint8_t notation; /* enum notation */
	bool in_text;
	bool unless_zero;
} values[] = {
#define VALUE(key, field, member)                           \
	key, field, offsetof(struct tw_spe_record, member), \
		sizeof(((struct tw_spe_record *)NULL)->member)
	/* clang-format off */
	{ VALUE("pc", TW_SPE_HAS_PC, pc), .notation = AS_HEX },
	{ VALUE("exception_level", TW_SPE_HAS_PC, exception_level), .notation = AS_NUMBER },
	{ VALUE("events", TW_SPE_HAS_EVENTS, events), .notation = AS_HEX },
	{ VALUE("total_latency", TW_SPE_HAS_TOTAL_LATENCY, total_latency), .in_text = true },
	{ VALUE("issue_latency", TW_SPE_HAS_ISSUE_LATENCY, issue_latency), .in_text = true },
	{ VALUE("translation_latency", TW_SPE_HAS_TRANSLATION_LATENCY, translation_latency),
	  .in_text = true },
	{ VALUE("alternate_latency", TW_SPE_HAS_ALTERNATE_LATENCY, alternate_latency),
	  .in_text = true },
	{ VALUE("va", TW_SPE_HAS_VA, va), AS_HEX, .in_text = true },
	{ VALUE("tag", TW_SPE_HAS_VA, tag), .in_text = true, .unless_zero = true },
	{ VALUE("pa", TW_SPE_HAS_PA, pa), AS_HEX, .in_text = true },
	{ VALUE("pa_tag", TW_SPE_HAS_PA, pa_tag), .in_text = true, .unless_zero = true },
	{ VALUE("target", TW_SPE_HAS_TARGET, target), AS_HEX, .in_text = true },
	{ VALUE("previous_target", TW_SPE_HAS_PREVIOUS_TARGET, previous_target), AS_HEX,
	  .in_text = true, .unless_zero = true },
	{ VALUE("context_el1", TW_SPE_HAS_CONTEXT_EL1, context_el1), .notation = AS_NUMBER },
	{ VALUE("context_el2", TW_SPE_HAS_CONTEXT_EL2, context_el2), .notation = AS_NUMBER },
	{ VALUE("timestamp", TW_SPE_HAS_TIMESTAMP, timestamp), AS_HEX, .in_text = true },
	{ VALUE("data_source", TW_SPE_HAS_DATA_SOURCE, data_source), .in_text = true },
	/* clang-format on */
};

struct spe_record_source {
	struct dump_source source;
	struct tw_spe_records *records;
	const struct tw_spe_record *record;
	struct tw_spe_place place;
	struct labels locations;
	struct labels commands;
	struct table selected_binaries;
};

static struct spe_record_source *own(struct dump_source *source)
{
	return (struct spe_record_source *)source;
}

static enum tw_status open_records(struct dump_source *source)
{
	TRY(tw_spe_records_new(source->capture, source->selection->decode, &own(source)->records));
	source->losses = tw_spe_records_losses(own(source)->records);
	return TW_OK;
}

static enum tw_status next_record(struct dump_source *source)
{
	struct spe_record_source *self = own(source);
	const struct selection *selection = source->selection;

	do {
		TRY(tw_spe_records_next(self->records, &self->record));
		self->place = self->record->fields & TW_SPE_HAS_PC
				      ? tw_spe_records_locate(self->records, self->record->pc)
				      : (struct tw_spe_place){ 0 };
	} while (!selects_record(selection, self->record) ||
		 !selects_binary_again(selection, &self->selected_binaries, self->place.binary));
	source->run = self->record->run;
	source->offset = self->record->offset;
	return TW_OK;
}

/* False if the record lacks it. */
static ALWAYS_INLINE bool read_value(const struct tw_spe_record *record, const struct value *value,
				     uint64_t *number)
{
	const void *member = (const char *)record + value->offset;

	if (!(record->fields & value->field))
		return false;
	if (value->size >= sizeof(uint32_t))
		*number = value->size == sizeof(uint64_t) ? *(const uint64_t *)member
							  : *(const uint32_t *)member;
	else
		*number = value->size == sizeof(uint16_t) ? *(const uint16_t *)member
							  : *(const uint8_t *)member;
	return *number || !value->unless_zero;
}

static char *put_value(char *at, const struct value *value, uint64_t number)
{
	return value->notation == AS_HEX ? put_0x(at, number) : put_decimal(at, number);
}

/* The packet says nothing of other operations. */
static const char *source_name(const struct tw_spe_record *record)
{
	return record->op == TW_SPE_OP_LOAD && record->fields & TW_SPE_HAS_DATA_SOURCE
		       ? tw_spe_source_name(record->unit->midr, record->data_source)
		       : NULL;
}

static char *put_operation(char *at, const struct tw_spe_record *record)
{
	return record->fields & TW_SPE_HAS_OP
		       ? put_spe_operation(at, record->op_class, record->subclass)
		       : at;
}

static void print_text(struct dump_source *source)
{
	struct spe_record_source *self = own(source);
	const struct tw_spe_record *record = self->record;
	struct origin origin = { record->run, record->unit, record->offset };
	struct out *out = source->printer->out;
	char *at = begin_text_line(source->printer, &origin, NULL, 0, "record");
	const char *name = source_name(record);
	uint64_t number;

	if (record->tid >= 0)
		at = put_named_number(at, "tid", (uint64_t)record->tid);
	if (record->fields & TW_SPE_HAS_PC)
		at = put_text(put_0x(at, record->pc), " ");
	out_commit(out, at);
	if (self->place.binary) {
		out_location(&self->locations, out, self->place.binary, self->place.address);
		out_char(out, ' ');
	}
	at = put_spe_events(put_operation(out_reserve(out, OUT_MAX_RESERVE), record),
			    record->events);
	for (const struct value *value = values; value < values + ARRAY_SIZE(values); value++)
		if (value->in_text && read_value(record, value, &number))
			at = put_value(put_text(put_text(put_text(at, " "), value->key), "="),
				       value, number);
	if (name)
		at = put_text(put_text(put_text(at, " ("), name), ")");
	end_text_line(source->printer, at, NULL, 0);
}

static void render_json_command(struct out *out, const void *command)
{
	json_string(out, "command", command);
}

static void print_json(struct dump_source *source)
{
	struct spe_record_source *self = own(source);
	const struct tw_spe_record *record = self->record;
	struct origin origin = { record->run, record->unit, record->offset };
	struct out *out = source->printer->out;
	const char *name = source_name(record);
	uint64_t number;

	begin_json_line(source->printer, &origin, "record");
	json_id(out, "pid", record->pid);
	json_id(out, "tid", record->tid);
	if (*record->command)
		out_label(&self->commands, out, (uintptr_t)record->command, 0, render_json_command,
			  record->command);
	if (record->fields & TW_SPE_HAS_OP) {
		json_name(out, "op", spe_op_name(record->op));
		out_commit(out,
			   put_text(put_operation(put_text(json_put_key(out, "operation"), "\""),
						  record),
				    "\""));
	}
	for (const struct value *value = values; value < values + ARRAY_SIZE(values); value++) {
		if (!read_value(record, value, &number))
			continue;
		if (value->notation == AS_HEX)
			json_hex(out, value->key, number);
		else
			json_number(out, value->key, number);
	}
	if (name)
		json_name(out, "source", name);
	json_flag(out, "tag_checked", record->tag_checked);
	if (record->fields & TW_SPE_HAS_PC)
		json_name(out, "security", security_name(record->security));
	if (self->place.binary)
		json_location(&self->locations, out, self->place.binary, self->place.address);
	json_end(out);
}

static void print_csv_heading(struct out *out)
{
	out_text(out, "offset,cpu,pid,tid,command,op,operation");
	for (const struct value *value = values; value < values + ARRAY_SIZE(values); value++)
		out_format(out, ",%s", value->key);
	out_text(out, ",source,binary,binary_address,symbol,symbol_offset\n");
}

static char *put_csv_id(char *at, int32_t id)
{
	return put_text(id < 0 ? at : put_decimal(at, (uint64_t)id), ",");
}

static void render_csv_command(struct out *out, const void *command)
{
	out_csv_field(out, command);
}

static void render_csv_place(struct out *out, const void *subject)
{
	const struct tw_spe_place *place = subject;
	const struct tw_symbol *symbol = tw_binary_symbol(place->binary, place->address);

	out_csv_field(out, tw_binary_path(place->binary));
	out_char(out, ',');
	out_0x(out, place->address);
	out_char(out, ',');
	out_csv_field(out, symbol ? symbol->name : "");
	out_char(out, ',');
	if (symbol)
		out_decimal(out, place->address - symbol->address);
}

static void print_csv(struct dump_source *source)
{
	struct spe_record_source *self = own(source);
	const struct tw_spe_record *record = self->record;
	struct out *out = source->printer->out;
	char *at = put_text(put_decimal(out_reserve(out, OUT_MAX_RESERVE), record->offset), ",");
	const char *name = source_name(record);
	uint64_t number;

	out_commit(out, put_csv_id(put_csv_id(put_csv_id(at, record->unit->cpu), record->pid),
				   record->tid));
	out_label(&self->commands, out, (uintptr_t)record->command, 0, render_csv_command,
		  record->command);
	at = put_text(out_reserve(out, OUT_MAX_RESERVE), ",");
	if (record->fields & TW_SPE_HAS_OP)
		at = put_text(at, spe_op_name(record->op));
	at = put_operation(put_text(at, ","), record);
	for (const struct value *value = values; value < values + ARRAY_SIZE(values); value++) {
		at = put_text(at, ",");
		if (read_value(record, value, &number))
			at = put_value(at, value, number);
	}
	out_commit(out, put_text(put_text(put_text(at, ","), name ? name : ""), ","));
	if (self->place.binary)
		out_label(&self->locations, out, (uintptr_t)self->place.binary, self->place.address,
			  render_csv_place, &self->place);
	else
		out_text(out, ",,,");
	out_char(out, '\n');
}

static void close_records(struct dump_source *source)
{
	tw_spe_records_free(own(source)->records);
	labels_free(&own(source)->locations);
	labels_free(&own(source)->commands);
	table_free(&own(source)->selected_binaries);
}

const struct dump_source_type spe_record_source = {
	.layer = DUMP_ELEMENTS,
	.size = sizeof(struct spe_record_source),
	.open = open_records,
	.next = next_record,
	.print_text = print_text,
	.print_json = print_json,
	.print_csv_heading = print_csv_heading,
	.print_csv = print_csv,
	.close = close_records,
};
