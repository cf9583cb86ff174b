#include "disasm/symbols.h"

#include "base/sort.h"
#include "base/table.h"

#include <limits.h>
#include <stdio.h>

enum {
	/* How many functions inside another can come before an address of the outer one. */
	MAX_NESTED = 16,
	/* A stub's name is cut here, so that stubs cannot multiply one huge name. */
	MAX_STUB_NAME = 4096,
	/* Aliases are ordered by so much of their names, for the same reason. */
	MAX_COMPARED_NAME = 4096,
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

struct candidate {
	struct tw_symbol symbol;
	uint64_t section_end;
	unsigned merit; /* among aliases, the highest is shown */
};

struct candidates {
	struct candidate *items;
	size_t count;
	size_t capacity;
};

struct symbol_table symbol_table_of(const struct code_file *file, uint32_t type)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(code_file_section_of_type(file, type, &header), NULL);

	return data ? (struct symbol_table){ file->elf, data, header.sh_link }
		    : (struct symbol_table){ 0 };
}

const char *symbol_table_get(const struct symbol_table *table, size_t index, GElf_Sym *symbol)
{
	const char *name;

	if (index > INT_MAX || !gelf_getsym(table->data, (int)index, symbol))
		return NULL;
	name = elf_strptr(table->elf, table->names, symbol->st_name);
	return name ? name : "";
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

static bool names_code(const struct symbol_table *table, const GElf_Sym *symbol, const char *name,
		       GElf_Shdr *section)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	/* $x, $d and the like mark kinds of content, and .L begins a compiler's labels. */
	bool is_label = type == STT_NOTYPE && name[0] != '$' && strncmp(name, ".L", 2) != 0;

	return *name && (type == STT_FUNC || type == STT_GNU_IFUNC || is_label) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < SHN_LORESERVE &&
	       gelf_getshdr(elf_getscn(table->elf, symbol->st_shndx), section) &&
	       (!is_label || section->sh_flags & SHF_EXECINSTR);
}

static bool add_functions(struct candidates *candidates, const struct code_file *file,
			  const struct symbol_table *table)
{
	GElf_Shdr section;
	size_t text = elf_ndxscn(code_file_section(file, ".text", &section));
	uint64_t thumb_bit = file->header.e_machine == EM_ARM;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(table, i, &symbol)); i++) {
		/* Every section of a module starts at 0, and only .text is loaded. */
		if (!names_code(table, &symbol, name, &section) ||
		    (file->header.e_type == ET_REL && symbol.st_shndx != text))
			continue;
		if (!ARRAY_PUSH(candidates,
				(struct candidate){
					{ name, symbol.st_value & ~thumb_bit, symbol.st_size },
					add_saturating(section.sh_addr, section.sh_size),
					merit_of(&symbol, name) }))
			return false;
	}
	return true;
}

/* Fills a table from the address of each slot of the GOT to the number of its dynamic symbol. */
static bool read_slots(const struct code_file *file, struct table *slots)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(code_file_section(file, ".rela.plt", &header), NULL);
	GElf_Rela relocation;

	for (int i = 0; i < INT_MAX && gelf_getrela(data, i, &relocation); i++) {
		uint64_t *symbol = table_put(slots, relocation.r_offset, 0);

		if (!symbol)
			return false;
		*symbol = GELF_R_SYM(relocation.r_info);
	}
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

static bool add_stub(struct symbols *symbols, struct candidates *candidates, const char *callee,
		     struct candidate stub)
{
	char *name;

	if (!ARRAY_RESERVE(&symbols->stub_names, 1) ||
	    asprintf(&name, "%.*s@plt", MAX_STUB_NAME, callee) < 0)
		return false;
	symbols->stub_names.items[symbols->stub_names.count++] = name;
	stub.symbol.name = name;
	return ARRAY_PUSH(candidates, stub);
}

/* Stubs differ in size with BTI and pointer authentication, so each is found by its code. */
static bool add_stubs(struct symbols *symbols, struct candidates *candidates,
		      const struct code_file *file)
{
	struct symbol_table dynamic = symbol_table_of(file, SHT_DYNSYM);
	GElf_Shdr plt;
	Elf_Data *data = elf_rawdata(code_file_section(file, ".plt", &plt), NULL);
	struct table slots = { 0 };
	bool ok;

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
		ok = add_stub(symbols, candidates, *callee ? callee : "ifunc",
			      (struct candidate){ .symbol.address = address,
						  .section_end = plt.sh_addr + plt.sh_size });
	}
	table_free(&slots);
	return ok;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	if (a->symbol.address != b->symbol.address)
		return COMPARE(a->symbol.address, b->symbol.address);
	if (a->merit != b->merit)
		return COMPARE(b->merit, a->merit);
	return strncmp(a->symbol.name, b->symbol.name, MAX_COMPARED_NAME);
}

/* Keeps the best name at each address. One with no size runs to the next, if it is in no other. */
static bool choose(struct symbols *symbols, struct candidates *candidates)
{
	struct tw_symbol *last = NULL;
	uint64_t covered_to = 0;
	bool last_is_open = false;

	if (!ARRAY_RESERVE(&symbols->functions, candidates->count))
		return false;
	ARRAY_SORT(candidates, compare_candidates);
	ARRAY_FOR(candidate, candidates) {
		struct tw_symbol symbol = candidate->symbol;

		if ((last && last->address == symbol.address) ||
		    (!symbol.size &&
		     (symbol.address < covered_to || symbol.address >= candidate->section_end)))
			continue;
		if (last_is_open)
			last->size = MIN(last->size, symbol.address - last->address);
		covered_to = MAX(covered_to, add_saturating(symbol.address, symbol.size));
		last_is_open = !symbol.size;
		if (last_is_open)
			symbol.size = candidate->section_end - symbol.address;
		last = &symbols->functions.items[symbols->functions.count++];
		*last = symbol;
	}
	return true;
}

bool symbols_read(struct symbols *symbols, const struct code_file *file,
		  const struct symbol_table *table)
{
	struct candidates candidates = { 0 };
	bool ok = add_functions(&candidates, file, table) &&
		  add_stubs(symbols, &candidates, file) && choose(symbols, &candidates);

	ARRAY_FREE(&candidates);
	return ok;
}

const struct tw_symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	size_t low;

	PARTITION_POINT(low, symbols->functions.count,
			symbols->functions.items[low].address <= address);
	for (size_t back = 1; back <= MIN(low, MAX_NESTED + 1); back++) {
		const struct tw_symbol *symbol = &symbols->functions.items[low - back];

		if (address - symbol->address < symbol->size)
			return symbol;
	}
	return NULL;
}

void symbols_free(struct symbols *symbols)
{
	ARRAY_FOR(name, &symbols->stub_names)
		free(*name);
	ARRAY_FREE(&symbols->stub_names);
	ARRAY_FREE(&symbols->functions);
}
