#include "image/symbols/elf_symbols.h"

#include "base/table.h"

#include <limits.h>
#include <stdio.h>

enum {
	/* A stub's name is cut here, so that stubs cannot multiply one huge name. */
	MAX_STUB_NAME = 4096,
	A64_SIZE = 4,
};

/* The instructions by which an AArch64 PLT stub loads its slot of the GOT. */
#define BTI_C	     0xd503245f
#define ADRP_X16     0x90000010
#define ADRP_IMMLO   GENMASK(30, 29)
#define ADRP_IMMHI   GENMASK(23, 5)
#define ADRP_IN_PAGE GENMASK(11, 0)
#define LDR_X17_X16  0xf9400211
#define LDR_IMM12    GENMASK(21, 10)

static Elf_Scn *extended_indexes_of(const struct code_file *file, Elf_Scn *table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB_SHNDX &&
		    header.sh_link == elf_ndxscn(table))
			return code_file_fetch_section(file, section);
	return NULL;
}

struct symbol_table symbol_table_of(const struct code_file *file, uint32_t type)
{
	GElf_Shdr header;
	Elf_Scn *table = code_file_section_of_type(file, type, &header);
	Elf_Data *data = elf_getdata(code_file_fetch_section(file, table), NULL);

	if (!data || !code_file_fetch_section(file, elf_getscn(file->elf, header.sh_link)))
		return (struct symbol_table){ 0 };
	return (struct symbol_table){ file->elf, data,
				      elf_getdata(extended_indexes_of(file, table), NULL),
				      header.sh_link };
}

const char *symbol_table_get(const struct symbol_table *table, size_t index, GElf_Sym *symbol)
{
	const char *name;

	if (index > INT_MAX || !gelf_getsym(table->data, (int)index, symbol))
		return NULL;
	name = elf_strptr(table->elf, table->names, symbol->st_name);
	return name ? name : "";
}

Elf_Scn *symbol_table_section(const struct symbol_table *table, size_t index, GElf_Shdr *header)
{
	Elf32_Word number = SHN_UNDEF;
	Elf_Scn *section;
	GElf_Sym symbol;

	if (index > INT_MAX ||
	    !gelf_getsymshndx(table->data, table->sections, (int)index, &symbol, &number))
		return NULL;
	if (symbol.st_shndx != SHN_XINDEX)
		number = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : SHN_UNDEF;
	section = number == SHN_UNDEF ? NULL : elf_getscn(table->elf, number);
	return gelf_getshdr(section, header) ? section : NULL;
}

bool parse_mark(const char *name, struct content_mark *mark)
{
	if (name[0] != '$' || !name[1] || !strchr("atxd", name[1]) || (name[2] && name[2] != '.'))
		return false;
	mark->is_data = name[1] == 'd';
	mark->isa = name[1] == 't' ? TW_ISA_T32 : TW_ISA_A32;
	if (name[1] == 'x')
		mark->isa = TW_ISA_A64;
	return true;
}

/* Of marks at one address, the last counts. That is code, because the data there is empty. */
static int compare_marks(const void *left, const void *right)
{
	const struct content_mark *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->is_data != b->is_data ? COMPARE(b->is_data, a->is_data) : COMPARE(a->isa, b->isa);
}

bool marks_read(struct content_marks *marks, const struct code_file *file)
{
	struct symbol_table table = symbol_table_of(file, SHT_SYMTAB);
	GElf_Shdr section;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(&table, i, &symbol)); i++) {
		struct content_mark mark;

		if (!parse_mark(name, &mark) || !symbol_table_section(&table, i, &section) ||
		    !(section.sh_flags & SHF_EXECINSTR))
			continue;
		mark.address = symbol_address(file, &symbol, &section);
		if (!ARRAY_PUSH(marks, mark))
			return false;
	}
	ARRAY_SORT(marks, compare_marks);
	return true;
}

/* A size comes first, then a type, then the name that programmers write: malloc, not __malloc. */
static unsigned merit_of(const GElf_Sym *symbol, const char *name)
{
	unsigned merit = symbol->st_size > 0;

	merit = merit * 2 + (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE);
	merit = merit * 2 + (GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
	merit = merit * 2 + (name[0] != '_');
	merit = merit * 2 + (name[0] != '_' || name[1] != '_');
	return merit * 2 + (GELF_ST_BIND(symbol->st_info) != STB_WEAK);
}

static bool names_code(const GElf_Sym *symbol, const char *name, const GElf_Shdr *section)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	/* $x, $d and the like mark kinds of content, and .L begins a compiler's labels. */
	bool is_label = type == STT_NOTYPE && name[0] != '$' && strncmp(name, ".L", 2) != 0;

	return *name && (type == STT_FUNC || type == STT_GNU_IFUNC || is_label) &&
	       (!is_label || section->sh_flags & SHF_EXECINSTR);
}

