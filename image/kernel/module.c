/* The rules are those of Linux's kernel/module/main.c and arch/arm64/kernel/module-plts.c. */
#include "image/kernel/module.h"

#include <limits.h>

enum {
	PLT_ALIGNMENT = 64,	 /* a cache line */
	FTRACE_PLT_ENTRIES = 2,	 /* 1 from Linux 6.2 on, which moves only what follows them */
	PART_DISTANCE = 1 << 24, /* between the parts of a module that are loaded apart */
};

/* In the order of their addresses. */
enum module_part {
	PART_CORE_CODE,
	PART_INIT_CODE,
	PART_DATA,
	PART_NOT_LOADED,
};

struct relocation_cursor relocations_of(const struct code_file *file)
{
	return (struct relocation_cursor){ .file = file,
					   .symbols = symbol_table_of(file, SHT_SYMTAB),
					   .room = file->size };
}

bool relocations_next(struct relocation_cursor *cursor)
{
	GElf_Shdr own;

	while (!cursor->failed && (cursor->own = elf_nextscn(cursor->file->elf, cursor->own))) {
		if (!gelf_getshdr(cursor->own, &own) ||
		    (own.sh_type != SHT_RELA && own.sh_type != SHT_REL))
			continue;
		cursor->target = elf_getscn(cursor->file->elf, own.sh_info);
		cursor->has_addends = own.sh_type == SHT_RELA;
		if (gelf_getshdr(cursor->target, &cursor->header) &&
		    take_room(&cursor->room, own.sh_size))
			return true;
	}
	ARRAY_FREE(&cursor->list);
	return false;
}

static bool read_relocation(const struct relocation_cursor *cursor, Elf_Data *data, int index,
			    struct relocation *relocation)
{
	GElf_Rela rela = { 0 };
	GElf_Shdr section;
	GElf_Sym symbol;
	GElf_Rel rel;

	if (!cursor->has_addends && gelf_getrel(data, index, &rel))
		rela = (GElf_Rela){ rel.r_offset, rel.r_info, 0 };
	else if (!cursor->has_addends || !gelf_getrela(data, index, &rela))
		return false;
	*relocation = (struct relocation){ .offset = rela.r_offset,
					   .addend = (uint64_t)rela.r_addend,
					   .symbol = (uint32_t)GELF_R_SYM(rela.r_info),
					   .type = (uint32_t)GELF_R_TYPE(rela.r_info) };
	relocation->name = symbol_table_get(&cursor->symbols, relocation->symbol, &symbol);
	relocation->section = symbol_table_section(&cursor->symbols, relocation->symbol, &section);
	if (!relocation->name)
		relocation->name = "";
	else if (relocation->section)
		relocation->address = symbol_address(cursor->file, &symbol, &section);
	return true;
}

bool relocation_may_use_plt(const struct relocation_cursor *cursor,
			    const struct relocation *relocation)
{
	return cursor->file->header.e_machine == EM_AARCH64 &&
	       (relocation->type == R_AARCH64_CALL26 || relocation->type == R_AARCH64_JUMP26) &&
	       relocation->section != cursor->target;
}

static int compare_targets(const void *left, const void *right)
{
	const struct relocation *a = left, *b = right;

	if (a->type != b->type)
		return COMPARE(a->type, b->type);
	return a->symbol != b->symbol ? COMPARE(a->symbol, b->symbol)
				      : COMPARE((int64_t)a->addend, (int64_t)b->addend);
}

/*
 * The kernel brings the branches to the front, working from both ends, and sorts them. It leaves
 * out the relocation at which the ends meet, which can cost an entry.
 */
static void sort_for_plt(struct relocation_cursor *cursor)
{
	struct relocation *front = cursor->list.items, *back = ARRAY_LAST(&cursor->list);

	while (front < back) {
		struct relocation first = *front;

		if (relocation_may_use_plt(cursor, front)) {
			front++;
		} else if (relocation_may_use_plt(cursor, back)) {
			*front = *back;
			*back = first;
		} else {
			back--;
		}
	}
	qsort(cursor->list.items, (size_t)(front - cursor->list.items), sizeof(*front),
	      compare_targets);
}

void relocations_read(struct relocation_cursor *cursor)
{
	Elf_Data *data = elf_getdata(code_file_fetch_section(cursor->file, cursor->own), NULL);
	struct relocation relocation;

	cursor->list.count = 0;
	for (int i = 0; i < INT_MAX && read_relocation(cursor, data, i, &relocation); i++)
		cursor->failed |= !ARRAY_PUSH(&cursor->list, relocation);
	if (cursor->list.count && cursor->header.sh_flags & SHF_EXECINSTR)
		sort_for_plt(cursor);
}

