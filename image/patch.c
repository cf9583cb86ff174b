/* The rules are those of "ELF for the Arm Architecture" and of its 64-bit counterpart. */
#include "image/patch.h"

#include "base/reader.h"
#include "image/symbols/elf_symbols.h"

#include <limits.h>

enum {
	WORD = 4,
	HALFWORD = 2,
};

#define A64_IMM26  GENMASK(25, 0)
#define A64_IMM19  GENMASK(23, 5)
#define A64_IMM14  GENMASK(18, 5)
#define A64_BR_X16 0xd61f0200
#define A32_IMM24  GENMASK(23, 0)
/* B.W and BL, with the first halfword in the low bits. */
#define T32_IMM10  GENMASK(9, 0)
#define T32_S	   BIT(10)
#define T32_IMM11  GENMASK(26, 16)
#define T32_J2	   BIT(27)
#define T32_J1	   BIT(29)
#define T32_FIELDS (T32_IMM10 | T32_S | T32_IMM11 | T32_J2 | T32_J1)
/* Their displacement. */
#define T32_TO_IMM11 GENMASK(11, 1)
#define T32_TO_IMM10 GENMASK(21, 12)
#define T32_TO_I2    BIT(22)
#define T32_TO_I1    BIT(23)
#define T32_TO_S     BIT(24)

/* A relocation of a branch. */
struct branch_kind {
	uint16_t machine;
	uint16_t type;
	uint8_t pc_ahead; /* of the branch's own address */
	uint8_t bits;	  /* of its signed displacement in bytes */
	uint64_t field;	  /* that holds the displacement */
};

static const struct branch_kind branch_kinds[] = {
	{ EM_AARCH64, R_AARCH64_CALL26, 0, 28, A64_IMM26 },
	{ EM_AARCH64, R_AARCH64_JUMP26, 0, 28, A64_IMM26 },
	{ EM_AARCH64, R_AARCH64_CONDBR19, 0, 21, A64_IMM19 },
	{ EM_AARCH64, R_AARCH64_TSTBR14, 0, 16, A64_IMM14 },
	{ EM_ARM, R_ARM_PC24, 8, 26, A32_IMM24 },
	{ EM_ARM, R_ARM_CALL, 8, 26, A32_IMM24 },
	{ EM_ARM, R_ARM_JUMP24, 8, 26, A32_IMM24 },
	{ EM_ARM, R_ARM_THM_PC22, 4, 25, T32_FIELDS }, /* now called R_ARM_THM_CALL */
	{ EM_ARM, R_ARM_THM_JUMP24, 4, 25, T32_FIELDS },
};

static const struct branch_kind *branch_kind_of(const struct code_file *file, uint64_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_kinds); i++)
		if (branch_kinds[i].machine == file->header.e_machine &&
		    branch_kinds[i].type == type)
			return &branch_kinds[i];
	return NULL;
}

static uint64_t displacement_of(const struct branch_kind *kind, uint64_t word)
{
	uint64_t sign = FIELD_GET(T32_S, word);
	uint64_t bits = FIELD_GET(kind->field, word) * WORD;

	if (kind->field == T32_FIELDS)
		bits = FIELD_PREP(T32_TO_S, sign) |
		       FIELD_PREP(T32_TO_I1, FIELD_GET(T32_J1, word) == sign) |
		       FIELD_PREP(T32_TO_I2, FIELD_GET(T32_J2, word) == sign) |
		       FIELD_PREP(T32_TO_IMM10, FIELD_GET(T32_IMM10, word)) |
		       FIELD_PREP(T32_TO_IMM11, FIELD_GET(T32_IMM11, word));
	return (uint64_t)sign_extend(bits, kind->bits);
}

static uint64_t encode_displacement(const struct branch_kind *kind, uint64_t displacement)
{
	uint64_t sign = FIELD_GET(T32_TO_S, displacement);

	if (kind->field != T32_FIELDS)
		return FIELD_PREP(kind->field, displacement / WORD);
	return FIELD_PREP(T32_S, sign) |
	       FIELD_PREP(T32_J1, FIELD_GET(T32_TO_I1, displacement) == sign) |
	       FIELD_PREP(T32_J2, FIELD_GET(T32_TO_I2, displacement) == sign) |
	       FIELD_PREP(T32_IMM10, FIELD_GET(T32_TO_IMM10, displacement)) |
	       FIELD_PREP(T32_IMM11, FIELD_GET(T32_TO_IMM11, displacement));
}

struct module {
	struct code_file *file;
	struct symbol_table symbols;
	Elf_Scn *text;
};

/*
 * Until it is linked, a branch leads to itself. One whose target is not in .text is led to the end
 * of .text, where there is no code; if that is out of its reach, it becomes an indirect branch.
 */
