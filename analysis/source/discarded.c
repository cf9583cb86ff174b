#include "analysis/source/discarded.h"

#include "base/reader.h"

#include <dwarf.h>
#include <gelf.h>

enum {
	FAR_ADDRESS_BYTE = 0xf0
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

/* The opcodes of the next unit, without its header (DWARF 5, section 6.2.4). */
static struct reader next_line_program(struct reader *section)
{
	uint64_t length = reader_u32(section);
	size_t offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
	struct reader unit =
		reader_part(section, length == DWARF3_LENGTH_64_BIT ? reader_u64(section) : length);

	if (reader_u16(&unit) >= 5)
		reader_u16(&unit); /* the sizes of an address and of a segment selector */
	reader_bytes(&unit, reader_uint(&unit, offset_size));
	return reader_part(&unit, reader_left(&unit));
}

/* Among opcodes, so many zeros can be nothing but an address. */
void move_discarded_lines(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);
	Elf_Data *data = line_section(elf);
	uint8_t address_size =
		gelf_getclass(elf) == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
	const uint8_t set_to_0[3 + sizeof(uint64_t)] = { 0, 1 + address_size, DW_LNE_set_address };

	if (!data || !data->d_buf)
		return;

	struct reader section = reader_of(data->d_buf, data->d_size);

	section.big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	while (reader_left(&section)) {
		struct reader program = next_line_program(&section);
		const uint8_t *end = program.data + program.size;
		uint8_t *found;

		for (const uint8_t *at = program.data;
		     (found = memmem(at, (size_t)(end - at), set_to_0, 3U + address_size));
		     at = found + 3 + address_size)
			memset(found + 3, FAR_ADDRESS_BYTE, address_size);
	}
}
