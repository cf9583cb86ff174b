#include "disasm/code_file.h"

#include "base/store.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	/* Files up to this size are read: a JIT leaves more of them than a process can map. */
	SMALL_FILE_SIZE = 32 << 10,
	/* Programs have under ten segments, and a kcore one for each module. */
	MAX_SEGMENTS = 4096,
};

static enum tw_status fail_for(enum tw_status status, const char *path, struct tw_error *error)
{
	return FAIL(error, status, "%s: %s", path, tw_status_text(status));
}

static enum tw_status bring_in(struct code_file *file, const struct store *store)
{
	void *mapped;

	if (store->size <= SMALL_FILE_SIZE) {
		file->memory = malloc(MAX(store->size, 1));
		return file->memory ? store_read(store, 0, file->memory, store->size) : TW_ENOMEM;
	}
	/* Writable, so that patching code copies just the pages that change. */
	mapped = mmap(NULL, store->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
		      store->fd, 0);
	if (mapped == MAP_FAILED)
		return errno == ENOMEM ? TW_ENOMEM : TW_EIO;
	file->memory = mapped;
	file->mapped = true;
	return TW_OK;
}

enum tw_status code_file_open(struct code_file *file, const char *path, struct tw_error *error)
{
	struct store store;
	enum tw_status status;

	TRY(store_open(&store, path, error));
	status = bring_in(file, &store);
	file->bytes = file->memory;
	file->size = file->memory_size = store.size;
	store_close(&store);
	return status == TW_OK ? TW_OK : fail_for(status, path, error);
}

void code_file_close(struct code_file *file)
{
	elf_end(file->elf);
	if (file->mapped)
		munmap(file->memory, file->memory_size);
	else
		free(file->memory);
	ARRAY_FREE(&file->segments);
	*file = (struct code_file){ 0 };
}

Elf_Scn *code_file_section(const struct code_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *its = gelf_getshdr(section, header)
					  ? elf_strptr(file->elf, names, header->sh_name)
					  : NULL;

		if (its && !strcmp(its, name))
			return section;
	}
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

/* Notes do not overlap. Headers that all name the same bytes must not multiply the work. */
static bool take_room(uint64_t *room, uint64_t size)
{
	if (size > *room)
		return false;
	*room -= size;
	return true;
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
			read_build_id_note(file, elf_getdata(section, NULL));
	for (int i = 0; !*file->build_id && i < program_header_count(file); i++)
		if (gelf_getphdr(file->elf, i, &program) && program.p_type == PT_NOTE &&
		    take_room(&segment_room, program.p_filesz))
			read_build_id_note(
				file, elf_getdata_rawchunk(file->elf, (int64_t)program.p_offset,
							   program.p_filesz,
							   program.p_align == 8 ? ELF_T_NHDR8
										: ELF_T_NHDR));
}

enum tw_status code_file_parse_elf(struct code_file *file, const char *path, struct tw_error *error)
{
	if (file->size < SELFMAG || memcmp(file->bytes, ELFMAG, SELFMAG) != 0)
		return FAIL(error, TW_EFORMAT, "%s: not an ELF file", path);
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

enum tw_status code_file_find_code(struct code_file *file, const char *path, struct tw_error *error)
{
	GElf_Shdr text;
	bool has_text = code_file_section(file, ".text", &text);
	enum tw_status status;

	if (has_text && text.sh_type == SHT_NOBITS)
		return FAIL(error, TW_EFORMAT,
			    "%s: a debug file, which has no code; use the binary that it describes",
			    path);
	if (has_text && file->header.e_type == ET_REL)
		status = code_file_add_segment(file, (struct segment){ .offset = text.sh_offset,
								       .size = text.sh_size,
								       .executable = true });
	else
		status = add_loads(file);
	if (status != TW_OK)
		return fail_for(status, path, error);
	if (!file->segments.count)
		return FAIL(error, TW_EFORMAT, "%s: it has no code, or is cut short", path);
	return TW_OK;
}

enum tw_status code_file_load_elf(struct code_file *file, const char *path, struct tw_error *error)
{
	TRY(code_file_open(file, path, error));
	TRY(code_file_parse_elf(file, path, error));
	return code_file_find_code(file, path, error);
}

bool build_ids_match(const char *a, const char *b)
{
	size_t length = MIN(strlen(a), strlen(b));
	const char *rest = a[length] ? a + length : b + length;

	return length && !memcmp(a, b, length) &&
	       (length == RECORDED_ID_DIGITS || !rest[strspn(rest, "0")]);
}
