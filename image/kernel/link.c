/* The rules are those of "ELF for the Arm Architecture" and of its 64-bit counterpart. */
#include "image/kernel/link.h"

enum {
	WORD = 4
};

#define A64_IMM26      GENMASK(25, 0)
#define A64_IMM19      GENMASK(23, 5)
#define A64_IMM14      GENMASK(18, 5)
#define A64_BR_X16     0xd61f0200
#define A64_ADRP_X16   0x90000010
#define A64_ADRP_IMMLO GENMASK(30, 29)
#define A64_ADRP_IMMHI GENMASK(23, 5)
#define A64_ADD_X16    0x91000210
#define A64_ADD_IMM12  GENMASK(21, 10)
#define PAGE_NUMBER    GENMASK(63, 12)
#define A32_IMM24      GENMASK(23, 0)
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

static const struct branch_kind *branch_kind_of(uint16_t machine, uint64_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(branch_kinds); i++)
		if (branch_kinds[i].machine == machine && branch_kinds[i].type == type)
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

/* NULL unless it is a direct branch. */
static const struct branch_kind *a64_kind_of(uint32_t word)
{
	static const struct {
		uint32_t mask, opcode;
		uint16_t type;
	} forms[] = {
		{ 0x7c000000, 0x14000000, R_AARCH64_JUMP26 },	/* B, BL */
		{ 0xff000000, 0x54000000, R_AARCH64_CONDBR19 }, /* B.cond */
		{ 0x7e000000, 0x34000000, R_AARCH64_CONDBR19 }, /* CBZ, CBNZ */
		{ 0x7e000000, 0x36000000, R_AARCH64_TSTBR14 },	/* TBZ, TBNZ */
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if ((word & forms[i].mask) == forms[i].opcode)
			return branch_kind_of(EM_AARCH64, forms[i].type);
	return NULL;
}

uint64_t a64_branch_target(uint32_t word, uint64_t address)
{
	const struct branch_kind *kind = a64_kind_of(word);

	return address + (kind ? displacement_of(kind, word) : 0);
}

uint32_t a64_with_target(uint32_t word, uint64_t address, uint64_t target)
{
	const struct branch_kind *kind = a64_kind_of(word);

	return kind ? (uint32_t)((word & ~kind->field) |
				 encode_displacement(kind, target - address))
		    : word;
}

/* Fills a table with the string keys of the names that a part exports. False: no memory. */
static bool list_exports(const struct symbol_table *table, struct table *listed)
{
	static const char prefix[] = "__ksymtab_";
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(table, i, &symbol)); i++) {
		if (strncmp(name, prefix, strlen(prefix)) != 0)
			continue;

		struct string_key key = string_key(name + strlen(prefix));

		if (!table_put(listed, key.a, key.b))
			return false;
	}
	return true;
}

/*
 * Adds the listed globals, or all if none is listed. The first of a name stays. False: no memory.
 */
static bool offer_globals(struct kernel_exports *exports, const struct kernel_part *part,
			  const struct table *listed)
{
	const struct symbol_table *table = binary_symbol_table(part->binary);
	GElf_Shdr section;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(table, i, &symbol)); i++) {
		if (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ||
		    !symbol_table_section(table, i, &section))
			continue;

		struct string_key key = string_key(name);

		if (listed->entries.count && !table_find(listed, key.a, key.b))
			continue;

		uint64_t *address = table_put(&exports->addresses, key.a, key.b);

		if (!address)
			return false;
		if (!*address)
			*address = part->shift + symbol_address(binary_code_file(part->binary),
								&symbol, &section);
	}
	return true;
}

/* A file that lists no exports may have been stripped of the list. Its globals come last. */
enum tw_status exports_gather(struct kernel_exports *exports, const struct kernel_part *parts,
			      size_t count)
{
	bool ok = true;

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; ok && i < count; i++) {
			struct table listed = { 0 };

			ok = list_exports(binary_symbol_table(parts[i].binary), &listed);
			if (ok && (listed.entries.count == 0) == pass)
				ok = offer_globals(exports, &parts[i], &listed);
			table_free(&listed);
		}
	}
	return ok ? TW_OK : TW_ENOMEM;
}

bool relocation_target(const struct relocation *relocation, const struct kernel_exports *exports,
		       uint64_t shift, uint64_t *address)
{
	*address = relocation->address;
	if (relocation->section || !exports)
		return relocation->section;

	struct string_key key = string_key(relocation->name);
	const uint64_t *exported = table_find(&exports->addresses, key.a, key.b);

	if (exported)
		*address = *exported - shift;
	return exported;
}

/* Its addresses are the module's. */
struct linking {
	struct code_file *file;
	struct relocation_cursor cursor;
	const struct kernel_exports *exports; /* or NULL */
	uint64_t shift;
	uint64_t no_code;
	uint64_t plt;
	uint64_t plt_room; /* these two are in bytes */
	uint64_t plt_used;
	uint64_t last_target; /* of the PLT */
};

static void write_plt_entry(const struct linking *linking, uint64_t offset, uint64_t target)
{
	uint8_t *entry = linking->file->module.plt + offset;
	uint64_t pages = FIELD_GET(PAGE_NUMBER, linking->shift + target) -
			 FIELD_GET(PAGE_NUMBER, linking->shift + linking->plt + offset);

	store_le(entry,
		 A64_ADRP_X16 | FIELD_PREP(A64_ADRP_IMMLO, pages) |
			 FIELD_PREP(A64_ADRP_IMMHI, pages >> 2),
		 WORD);
	store_le(entry += WORD, A64_ADD_X16 | FIELD_PREP(A64_ADD_IMM12, linking->shift + target),
		 WORD);
	store_le(entry + WORD, A64_BR_X16, WORD);
}

