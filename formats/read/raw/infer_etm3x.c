/*
 * Each kind of core is a candidate, with cycle-accurate mode off and on. Its context ID and data
 * trace are those that parse best. Of those that parse equally well the code decides, or else the
 * commoner stays.
 */
#include "formats/read/raw/infer.h"

#include "decoder/etm3x/parser.h"
#include "formats/read/raw/etm3x_signs.h"

enum {
	/* Real trace is far better. Other trace, frames and other files are far worse. */
	SOUND_PER_FAULTY = 4
};

static const struct core_kind {
	enum tw_protocol protocol;
	bool m_profile;
	uint32_t etmidr;
	uint32_t etmccer;
} cores[] = {
	{ TW_PROTOCOL_ETM3, true, CORTEX_M4_ETMIDR, CORTEX_M4_ETMCCER },
	{ TW_PROTOCOL_ETM3, false, CORTEX_A7_ETMIDR, CORTEX_A7_ETMCCER },
	{ TW_PROTOCOL_ETM3, false, CORTEX_A7_ETMIDR | ETMIDR_ALTERNATIVE, CORTEX_A7_ETMCCER },
	{ TW_PROTOCOL_PTM, false, CORTEX_A15_ETMIDR, CORTEX_A15_ETMCCER },
	{ TW_PROTOCOL_PTM, false, CORTEX_A15_ETMIDR, CORTEX_A15_ETMCCER | ETMCCER_BARRIERS },
	{ TW_PROTOCOL_PTM, false, CORTEX_A9_ETMIDR, CORTEX_A9_ETMCCER },
};

struct etm3x_candidate {
	struct tw_unit unit;
	struct etm3x_signs signs;
	struct path_signs path;
};

struct etm3x_inference {
	struct reader bytes;
	const struct trial *trial; /* NULL: only the packets are read */
	struct known_settings known;
	struct tw_unit given;
	struct etm3x_candidate best;
};

static bool is_open(const struct etm3x_inference *inference, enum tw_setting setting)
{
	return !(inference->known.given & setting);
}

static bool may_be(const struct etm3x_inference *inference, const struct core_kind *core)
{
	const struct known_settings *known = &inference->known;
	const bool fits_code = known->has_m_profile_code == known->has_other_code ||
			       core->m_profile == known->has_m_profile_code;

	if (is_open(inference, TW_SETTING_PROTOCOL))
		return fits_code;
	return core->protocol == inference->given.protocol &&
	       (fits_code || core->protocol == TW_PROTOCOL_PTM);
}

static struct tw_unit unit_of(const struct etm3x_inference *inference, const struct core_kind *core,
			      uint64_t etmcr)
{
	struct tw_unit unit = inference->given;

	unit.protocol = core->protocol;
	unit.m_profile = core->m_profile;
	if (is_open(inference, TW_SETTING_ETMCR))
		unit.registers.etmcr = (uint32_t)etmcr;
	if (is_open(inference, TW_SETTING_ETMIDR))
		unit.registers.etmidr = core->etmidr;
	if (is_open(inference, TW_SETTING_ETMCCER))
		unit.registers.etmccer = core->etmccer;
	etm3x_configure(&unit);
	return unit;
}

/* The M profile has no context ID, and only the ETMv3 of the others has data trace. */
static struct etm3x_candidate read_packets(const struct etm3x_inference *inference,
					   const struct core_kind *core, uint64_t mode)
{
	static const uint8_t id_sizes[] = { 0, 3, 1, 2 };
	static const uint8_t data[] = { 0, ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES,
					ETMCR_DATA_VALUES };
	const size_t id_ways = core->m_profile ? 1 : ARRAY_SIZE(id_sizes);
	const size_t data_ways =
		core->m_profile || core->protocol == TW_PROTOCOL_PTM ? 1 : ARRAY_SIZE(data);
	struct etm3x_candidate best = { .signs.faulty = UINT32_MAX };

	for (size_t i = 0; i < id_ways * data_ways && best.signs.faulty; i++) {
		const struct tw_unit unit =
			unit_of(inference, core,
				mode | data[i / id_ways] |
					FIELD_PREP(ETMCR_CONTEXT_ID_SIZE, id_sizes[i % id_ways]));
		const struct etm3x_signs signs =
			etm3x_signs_read(inference->bytes, &unit,
					 MIN(best.signs.faulty, inference->best.signs.faulty));

		if (signs.faulty < best.signs.faulty)
			best = (struct etm3x_candidate){ .unit = unit, .signs = signs };
	}
	return best;
}