static void link_branch(const struct module *module, GElf_Rela relocation, bool has_addend)
{
	const struct branch_kind *kind =
		branch_kind_of(module->file, GELF_R_TYPE(relocation.r_info));
	const struct segment *text = &module->file->segments.items[0];
	size_t number = GELF_R_SYM(relocation.r_info);
	uint64_t displacement;
	GElf_Shdr section;
	GElf_Sym symbol;
	uint64_t word;
	uint8_t *code;

	if (!kind || add_saturating(relocation.r_offset, WORD) > text->size)
		return;
	code = module->file->bytes + text->offset + relocation.r_offset;
	word = load_le32(code);
	if (symbol_table_get(&module->symbols, number, &symbol) &&
	    symbol_table_section(&module->symbols, number, &section) == module->text)
		displacement = symbol.st_value + (has_addend ? (uint64_t)relocation.r_addend
							     : displacement_of(kind, word));
	else
		displacement = text->size + -text->size % WORD - kind->pc_ahead;
	displacement -= relocation.r_offset;
	if (kind->machine == EM_AARCH64 &&
	    (uint64_t)sign_extend(displacement, kind->bits) != displacement)
		store_le(code, A64_BR_X16, WORD);
	else
		store_le(code, (word & ~kind->field) | encode_displacement(kind, displacement),
			 WORD);
}

static void link_branches(const struct module *module, Elf_Scn *section, bool has_addends)
{
	Elf_Data *data = elf_getdata(code_file_fetch_section(module->file, section), NULL);
	GElf_Rela rela;
	GElf_Rel rel;

	for (int i = 0; has_addends && i < INT_MAX && gelf_getrela(data, i, &rela); i++)
		link_branch(module, rela, true);
	for (int i = 0; !has_addends && i < INT_MAX && gelf_getrel(data, i, &rel); i++)
		link_branch(module, (GElf_Rela){ rel.r_offset, rel.r_info, 0 }, false);
}

/* sh_info ties relocations to their section. They may have any name, and come in several parts. */
static void link_module(struct code_file *file)
{
	uint64_t room = file->size;
	GElf_Shdr header;
	struct module module = { file, symbol_table_of(file, SHT_SYMTAB),
				 code_file_section(file, ".text", &header) };

	for (Elf_Scn *section = NULL; module.text && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    header.sh_info == elf_ndxscn(module.text) && take_room(&room, header.sh_size))
			link_branches(&module, section, header.sh_type == SHT_RELA);
}

/* From this offset in the file on, instructions have this size; 0 where there are none. */
struct mark {
	uint64_t offset;
	unsigned size;
};

struct marks {
	struct mark *items;
	size_t count;
	size_t capacity;
};

static int compare_marks(const void *left, const void *right)
{
	const struct mark *a = left;
	const struct mark *b = right;

	return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->size, b->size);
}

static bool mark_by_symbols(const struct code_file *file, struct marks *marks)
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

		uint64_t offset = section.sh_offset + (symbol.st_value - section.sh_addr);
		unsigned size = mark.is_data ? 0 : mark.isa == TW_ISA_T32 ? HALFWORD : WORD;

		if (!ARRAY_PUSH(marks, (struct mark){ offset, size }) ||
		    !ARRAY_PUSH(marks, (struct mark){ section.sh_offset + section.sh_size, 0 }))
			return false;
	}
	return true;
}

/* A stripped file is taken to be all in the instruction set of its entry point. */
static bool mark_by_entry(const struct code_file *file, struct marks *marks)
{
	unsigned size = file->header.e_entry % 2 ? HALFWORD : WORD;
	/* A segment can hold the headers, which libelf may yet read. */
	uint64_t headers_end = file->header.e_phoff + file->header.e_phnum * sizeof(Elf32_Phdr);

	ARRAY_FOR(segment, &file->segments) {
		uint64_t start = segment->offset ? segment->offset : headers_end;

		if (segment->executable &&
		    (!ARRAY_PUSH(marks, (struct mark){ start, size }) ||
		     !ARRAY_PUSH(marks, (struct mark){ segment->offset + segment->size, 0 })))
			return false;
	}
	return true;
}

static void swap(uint8_t *bytes, size_t count, unsigned size)
{
	struct reader reader = { .data = bytes, .size = count, .big_endian = true };

	for (size_t at = 0; size && at + size <= count; at += size)
		store_le(bytes + at, reader_uint(&reader, size), size);
}

static enum tw_status swap_be32(struct code_file *file)
{
	struct marks marks = { 0 };
	bool ok = mark_by_symbols(file, &marks) && (marks.count || mark_by_entry(file, &marks));

	ARRAY_SORT(&marks, compare_marks);
	for (size_t i = 1; ok && i < marks.count && marks.items[i - 1].offset < file->size; i++) {
		const struct mark *mark = &marks.items[i - 1];

		swap(file->bytes + mark->offset,
		     MIN(marks.items[i].offset, file->size) - mark->offset, mark->size);
	}
	ARRAY_FREE(&marks);
	return ok ? TW_OK : TW_ENOMEM;
}

static bool is_be32(const GElf_Ehdr *header)
{
	return header->e_machine == EM_ARM && header->e_ident[EI_DATA] == ELFDATA2MSB &&
	       !(header->e_flags & EF_ARM_BE8);
}

bool needs_patching(const struct code_file *file)
{
	return file->elf && (is_be32(&file->header) || file->header.e_type == ET_REL);
}

enum tw_status patch_code(struct code_file *file)
{
	/* What is fetched later would not be patched. */
	ARRAY_FOR(segment, &file->segments)
		code_file_fetch(file, segment->offset, segment->size);
	if (is_be32(&file->header))
		TRY(swap_be32(file));
	if (file->header.e_type == ET_REL)
		link_module(file);
	return TW_OK;
}
