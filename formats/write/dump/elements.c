/* Elements as lines of a dump. */
#include "disasm/scanner.h"
#include "formats/write/dump/location.h"
#include "formats/write/dump/records.h"
#include "formats/write/dump/source.h"

enum {
	INSTRUCTIONS_WIDTH = 3,
	ENDING_WIDTH = 17,
	ELEMENT_KINDS = TW_ELEMENT_FREQUENCY + 1,
	WAYPOINT_KINDS = TW_WAYPOINT_BARRIER + 1,
	WORDED_FLAGS = TW_BRANCH_CONDITIONAL | TW_BRANCH_CALL | TW_BRANCH_RETURN |
		       TW_BRANCH_EXCEPTION_RETURN,
};

struct element_source {
	struct dump_source source;
	struct tw_elements *elements;
	const struct tw_element *element;
	struct labels locations;
	struct table selected_binaries; /* a binary to whether it is selected */
	/* Columns that grow to the widest value so far: */
	size_t span_width;
	bool shows_isa;
	struct short_text kinds[ELEMENT_KINDS];
	struct short_text endings[WAYPOINT_KINDS][WORDED_FLAGS + 1]
				 [2]; /* each is made at its first use */
};

static struct element_source *own(struct dump_source *source)
{
	return (struct element_source *)source;
}

static enum tw_status open_elements(struct dump_source *source)
{
	for (enum tw_element_kind kind = 0; kind < ARRAY_SIZE(own(source)->kinds); kind++)
		own(source)->kinds[kind] = kind_column(tw_element_name(kind));
	TRY(tw_elements_new(source->capture, source->selection->decode, &own(source)->elements));
	source->losses = tw_elements_losses(own(source)->elements);
	return TW_OK;
}

static bool is_selected(struct element_source *self, const struct tw_element *element)
{
	const struct tw_binary *binary;

	if (element->kind == TW_ELEMENT_RANGE)
		binary = element->range.binary;
	else if (element->kind == TW_ELEMENT_TARGET)
		binary = element->target.binary;
	else if (element->kind == TW_ELEMENT_PC_SAMPLE)
		binary = element->record.binary;
	else
		return true;
	return selects_binary_again(self->source.selection, &self->selected_binaries, binary);
}

static enum tw_status next_element(struct dump_source *source)
{
	struct element_source *self = own(source);

	do
		TRY(tw_elements_next(self->elements, &self->element));
	while (source->selection->binaries && !is_selected(self, self->element));
	source->run = self->element->run;
	source->offset = self->element->offset;
	if (self->element->kind == TW_ELEMENT_CONTEXT && self->element->context.aarch64)
		source->printer->may_be_m_profile = false;
	return TW_OK;
}

static struct origin origin_of(const struct tw_element *element)
{
	return (struct origin){ element->run, element->unit, element->offset };
}

static const char *branch_name(const struct tw_range *range)
{
	if (range->branch_flags & TW_BRANCH_EXCEPTION_RETURN)
		return "eret";
	if (range->branch_flags & TW_BRANCH_CALL)
		return "call";
	if (range->branch_flags & TW_BRANCH_RETURN)
		return "return";
	return range->branch_flags & TW_BRANCH_CONDITIONAL ? "branch" : "jump";
}

static char *put_ending(char *at, const struct tw_range *range)
{
	if (range->waypoint == TW_WAYPOINT_NONE)
		return at;
	if (!is_branch(range->waypoint))
		return put_text(put_text(at, "  "), waypoint_name(range->waypoint));
	at = put_text(at, range->taken ? "E " : "N ");
	if (range->waypoint == TW_WAYPOINT_INDIRECT &&
	    !(range->branch_flags & (TW_BRANCH_RETURN | TW_BRANCH_EXCEPTION_RETURN)))
		at = put_text(at, "indirect ");
	return put_text(at, branch_name(range));
}

/* How a range ends, with the gap before it. Choosing the words anew would mispredict. */
static const struct short_text *ending_of(struct element_source *self, const struct tw_range *range)
{
	struct short_text *ending =
		&self->endings[range->waypoint][range->branch_flags & WORDED_FLAGS][range->taken];

	if (UNLIKELY(!ending->size)) {
		char *start = put_text(ending->text, "  ");
		char *end = put_padding(put_ending(start, range), start + ENDING_WIDTH);

		ending->size = (uint8_t)(end - ending->text);
	}
	return ending;
}

/* Where locations start, from the start of the meaning. */
static size_t location_column(const struct element_source *self)
{
	return self->span_width + 1 + INSTRUCTIONS_WIDTH + (self->shows_isa ? strlen(" t32") : 0) +
	       2 + ENDING_WIDTH;
}

