#include "image/code_file.h"

#include "base/reader.h"
#include "base/unpack.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

enum {
	OLDEST_DWARF = 2,
	NEWEST_DWARF = 5,
	MAX_UNPACKED_MIB = 1024, /* the largest modules, with their DWARF, take some hundreds */
};

static enum tw_status fail_for(enum tw_status status, const char *path, struct tw_error *error)
{
	return FAIL(error, status, "%s: %s", path, tw_status_text(status));
}

enum tw_status code_file_open(struct code_file *file, const char *path, struct tw_error *error)
{
	TRY(lazy_file_open(path, &file->source, error));
	file->bytes = lazy_file_bytes(file->source);
	file->size = lazy_file_size(file->source);
	return TW_OK;
}

void code_file_close(struct code_file *file)
{
	elf_end(file->elf);
	lazy_file_close(file->source);
	free(file->memory);
	free(file->module.plt);
	table_free(&file->module.far_targets);
	ARRAY_FREE(&file->segments);
	*file = (struct code_file){ 0 };
}

static uint64_t in_source(const struct code_file *file, uint64_t offset)
{
	return (uint64_t)(file->bytes - lazy_file_bytes(file->source)) + offset;
}

bool code_file_fetch(const struct code_file *file, uint64_t offset, uint64_t size)
{
	return !file->source || offset >= file->size ||
	       lazy_file_fetch(file->source, in_source(file, offset),
			       MIN(size, file->size - offset));
}

void code_file_map(const struct code_file *file, uint64_t offset, uint64_t size)
{
	if (file->source && offset < file->size)
		lazy_file_map(file->source, in_source(file, offset), size);
}

Elf_Scn *code_file_fetch_section(const struct code_file *file, Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) &&
			       code_file_fetch(file, header.sh_offset, header.sh_size)
		       ? section
		       : NULL;
}

bool code_file_crc(const struct code_file *file, uint64_t offset, uint64_t size, uint32_t *crc)
{
	if (file->source)
		return lazy_file_crc(file->source, in_source(file, offset), size, crc);
	*crc = (uint32_t)crc32_z(*crc, file->bytes + offset, (size_t)size);
	return true;
}

const char *code_file_section_name(const struct code_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names)
				   ? NULL
				   : elf_strptr(file->elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *code_file_section(const struct code_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) &&
		    !strcmp(code_file_section_name(file, header), name))
			return section;
	return NULL;
}

Elf_Scn *code_file_section_of_type(const struct code_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

static void read_build_id_note(struct code_file *file, Elf_Data *notes)
{
	GElf_Nhdr note;
	size_t name;
	size_t id;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &id));) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0)
			continue;
		for (size_t i = 0; i < MIN(note.n_descsz, BUILD_ID_SIZE / 2); i++)
			snprintf(file->build_id + 2 * i, 3, "%02x", bytes[id + i]);
		return;
	}
}

static int program_header_count(const struct code_file *file)
{
	size_t count;

	return elf_getphdrnum(file->elf, &count) ? 0 : (int)MIN(count, MAX_SEGMENTS + 1);
}

