#include "record/encoder/packets.h"

enum {
	VARINT_BITS = 7,
	SHORT_2_BITS = 15, /* of an address, above its alignment */
	TIMESTAMP_MAX_BYTES = 9,
	CYCLES_F2_MAX = 15,
	CYCLES_F3_MAX = 3,
};

static void put(struct encoder *encoder, uint64_t value, size_t size)
{
	bytes_put_le(&encoder->out, value, size);
}

void encode_header(struct encoder *encoder, uint64_t header)
{
	encode_flush(encoder);
	put(encoder, header, 1);
}

void encode_varint(struct encoder *encoder, uint32_t value)
{
	for (; value > VARINT_VALUE; value >>= VARINT_BITS)
		put(encoder, value | VARINT_MORE, 1);
	put(encoder, value, 1);
}

void encode_async(struct encoder *encoder)
{
	encode_flush(encoder);
	bytes_put_zeros(&encoder->out, ASYNC_ZEROS);
	put(encoder, ASYNC_END, 1);
}

void encode_trace_info(struct encoder *encoder, struct trace_info info)
{
	bool states_depth = info.speculation_depth || encoder->config.max_speculation;

	encode_header(encoder, ETM_TRACE_INFO);
	put(encoder,
	    TRACE_INFO_HAS_INFO | (info.key ? TRACE_INFO_HAS_KEY : 0) |
		    (states_depth ? TRACE_INFO_HAS_SPEC : 0) |
		    (info.cycle_threshold ? TRACE_INFO_HAS_CYCT : 0),
	    1);
	encode_varint(encoder, info.info);
	if (info.key)
		encode_varint(encoder, info.key);
	if (states_depth)
		encode_varint(encoder, info.speculation_depth);
	if (info.cycle_threshold)
		encode_varint(encoder, info.cycle_threshold);
	memset(encoder->history, 0, sizeof(encoder->history));
	encoder->timestamp = 0;
	encoder->cycle_threshold = info.cycle_threshold;
}

static void put_context(struct encoder *encoder, const struct tw_context *context)
{
	size_t vmid_size = context->has_vmid ? encoder->config.vmid_size : 0;
	size_t id_size = context->has_context_id ? encoder->config.context_id_size : 0;
	bool ns = context->security == TW_NON_SECURE || context->security == TW_REALM;
	bool nse = context->security == TW_ROOT || context->security == TW_REALM;

	put(encoder,
	    FIELD_PREP(CONTEXT_EL, context->exception_level) | FIELD_PREP(CONTEXT_NSE, nse) |
		    FIELD_PREP(CONTEXT_SF, context->aarch64) | FIELD_PREP(CONTEXT_NS, ns) |
		    (vmid_size ? CONTEXT_HAS_VMID : 0) | (id_size ? CONTEXT_HAS_CID : 0),
	    1);
	put(encoder, context->vmid, vmid_size);
	put(encoder, context->context_id, id_size);
	encoder->aarch64 = context->aarch64;
}

void encode_context(struct encoder *encoder, const struct tw_context *context)
{
	encode_header(encoder, ETM_CONTEXT);
	put_context(encoder, context);
}

static void push_address(struct encoder *encoder, struct code_address address)
{
	encoder->history[2] = encoder->history[1];
	encoder->history[1] = encoder->history[0];
	encoder->history[0] = address;
}

static uint64_t long_payload(struct code_address address)
{
	if (address.thumb)
		return FIELD_PREP(ADDRESS_LOW, address.value >> 1) |
		       (address.value & ADDRESS_IS1_HIGH);
	return FIELD_PREP(ADDRESS_LOW, address.value >> 2) |
	       FIELD_PREP(ADDRESS_IS0_MIDDLE, address.value >> 9) |
	       (address.value & ADDRESS_IS0_HIGH);
}

