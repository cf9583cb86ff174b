#include "tests/support/encoding.h"

enum {
	CANCEL_F3_MIN = 2,
	CANCEL_F3_MAX = 5,
};

void encode_extension(struct encoder *encoder, enum etm_extension extension)
{
	encode_header(encoder, ETM_EXTENSION);
	bytes_put_le(&encoder->out, extension, 1);
}

void encode_source_address(struct encoder *encoder, struct code_address address)
{
	encode_compressed_address(encoder,
				  (struct address_headers){ ETM_SOURCE_MATCH, ETM_SOURCE_SHORT,
							    ETM_SOURCE_32, ETM_SOURCE_64 },
				  address);
}

void encode_q(struct encoder *encoder, struct code_address next, uint32_t count)
{
	struct address_headers headers = { ETM_Q_MATCH, ETM_Q_SHORT, ETM_Q_32, 0 };

	if (encode_compressed_address(encoder, headers, next)) {
		encode_varint(encoder, count);
		return;
	}
	encode_q_count(encoder, count);
	encode_address(encoder, next);
}

void encode_q_count(struct encoder *encoder, uint32_t count)
{
	encode_header(encoder, ETM_Q_COUNT);
	encode_varint(encoder, count);
}

void encode_q_bare(struct encoder *encoder)
{
	encode_header(encoder, ETM_Q_BARE);
}

/* The header field that holds these atoms, up to most. If none does, they are sent on their own. */
static uint64_t carry_atoms(struct encoder *encoder, const char *atoms, uint64_t most)
{
	static const char *const carried[] = { "", "E", "EE", "N" };

	for (uint64_t field = 0; field <= most; field++)
		if (!strcmp(atoms, carried[field]))
			return field;
	encode_atoms(encoder, atoms);
	return 0;
}

void encode_cancel(struct encoder *encoder, const char *atoms, uint32_t count, bool mispredict)
{
	if (!mispredict || count > CANCEL_F3_MAX || encoder->cancel_format == 1) {
		encode_atoms(encoder, atoms);
		encode_header(encoder,
			      ETM_CANCEL_F1 | FIELD_PREP(CANCEL_F1_MISPREDICT, mispredict));
		encode_varint(encoder, count);
	} else if (count >= CANCEL_F3_MIN) {
		encode_header(encoder, ETM_CANCEL_F3 | carry_atoms(encoder, atoms, CANCEL_F3_ATOM) |
					       FIELD_PREP(CANCEL_F3_COUNT, count - CANCEL_F3_MIN));
	} else {
		encode_header(encoder, (count ? ETM_CANCEL_F2 : ETM_MISPREDICT) |
					       carry_atoms(encoder, atoms, MISPREDICT_ATOMS));
	}
}

void encode_event(struct encoder *encoder, uint8_t mask)
{
	encode_header(encoder, ETM_EVENT | FIELD_PREP(EVENT_MASK, mask));
}

void encode_instrumentation(struct encoder *encoder, uint8_t exception_level, uint64_t value)
{
	encode_header(encoder, ETM_INSTRUMENTATION);
	bytes_put_le(&encoder->out, FIELD_PREP(INSTRUMENTATION_EL, exception_level), 1);
	bytes_put_le(&encoder->out, value, sizeof(value));
}

void formatter_barrier(struct formatter *formatter)
{
	formatter_flush(formatter);
	for (size_t at = 0; at < FRAME_SIZE; at += sizeof(uint32_t))
		bytes_put_le(&formatter->out, FRAME_FSYNC, sizeof(uint32_t));
}

void spe_encode_indexed(struct bytes *out, uint8_t header, unsigned index, uint64_t payload)
{
	if (index & SPE_INDEX_EXTENSION)
		bytes_put_le(out, SPE_EXTENDED | FIELD_GET(SPE_INDEX_EXTENSION, index), 1);
	spe_encode_packet(out, header | (unsigned)(index & SPE_HEADER_INDEX), payload);
}

void path_forget_bytes(struct path_encoder *path)
{
	path->next_sync -= MIN(path->next_sync, path->packets.out.count);
	path->packets.out.count = 0;
}