bool symbols_offer_table(struct symbols *symbols, const struct code_file *file,
			 const struct symbol_table *table)
{
	GElf_Shdr section;
	uint64_t thumb_bit = file->header.e_machine == EM_ARM;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(table, i, &symbol)); i++) {
		if (!symbol_table_section(table, i, &section) ||
		    !names_code(&symbol, name, &section))
			continue;
		if (!ARRAY_PUSH(
			    &symbols->candidates,
			    (struct symbol_candidate){
				    { name, symbol_address(file, &symbol, &section) & ~thumb_bit,
				      symbol.st_size },
				    add_saturating(section.sh_addr, section.sh_size),
				    merit_of(&symbol, name) }))
			return false;
	}
	return true;
}

static bool add_slots(Elf_Data *relocations, struct table *slots)
{
	GElf_Rela relocation;

	for (int i = 0; i < INT_MAX && gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);

		if ((type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_IRELATIVE) &&
		    !table_set(slots, relocation.r_offset, 0, GELF_R_SYM(relocation.r_info)))
			return false;
	}
	return true;
}

/*
 * Fills a table from the address of each slot of the GOT to the number of its dynamic symbol. A
 * section of relocations may have any name; that of the slots is the loaded one with a target.
 */
static bool read_slots(const struct code_file *file, struct table *slots)
{
	uint64_t room = file->size;
	GElf_Shdr header;
	Elf_Scn *usual = code_file_section(file, ".rela.plt", &header);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (section == usual || (header.sh_flags & SHF_ALLOC && header.sh_info)) &&
		    take_room(&room, header.sh_size) &&
		    !add_slots(elf_getdata(code_file_fetch_section(file, section), NULL), slots))
			return false;
	return true;
}

/* The slot that the two instructions at an address load, or 0 if they are no stub's. */
static uint64_t slot_loaded(const uint8_t *code, uint64_t address)
{
	uint32_t adrp = load_le32(code);
	uint32_t ldr = load_le32(code + A64_SIZE);
	uint64_t pages = FIELD_GET(ADRP_IMMHI, adrp) << 2 | FIELD_GET(ADRP_IMMLO, adrp);

	if ((adrp & ~(ADRP_IMMHI | ADRP_IMMLO)) != ADRP_X16 || (ldr & ~LDR_IMM12) != LDR_X17_X16)
		return 0;
	return (address & ~ADRP_IN_PAGE) + (uint64_t)sign_extend(pages, 21) * (ADRP_IN_PAGE + 1) +
	       FIELD_GET(LDR_IMM12, ldr) * sizeof(uint64_t);
}

static bool add_stub(struct symbols *symbols, const char *callee, struct symbol_candidate stub)
{
	char *name;

	if (!ARRAY_RESERVE(&symbols->made_names, 1) ||
	    asprintf(&name, "%.*s@plt", MAX_STUB_NAME, callee) < 0)
		return false;
	symbols->made_names.items[symbols->made_names.count++] = name;
	stub.symbol.name = name;
	return ARRAY_PUSH(&symbols->candidates, stub);
}

/* Stubs differ in size with BTI and pointer authentication, so each is found by its code. */
bool symbols_offer_stubs(struct symbols *symbols, const struct code_file *file)
{
	struct symbol_table dynamic = symbol_table_of(file, SHT_DYNSYM);
	GElf_Shdr plt;
	Elf_Data *data = elf_rawdata(
		code_file_fetch_section(file, code_file_section(file, ".plt", &plt)), NULL);
	struct table slots = { 0 };
	bool ok;

	/* Which entry of a module's leads where differs from boot to boot. */
	if (file->module.plt)
		return ARRAY_PUSH(&symbols->candidates,
				  (struct symbol_candidate){ { ".plt", plt.sh_addr, plt.sh_size },
							     plt.sh_addr + plt.sh_size,
							     0 });
	if (file->header.e_machine != EM_AARCH64 || !data || !data->d_buf)
		return true;
	ok = read_slots(file, &slots);
	for (size_t at = 0; ok && at + 2 * (size_t)A64_SIZE <= data->d_size; at += A64_SIZE) {
		const uint8_t *code = (const uint8_t *)data->d_buf + at;
		uint64_t address = plt.sh_addr + at;
		const uint64_t *number = table_find(&slots, slot_loaded(code, address), 0);
		GElf_Sym symbol;
		const char *callee = number ? symbol_table_get(&dynamic, *number, &symbol) : NULL;

		if (!callee)
			continue;
		if (at && load_le32(code - A64_SIZE) == BTI_C)
			address -= A64_SIZE;
		/* The slot of an indirect function has no symbol. */
		ok = add_stub(
			symbols, *callee ? callee : "ifunc",
			(struct symbol_candidate){ .symbol.address = address,
						   .section_end = plt.sh_addr + plt.sh_size });
	}
	table_free(&slots);
	return ok;
}