/* Modules and debug files have the note in a section, and stripped files in a segment. */
static void read_build_id(struct code_file *file)
{
	uint64_t section_room = file->size, segment_room = file->size;
	GElf_Shdr header;
	GElf_Phdr program;

	for (Elf_Scn *section = NULL;
	     !*file->build_id && (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    take_room(&section_room, header.sh_size))
			read_build_id_note(
				file, elf_getdata(code_file_fetch_section(file, section), NULL));
	for (int i = 0; !*file->build_id && i < program_header_count(file); i++)
		if (gelf_getphdr(file->elf, i, &program) && program.p_type == PT_NOTE &&
		    take_room(&segment_room, program.p_filesz) &&
		    code_file_fetch(file, program.p_offset, program.p_filesz))
			read_build_id_note(
				file, elf_getdata_rawchunk(file->elf, (int64_t)program.p_offset,
							   program.p_filesz,
							   program.p_align == 8 ? ELF_T_NHDR8
										: ELF_T_NHDR));
}

static uint64_t read_field(const struct code_file *file, uint64_t offset, size_t size)
{
	struct reader reader = reader_of(file->bytes, file->size);

	code_file_fetch(file, offset, size);
	reader.big_endian = file->bytes[EI_DATA] == ELFDATA2MSB;
	reader_seek(&reader, offset);
	return reader_uint(&reader, size);
}

#define READ_FIELD_OF(file, at, type, field) \
	read_field(file, add_saturating(at, offsetof(type, field)), sizeof(((type *)NULL)->field))
#define READ_FIELD(file, at, type, field)                                                     \
	((file)->bytes[EI_CLASS] == ELFCLASS64 ? READ_FIELD_OF(file, at, Elf64_##type, field) \
					       : READ_FIELD_OF(file, at, Elf32_##type, field))

/* libelf looks at the section headers as it begins, so it cannot be asked where they are. */
static void fetch_section_headers(const struct code_file *file)
{
	uint64_t table = READ_FIELD(file, 0, Ehdr, e_shoff);
	uint64_t count = READ_FIELD(file, 0, Ehdr, e_shnum);

	/* A count that is too large for its field is in the first of them. */
	if (table && !count)
		count = READ_FIELD(file, table, Shdr, sh_size);
	code_file_fetch(file, table, MIN(count + 1, file->size) * sizeof(Elf64_Shdr));
}

static void fetch_other_tables(const struct code_file *file)
{
	size_t names;

	code_file_fetch(file, file->header.e_phoff,
			(uint64_t)program_header_count(file) * sizeof(Elf64_Phdr));
	if (!elf_getshdrstrndx(file->elf, &names))
		code_file_fetch_section(file, elf_getscn(file->elf, names));
}

bool code_file_is_elf(const struct code_file *file)
{
	return file->size > EI_DATA && code_file_fetch(file, 0, sizeof(Elf64_Ehdr)) &&
	       !memcmp(file->bytes, ELFMAG, SELFMAG);
}

static enum tw_status unpack_file(struct code_file *file, const char *path, struct tw_error *error)
{
	enum tw_status status = lazy_file_unpack(file->source, (size_t)MAX_UNPACKED_MIB << 20);

	file->bytes = lazy_file_bytes(file->source);
	file->size = lazy_file_size(file->source);
	if (status == TW_EFORMAT)
		return FAIL(error, status, "%s: its compressed data is cut or damaged", path);
	if (status == TW_ELIMIT)
		return FAIL(error, status,
			    "%s: expands past the limit of %d MiB, so decompress it first", path,
			    MAX_UNPACKED_MIB);
	return status == TW_OK ? TW_OK : fail_for(status, path, error);
}

enum tw_status code_file_parse_elf(struct code_file *file, const char *path, struct tw_error *error)
{
	if (!code_file_is_elf(file) && file->source && !in_source(file, 0) &&
	    is_packed(file->bytes, file->size))
		TRY(unpack_file(file, path, error));
	if (!code_file_is_elf(file))
		return FAIL(error, TW_EFORMAT, "%s: not an ELF file", path);
	fetch_section_headers(file);
	elf_version(EV_CURRENT);
	memory_watch();
	file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf && memory_ran_out())
		return fail_for(TW_ENOMEM, path, error);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return FAIL(error, TW_EFORMAT, "%s: its ELF header is damaged or cut short", path);
	if (file->header.e_machine != EM_AARCH64 && file->header.e_machine != EM_ARM)
		return FAIL(
			error, TW_EUNSUPPORTED,
			"%s: not Arm code (ELF machine %u); use the file that ran on the target",
			path, file->header.e_machine);
	if (program_header_count(file) > MAX_SEGMENTS)
		return FAIL(error, TW_ELIMIT, "%s: more than %d segments", path, MAX_SEGMENTS);
	fetch_other_tables(file);
	read_build_id(file);
	return TW_OK;
}

enum tw_status code_file_add_segment(struct code_file *file, struct segment segment)
{
	if (segment.offset >= file->size || !segment.size)
		return TW_OK;
	segment.size = MIN(segment.size, file->size - segment.offset);
	segment.size = MIN(segment.size - 1, UINT64_MAX - segment.address) + 1;
	segment.bytes = file->bytes + segment.offset;
	return ARRAY_PUSH(&file->segments, segment) ? TW_OK : TW_ENOMEM;
}

static enum tw_status add_loads(struct code_file *file)
{
	GElf_Phdr program;

	for (int i = 0; i < program_header_count(file); i++)
		if (gelf_getphdr(file->elf, i, &program) && program.p_type == PT_LOAD)
			TRY(code_file_add_segment(
				file, (struct segment){ .address = program.p_vaddr,
							.offset = program.p_offset,
							.size = program.p_filesz,
							.load_address = program.p_paddr,
							.executable = program.p_flags & PF_X }));
	return TW_OK;
}

/* .text stands for a module's code until that is laid out, and is what its checksum is made of. */
static enum tw_status add_text(struct code_file *file, GElf_Shdr text)
{
	for (Elf_Scn *section = NULL; !(text.sh_size && holds_code(&text));)
		if (!gelf_getshdr(section = elf_nextscn(file->elf, section), &text))
			return TW_OK;
	return code_file_add_segment(file, (struct segment){ .offset = text.sh_offset,
							     .size = text.sh_size,
							     .executable = true });
}

enum tw_status code_file_find_code(struct code_file *file, const char *path, struct tw_error *error)
{
	GElf_Shdr text;
	bool has_text = code_file_section(file, ".text", &text);
	enum tw_status status;

	if (has_text && text.sh_type == SHT_NOBITS)
		return FAIL(error, TW_EFORMAT,
			    "%s: a debug file, which has no code; use the binary that it describes",
			    path);
	if (file->header.e_type == ET_REL)
		status = add_text(file, has_text ? text : (GElf_Shdr){ 0 });
	else
		status = add_loads(file);
	if (status != TW_OK)
		return fail_for(status, path, error);
	if (!file->segments.count)
		return FAIL(error, TW_EFORMAT, "%s: it has no code, or is cut short", path);
	if (has_text)
		code_file_map(file, text.sh_offset, text.sh_size);
	return TW_OK;
}

enum tw_status code_file_load_elf(struct code_file *file, const char *path, struct tw_error *error)
{
	TRY(code_file_open(file, path, error));
	TRY(code_file_parse_elf(file, path, error));
	return code_file_find_code(file, path, error);
}

const char *code_file_checksum(struct code_file *file)
{
	const GElf_Ehdr *header = &file->header;
	/* Stripping changes the headers, which can lie in a segment of code. */
	uint64_t headers =
		MAX(header->e_ehsize,
		    header->e_phoff == header->e_ehsize
			    ? header->e_phoff + (uint64_t)header->e_phnum * header->e_phentsize
			    : 0);
	uint32_t crc = 0;

	if (*file->checksum)
		return file->checksum;
	ARRAY_FOR(segment, &file->segments) {
		uint64_t skipped = segment->offset ? 0 : MIN(headers, segment->size);
		uint8_t address[sizeof(uint64_t)];

		if (!segment->executable)
			continue;
		store_le(address, segment->address, sizeof(address));
		crc = (uint32_t)crc32_z(crc, address, sizeof(address));
		if (!code_file_crc(file, segment->offset + skipped, segment->size - skipped, &crc))
			return "";
	}
	snprintf(file->checksum, sizeof(file->checksum), "%08" PRIx32, crc);
	return file->checksum;
}

/* Its own offsets are of no use. A linker puts each segment at the first that alignment allows. */
uint64_t debug_file_shift(const struct code_file *file)
{
	uint64_t offset = 0;
	GElf_Phdr program;

	for (int i = 0; i < program_header_count(file); i++) {
		if (!gelf_getphdr(file->elf, i, &program) || program.p_type != PT_LOAD)
			continue;
		offset += (program.p_vaddr - offset) % MAX(program.p_align, 1);
		if (program.p_flags & PF_X)
			return program.p_vaddr - offset;
		offset += program.p_memsz;
	}
	return 0;
}

bool code_file_has_dwarf_unit(const struct code_file *file)
{
	GElf_Shdr info;

	if (!code_file_section(file, ".debug_info", &info) || info.sh_type == SHT_NOBITS ||
	    info.sh_flags & SHF_COMPRESSED || !info.sh_size ||
	    add_saturating(info.sh_offset, info.sh_size) > file->size)
		return false;

	/* A unit begins with its length, which has an escape to 64 bits, and then its version. */
	bool is_64 = read_field(file, info.sh_offset, sizeof(uint32_t)) == UINT32_MAX;
	uint64_t at = info.sh_offset + sizeof(uint32_t) + (is_64 ? sizeof(uint64_t) : 0);
	uint64_t version = read_field(file, at, sizeof(uint16_t));

	return version >= OLDEST_DWARF && version <= NEWEST_DWARF;
}

bool build_ids_match(const char *a, const char *b)
{
	size_t length = MIN(strlen(a), strlen(b));
	const char *rest = a[length] ? a + length : b + length;

	return length && !memcmp(a, b, length) &&
	       (length == RECORDED_ID_DIGITS || !rest[strspn(rest, "0")]);
}
