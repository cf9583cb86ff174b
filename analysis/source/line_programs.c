#include "analysis/source/line_programs.h"

#include "base/reader.h"

#include <dwarf.h>
#include <gelf.h>

enum {
	FAR_ADDRESS_BYTE = 0xf0,
	/*
	 * From this on, a discriminator is the number of a wide one. It takes four bytes or more.
	 */
	FIRST_NARROWED = 1 << 23,
};

struct line_program {
	struct reader opcodes;
	struct reader operand_counts; /* of the standard opcodes, from 1 */
};

/* dwarf_begin_elf() has unpacked it, and libdw reads these very bytes. */
static Elf_Data *line_section(Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && (!strcmp(name, ".debug_line") || !strcmp(name, ".zdebug_line")))
			return elf_getdata(section, NULL);
	}
	return NULL;
}

static struct reader line_programs(Elf *elf)
{
	const Elf_Data *data = line_section(elf);
	struct reader section = { 0 };

	if (data && data->d_buf)
		section = reader_of(data->d_buf, data->d_size);
	section.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	return section;
}

/* DWARF 5, section 6.2.4. */
static struct line_program next_line_program(struct reader *section)
{
	uint64_t length = reader_u32(section);
	size_t offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
	struct reader unit =
		reader_part(section, length == DWARF3_LENGTH_64_BIT ? reader_u64(section) : length);
	uint16_t version = reader_u16(&unit);

	if (version >= 5)
		reader_u16(&unit); /* the sizes of an address and of a segment selector */

	struct reader header = reader_part(&unit, reader_uint(&unit, offset_size));

	reader_bytes(&header, version >= 4 ? 5 : 4); /* up to opcode_base */

	struct reader operand_counts = reader_part(&header, reader_u8(&header) - UINT64_C(1));

	return (struct line_program){ reader_part(&unit, reader_left(&unit)), operand_counts };
}

/* Among opcodes, so many zeros can be nothing but an address. */
void move_discarded_lines(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);
	struct reader section = line_programs(elf);
	uint8_t address_size =
		gelf_getclass(elf) == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
	const uint8_t set_to_0[3 + sizeof(uint64_t)] = { 0, 1 + address_size, DW_LNE_set_address };

	while (reader_left(&section)) {
		struct reader program = next_line_program(&section).opcodes;
		const uint8_t *end = program.data + program.size;
		uint8_t *found;

		for (const uint8_t *at = program.data;
		     (found = memmem(at, (size_t)(end - at), set_to_0, 3U + address_size));
		     at = found + 3 + address_size)
			memset(found + 3, FAR_ADDRESS_BYTE, address_size);
	}
}

static bool narrow_operand(struct reader operand, struct table *wide)
{
	uint64_t value = reader_varint(&operand);
	uint8_t *bytes = (uint8_t *)operand.data;

	if (value < FIRST_NARROWED)
		return true;

	uint64_t number = table_ordinal(wide, value, 0);

	value = FIRST_NARROWED + number;
	for (size_t i = 0; i < operand.at; i++, value >>= 7)
		bytes[i] = (uint8_t)((value & 0x7f) | (i + 1 < operand.at ? 0x80 : 0));
	return number;
}

static bool narrow_program(struct line_program program, struct table *wide)
{
	struct reader *opcodes = &program.opcodes;

	while (reader_left(opcodes)) {
		uint8_t opcode = reader_u8(opcodes);

		if (!opcode) {
			struct reader extended = reader_part(opcodes, reader_varint(opcodes));

			if (reader_u8(&extended) == DW_LNE_set_discriminator &&
			    !narrow_operand(reader_part(&extended, reader_left(&extended)), wide))
				return false;
		} else if (opcode == DW_LNS_fixed_advance_pc) {
			reader_u16(opcodes);
		} else if (opcode <= program.operand_counts.size) {
			for (size_t i = 0; i < program.operand_counts.data[opcode - 1]; i++)
				reader_varint(opcodes);
		}
	}
	return true;
}

/* A search spares nearly every program the walk. */
static bool may_be_wide(struct reader opcodes)
{
	static const uint8_t starts[][3] = { { 0, 5, DW_LNE_set_discriminator },
					     { 0, 6, DW_LNE_set_discriminator } };

	return memmem(opcodes.data, opcodes.size, starts[0], sizeof(*starts)) ||
	       memmem(opcodes.data, opcodes.size, starts[1], sizeof(*starts));
}

bool narrow_discriminators(Dwarf *dwarf, struct table *wide)
{
	for (struct reader section = line_programs(dwarf_getelf(dwarf)); reader_left(&section);) {
		struct line_program program = next_line_program(&section);

		if (may_be_wide(program.opcodes) && !narrow_program(program, wide))
			return false;
	}
	return true;
}

uint32_t widen_discriminator(const struct table *wide, uint32_t narrow)
{
	uint32_t index = narrow - FIRST_NARROWED - 1;

	return index < wide->entries.count ? (uint32_t)wide->entries.items[index].key[0] : narrow;
}