/* Whether the 32-bit form, read while SF is as given, yields the address. */
static bool fits_32_bits(const struct encoder *encoder, struct code_address address, bool aarch64)
{
	return address.value >> 32 == (aarch64 ? encoder->history[0].value >> 32 : 0);
}

static bool put_exact_match(struct encoder *encoder, uint8_t header, struct code_address address)
{
	for (unsigned entry = 0; entry < ETM_ADDRESS_HISTORY; entry++) {
		if (same_address(encoder->history[entry], address)) {
			encode_header(encoder, header + entry);
			return true;
		}
	}
	return false;
}

ALWAYS_INLINE bool encode_compressed_address(struct encoder *encoder,
					     struct address_headers headers,
					     struct code_address address)
{
	enum encoded_address_form least = encoder->address_form;
	unsigned alignment = address.thumb ? 1 : 2;
	uint64_t units = address.value >> alignment;
	uint64_t changed = (address.value ^ encoder->history[0].value) >> alignment;

	if (least == ADDRESS_FORM_BEST && put_exact_match(encoder, headers.match, address)) {
		/* The header says it all. */
	} else if (least <= ADDRESS_FORM_SHORT_1 && changed <= ADDRESS_LOW) {
		encode_header(encoder, headers.brief + address.thumb);
		put(encoder, FIELD_PREP(ADDRESS_LOW, units), 1);
	} else if (least <= ADDRESS_FORM_SHORT_2 && changed >> SHORT_2_BITS == 0) {
		encode_header(encoder, headers.brief + address.thumb);
		put(encoder,
		    FIELD_PREP(ADDRESS_LOW, units) | ADDRESS_SHORT_MORE |
			    FIELD_PREP(ADDRESS_SHORT_HIGH, units >> VARINT_BITS),
		    2);
	} else if (least <= ADDRESS_FORM_32 && fits_32_bits(encoder, address, encoder->aarch64)) {
		encode_header(encoder, headers.long_32 + address.thumb);
		put(encoder, long_payload(address), sizeof(uint32_t));
	} else if (headers.long_64) {
		encode_header(encoder, headers.long_64 + address.thumb);
		put(encoder, long_payload(address), sizeof(uint64_t));
	} else {
		return false;
	}
	push_address(encoder, address);
	return true;
}

void encode_address(struct encoder *encoder, struct code_address address)
{
	encode_compressed_address(encoder,
				  (struct address_headers){ ETM_ADDRESS_MATCH, ETM_ADDRESS_SHORT,
							    ETM_ADDRESS_32, ETM_ADDRESS_64 },
				  address);
}

void encode_address_with_context(struct encoder *encoder, struct code_address address,
				 const struct tw_context *context)
{
	/* Decoders differ on whether the old or the new SF applies, so suit both. */
	bool brief = encoder->address_form <= ADDRESS_FORM_32 &&
		     fits_32_bits(encoder, address, encoder->aarch64) &&
		     fits_32_bits(encoder, address, context->aarch64);
	uint64_t header = brief ? ETM_ADDRESS_CONTEXT_32 : ETM_ADDRESS_CONTEXT_64;

	encode_header(encoder, header + address.thumb);
	put(encoder, long_payload(address), brief ? sizeof(uint32_t) : sizeof(uint64_t));
	push_address(encoder, address);
	put_context(encoder, context);
}

void encode_exception(struct encoder *encoder, struct exception_info exception)
{
	uint64_t low = FIELD_PREP(EXCEPTION_TYPE_LOW, exception.type) |
		       (exception.at_target ? EXCEPTION_E1 : EXCEPTION_E0);
	uint64_t high = FIELD_PREP(EXCEPTION_TYPE_HIGH,
				   exception.type >> __builtin_popcountll(EXCEPTION_TYPE_LOW)) |
			FIELD_PREP(EXCEPTION_PENDING, exception.fault_pending);

	encode_header(encoder, ETM_EXCEPTION);
	put(encoder, high ? low | EXCEPTION_MORE | high : low, high ? 2 : 1);
	if (encoder->config.ete && (exception.type == EXCEPTION_PE_RESET ||
				    exception.type == EXCEPTION_TRANSACTION_FAILURE)) {
		put(encoder, ETM_IGNORE, 1); /* stands for "no address" */
		push_address(encoder, (struct code_address){ 0 });
	}
}