/* With a return stack, trace that was made without one decodes the same. */
static enum tw_status follow_code(const struct etm3x_inference *inference,
				  struct etm3x_candidate *candidate)
{
	struct tw_unit unit = candidate->unit;

	if (!inference->trial)
		return TW_OK;
	if (is_open(inference, TW_SETTING_ETMCR))
		unit.registers.etmcr |= ETMCR_RETURN_STACK;
	return trial_path(inference->trial, &unit, &candidate->path);
}

static enum tw_status try_core(struct etm3x_inference *inference, const struct core_kind *core,
			       uint64_t mode)
{
	struct etm3x_candidate *best = &inference->best;
	struct etm3x_candidate other = read_packets(inference, core, mode);

	if (other.signs.faulty > best->signs.faulty)
		return TW_OK;
	TRY(follow_code(inference, &other));
	if (other.signs.faulty < best->signs.faulty ||
	    other.path.fit.doubtful < best->path.fit.doubtful / 2)
		*best = other;
	return TW_OK;
}

static enum tw_status try_cores(struct etm3x_inference *inference)
{
	const struct etm3x_candidate *best = &inference->best;

	for (size_t i = 0;
	     i < 2 * ARRAY_SIZE(cores) && (best->signs.faulty || best->path.fit.spoiled); i++) {
		const struct core_kind *core = &cores[i % ARRAY_SIZE(cores)];

		if (may_be(inference, core))
			TRY(try_core(inference, core,
				     i < ARRAY_SIZE(cores) ? 0 : ETMCR_CYCLE_ACCURATE));
	}
	return TW_OK;
}

struct packet_signs recognise_etm3x(struct reader bytes)
{
	struct etm3x_inference inference = { .bytes = bytes,
					     .best.signs.faulty =
						     (uint32_t)bytes.size / SOUND_PER_FAULTY + 1 };
	const struct etm3x_signs *signs = &inference.best.signs;

	if (etm3x_find_async(bytes.data, bytes.size) == bytes.size ||
	    try_cores(&inference) != TW_OK || !signs->isyncs ||
	    signs->sound < SOUND_PER_FAULTY * signs->faulty)
		return (struct packet_signs){ 0 };
	return (struct packet_signs){ .protocol = inference.best.unit.protocol,
				      .sound = signs->sound,
				      .faulty = signs->faulty };
}

enum tw_status infer_etm3x(const struct trial *trial, struct known_settings known,
			   struct tw_unit *unit)
{
	const struct sample *sample = trial->sample;
	struct etm3x_inference inference = { reader_of(sample->bytes.items, sample->bytes.count),
					     trial,
					     known,
					     *unit,
					     { .signs.faulty = UINT32_MAX } };
	const struct etm3x_candidate *best = &inference.best;

	TRY(try_cores(&inference));
	*unit = best->unit;
	unit->inferred = ~known.given & (TW_SETTING_PROTOCOL | TW_SETTING_PROFILE |
					 TW_SETTING_ETMCR | TW_SETTING_ETMIDR | TW_SETTING_ETMCCER);
	if (!is_open(&inference, TW_SETTING_ETMCR))
		return TW_OK;
	unit->registers.etmcr |= best->signs.etmcr;
	if (unit->protocol == TW_PROTOCOL_PTM && path_shows_return_stack(sample, &best->path))
		unit->registers.etmcr |= ETMCR_RETURN_STACK;
	return TW_OK;
}