/* Prints a location after a gap, and returns the end of the line. */
static char *print_location(struct element_source *self, char *at, const struct tw_binary *binary,
			    uint64_t address)
{
	struct out *out = self->source.printer->out;

	out_commit(out, put_text(at, " "));
	out_location(&self->locations, out, binary, address);
	return out->at;
}

/* Right-aligned. Nearly all are small, and need only a fraction of put_decimal()'s work. */
static char *put_instructions(char *at, uint32_t count)
{
	if (UNLIKELY(count > 99))
		return put_decimal(at, count);
	at[0] = ' ';
	at[1] = " 123456789"[count / 10];
	at[2] = (char)('0' + count % 10);
	return at + INSTRUCTIONS_WIDTH;
}

static char *print_range(struct element_source *self, char *start, const struct tw_range *range)
{
	char *at = put_0x(put_text(put_0x(start, range->start), ".."), range->end);

	self->span_width = MAX(self->span_width, (size_t)(at - start));
	self->shows_isa |= range->isa != TW_ISA_A64;
	at = put_instructions(put_blanks(at, start + self->span_width + 1), range->instructions);
	if (self->shows_isa)
		at = put_text(put_text(at, " "), isa_name(range->isa));
	at = put_short_text(at, ending_of(self, range));
	/* A count that overflows its column takes the room from the ending's padding. */
	while (UNLIKELY(at > start + location_column(self)) && at[-1] == ' ')
		at--;
	return print_location(self, at, range->binary, range->binary_start);
}

static char *print_target(struct element_source *self, char *start, const struct tw_target *target)
{
	char *at = put_text(put_0x(start, target->address), target->of_exception ? " vector" : "");

	if (!target->binary)
		return at;
	at = put_blanks(at, start + location_column(self));
	return print_location(self, at, target->binary, target->binary_address);
}

static bool is_against_code(const struct tw_gap *gap)
{
	return gap->address || gap->binary || gap->reason == TW_LOSS_NO_MAPPING;
}

static char *print_gap(struct out *out, char *at, const struct tw_gap *gap)
{
	at = put_text(at, tw_loss_name(gap->reason));
	if (is_against_code(gap))
		at = put_0x(put_text(at, " at "), gap->address);
	if (gap->bytes) {
		at = put_decimal(put_text(at, ", "), gap->bytes);
		at = put_text(put_text(at, " byte"), plural(gap->bytes));
	}
	out_commit(out, at);
	if (gap->binary) {
		out_text(out, " in ");
		out_safe(out, tw_binary_path(gap->binary));
	}
	if (gap->detail) {
		out_text(out, ": ");
		out_safe(out, gap->detail);
	}
	return out->at;
}

static char *print_record(struct element_source *self, char *at, const struct tw_element *element)
{
	const struct tw_record *record = &element->record;

	at = put_record(at, element);
	return record->binary ? print_location(self, at, record->binary, record->binary_address)
			      : at;
}

/* Of any element but a range. */
static char *print_meaning(struct element_source *self, char *at, const struct tw_element *element)
{
	switch (element->kind) {
	case TW_ELEMENT_TARGET:
		return print_target(self, at, &element->target);
	case TW_ELEMENT_UNKNOWN_PATH:
		at = put_named_hex(at, "start", element->unknown_path.start);
		at = put_named_hex(at, "next", element->unknown_path.next);
		return put_named_number(at, "instructions", element->unknown_path.instructions);
	case TW_ELEMENT_EXCEPTION:
		at = put_exception(at, unit_if_known(self->source.printer, element->unit),
				   element->exception.type);
		if (element->exception.has_return_address)
			at = put_named_hex(at, "return", element->exception.return_address);
		return at;
	case TW_ELEMENT_CONTEXT:
		at = put_context(at, &element->context);
		return element->tid < 0 ? at : put_named_number(at, "tid", (uint64_t)element->tid);
	case TW_ELEMENT_TIMESTAMP:
	case TW_ELEMENT_CYCLE_COUNT:
		if (element->kind == TW_ELEMENT_TIMESTAMP)
			at = put_text(put_0x(at, element->timestamp.value), " ");
		if (element->timestamp.has_cycles)
			at = put_named_number(at, "cycles", element->timestamp.cycles);
		return at;
	case TW_ELEMENT_INSTRUMENTATION:
		at = put_decimal(put_text(at, "EL"), element->event.exception_level);
		return put_0x(put_text(at, " "), element->event.value);
	case TW_ELEMENT_EVENT:
		return put_0x(at, element->event.value);
	case TW_ELEMENT_TRANSACTION:
		return put_text(at, transaction_name(element->transaction));
	case TW_ELEMENT_GAP:
		return print_gap(self->source.printer->out, at, &element->gap);
	default:
		return is_record(element) ? print_record(self, at, element) : at;
	}
}

