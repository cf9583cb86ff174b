/* Packs atoms into the six atom formats. */
#include "record/encoder/packets.h"

enum {
	F6_MIN_RUN = 3, /* of E, before the last atom */
	F6_MAX_ATOMS = 24,
	NO_HEADER = 0,
};

struct atom_packet {
	uint8_t header;
	uint8_t atoms; /* how many it holds; 0: the format does not fit */
};

/* By the atoms as a number: bit 0 is the oldest, and 1 is E. */
static const uint8_t format_4[16] = {
	[0x0e] = ETM_ATOM_F4,	  /* NEEE */
	[0x00] = ETM_ATOM_F4 + 1, /* NNNN */
	[0x0a] = ETM_ATOM_F4 + 2, /* NENE */
	[0x05] = ETM_ATOM_F4 + 3, /* ENEN */
};

static const uint8_t format_5[32] = {
	[0x00] = ETM_ATOM_F5,	  /* NNNNN */
	[0x0a] = ETM_ATOM_F5 + 1, /* NENEN */
	[0x15] = ETM_ATOM_F5 + 2, /* ENENE */
	[0x1e] = ETM_ATOM_F5_NEEEE,
};

static ALWAYS_INLINE struct atom_packet in_format_6(uint64_t atoms, unsigned count)
{
	unsigned run = (unsigned)__builtin_ctzll(~atoms);
	unsigned size = MIN(MIN(run + 1, count), F6_MAX_ATOMS);

	if (size <= F6_MIN_RUN)
		return (struct atom_packet){ 0 };
	return (struct atom_packet){
		(uint8_t)(ETM_ATOM_F6 | (size > run ? ATOM_F6_ENDS_IN_N : 0) |
			  FIELD_PREP(ATOM_F6_COUNT, size - 1 - F6_MIN_RUN)),
		(uint8_t)size,
	};
}

static ALWAYS_INLINE struct atom_packet in_format(unsigned format, uint64_t atoms, unsigned count)
{
	static const uint8_t plain[] = { [1] = ETM_ATOM_F1, ETM_ATOM_F2, ETM_ATOM_F3 };
	uint8_t header;

	if (format == 6)
		return in_format_6(atoms, count);
	/* Formats 1 to 5 hold as many atoms as their number says. */
	if (count < format)
		return (struct atom_packet){ 0 };
	atoms &= BIT(format) - 1;
	if (format == 5)
		header = format_5[atoms];
	else if (format == 4)
		header = format_4[atoms];
	else
		header = (uint8_t)(plain[format] | atoms);
	return (struct atom_packet){ header, header == NO_HEADER ? 0 : (uint8_t)format };
}

static void put_atom_packet(struct encoder *encoder)
{
	uint64_t atoms = encoder->atoms;
	unsigned count = encoder->atom_count;
	struct atom_packet packet = { 0 };

	if (UNLIKELY(encoder->atom_format))
		packet = in_format(encoder->atom_format, atoms, count);
	if (!packet.atoms)
		packet = in_format(6, atoms, count);
	if (!packet.atoms)
		packet = in_format(5, atoms, count);
	if (!packet.atoms)
		packet = in_format(4, atoms, count);
	if (!packet.atoms)
		packet = in_format(MIN(count, 3), atoms, count);
	bytes_put_le(&encoder->out, packet.header, 1);
	encoder->atoms >>= packet.atoms;
	encoder->atom_count -= packet.atoms;
}

void encode_flush(struct encoder *encoder)
{
	while (encoder->atom_count)
		put_atom_packet(encoder);
}

void encode_oldest_atoms(struct encoder *encoder)
{
	while (encoder->atom_count >= F6_MAX_ATOMS)
		put_atom_packet(encoder);
}

void encode_atoms(struct encoder *encoder, const char *atoms)
{
	for (; *atoms; atoms++)
		encode_atom(encoder, *atoms == 'E');
}
