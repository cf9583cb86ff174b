/* The tables are Linux's struct alt_instr, struct jump_entry, and what ftrace_init() reads. */
#include "image/kernel/sites.h"

#include "base/sort.h"

#include <limits.h>

#define A64_NOP	    0xd503201f
#define A64_ISB	    0xd5033fdf
#define A64_BTI_C   0xd503245f
#define A64_B	    0x14000000
#define A64_BL	    0x94000000
#define A64_OPCODE  GENMASK(31, 26)
#define CAPABILITY  GENMASK(14, 0)
#define KEY_FLAGS   GENMASK(1, 0)
#define KEY_INVERTS BIT(0)

enum {
	WORD = 4,
	ALT_ORIGINAL = 0,
	ALT_REPLACEMENT = 4,
	ALT_CAPABILITY = 8,
	ALT_ORIGINAL_SIZE = 10,
	ALT_REPLACEMENT_SIZE = 11,
	JUMP_CODE = 0,
	JUMP_TARGET = 4,
	JUMP_KEY = 8,
	CALL_OPS_SIZE = 8, /* from Linux 6.3 on, room for a pointer lies before each function */
};

struct site_reading {
	struct patch_sites *sites;
	const struct kernel_exports *exports;
	struct table conditions; /* to 1 + an index into those of the sites */
	bool failed;
	/* Of the part, and the table of it, that is being read. Addresses are its ELF ones. */
	const struct kernel_part *part;
	const uint8_t *table;
	uint64_t address;
	uint64_t size;
	struct table relocated; /* an offset in the table to the address that it refers to */
};

/* UNKNOWN_FORM if the part has no such code. */
static uint32_t word_at(const struct site_reading *reading, uint64_t address)
{
	const struct segment *segment = binary_segment(reading->part->binary, address);

	if (!segment || !segment->executable || segment->size - (address - segment->address) < WORD)
		return UNKNOWN_FORM;
	return load_le32(segment->bytes + (address - segment->address));
}

/* A field that is relative to its own place, as all are but ftrace's. */
static uint64_t address_in(const struct site_reading *reading, uint64_t offset, size_t size)
{
	const uint64_t *relocated = table_find(&reading->relocated, offset, 0);
	const uint8_t *field = reading->table + offset;

	if (relocated)
		return *relocated;
	return reading->address + offset +
	       (size == WORD ? (uint64_t)sign_extend(load_le32(field), 32) : load_le64(field));
}

struct condition_name {
	enum condition_kind kind;
	uint64_t address; /* at run time: of a key, a site, or a function that patches; or 0 */
	uint16_t capability;
};

static void add_site(struct site_reading *reading, uint64_t address, struct condition_name name,
		     uint32_t if_false, uint32_t if_true)
{
	const struct code_file *file = binary_code_file(reading->part->binary);
	struct patch_sites *sites = reading->sites;

	if (address % WORD ||
	    (file->header.e_type == ET_REL && !module_keeps(&file->module, address)))
		return;

	size_t number = TABLE_NUMBER(&reading->conditions, name.address,
				     (uint64_t)name.capability << 8 | name.kind, &sites->conditions,
				     (uint8_t)name.kind);

	reading->failed |=
		!number ||
		!ARRAY_PUSH(&sites->all,
			    (struct patch_site){ address + reading->part->shift,
						 { if_false, if_true },
						 (uint32_t)number - 1,
						 (uint32_t)(reading->part - sites->parts.items),
						 false });
}

/* A function makes the replacement if the entry has none. Of waypoints, those only make NOPs. */
static void read_alternative(struct site_reading *reading, uint64_t at)
{
	const uint8_t *entry = reading->table + at;
	const uint64_t original = address_in(reading, at + ALT_ORIGINAL, WORD);
	const uint64_t replacement = address_in(reading, at + ALT_REPLACEMENT, WORD);
	const uint8_t size = entry[ALT_REPLACEMENT_SIZE];
	const struct condition_name name = { CONDITION_CAPABILITY,
					     size ? 0 : replacement + reading->part->shift,
					     load_le16(entry + ALT_CAPABILITY) & CAPABILITY };

	for (uint64_t into = 0; into < entry[ALT_ORIGINAL_SIZE]; into += WORD) {
		uint32_t old = word_at(reading, original + into), new = old;

		if (size)
			new = word_at(reading, replacement + into);
		else if (old == A64_ISB || (old & A64_OPCODE) == A64_B)
			new = A64_NOP;
		if (size && a64_branch_target(new, replacement + into) - replacement > size)
			new = a64_with_target(new, original + into,
					      a64_branch_target(new, replacement + into));
		if (old != new &&old != UNKNOWN_FORM)
			add_site(reading, original + into, name, old, new);
	}
}

