#include "formats/write/text/spe_words.h"

#include "analysis/names.h"
#include "decoder/spe/fields.h"

const char *spe_op_name(size_t op)
{
	static const char *const names[] = {
		[TW_SPE_OP_OTHER] = "other",
		[TW_SPE_OP_LOAD] = "load",
		[TW_SPE_OP_STORE] = "store",
		[TW_SPE_OP_BRANCH] = "branch",
	};

	return NAME_AT(names, op);
}

static const struct spe_event_words event_words[] = {
	{ TW_SPE_EXCEPTION, "exception", "EXCEPTION-GEN" },
	{ TW_SPE_RETIRED, "retired", "RETIRED" },
	{ TW_SPE_L1D_ACCESS, "l1d-access", "L1D-ACCESS" },
	{ TW_SPE_L1D_MISS, "l1d-miss", "L1D-REFILL" },
	{ TW_SPE_TLB_ACCESS, "tlb-access", "TLB-ACCESS" },
	{ TW_SPE_TLB_MISS, "tlb-miss", "TLB-REFILL" },
	{ TW_SPE_NOT_TAKEN, "not-taken", "NOT-TAKEN" },
	{ TW_SPE_MISPREDICTED, "branch-miss", "MISPRED" },
	{ TW_SPE_LLC_ACCESS, "llc-access", "LLC-ACCESS" },
	{ TW_SPE_LLC_MISS, "llc-miss", "LLC-REFILL" },
	{ TW_SPE_REMOTE_ACCESS, "remote-access", "REMOTE-ACCESS" },
	{ TW_SPE_MISALIGNED, "misaligned", "ALIGNMENT" },
	{ TW_SPE_TRANSACTIONAL, "transactional", "TXN" },
	{ TW_SPE_PARTIAL_PREDICATE, "partial-predicate", "SVE-PARTIAL-PRED" },
	{ TW_SPE_EMPTY_PREDICATE, "empty-predicate", "SVE-EMPTY-PRED" },
	{ TW_SPE_L2D_ACCESS, "l2d-access", "L2D-ACCESS" },
	{ TW_SPE_L2D_MISS, "l2d-miss", "L2D-MISS" },
	{ TW_SPE_LINE_MODIFIED, "line-modified", "HITM" },
	{ TW_SPE_RECENTLY_FETCHED, "recently-fetched", "LFB" },
	{ TW_SPE_SNOOPED, "snooped", "SNOOPED" },
	{ TW_SPE_STREAMING_SVE, "streaming-sve", "STREAMING-SVE" },
	{ TW_SPE_SHARED_SME_UNIT, "shared-sme-unit", "SMCU" },
	{ TW_SPE_LATE_PREFETCH, "late-prefetch", "LATE-PREFETCH" },
};

const struct spe_event_words *spe_event_at(size_t index)
{
	return index < ARRAY_SIZE(event_words) ? &event_words[index] : NULL;
}

char *put_spe_events(char *at, uint64_t events)
{
	for (size_t i = 0; events && i < ARRAY_SIZE(event_words); i++) {
		if (events & event_words[i].event)
			at = put_text(put_text(at, " "), event_words[i].packet);
		events &= ~(uint64_t)event_words[i].event;
	}
	for (const char *lead = " IMPDEF:"; events; events &= events - 1, lead = ",")
		at = put_decimal(put_text(at, lead), (uint64_t)FIELD_SHIFT(events));
	return at;
}

struct trait_word {
	enum tw_spe_trait trait;
	const char *word;
};

static char *put_traits(char *at, uint32_t traits, const struct trait_word *words)
{
	for (; words->word; words++)
		if (traits & words->trait)
			at = put_text(put_text(at, " "), words->word);
	return at;
}

static char *put_other(char *at, uint8_t subclass, uint32_t traits, uint32_t bits)
{
	static const struct trait_word words[] = { { TW_SPE_SIMD, "ASE" },
						   { TW_SPE_FLOATING_POINT, "FP" },
						   { TW_SPE_PREDICATED, "PRED" },
						   { 0 } };

	if (bits) {
		at = put_text(at, traits & TW_SPE_SME ? "SME-OTHER ETS " : "SVE-OTHER EVLEN ");
		return put_traits(put_decimal(at, bits), traits, words);
	}
	at = put_traits(put_text(at, "OTHER"), traits, words);
	return put_text(at, subclass & SPE_OTHER_COND ? " COND-SELECT" : " INSN-OTHER");
}

