#include "tests/support/aarch32_encoder.h"

#include "decoder/etm3/fields.h"
#include "decoder/mtb/fields.h"
#include "decoder/ptm/fields.h"

struct aarch32_encoder aarch32_encoder_of(const struct tw_unit *unit)
{
	return (struct aarch32_encoder){ .unit = *unit,
					 .config = etm3x_config_of(unit),
					 .context.security =
						 unit->m_profile ? TW_SECURE : TW_NON_SECURE,
					 .cycles = 1 };
}

static void put(struct aarch32_encoder *encoder, uint64_t byte)
{
	bytes_put_le(&encoder->out, byte, 1);
}

/* Seven bits a byte, for as long as differences are left. The last possible byte has the rest. */
static void put_number(struct aarch32_encoder *encoder, uint64_t value, uint64_t differences,
		       unsigned most)
{
	for (; --most && differences >> 7; value >>= 7, differences >>= 7)
		put(encoder, value | ETM3X_MORE);
	put(encoder, most ? value & ~ETM3X_MORE : value);
}

static void put_ptm_count(struct aarch32_encoder *encoder, uint64_t header)
{
	const uint32_t high = encoder->cycles >> 4;

	if (!encoder->config.is_ptm || !encoder->config.cycle_accurate)
		return;
	put(encoder, header | FIELD_PREP(PTM_COUNT_LOW, encoder->cycles) |
			     FIELD_PREP(PTM_COUNT_MORE, !!high));
	if (high)
		put_number(encoder, high, high, PTM_COUNT_MORE_BYTES);
}

static void put_ptm_atoms(struct aarch32_encoder *encoder)
{
	uint64_t field = 1;

	for (uint32_t i = 0; i < encoder->atom_count; i++)
		field = field << 1 | !(encoder->atoms >> i & 1);
	if (encoder->config.cycle_accurate)
		put_ptm_count(encoder, ETM3X_ATOMS | FIELD_PREP(PTM_NEWEST_ATOM, field));
	else
		put(encoder, ETM3X_ATOMS | FIELD_PREP(PTM_ATOMS, field));
}

/* Each atom takes a cycle, and the core waits for any others before them. */
static void put_p_header(struct aarch32_encoder *encoder)
{
	const uint32_t executed = (uint32_t)__builtin_popcount(encoder->atoms);

	if (encoder->config.cycle_accurate && encoder->cycles > 1)
		put(encoder, ETM3X_ATOMS | P_HEADER_IS_WAIT |
				     FIELD_PREP(P_HEADER_COUNT, encoder->cycles - 2));
	put(encoder, ETM3X_ATOMS | FIELD_PREP(P_HEADER_E, executed) |
			     FIELD_PREP(P_HEADER_N, encoder->atom_count - executed));
}

void aarch32_flush(struct aarch32_encoder *encoder)
{
	if (encoder->atom_count && encoder->config.is_ptm)
		put_ptm_atoms(encoder);
	else if (encoder->atom_count)
		put_p_header(encoder);
	encoder->atoms = encoder->atom_count = 0;
}

void aarch32_put_atom(struct aarch32_encoder *encoder, bool executed)
{
	static const uint8_t most[2][2] = { { 15, 7 }, { 5, 1 } };
	const struct etm3x_config *config = &encoder->config;

	/* A P-header has room for an N after its Es. */
	if (encoder->atom_count == most[config->is_ptm][config->cycle_accurate] &&
	    (executed || config->is_ptm))
		aarch32_flush(encoder);
	encoder->atoms |= (uint32_t)executed << encoder->atom_count++;
	if (!config->is_ptm && !executed)
		aarch32_flush(encoder);
}

void aarch32_put_header(struct aarch32_encoder *encoder, uint8_t header)
{
	aarch32_flush(encoder);
	put(encoder, header);
}

void aarch32_put_async(struct aarch32_encoder *encoder)
{
	aarch32_flush(encoder);
	bytes_put_zeros(&encoder->out, ETM3X_ASYNC_ZEROS);
	put(encoder, ETM3X_ASYNC_END);
}

static void put_id(struct aarch32_encoder *encoder)
{
	bytes_put_le(&encoder->out, encoder->context.context_id, encoder->config.context_id_size);
}

void aarch32_put_isync(struct aarch32_encoder *encoder, uint32_t address,
		       enum tw_sync_reason reason)
{
	const struct tw_context *context = &encoder->context;
	const uint64_t info = ISYNC_RES1 | FIELD_PREP(ISYNC_REASON, reason) |
			      FIELD_PREP(ISYNC_NS, context->security == TW_NON_SECURE) |
			      FIELD_PREP(ISYNC_HYP, context->exception_level == 2);