/* Where a branch goes in place of a target that it cannot reach. */
static uint64_t far_branch(struct linking *linking, uint64_t place, uint64_t target)
{
	if (!linking->plt_room) {
		linking->cursor.failed |= !table_set(&linking->file->module.far_targets, place, 0,
						     target + linking->shift);
		return linking->no_code;
	}
	/* Branches come sorted by target, so only the newest entry can be used again. */
	if (!linking->plt_used || target != linking->last_target) {
		if (linking->plt_used == linking->plt_room)
			return linking->no_code;
		write_plt_entry(linking, linking->plt_used, target);
		linking->plt_used += PLT_ENTRY_SIZE;
		linking->last_target = target;
	}
	return linking->plt + linking->plt_used - PLT_ENTRY_SIZE;
}

static bool reaches(const struct branch_kind *kind, uint64_t displacement)
{
	return (uint64_t)sign_extend(displacement, kind->bits) == displacement;
}

/* Where the kernel put the code that it frees is not known. */
static bool find_target(const struct linking *linking, const struct relocation *relocation,
			uint64_t *target)
{
	const struct module_layout *layout = &linking->file->module;

	return relocation_target(relocation, linking->exports, linking->shift, target) &&
	       (relocation->section == linking->cursor.target ||
		(module_keeps(layout, linking->cursor.header.sh_addr) &&
		 (!relocation->section || module_keeps(layout, *target))));
}

/* A branch that cannot even reach the place without code becomes an indirect one. */
static void link_branch(struct linking *linking, const struct relocation *relocation, uint8_t *code)
{
	const struct branch_kind *kind =
		branch_kind_of(linking->file->header.e_machine, relocation->type);
	const uint64_t place = linking->cursor.header.sh_addr + relocation->offset;
	uint64_t word = load_le32(code), target;

	if (!kind || word == A64_BR_X16)
		return;
	if (find_target(linking, relocation, &target))
		target += linking->cursor.has_addends ? relocation->addend
						      : displacement_of(kind, word);
	else
		target = linking->no_code - kind->pc_ahead;
	if (!reaches(kind, target - place))
		target = relocation_may_use_plt(&linking->cursor, relocation)
				 ? far_branch(linking, place, target)
				 : linking->no_code - kind->pc_ahead;
	if (kind->machine == EM_AARCH64 && !reaches(kind, target - place))
		store_le(code, A64_BR_X16, WORD);
	else
		store_le(code, (word & ~kind->field) | encode_displacement(kind, target - place),
			 WORD);
}

static enum tw_status link_branches(struct code_file *file, const struct kernel_exports *exports,
				    uint64_t shift)
{
	const uint64_t end = file->module.start + file->module.size;
	struct linking linking = { file, relocations_of(file), exports, shift,
				   .no_code = end + -end % WORD };
	const GElf_Shdr *section = &linking.cursor.header;
	GElf_Shdr plt;

	/* Another module can begin at this one's end, but not in the spare entry of its PLT. */
	if (file->module.plt && code_file_section(file, ".plt", &plt)) {
		linking.plt = plt.sh_addr;
		linking.plt_room = plt.sh_size - PLT_ENTRY_SIZE;
		linking.no_code = plt.sh_addr + linking.plt_room;
	}
	while (relocations_next(&linking.cursor)) {
		if (!holds_code(section) || section->sh_offset >= file->size)
			continue;
		relocations_read(&linking.cursor);
		ARRAY_FOR(relocation, &linking.cursor.list)
			if (add_saturating(relocation->offset, WORD) <=
			    MIN(section->sh_size, file->size - section->sh_offset))
				link_branch(&linking, relocation,
					    file->bytes + section->sh_offset + relocation->offset);
	}
	return linking.cursor.failed ? TW_ENOMEM : TW_OK;
}

/* The file has no room for it. Until they are linked, its entries lead to the module's start. */
static enum tw_status add_plt(struct code_file *file)
{
	GElf_Shdr plt;

	if (file->header.e_machine != EM_AARCH64 || !code_file_section(file, ".plt", &plt) ||
	    plt.sh_size <= PLT_ENTRY_SIZE)
		return TW_OK;

	struct segment segment = { .address = plt.sh_addr,
				   .offset = file->size,
				   .size = plt.sh_size - PLT_ENTRY_SIZE,
				   .executable = true };

	segment.bytes = file->module.plt = malloc(segment.size);
	if (!segment.bytes || !ARRAY_PUSH(&file->segments, segment))
		return TW_ENOMEM;
	for (uint64_t at = 0; at < segment.size; at += PLT_ENTRY_SIZE)
		write_plt_entry(&(struct linking){ .file = file, .plt = plt.sh_addr }, at, 0);
	return TW_OK;
}

enum tw_status module_load(struct code_file *file)
{
	uint64_t room = file->size;
	GElf_Shdr header;

	TRY(module_lay_out(file));
	file->segments.count = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		/* What is fetched later would not be linked. */
		if (gelf_getshdr(section, &header) && holds_code(&header) &&
		    take_room(&room, header.sh_size) && code_file_fetch_section(file, section))
			TRY(code_file_add_segment(file,
						  (struct segment){ .address = header.sh_addr,
								    .offset = header.sh_offset,
								    .size = header.sh_size,
								    .executable = true }));
	}
	/* Only damage leaves none. It then keeps the one that it came with. */
	file->segments.count = MAX(file->segments.count, 1);
	TRY(add_plt(file));
	return link_branches(file, NULL, 0);
}

enum tw_status module_link(const struct kernel_part *module, const struct kernel_exports *exports)
{
	struct code_file *file = binary_code_file(module->binary);

	if (file->header.e_type != ET_REL || file->header.e_machine != EM_AARCH64)
		return TW_OK;
	return link_branches(file, exports, module->shift);
}
