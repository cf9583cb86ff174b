/* Packets by name. */
#include "tests/support/encoding.h"
#include "tests/support/script.h"
#include "tests/support/test.h"

#include <stdio.h>

struct code_address take_address(struct script_words *words)
{
	const char *word = take_word(words);
	char *end;
	struct code_address address = { strtoull(word, &end, 16) };

	address.thumb = *end == 't';
	REQUIRE(end != word && !end[address.thumb], "%s: \"%s\" is no address", words->place, word);
	return address;
}

static struct tw_context take_context(struct script_words *words, bool thumb)
{
	struct tw_context context = { .context_id = take_number(words, "cid"),
				      .vmid = take_number(words, "vmid"),
				      .aarch64 = !take_flag(words, "aarch32") && !thumb,
				      .security = take_flag(words, "secure")  ? TW_SECURE
						  : take_flag(words, "root")  ? TW_ROOT
						  : take_flag(words, "realm") ? TW_REALM
									      : TW_NON_SECURE };

	context.has_context_id = context.context_id;
	context.has_vmid = context.vmid;
	for (char level[] = "el0"; level[2] <= '3'; level[2]++)
		if (take_flag(words, level))
			context.exception_level = level[2] - '0';
	return context;
}

static void put_address(struct encoder *encoder, struct script_words *words, bool needs_context)
{
	struct code_address address = take_address(words);

	if (needs_context || words_left(words)) {
		struct tw_context context = take_context(words, address.thumb);

		encode_address_with_context(encoder, address, &context);
	} else {
		encode_address(encoder, address);
	}
}

static void put_at(struct encoder *encoder, struct script_words *words)
{
	put_address(encoder, words, false);
}

static void put_context(struct encoder *encoder, struct script_words *words)
{
	struct tw_context context = take_context(words, false);

	encode_context(encoder, &context);
}

static void put_async(struct encoder *encoder, struct script_words *words)
{
	(void)words;
	encode_async(encoder);
}

static void put_info(struct encoder *encoder, struct script_words *words)
{
	encode_trace_info(
		encoder, (struct trace_info){ .info = take_flag(words, "transaction") *
						      TRACE_INFO_IN_TRANSACTION,
					      .speculation_depth = take_number(words, "spec"),
					      .cycle_threshold = take_number(words, "threshold") });
}

static void put_sync(struct encoder *encoder, struct script_words *words)
{
	encode_async(encoder);
	put_info(encoder, words);
}

static void put_start(struct encoder *encoder, struct script_words *words)
{
	put_sync(encoder, words);
	encode_header(encoder, ETM_TRACE_ON);
	put_address(encoder, words, true);
}

static void put_exception(struct encoder *encoder, struct script_words *words)
{
	struct exception_info exception = { .at_target = take_flag(words, "target"),
					    .fault_pending = take_flag(words, "pending") };

	exception.type = take_digits(words, 10);
	encode_exception(encoder, exception);
	put_address(encoder, words, false);
}

static void put_commit(struct encoder *encoder, struct script_words *words)
{
	encode_commit(encoder, take_digits(words, 10));
}

static void put_cancel(struct encoder *encoder, struct script_words *words)
{
	encode_cancel(encoder, "", take_digits(words, 10), false);
}

static void put_timestamp(struct encoder *encoder, struct script_words *words)
{
	uint32_t cycles = take_number(words, "cycles");

	if (cycles)
		encode_timestamp_with_cycles(encoder, take_digits(words, 16), cycles);
	else
		encode_timestamp(encoder, take_digits(words, 16));
}

static void put_cycles(struct encoder *encoder, struct script_words *words)
{
	uint32_t commits = take_number(words, "commit");

	encode_cycle_count(encoder, take_digits(words, 10), commits);
}

static void put_event(struct encoder *encoder, struct script_words *words)
{
	encode_event(encoder, take_digits(words, 10));
}

static void put_instrumentation(struct encoder *encoder, struct script_words *words)
{
	uint8_t level = take_digits(words, 10);

	encode_instrumentation(encoder, level, take_digits(words, 16));
}

static void put_q(struct encoder *encoder, struct script_words *words)
{
	bool counted = words_left(words);
	uint32_t count = counted ? take_digits(words, 10) : 0;

	if (words_left(words))
		encode_q(encoder, take_address(words), count);
	else if (counted)
		encode_q_count(encoder, count);
	else
		encode_q_bare(encoder);
}

static void put_source(struct encoder *encoder, struct script_words *words)
{
	encode_source_address(encoder, take_address(words));
}

static void put_failure(struct encoder *encoder, struct script_words *words)
{
	(void)words;
	encode_exception(encoder, (struct exception_info){ EXCEPTION_TRANSACTION_FAILURE });
}

static void put_hex(struct encoder *encoder, struct script_words *words)
{
	encode_flush(encoder);
	take_bytes(words, &encoder->out);
}

static const struct {
	const char *name;
	void (*put)(struct encoder *encoder, struct script_words *words);
	enum etm_header header; /* if there is no function */
	enum etm_extension extension;
} packets[] = {
	{ "start", put_start },
	{ "sync", put_sync },
	{ "async", put_async },
	{ "info", put_info },
	{ "at", put_at },
	{ "context", put_context },
	{ "exception", put_exception },
	{ "commit", put_commit },
	{ "cancel", put_cancel },
	{ "timestamp", put_timestamp },
	{ "cycles", put_cycles },
	{ "event", put_event },
	{ "instrumentation", put_instrumentation },
	{ "q", put_q },
	{ "source", put_source },
	{ "tfail", put_failure },
	{ "hex", put_hex },
	{ "on", .header = ETM_TRACE_ON },
	{ "same", .header = ETM_CONTEXT_SAME },
	{ "eret", .header = ETM_EXCEPTION_RETURN },
	{ "mispredict", .header = ETM_MISPREDICT },
	{ "marker", .header = ETM_TIMESTAMP_MARKER },
	{ "tstart", .header = ETM_TRANSACTION_START },
	{ "tcommit", .header = ETM_TRANSACTION_COMMIT },
	{ "ignore", .header = ETM_IGNORE },
	{ "discard", .extension = ETM_EXTENSION_DISCARD },
	{ "overflow", .extension = ETM_EXTENSION_OVERFLOW },
};

void script_encode(struct encoder *encoder, struct script_words *words)
{
	const char *name = take_word(words);

	FOR_ROWS(packet, packets) {
		if (strcmp(name, packet->name) != 0)
			continue;
		if (packet->put)
			packet->put(encoder, words);
		else if (packet->extension)
			encode_extension(encoder, packet->extension);
		else
			encode_header(encoder, packet->header);
		return;
	}
	for (; *name; name = take_word(words)) {
		REQUIRE(!name[strspn(name, "EN")], "%s: \"%s\" is no packet", words->place, name);
		encode_atoms(encoder, name);
	}
}