static void read_jump(struct site_reading *reading, uint64_t at)
{
	const uint64_t code = address_in(reading, at + JUMP_CODE, WORD);
	const uint64_t key = address_in(reading, at + JUMP_KEY, sizeof(key));
	const uint32_t jump =
		a64_with_target(A64_B, code, address_in(reading, at + JUMP_TARGET, WORD));
	const struct condition_name name = { CONDITION_STATIC_KEY,
					     (key & ~KEY_FLAGS) + reading->part->shift, 0 };

	if (word_at(reading, code) == A64_NOP || word_at(reading, code) == jump)
		add_site(reading, code, name, key & KEY_INVERTS ? jump : A64_NOP,
			 key & KEY_INVERTS ? A64_NOP : jump);
}

static void add_ftrace_site(struct site_reading *reading, uint64_t address, uint32_t if_false)
{
	add_site(reading, address,
		 (struct condition_name){ CONDITION_FTRACE, address + reading->part->shift, 0 },
		 if_false, UNKNOWN_FORM);
}

/* The second of a function's two NOPs becomes the call. Older compilers put one to _mcount. */
static void read_ftrace_entry(struct site_reading *reading, uint64_t at)
{
	const uint64_t *relocated = table_find(&reading->relocated, at, 0);
	uint64_t entry = relocated ? *relocated : load_le64(reading->table + at);

	if ((word_at(reading, entry) & A64_OPCODE) == A64_BL) {
		add_ftrace_site(reading, entry, A64_NOP);
		return;
	}

	const struct tw_symbol *function =
		tw_binary_symbol(reading->part->binary, entry + CALL_OPS_SIZE);

	if (function && function->address == entry + CALL_OPS_SIZE)
		entry += CALL_OPS_SIZE;
	if (word_at(reading, entry) == A64_BTI_C)
		entry += WORD;
	if (word_at(reading, entry + WORD) == A64_NOP)
		add_ftrace_site(reading, entry + WORD, A64_NOP);
}

/* A symbol that nothing defines still needs an address of its own, to name a condition. */
static void relocate_module_table(struct site_reading *reading, const struct code_file *file,
				  Elf_Scn *table)
{
	struct relocation_cursor cursor = relocations_of(file);
	uint64_t target;

	while (relocations_next(&cursor)) {
		if (cursor.target != table)
			continue;
		relocations_read(&cursor);
		ARRAY_FOR(relocation, &cursor.list) {
			if (!relocation_target(relocation, reading->exports, reading->part->shift,
					       &target))
				target = (string_key(relocation->name).a & ~KEY_FLAGS) -
					 reading->part->shift;
			reading->failed |= !table_set(&reading->relocated, relocation->offset, 0,
						      target + relocation->addend);
		}
	}
	reading->failed |= cursor.failed;
}

/* A kernel that KASLR can move may have its absolute addresses only in its relocations. */
static void relocate_kernel_table(struct site_reading *reading, const struct code_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(
		code_file_fetch_section(file, code_file_section(file, ".rela.dyn", &header)), NULL);
	GElf_Rela relocation;

	for (int i = 0; i < INT_MAX && gelf_getrela(data, i, &relocation); i++)
		if (relocation.r_offset - reading->address < reading->size)
			reading->failed |= !table_set(&reading->relocated,
						      relocation.r_offset - reading->address, 0,
						      (uint64_t)relocation.r_addend);
}

