#include "image/image_file.h"

#include "image/hex_file.h"

#include <inttypes.h>

enum {
	/* A few instructions can spell words, but not so many. */
	MIN_TEXT_SIZE = 32,
	MAX_TEXT_SIZE = 4096,
	ASCII_END = 0x7f,
};

static enum tw_status load_hex(struct code_file *file, const char *path, const char *kind,
			       struct image_place place, struct tw_error *error)
{
	TRY(hex_file_decode(file, path, error));

	uint64_t lowest = file->segments.items->address;

	/*
	 * The base of the flash is often not where a program begins, so this is no wish to move it.
	 */
	if (place.offset || (place.has_address && place.address != lowest))
		return FAIL(error, TW_EINVAL,
			    "%s: is %s, whose own addresses begin at 0x%" PRIx64
			    "; give it with --image and no address",
			    path, kind, lowest);
	return TW_OK;
}

/* Does it begin with lines of ASCII, in characters of so many bytes? It may have a BOM. */
static bool is_text(const struct code_file *file, size_t width)
{
	size_t size = MIN(file->size, MAX_TEXT_SIZE);
	bool has_lines = false;

	if (size < MIN_TEXT_SIZE || !code_file_fetch(file, 0, size))
		return false;
	for (size_t at = sizeof(uint32_t); at + width <= size; at += width) {
		uint8_t first = file->bytes[at], last = file->bytes[at + width - 1];
		uint8_t c = first | last;

		if (!is_text_byte(c) || c >= ASCII_END || (width > 1 && first && last))
			return false;
		has_lines |= c == '\n';
	}
	return has_lines;
}

/* Where its first instruction may be, if the file's own bytes are what a loader maps; or 0. */
static uint64_t code_offset_if_mapped(const struct code_file *elf, uint64_t address)
{
	const struct segment *first = elf->segments.items;
	uint64_t offset = UINT64_MAX;
	GElf_Shdr header;

	if (first->offset || (elf->header.e_type != ET_DYN && first->address != address))
		return 0;
	/* A copy of memory has the program headers, but not the sections. */
	if (!code_file_section(elf, ".text", &header))
		return elf->header.e_phoff +
		       (uint64_t)elf->header.e_phnum * elf->header.e_phentsize;
	ARRAY_FOR(segment, &elf->segments)
		if (segment->executable && segment->address - segment->offset != first->address)
			return 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			offset = MIN(offset, header.sh_offset);
	return offset == UINT64_MAX ? 0 : offset;
}

/*
 * A library or a vDSO lies in memory with its headers, which are left out. Other ELF files do not.
 */
static enum tw_status skip_elf_headers(const char *path, struct segment *segment,
				       struct tw_error *error)
{
	struct code_file elf = { 0 };
	enum tw_status status = code_file_load_elf(&elf, path, error);
	uint64_t skipped = status == TW_OK ? code_offset_if_mapped(&elf, segment->address) : 0;

	code_file_close(&elf);
	TRY(status);
	if (!skipped || skipped >= segment->size || segment->address + skipped < skipped)
		return FAIL(error, TW_EFORMAT,
			    "%s: is an ELF file, and its bytes are not what lay at 0x%" PRIx64
			    "; give it with --elf",
			    path, segment->address);
	segment->address += skipped;
	segment->offset += skipped;
	segment->size -= skipped;
	return TW_OK;
}

enum tw_status image_file_load(struct code_file *file, const char *path, struct image_place place,
			       struct tw_error *error)
{
	TRY(code_file_open(file, path, error));

	const char *kind = hex_file_kind(file);
	struct segment segment = { .address = place.address,
				   .offset = place.offset,
				   .size = place.size ? place.size : file->size,
				   .executable = true };

	if (kind)
		return load_hex(file, path, kind, place, error);
	if (!place.offset && is_text(file, sizeof(uint16_t)))
		return FAIL(error, TW_EFORMAT,
			    "%s: is text in UTF-16; convert it with iconv -f UTF-16 -t UTF-8",
			    path);
	if (!place.offset && is_text(file, 1))
		return FAIL(error, TW_EFORMAT,
			    "%s: is text, but neither Intel HEX nor S-records; give one of those, "
			    "or the plain bytes",
			    path);
	if (!place.has_address)
		return FAIL(error, TW_EINVAL, "%s: plain bytes need the address that they ran at",
			    path);
	if (place.offset >= file->size)
		return FAIL(error, TW_EFORMAT, "%s: it has %zu bytes, so none at offset %" PRIu64,
			    path, file->size, place.offset);
	if (!place.offset && code_file_is_elf(file))
		TRY(skip_elf_headers(path, &segment, error));
	code_file_map(file, segment.offset, segment.size);
	return code_file_add_segment(file, segment);
}

bool image_file_is_text(const char *path)
{
	struct code_file file = { 0 };
	bool is_some_text =
		code_file_open(&file, path, NULL) == TW_OK &&
		(hex_file_kind(&file) || is_text(&file, 1) || is_text(&file, sizeof(uint16_t)));

	code_file_close(&file);
	return is_some_text;
}