	aarch32_put_header(encoder, ETM3X_ISYNC);
	if (encoder->config.is_ptm) {
		bytes_put_le(&encoder->out, info << 32 | address, 5);
		if (reason != TW_SYNC_PERIODIC)
			put_ptm_count(encoder, 0);
		put_id(encoder);
	} else {
		put_id(encoder);
		bytes_put_le(&encoder->out, (uint64_t)address << 8 | info, 5);
	}
	encoder->last_address = address;
	/* A decoder that starts here needs all of the next. */
	encoder->last_timestamp = UINT64_MAX;
}

static void put_address(struct aarch32_encoder *encoder, uint32_t address, bool is_flagged)
{
	const bool thumb = address & 1, alternative = encoder->config.alternative_addresses;
	const uint32_t bits = address >> (2 - thumb);
	const uint32_t changed = (address ^ encoder->last_address) >> (2 - thumb);
	const bool is_whole = (address ^ encoder->last_address) & 1 || (is_flagged && !alternative);
	unsigned size = is_flagged || changed >> 6 ? 2 : 1;

	while (size < ETM3X_MAX_ADDRESS_SIZE &&
	       (is_whole || (size > 1 && changed >> (7 * size - 1 - alternative))))
		size++;
	put(encoder,
	    BRANCH_HEADER | FIELD_PREP(GENMASK(6, 1), bits) | FIELD_PREP(ETM3X_MORE, size > 1));
	for (unsigned i = 1; i < size; i++) {
		uint64_t byte = bits >> (7 * i - 1) & GENMASK(6, 0);

		if (i + 1 < size)
			byte |= ETM3X_MORE;
		else if (size == ETM3X_MAX_ADDRESS_SIZE)
			byte |= (thumb ? BRANCH_T32 : BRANCH_A32) |
				FIELD_PREP(BRANCH_EXCEPTION, is_flagged);
		else if (alternative)
			byte = (byte & ~BRANCH_EXCEPTION) |
			       FIELD_PREP(BRANCH_EXCEPTION, is_flagged);
		put(encoder, byte);
	}
	encoder->last_address = address;
}

void aarch32_put_branch(struct aarch32_encoder *encoder, uint32_t address, uint16_t exception,
			bool cancel)
{
	const uint64_t more = FIELD_PREP(BRANCH_NUMBER_HIGH, exception >> 4) |
			      FIELD_PREP(BRANCH_HYP, encoder->context.exception_level == 2);

	aarch32_flush(encoder);
	put_address(encoder, address, exception);
	if (exception)
		put(encoder, FIELD_PREP(BRANCH_NS, encoder->context.security == TW_NON_SECURE) |
				     FIELD_PREP(BRANCH_NUMBER_LOW, exception) |
				     FIELD_PREP(BRANCH_CANCEL, cancel) |
				     FIELD_PREP(ETM3X_MORE, !!more));
	if (exception && more)
		put(encoder, more);
	put_ptm_count(encoder, 0);
}

void aarch32_put_waypoint_update(struct aarch32_encoder *encoder, uint32_t address)
{
	aarch32_put_header(encoder, PTM_WAYPOINT_UPDATE);
	put_address(encoder, address, false);
}

void aarch32_put_context_id(struct aarch32_encoder *encoder)
{
	aarch32_put_header(encoder, ETM3X_CONTEXT_ID);
	put_id(encoder);
}

void aarch32_put_timestamp(struct aarch32_encoder *encoder)
{
	const struct etm3x_config *config = &encoder->config;
	const uint64_t sent = encoder->time ^ (config->gray_timestamps ? encoder->time >> 1 : 0);

	aarch32_put_header(encoder, ETM3X_TIMESTAMP);
	put_number(encoder, sent, sent ^ encoder->last_timestamp, config->wide_timestamps ? 9 : 7);
	put_ptm_count(encoder, 0);
	encoder->last_timestamp = sent;
}

void aarch32_put_jump(struct aarch32_encoder *encoder, uint32_t source, uint32_t destination,
		      unsigned flags)
{
	bytes_put_le(&encoder->out,
		     FIELD_PREP(MTB_SOURCE, source >> 1) |
			     FIELD_PREP(MTB_DESTINATION, destination >> 1) |
			     FIELD_PREP(MTB_A, !!(flags & TW_JUMP_EXCEPTION)) |
			     FIELD_PREP(MTB_S, !!(flags & TW_JUMP_START)),
		     MTB_RECORD_SIZE);
}