/* A module has a section for each. vmlinux has two symbols in a larger one. */
static const struct site_table {
	const char *section;
	const char *start;
	const char *end;
	uint8_t entry_size;
	void (*read)(struct site_reading *reading, uint64_t at);
} site_tables[] = {
	{ ".altinstructions", "__alt_instructions", "__alt_instructions_end", 12,
	  read_alternative },
	{ "__jump_table", "__start___jump_table", "__stop___jump_table", 16, read_jump },
	{ "__patchable_function_entries", "__start_mcount_loc", "__stop_mcount_loc", 8,
	  read_ftrace_entry },
	{ "__mcount_loc", NULL, NULL, 8, read_ftrace_entry },
};

static void read_table(struct site_reading *reading, const struct site_table *kind,
		       Elf_Scn *section, uint64_t offset)
{
	const struct code_file *file = binary_code_file(reading->part->binary);

	if (add_saturating(offset, reading->size) > file->size ||
	    !code_file_fetch(file, offset, reading->size))
		return;
	reading->table = file->bytes + offset;
	if (file->header.e_type == ET_REL)
		relocate_module_table(reading, file, section);
	else if (kind->read == read_ftrace_entry)
		relocate_kernel_table(reading, file);
	for (uint64_t at = 0; at + kind->entry_size <= reading->size && !reading->failed;
	     at += kind->entry_size)
		kind->read(reading, at);
	table_free(&reading->relocated);
}

static void find_table(struct site_reading *reading, const struct site_table *kind)
{
	const struct tw_binary *binary = reading->part->binary;
	const struct code_file *file = binary_code_file(binary);
	const struct segment *segment;
	GElf_Shdr header;
	Elf_Scn *section = code_file_section(file, kind->section, &header);
	uint64_t end;

	if (section && header.sh_type == SHT_PROGBITS) {
		reading->address = header.sh_addr;
		reading->size = header.sh_size;
		read_table(reading, kind, section, header.sh_offset);
	} else if (kind->start && file->header.e_type != ET_REL &&
		   binary_symbol_value(binary, kind->start, &reading->address) &&
		   binary_symbol_value(binary, kind->end, &end) &&
		   (segment = binary_segment(binary, reading->address))) {
		reading->size = end - reading->address;
		read_table(reading, kind, NULL,
			   segment->offset + (reading->address - segment->address));
	}
}

static void read_part(struct site_reading *reading)
{
	/* ftrace's own code has these calls of the tracer that is in use. */
	static const char *const calls[] = { "ftrace_call", "ftrace_graph_call" };
	const struct tw_binary *binary = reading->part->binary;
	const GElf_Ehdr *header = &binary_code_file(binary)->header;
	uint64_t address;

	if (header->e_machine != EM_AARCH64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(site_tables); i++)
		find_table(reading, &site_tables[i]);
	for (size_t i = 0; header->e_type != ET_REL && i < ARRAY_SIZE(calls); i++)
		if (binary_symbol_value(binary, calls[i], &address))
			add_ftrace_site(reading, address, UNKNOWN_FORM);
}

struct patch_sites *patch_sites_read(const struct kernel_part *parts, size_t count,
				     const struct kernel_exports *exports)
{
	struct patch_sites *sites = malloc(sizeof(*sites));
	struct site_reading reading = { .sites = sites, .exports = exports };

	if (!sites)
		return NULL;
	*sites = (struct patch_sites){ .lock = PTHREAD_MUTEX_INITIALIZER };
	for (size_t i = 0; i < count; i++)
		reading.failed |= !ARRAY_PUSH(&sites->parts, parts[i]);
	for (size_t i = 0; i < count && !reading.failed; i++) {
		reading.part = &sites->parts.items[i];
		read_part(&reading);
	}
	table_free(&reading.conditions);
	if (!reading.failed &&
	    sort_by_first_word(sites->all.items, sites->all.count, sizeof(struct patch_site), NULL))
		return sites;
	patch_sites_free(sites);
	return NULL;
}

void patch_sites_free(struct patch_sites *sites)
{
	if (!sites)
		return;
	ARRAY_FREE(&sites->all);
	ARRAY_FREE(&sites->conditions);
	ARRAY_FREE(&sites->parts);
	pthread_mutex_destroy(&sites->lock);
	free(sites);
}