static void put_timestamp(struct encoder *encoder, uint64_t value)
{
	uint64_t changed = value ^ encoder->timestamp;

	encoder->timestamp = value;
	for (unsigned size = 1; size < TIMESTAMP_MAX_BYTES; size++, value >>= VARINT_BITS) {
		changed >>= VARINT_BITS;
		if (!changed && size >= encoder->timestamp_bytes) {
			put(encoder, value & VARINT_VALUE, 1);
			return;
		}
		put(encoder, value | VARINT_MORE, 1);
	}
	put(encoder, value, 1);
}

void encode_timestamp(struct encoder *encoder, uint64_t value)
{
	encode_header(encoder, ETM_TIMESTAMP);
	put_timestamp(encoder, value);
}

void encode_timestamp_with_cycles(struct encoder *encoder, uint64_t value, uint32_t cycles)
{
	encode_header(encoder, ETM_TIMESTAMP | TIMESTAMP_HAS_CYCLES);
	put_timestamp(encoder, value);
	encode_varint(encoder, cycles);
}

static bool field_holds(uint64_t mask, uint64_t value)
{
	return value <= FIELD_GET(mask, mask);
}

static void put_cycles_format_2(struct encoder *encoder, uint64_t flag, uint32_t count,
				uint64_t commit_field)
{
	encode_header(encoder, ETM_CYCLES_F2 | flag);
	put(encoder,
	    FIELD_PREP(CYCLES_F2_COUNT, count) | FIELD_PREP(CYCLES_F2_COMMIT, commit_field), 1);
}

void encode_cycle_count(struct encoder *encoder, uint32_t cycles, uint32_t commits)
{
	bool commit = encoder->config.cycle_counts_commit;
	uint32_t count = cycles - encoder->cycle_threshold;
	unsigned format = encoder->cycle_format ? encoder->cycle_format : 3;
	/* Each wraps round to a value that no field holds when it would be negative. */
	uint64_t from_one = commit ? (uint64_t)commits - 1 : 0;
	uint64_t from_max = (uint64_t)commits + CYCLES_F2_MAX - encoder->config.max_speculation;

	if (format >= 3 && count <= CYCLES_F3_MAX && field_holds(CYCLES_F3_COMMIT, from_one)) {
		encode_header(encoder, ETM_CYCLES_F3 | FIELD_PREP(CYCLES_F3_COUNT, count) |
					       FIELD_PREP(CYCLES_F3_COMMIT, from_one));
	} else if (format >= 2 && count <= CYCLES_F2_MAX &&
		   field_holds(CYCLES_F2_COMMIT, from_one)) {
		put_cycles_format_2(encoder, 0, count, from_one);
	} else if (format >= 2 && count <= CYCLES_F2_MAX &&
		   field_holds(CYCLES_F2_COMMIT, from_max)) {
		put_cycles_format_2(encoder, CYCLES_F2_FROM_MAXSPEC, count, from_max);
	} else {
		encode_header(encoder, ETM_CYCLES_F1);
		if (commit)
			encode_varint(encoder, commits);
		encode_varint(encoder, count);
	}
}

void encode_unknown_cycle_count(struct encoder *encoder, uint32_t commits)
{
	encode_header(encoder, ETM_CYCLES_F1 | CYCLES_F1_UNKNOWN);
	if (encoder->config.cycle_counts_commit)
		encode_varint(encoder, commits);
}

void encode_commit(struct encoder *encoder, uint32_t count)
{
	encode_header(encoder, ETM_COMMIT);
	encode_varint(encoder, count);
}