static void print_text(struct dump_source *source)
{
	const struct tw_element *element = own(source)->element;
	char *at = begin_line_fast(source->printer, origin_of(element), NULL, 0,
				   &own(source)->kinds[element->kind]);

	if (element->kind == TW_ELEMENT_RANGE) {
		/* It ends in a location, so there are no spaces to trim. */
		out_commit(source->printer->out, print_range(own(source), at, &element->range));
		out_char(source->printer->out, '\n');
		return;
	}
	end_text_line(source->printer, print_meaning(own(source), at, element), NULL, 0);
}

static void json_range(struct element_source *self, struct out *out, const struct tw_range *range)
{
	json_hex(out, "start", range->start);
	json_hex(out, "end", range->end);
	json_number(out, "instructions", range->instructions);
	if (is_branch(range->waypoint)) {
		json_bool(out, "taken", range->taken);
		json_name(out, "branch", branch_name(range));
	}
	if (range->waypoint != TW_WAYPOINT_NONE)
		json_name(out, "waypoint", waypoint_name(range->waypoint));
	json_name(out, "isa", isa_name(range->isa));
	json_location(&self->locations, out, range->binary, range->binary_start);
}

static void json_target(struct element_source *self, struct out *out,
			const struct tw_target *target)
{
	json_hex(out, "address", target->address);
	json_flag(out, "of_exception", target->of_exception);
	if (target->binary)
		json_location(&self->locations, out, target->binary, target->binary_address);
}

static void json_gap(struct out *out, const struct tw_gap *gap)
{
	json_name(out, "reason", tw_loss_name(gap->reason));
	if (gap->bytes)
		json_number(out, "size", gap->bytes);
	if (is_against_code(gap))
		json_hex(out, "address", gap->address);
	if (gap->binary)
		json_string(out, "binary", tw_binary_path(gap->binary));
	json_string(out, "detail", gap->detail);
}

static void json_meaning(struct element_source *self, struct out *out,
			 const struct tw_element *element)
{
	switch (element->kind) {
	case TW_ELEMENT_RANGE:
		json_range(self, out, &element->range);
		break;
	case TW_ELEMENT_TARGET:
		json_target(self, out, &element->target);
		break;
	case TW_ELEMENT_UNKNOWN_PATH:
		json_hex(out, "start", element->unknown_path.start);
		json_hex(out, "next", element->unknown_path.next);
		json_number(out, "instructions", element->unknown_path.instructions);
		break;
	case TW_ELEMENT_EXCEPTION:
		json_exception(out, unit_if_known(self->source.printer, element->unit),
			       element->exception.type);
		if (element->exception.has_return_address)
			json_hex(out, "return_address", element->exception.return_address);
		break;
	case TW_ELEMENT_CONTEXT:
		json_context(out, &element->context);
		break;
	case TW_ELEMENT_TIMESTAMP:
	case TW_ELEMENT_CYCLE_COUNT:
		if (element->kind == TW_ELEMENT_TIMESTAMP)
			json_hex(out, "value", element->timestamp.value);
		if (element->timestamp.has_cycles)
			json_number(out, "cycles", element->timestamp.cycles);
		break;
	case TW_ELEMENT_INSTRUMENTATION:
		json_number(out, "exception_level", element->event.exception_level);
		json_hex(out, "value", element->event.value);
		break;
	case TW_ELEMENT_EVENT:
		json_hex(out, "value", element->event.value);
		break;
	case TW_ELEMENT_TRANSACTION:
		json_name(out, "state", transaction_name(element->transaction));
		break;
	case TW_ELEMENT_GAP:
		json_gap(out, &element->gap);
		break;
	default:
		if (!is_record(element))
			break;
		json_record(out, element);
		if (element->record.binary)
			json_location(&self->locations, out, element->record.binary,
				      element->record.binary_address);
		break;
	}
}

static void print_json(struct dump_source *source)
{
	const struct tw_element *element = own(source)->element;
	struct origin origin = origin_of(element);
	struct out *out = source->printer->out;

	begin_json_line(source->printer, &origin, tw_element_name(element->kind));
	json_id(out, "tid", element->tid);
	json_meaning(own(source), out, element);
	json_end(out);
}

static void close_elements(struct dump_source *source)
{
	tw_elements_free(own(source)->elements);
	labels_free(&own(source)->locations);
	table_free(&own(source)->selected_binaries);
}

const struct dump_source_type element_source = {
	.layer = DUMP_ELEMENTS,
	.size = sizeof(struct element_source),
	.open = open_elements,
	.next = next_element,
	.print_text = print_text,
	.print_json = print_json,
	.close = close_elements,
};
