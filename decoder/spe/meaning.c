/* What the subclass of an operation and the source of a load mean. */
#include "decoder/spe/meaning.h"

#include "base/midr.h"

#include "decoder/spe/fields.h"

#include <tracewalk/spe.h>

enum {
	LEAST_SVE_BITS = 32,
	LEAST_SME_BITS = 128,
};

/* A subclass is the row for which (subclass & mask) == value. No two rows overlap. */
static const struct subclass {
	uint8_t op_class;
	uint8_t mask;
	uint8_t value;
	uint32_t traits;
	struct {
		uint8_t bit;
		uint32_t trait;
	} options[3];
} subclasses[] = {
	/* clang-format off */
	{ SPE_CLASS_OTHER, 0xf8, 0x00, .options = { { SPE_OTHER_COND, TW_SPE_CONDITIONAL },
	  { SPE_OTHER_FP, TW_SPE_FLOATING_POINT }, { SPE_OTHER_ASE, TW_SPE_SIMD } } },
	{ SPE_CLASS_OTHER, 0x89, 0x08, TW_SPE_SVE,
	  { { SPE_OTHER_FP, TW_SPE_FLOATING_POINT }, { SPE_SVE_PRED, TW_SPE_PREDICATED } } },
	{ SPE_CLASS_OTHER, 0x89, 0x88, TW_SPE_SME, { { SPE_OTHER_FP, TW_SPE_FLOATING_POINT } } },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_GENERAL, .traits = TW_SPE_GENERAL_REGISTER },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_SIMD, .traits = TW_SPE_SIMD },
	{ SPE_CLASS_MEMORY, 0xe2, SPE_MEMORY_EXTENDED, .options = { { SPE_MEMORY_AT, TW_SPE_ATOMIC },
	  { SPE_MEMORY_EXCL, TW_SPE_EXCLUSIVE }, { SPE_MEMORY_AR, TW_SPE_ACQUIRE_RELEASE } } },
	{ SPE_CLASS_MEMORY, 0x0a, SPE_MEMORY_SVE, TW_SPE_SVE,
	  { { SPE_SVE_PRED, TW_SPE_PREDICATED }, { SPE_MEMORY_SG, TW_SPE_GATHER_SCATTER } } },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_UNSPECIFIED, .traits = TW_SPE_UNSPECIFIED_REGISTER },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_TAG, .traits = TW_SPE_ALLOCATION_TAG },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_COPY, .traits = TW_SPE_MEMORY_COPY },
	{ SPE_CLASS_MEMORY, 0xff, SPE_MEMORY_SET, .traits = TW_SPE_MEMORY_SET },
	{ SPE_CLASS_MEMORY, 0xfe, SPE_MEMORY_SYSTEM, .traits = TW_SPE_SYSTEM_REGISTER },
	{ SPE_CLASS_MEMORY, 0xfa, SPE_MEMORY_GCS, TW_SPE_GCS,
	  { { SPE_MEMORY_COMM, TW_SPE_GCS_COMMON } } },
	{ SPE_CLASS_BRANCH, 0x00, 0x00, .options = { { SPE_BRANCH_COND, TW_SPE_CONDITIONAL },
	  { SPE_BRANCH_IND, TW_SPE_INDIRECT }, { SPE_BRANCH_GCS, TW_SPE_GCS } } },
	/* clang-format on */
};

uint32_t tw_spe_traits(uint8_t op_class, uint8_t subclass)
{
	static const uint32_t roles[] = { [SPE_ROLE_CALL] = TW_SPE_CALL,
					  [SPE_ROLE_RETURN] = TW_SPE_RETURN,
					  [SPE_ROLE_JUMP] = TW_SPE_JUMP };

	for (const struct subclass *row = subclasses; row < subclasses + ARRAY_SIZE(subclasses);
	     row++) {
		uint32_t traits = row->traits;

		if (row->op_class != op_class || (subclass & row->mask) != row->value)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(row->options); i++)
			if (subclass & row->options[i].bit)
				traits |= row->options[i].trait;
		if (op_class == SPE_CLASS_BRANCH)
			traits |= roles[FIELD_GET(SPE_BRANCH_CR, subclass)];
		return traits;
	}
	return 0;
}