static char *put_memory(char *at, uint8_t subclass, uint32_t traits, uint32_t bits)
{
	static const struct trait_word words[] = {
		{ TW_SPE_GENERAL_REGISTER, "GP-REG" },
		{ TW_SPE_SIMD, "SIMD-FP" },
		{ TW_SPE_ATOMIC, "AT" },
		{ TW_SPE_EXCLUSIVE, "EXCL" },
		{ TW_SPE_ACQUIRE_RELEASE, "AR" },
		{ TW_SPE_PREDICATED, "PRED" },
		{ TW_SPE_GATHER_SCATTER, "SG" },
		{ TW_SPE_UNSPECIFIED_REGISTER, "UNSPEC-REG" },
		{ TW_SPE_ALLOCATION_TAG, "MTE-TAG" },
		{ TW_SPE_MEMORY_COPY, "MEMCPY" },
		{ TW_SPE_MEMORY_SET, "MEMSET" },
		{ TW_SPE_SYSTEM_REGISTER, "NV-SYSREG" },
		{ TW_SPE_GCS, "GCS" },
		{ TW_SPE_GCS_COMMON, "COMM" },
		{ 0 },
	};

	at = put_text(at, subclass & SPE_MEMORY_STORE ? "ST" : "LD");
	if (bits)
		at = put_decimal(put_text(at, " SVE-SME-REG EVLEN "), bits);
	return put_traits(at, traits, words);
}

char *put_spe_operation(char *at, uint8_t op_class, uint8_t subclass)
{
	static const struct trait_word branch_words[] = {
		{ TW_SPE_CONDITIONAL, "COND" },
		{ TW_SPE_INDIRECT, "IND" },
		{ TW_SPE_GCS, "GCS" },
		{ TW_SPE_CALL, "CR-BL" },
		{ TW_SPE_RETURN, "CR-RET" },
		{ TW_SPE_JUMP, "CR-NON-BL-RET" },
		{ 0 },
	};
	uint32_t traits = tw_spe_traits(op_class, subclass);
	uint32_t bits =
		traits & (TW_SPE_SVE | TW_SPE_SME) ? tw_spe_vector_bits(op_class, subclass) : 0;

	switch (op_class) {
	case SPE_CLASS_OTHER:
		return put_other(at, subclass, traits, bits);
	case SPE_CLASS_MEMORY:
		return put_memory(at, subclass, traits, bits);
	case SPE_CLASS_BRANCH:
		return put_traits(put_text(at, "B"), traits, branch_words);
	default:
		at = put_0x(put_text(at, "OP-TYPE "), subclass);
		return put_text(put_decimal(put_text(at, " ("), op_class), ")");
	}
}

static char *put_address(char *at, uint8_t index, uint64_t payload)
{
	static const char *const names[] = { "PC ", "TGT ", "VA ", "PA ", "PBT " };

	if (index >= ARRAY_SIZE(names)) {
		at = put_0x(put_text(at, "ADDR "), payload);
		return put_text(put_decimal(put_text(at, " ("), index), ")");
	}
	at = put_text(at, names[index]);
	if (index == SPE_ADDRESS_VA)
		return put_0x(at, payload);
	at = put_0x(at, FIELD_GET(SPE_ADDRESS_ADDR, payload));
	if (index != SPE_ADDRESS_PA)
		at = put_decimal(put_text(at, " el"), FIELD_GET(SPE_ADDRESS_EL, payload));
	at = put_decimal(put_text(at, " ns="), FIELD_GET(SPE_ADDRESS_NS, payload));
	if (index != SPE_ADDRESS_PA)
		return at;
	at = put_decimal(put_text(at, " ch="), FIELD_GET(SPE_ADDRESS_CH, payload));
	return put_hex(put_text(at, " pat="), FIELD_GET(SPE_ADDRESS_PAT, payload));
}

char *put_spe_packet(char *at, const struct tw_spe_packet *packet)
{
	static const char *const counters[] = { " TOT", " ISSUE", " XLAT" };
	uint64_t payload = packet->payload;

	switch (packet->kind) {
	case TW_SPE_PACKET_PADDING:
		return put_text(at, "PAD");
	case TW_SPE_PACKET_END:
		return put_text(at, "END");
	case TW_SPE_PACKET_TIMESTAMP:
		return payload > INT64_MAX ? put_decimal(put_text(at, "TS -"), -payload)
					   : put_decimal(put_text(at, "TS "), payload);
	case TW_SPE_PACKET_EVENTS:
		return put_spe_events(put_text(at, "EV"), payload);
	case TW_SPE_PACKET_DATA_SOURCE:
		return put_decimal(put_text(at, "DATA-SOURCE "), payload);
	case TW_SPE_PACKET_CONTEXT:
		at = put_0x(put_text(at, "CONTEXT "), payload);
		return put_decimal(put_text(at, " el"), packet->index + 1U);
	case TW_SPE_PACKET_OPERATION:
		return put_spe_operation(at, packet->index, (uint8_t)payload);
	case TW_SPE_PACKET_ADDRESS:
		return put_address(at, packet->index, payload);
	case TW_SPE_PACKET_COUNTER:
		at = put_decimal(put_text(at, "LAT "), payload);
		return put_text(at, packet->index < ARRAY_SIZE(counters) ? counters[packet->index]
									 : "");
	default:
		return put_text(at, "Bad packet!");
	}
}