static enum module_part part_of(const struct code_file *file, const GElf_Shdr *header)
{
	if (!(header->sh_flags & SHF_ALLOC))
		return PART_NOT_LOADED;
	if (!(header->sh_flags & SHF_EXECINSTR))
		return PART_DATA;
	return strncmp(code_file_section_name(file, header), ".init", strlen(".init"))
		       ? PART_CORE_CODE
		       : PART_INIT_CODE;
}

/* An entry for each target that the code may not reach by itself, and a spare one. */
static enum tw_status count_plt_entries(const struct code_file *file, uint64_t *count)
{
	struct relocation_cursor cursor = relocations_of(file);

	for (*count = 1; relocations_next(&cursor);) {
		if (part_of(file, &cursor.header) != PART_CORE_CODE)
			continue;
		relocations_read(&cursor);
		ARRAY_FOR(relocation, &cursor.list)
			*count += relocation_may_use_plt(&cursor, relocation) &&
				  (relocation->addend || relocation == cursor.list.items ||
				   compare_targets(relocation, relocation - 1));
	}
	return cursor.failed ? TW_ENOMEM : TW_OK;
}

/* The file has one byte in place of each table that the kernel makes. */
static void make_table(const struct code_file *file, const char *name, uint64_t entries,
		       uint64_t alignment)
{
	GElf_Shdr header;
	Elf_Scn *section = code_file_section(file, name, &header);

	if (!section)
		return;
	header.sh_type = SHT_NOBITS;
	header.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
	header.sh_size = entries * PLT_ENTRY_SIZE;
	header.sh_addralign = alignment;
	gelf_update_shdr(section, &header);
}

/* Lays the sections of a part out from an address, in the file's order. Returns their size. */
static uint64_t place_part(const struct code_file *file, enum module_part part, uint64_t start)
{
	uint64_t size = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || part_of(file, &header) != part)
			continue;
		size += -size % MAX(header.sh_addralign, 1);
		header.sh_addr = part == PART_NOT_LOADED ? 0 : start + size;
		size += header.sh_size;
		gelf_update_shdr(section, &header);
	}
	return size;
}

enum tw_status module_lay_out(struct code_file *file)
{
	struct module_layout *layout = &file->module;
	uint64_t entries, end;
	GElf_Shdr text;

	if (file->header.e_machine == EM_AARCH64) {
		TRY(count_plt_entries(file, &entries));
		make_table(file, ".plt", entries, PLT_ALIGNMENT);
		make_table(file, ".text.ftrace_trampoline", FTRACE_PLT_ENTRIES, sizeof(uint32_t));
	}
	layout->size = place_part(file, PART_CORE_CODE, 0);
	/* ELF32 has no room for an address that wraps, and 32-bit kernels put .text first. */
	if (gelf_getclass(file->elf) == ELFCLASS64 && code_file_section(file, ".text", &text))
		layout->start = -text.sh_addr;
	end = layout->start;
	for (enum module_part part = PART_CORE_CODE; part <= PART_NOT_LOADED; part++) {
		end += place_part(file, part, end);
		end += PART_DISTANCE - end % PART_DISTANCE;
	}
	return TW_OK;
}

static size_t size_of_address(const struct code_file *file, uint32_t type)
{
	if (file->header.e_machine == EM_ARM)
		return type == R_ARM_ABS32 ? sizeof(uint32_t) : 0;
	if (type == R_AARCH64_ABS32)
		return sizeof(uint32_t);
	return type == R_AARCH64_ABS64 ? sizeof(uint64_t) : 0;
}

static void store_addresses(const struct relocation_cursor *cursor, const Elf_Data *data)
{
	ARRAY_FOR(relocation, &cursor->list) {
		size_t size = size_of_address(cursor->file, relocation->type);
		uint64_t addend = relocation->addend;

		if (!size || add_saturating(relocation->offset, size) > data->d_size)
			continue;

		uint8_t *place = (uint8_t *)data->d_buf + relocation->offset;

		if (!cursor->has_addends)
			addend = load_le32(place);
		store_le(place, relocation->address + addend, size);
	}
}

enum tw_status module_relocate_dwarf(Elf *elf)
{
	struct code_file file = { .elf = elf };

	elf_rawfile(elf, &file.size);
	gelf_getehdr(elf, &file.header);
	TRY(module_lay_out(&file));

	struct relocation_cursor cursor = relocations_of(&file);

	while (relocations_next(&cursor)) {
		if (cursor.header.sh_flags & SHF_ALLOC)
			continue;
		if (cursor.header.sh_flags & SHF_COMPRESSED)
			elf_compress(cursor.target, 0, 0);

		const Elf_Data *data = elf_getdata(cursor.target, NULL);

		relocations_read(&cursor);
		if (data && data->d_buf)
			store_addresses(&cursor, data);
	}
	return cursor.failed ? TW_ENOMEM : TW_OK;
}
