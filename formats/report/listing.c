#include "formats/report/listing.h"

#include "base/sort.h"
#include "disasm/symbols.h"

enum {
	WORD_SIZE = 4
};

/* $a, $t, $x or $d, which a dot and more may follow. */
static bool parse_mark(const char *name, struct content_mark *mark)
{
	if (name[0] != '$' || !name[1] || !strchr("atxd", name[1]) || (name[2] && name[2] != '.'))
		return false;
	mark->is_data = name[1] == 'd';
	mark->isa = name[1] == 't' ? TW_ISA_T32 : TW_ISA_A32;
	if (name[1] == 'x')
		mark->isa = TW_ISA_A64;
	return true;
}

static enum tw_status add_marks(struct listing *listing, const struct code_file *file)
{
	struct symbol_table table = symbol_table_of(file, SHT_SYMTAB);
	GElf_Shdr section;
	GElf_Sym symbol;
	const char *name;

	for (size_t i = 0; (name = symbol_table_get(&table, i, &symbol)); i++) {
		struct content_mark mark = { .address = symbol.st_value };

		if (parse_mark(name, &mark) &&
		    gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section) &&
		    section.sh_flags & SHF_EXECINSTR && !ARRAY_PUSH(&listing->marks, mark))
			return TW_ENOMEM;
	}
	return TW_OK;
}

/* A file that is not linked has none that can be used: all its sections begin at 0. */
static enum tw_status read_marks(struct listing *listing, const char *path)
{
	struct code_file file = { 0 };
	enum tw_status status = path ? code_file_open(&file, path, NULL) : TW_EIO;

	if (status == TW_OK)
		status = code_file_parse_elf(&file, path, NULL);
	if (status == TW_OK && file.header.e_type != ET_REL)
		status = add_marks(listing, &file);
	code_file_close(&file);
	return status == TW_ENOMEM ? status : TW_OK;
}

/* Of marks at one address, the last counts. That is code, because the data there is empty. */
static int compare_marks(const void *left, const void *right)
{
	const struct content_mark *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->is_data != b->is_data ? COMPARE(b->is_data, a->is_data) : COMPARE(a->isa, b->isa);
}

enum tw_status listing_init(struct listing *listing, const struct tw_binary_counts *counts)
{
	const struct binary_image *image = binary_load(counts->binary);

	*listing = (struct listing){ 0 };
	TRY(executed_init(&listing->executed, counts));
	if (!image->is_elf)
		return TW_OK;
	TRY(read_marks(listing, image->file));
	if (!listing->marks.count)
		TRY(read_marks(listing, binary_debug_file(counts->binary)));
	ARRAY_SORT(&listing->marks, compare_marks);
	return TW_OK;
}

void listing_free(struct listing *listing)
{
	executed_free(&listing->executed);
	ARRAY_FREE(&listing->marks);
}

/* Without marks, code is taken to be like what ran in its function, or else nearby. */
static enum tw_isa guess_isa(const struct executed *executed, uint64_t address)
{
	const struct tw_symbol *function = tw_binary_symbol(executed->counts->binary, address);
	const struct counted_instruction *near =
		executed_from(executed, function ? function->address : address);

	if (!near && executed->instructions.count)
		near = ARRAY_LAST(&executed->instructions);
	return near ? near->isa : TW_ISA_A64;
}

/* Reads what did not run, in at most room bytes. */
static enum tw_status read_idle(const struct listing *listing, uint64_t address, uint64_t room,
				struct listing_item *item)
{
	const struct content_mark *marks = listing->marks.items;
	size_t next;

	PARTITION_POINT(next, listing->marks.count, marks[next].address <= address);
	if (next < listing->marks.count)
		room = MIN(room, marks[next].address - address);
	if (!next || !marks[next - 1].is_data) {
		enum tw_isa isa =
			next ? marks[next - 1].isa : guess_isa(&listing->executed, address);

		TRY(executed_decode(&listing->executed, isa, address, &item->instruction));
		if (item->instruction.size && item->instruction.size <= room)
			return TW_OK;
	}
	room = MIN(room, WORD_SIZE - address % WORD_SIZE);
	item->is_data = true;
	item->instruction = (struct counted_instruction){ .address = address,
							  .size = room == 3 ? 1 : (uint8_t)room };
	return TW_OK;
}

enum tw_status listing_read(const struct listing *listing, uint64_t address,
			    struct listing_item *item)
{
	const struct segment *segment = binary_segment(listing->executed.counts->binary, address);
	const struct counted_instruction *ran = executed_from(&listing->executed, address);

	*item = (struct listing_item){ .instruction.address = address };
	if (!segment)
		return TW_OK;
	if (ran && ran->address == address) {
		item->instruction = *ran;
		return TW_OK;
	}

	uint64_t room = segment->size - (address - segment->address);

	return read_idle(listing, address, ran ? MIN(room, ran->address - address) : room, item);
}

enum tw_status disassemble(struct scanner *scanner, const struct tw_binary *binary, enum tw_isa isa,
			   uint64_t address, struct instruction_text *text)
{
	const struct segment *segment = binary_segment(binary, address);

	*text = (struct instruction_text){ 0 };
	if (!segment)
		return TW_OK;

	uint64_t at = address - segment->address;

	return scanner_text(scanner, isa, segment->bytes + at, segment->size - at, address, text);
}
