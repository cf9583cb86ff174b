/* The rules are those of "ELF for the Arm Architecture" and of its 64-bit counterpart. */
#include "image/patch.h"

#include "base/reader.h"
#include "image/kernel/link.h"

enum {
	WORD = 4,
	HALFWORD = 2,
};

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

		uint64_t offset = section.sh_offset +
				  (symbol_address(file, &symbol, &section) - section.sh_addr);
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
	if (is_be32(&file->header)) {
		code_file_fetch(file, 0, file->size);
		TRY(swap_be32(file));
	}
	return file->header.e_type == ET_REL ? module_load(file) : TW_OK;
}