uint32_t tw_spe_vector_bits(uint8_t op_class, uint8_t subclass)
{
	uint32_t traits = tw_spe_traits(op_class, subclass);

	if (traits & TW_SPE_SME)
		return (uint32_t)LEAST_SME_BITS << (FIELD_GET(SPE_SME_ETS_HIGH, subclass) << 1 |
						    FIELD_GET(SPE_SME_ETS_LOW, subclass));
	return traits & TW_SPE_SVE ? (uint32_t)LEAST_SVE_BITS << FIELD_GET(SPE_SVE_EVL, subclass)
				   : 0;
}

static const struct spe_source arm_sources[SPE_SOURCE_COUNT] = {
	[0x0] = { "l1d", false },	   [0x8] = { "l2", false },
	[0x9] = { "peer-core", true },	   [0xa] = { "local-cluster", true },
	[0xb] = { "system-cache", false }, [0xc] = { "peer-cluster", true },
	[0xd] = { "remote", true },	   [0xe] = { "dram", false },
};

static const struct spe_source ampere_sources[SPE_SOURCE_COUNT] = {
	[0x0] = { "local-chip", true }, [0x3] = { "system-cache", false },
	[0x5] = { "remote", true },	[0x7] = { "dram", false },
	[0x8] = { "l1d", false },	[0x9] = { "l2", false },
};

static const struct spe_source hisilicon_sources[SPE_SOURCE_COUNT] = {
	[0] = { "peer-core", true },	[1] = { "peer-core-modified", true },
	[2] = { "l3", false },		[3] = { "l3-modified", true },
	[4] = { "peer-cluster", true }, [5] = { "peer-cluster-modified", true },
	[6] = { "remote", true },	[7] = { "remote-modified", true },
	[8] = { "dram", false },	[9] = { "remote-dram", false },
	[13] = { "device", false },	[16] = { "l2", false },
	[17] = { "l2-modified", true }, [18] = { "l1d", false },
};

static const struct {
	uint32_t midr;
	const struct spe_source *sources;
} models[] = {
	{ 0x410fd0c0, arm_sources },	   /* Neoverse N1 */
	{ 0x410fd490, arm_sources },	   /* Neoverse N2 */
	{ 0x410fd400, arm_sources },	   /* Neoverse V1 */
	{ 0x410fd4f0, arm_sources },	   /* Neoverse V2 */
	{ 0x410fd840, arm_sources },	   /* Neoverse V3 */
	{ 0x410fd830, arm_sources },	   /* Neoverse V3AE */
	{ 0x410fd4b0, arm_sources },	   /* Cortex-A78C */
	{ 0x410fd4d0, arm_sources },	   /* Cortex-A715 */
	{ 0x410fd810, arm_sources },	   /* Cortex-A720 */
	{ 0x410fd890, arm_sources },	   /* Cortex-A720AE */
	{ 0x410fd870, arm_sources },	   /* Cortex-A725 */
	{ 0x410fd440, arm_sources },	   /* Cortex-X1 */
	{ 0x410fd4c0, arm_sources },	   /* Cortex-X1C */
	{ 0x410fd4e0, arm_sources },	   /* Cortex-X3 */
	{ 0x410fd820, arm_sources },	   /* Cortex-X4 */
	{ 0x410fd850, arm_sources },	   /* Cortex-X925 */
	{ 0x4e0f0100, arm_sources },	   /* NVIDIA Olympus */
	{ 0xc00fac40, ampere_sources },	   /* AmpereOne */
	{ 0x480fd060, hisilicon_sources }, /* HIP12 */
};

const struct spe_source *spe_sources_of(uint64_t midr)
{
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		if (midr_model(midr) == models[i].midr)
			return models[i].sources;
	return NULL;
}

const char *tw_spe_source_name(uint64_t midr, uint64_t data_source)
{
	const struct spe_source *sources = spe_sources_of(midr);

	return sources && data_source < SPE_SOURCE_COUNT ? sources[data_source].name : NULL;
}
