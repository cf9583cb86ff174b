#include "tests/support/decoded.h"

#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

/* How many lines are printed on either side of a difference. */
#define CONTEXT_LINES 8

void lines_add(struct lines *lines, const char *format, ...)
{
	va_list arguments;
	char *line;

	va_start(arguments, format);
	REQUIRE(vasprintf(&line, format, arguments) >= 0, "out of memory");
	va_end(arguments);
	REQUIRE(ARRAY_PUSH(lines, line), "out of memory");
}

PRINTF_LIKE(2) static void extend(struct lines *lines, const char *format, ...)
{
	char *line = lines->items[--lines->count], more[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(more, sizeof(more), format, arguments);
	va_end(arguments);
	lines_add(lines, "%s%s", line, more);
	free(line);
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void lines_sort(struct lines *lines)
{
	ARRAY_SORT(lines, compare_lines);
}

void lines_free(struct lines *lines)
{
	ARRAY_FOR(line, lines)
		free(*line);
	ARRAY_FREE(lines);
}

static void print_around(const char *label, const struct lines *lines, size_t at)
{
	fprintf(stderr, "  %s", label);
	for (size_t i = at - MIN(at, CONTEXT_LINES); i < MIN(lines->count, at + CONTEXT_LINES); i++)
		fprintf(stderr, i == at ? " <<%s>>;" : " %s;", lines->items[i]);
	fputc('\n', stderr);
}

bool lines_match(const char *what, struct lines *got, struct lines *wanted)
{
	size_t at = 0;
	bool equal;

	while (at < MIN(got->count, wanted->count) && !strcmp(got->items[at], wanted->items[at]))
		at++;
	equal = at == got->count && at == wanted->count;
	if (!equal) {
		fprintf(stderr, "%s differ at number %zu:\n", what, at + 1);
		print_around("got:   ", got, at);
		print_around("wanted:", wanted, at);
	}
	lines_free(got);
	lines_free(wanted);
	return equal;
}

void describe_losses(struct lines *lines, const struct tw_losses *losses, unsigned shown)
{
	const struct tw_loss *loss;

	for (size_t i = 0; (loss = tw_losses_get(losses, i)); i++) {
		lines_add(lines, "%s x%" PRIu64, tw_loss_name(loss->reason), loss->count);
		if (shown & SHOW_DETAIL)
			extend(lines, " of %" PRIu64 " bytes from %" PRIu64 " in %s", loss->bytes,
			       loss->offset, loss->binary ? tw_binary_path(loss->binary) : "trace");
	}
	lines_sort(lines);
}

struct element_list decode_elements(const struct tw_capture *capture,
				    const struct tw_decode_opts *opts, unsigned shown,
				    struct lines *losses)
{
	struct element_list list = { 0 };
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status;

	REQUIRE_OK(tw_elements_new(capture, opts, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK)
		REQUIRE(ARRAY_PUSH(&list, *element), "out of memory");
	REQUIRE(status == TW_END, "decoding failed: %s", tw_status_text(status));
	if (losses)
		describe_losses(losses, tw_elements_losses(elements), shown);
	tw_elements_free(elements);
	return list;
}

static void describe_range(struct lines *lines, const struct tw_range *range)
{
	lines_add(lines, "%" PRIx64 "-%" PRIx64, range->start, range->end);
	if (range_ends_in_branch(range) || range->taken)
		extend(lines, range->taken ? " E" : " N");
	if (range->isa == TW_ISA_T32)
		extend(lines, " t32=%u", range->instructions);
	else if (range->instructions != (range->end - range->start) / 4)
		extend(lines, " instructions=%u", range->instructions);
	if (range->isa == TW_ISA_A32)
		extend(lines, " a32");
}

static void describe_context(struct lines *lines, const struct tw_context *context)
{
	static const char *const states[] = { [TW_SECURE] = " secure",
					      [TW_NON_SECURE] = "",
					      [TW_ROOT] = " root",
					      [TW_REALM] = " realm" };

	lines_add(lines, "context el%d%s%s", context->exception_level, states[context->security],
		  context->aarch64 ? "" : " aarch32");
	if (context->has_context_id)
		extend(lines, " cid=%u", context->context_id);
	if (context->has_vmid)
		extend(lines, " vmid=%u", context->vmid);
}

static void describe_kind(struct lines *lines, const struct tw_element *element)
{
	static const char *const transactions[] = { "open", "start", "commit", "failure" };
	static const char *const words[] = {
		[TW_ELEMENT_EXCEPTION_RETURN] = "eret", [TW_ELEMENT_SYNC] = "sync",
		[TW_ELEMENT_TRACE_ON] = "on",		[TW_ELEMENT_TIMESTAMP_MARKER] = "marker",
		[TW_ELEMENT_DISCARD] = "discard",
	};

	switch (element->kind) {
	case TW_ELEMENT_RANGE:
		describe_range(lines, &element->range);
		break;
	case TW_ELEMENT_TARGET:
		lines_add(lines, "%s %" PRIx64, element->target.of_exception ? "vector" : "to",
			  element->target.address);
		break;
	case TW_ELEMENT_UNKNOWN_PATH:
		lines_add(lines, "unknown %" PRIx64 ">%" PRIx64 " %u", element->unknown_path.start,
			  element->unknown_path.next, element->unknown_path.instructions);
		break;
	case TW_ELEMENT_EXCEPTION:
		lines_add(lines, "exception %d", element->exception.type);
		if (element->exception.has_return_address)
			extend(lines, " at %" PRIx64, element->exception.return_address);
		break;
	case TW_ELEMENT_CONTEXT:
		describe_context(lines, &element->context);
		break;
	case TW_ELEMENT_TIMESTAMP:
		lines_add(lines, "timestamp %" PRIx64, element->timestamp.value);
		if (element->timestamp.has_cycles)
			extend(lines, " cycles=%u", element->timestamp.cycles);
		break;
	case TW_ELEMENT_CYCLE_COUNT:
		if (element->timestamp.has_cycles)
			lines_add(lines, "cycles %u", element->timestamp.cycles);
		else
			lines_add(lines, "cycles unknown");
		break;
	case TW_ELEMENT_EVENT:
		lines_add(lines, "event %" PRIu64, element->event.value);
		break;
	case TW_ELEMENT_INSTRUMENTATION:
		lines_add(lines, "instrumentation el%d %" PRIx64, element->event.exception_level,
			  element->event.value);
		break;
	case TW_ELEMENT_TRANSACTION:
		lines_add(lines, "transaction %s", transactions[element->transaction]);
		break;
	case TW_ELEMENT_GAP:
		lines_add(lines, "gap %s", tw_loss_name(element->gap.reason));
		if (element->gap.reason >= TW_LOSS_NO_MAPPING)
			extend(lines, " at %" PRIx64, element->gap.address);
		break;
	default:
		lines_add(lines, "%s", words[element->kind]);
	}
}

void describe_element(struct lines *lines, const struct tw_element *element, unsigned shown)
{
	const struct tw_binary *binary = element->kind == TW_ELEMENT_RANGE ? element->range.binary
					 : element->kind == TW_ELEMENT_GAP ? element->gap.binary
									   : NULL;

	if ((element->kind == TW_ELEMENT_SYNC && !(shown & SHOW_SYNC)) ||
	    (element->kind == TW_ELEMENT_TRACE_ON && !(shown & SHOW_TRACE_ON)) ||
	    (element->kind == TW_ELEMENT_CONTEXT && !(shown & SHOW_CONTEXT)))
		return;
	describe_kind(lines, element);
	if (shown & SHOW_BINARY && binary)
		extend(lines, " in %s", tw_binary_path(binary));
	if (shown & SHOW_TID)
		extend(lines, " tid=%d", element->tid);
	if (shown & SHOW_DETAIL)
		extend(lines, " @%" PRIu64, element->offset);
	if (shown & SHOW_DETAIL && element->kind == TW_ELEMENT_GAP)
		extend(lines, " of %u bytes", element->gap.bytes);
}

struct lines describe_capture(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	struct lines lines = { 0 };
	struct element_list elements = decode_elements(capture, opts, SHOW_ALL, &lines);

	/* How the units of one run are interleaved is left open. */
	for (size_t i = 0; tw_capture_unit(capture, i); i++)
		ARRAY_FOR(element, &elements)
			if (element->unit == tw_capture_unit(capture, i))
				describe_element(&lines, element, SHOW_ALL);
	ARRAY_FREE(&elements);
	return lines;
}
