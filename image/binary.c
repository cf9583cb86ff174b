#include "image/binary.h"

#include "base/sort.h"
#include "base/table.h"
#include "image/archive.h"
#include "image/attributes.h"
#include "image/image_file.h"
#include "image/jitdump.h"
#include "image/kernel/module.h"
#include "image/patch.h"
#include "image/search.h"
#include "image/symbols/mini_debug_info.h"
#include "image/target_memory.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>

/* The work that is done on first use. Each stage needs those before it. */
enum stage {
	STAGE_NAMED,
	STAGE_LOADED,
	STAGE_DEBUG_FILE,
	STAGE_SYMBOL_TABLE,
	STAGE_SYMBOLS,
	STAGE_MARKS,
};

struct tw_binary {
	atomic_size_t references;
	_Atomic enum stage stage; /* what belongs to a stage never changes once it is reached */
	pthread_mutex_t lock;	  /* for reaching one, and for every call of libelf */
	atomic_bool is_incomplete;
	char *path;
	uint64_t name_hash;
	char recorded_id[BUILD_ID_SIZE];
	char recorded_checksum[CHECKSUM_DIGITS + 1];
	struct search *search; /* of a recorded binary */
	bool lacks_id;
	bool stays_local;
	bool expects_offsets;
	char *image_path; /* of an image, with: */
	struct image_place image_place;
	struct target_memory *target; /* where its code is read, if a caller does that */
	bool is_copy_of_memory;	      /* which holds more than a build's code */
	ARRAY(struct symbol_list) lists;
	char *lists_origin;
	uint64_t lists_digest;

	struct search_result code;
	struct binary_image image;
	ARRAY(struct open_instruction) open;

	struct search_result debug;
	const struct search_result *dwarf; /* one of the two, or NULL */

	struct symbol_table table;
	bool has_full_table;

	struct code_file mini_debug_info;
	struct symbols symbols;

	struct content_marks marks;
};

struct tw_binary *binary_new(const char *path)
{
	struct tw_binary *binary = malloc(sizeof(*binary));
	char *copy = strdup(path);
	const char *slash = strrchr(path, '/');

	if (!binary || !copy) {
		free(binary);
		free(copy);
		return NULL;
	}
	*binary = (struct tw_binary){ .references = 1,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .path = copy,
				      .name_hash = string_key(slash ? slash + 1 : path).a,
				      .code = NOTHING_FOUND,
				      .debug = NOTHING_FOUND };
	return binary;
}

static void binary_free(struct tw_binary *binary)
{
	ARRAY_FREE(&binary->marks);
	ARRAY_FREE(&binary->open);
	symbols_free(&binary->symbols);
	code_file_close(&binary->mini_debug_info);
	ARRAY_FOR(list, &binary->lists)
		symbol_list_free(list);
	ARRAY_FREE(&binary->lists);
	free(binary->lists_origin);
	search_result_free(&binary->debug);
	search_result_free(&binary->code);
	target_memory_free(binary->target);
	search_release(binary->search);
	pthread_mutex_destroy(&binary->lock);
	free(binary->image_path);
	free(binary->path);
	free(binary);
}

static void copy_hex(char *to, size_t size, const char *from)
{
	for (size_t i = 0; i < size - 1 && isxdigit((uint8_t)from[i]); i++)
		to[i] = (char)tolower((uint8_t)from[i]);
}

struct tw_binary *binary_recorded(struct search *search, const char *path, const char *build_id)
{
	struct tw_binary *binary = binary_new(path);

	if (!binary)
		return NULL;
	binary->search = search_retain(search);
	/* Recorders write zeros for an ID that they could not read. */
	if (build_id[strspn(build_id, "0")])
		copy_hex(binary->recorded_id, sizeof(binary->recorded_id), build_id);
	return binary;
}

struct tw_binary *binary_without_id(struct search *search, const char *path)
{
	struct tw_binary *binary = binary_recorded(search, path, "");

	if (binary)
		binary->lacks_id = true;
	return binary;
}

static struct tw_binary *image_new(const char *name, const char *path, struct image_place place)
{
	char *copy = strdup(path);
	struct tw_binary *binary = copy ? binary_new(name) : NULL;

	if (!binary) {
		free(copy);
		return NULL;
	}
	binary->image_place = place;
	binary->image_path = copy;
	return binary;
}

struct tw_binary *binary_from_code_file(const struct tw_code_file *file)
{
	return file->is_image ? image_new(file->path, file->path, image_place_of(file))
			      : binary_new(file->path);
}

struct tw_binary *binary_from_image(const char *name, const char *path, uint64_t offset,
				    uint64_t size, uint64_t address)
{
	struct tw_binary *binary =
		image_new(name, path, (struct image_place){ offset, size, address, true });

	if (binary)
		binary->is_copy_of_memory = true;
	return binary;
}

void binary_expect_checksum(struct tw_binary *binary, const char *checksum)
{
	if (!*binary->recorded_id)
		copy_hex(binary->recorded_checksum, sizeof(binary->recorded_checksum), checksum);
}

void binary_forbid_download(struct tw_binary *binary)
{
	binary->stays_local = true;
}

void binary_expect_offsets(struct tw_binary *binary)
{
	binary->expects_offsets = true;
}

static void describe(struct tw_binary *binary)
{
	const struct search_result *code = &binary->code;

	binary->image = (struct binary_image){
		.state = code->state,
		.file = code->path,
		.problem = code->state == BINARY_NO_MEMORY ? "out of memory" : code->problem,
		.segments = code->file.segments.items,
		.segment_count = code->file.segments.count,
		.is_elf = code->file.elf,
		.is_module = code->file.header.e_type == ET_REL,
		.is_64_bit = code->file.header.e_ident[EI_CLASS] == ELFCLASS64,
		.is_big_endian = code->file.header.e_ident[EI_DATA] == ELFDATA2MSB,
		.has_fixed_address = code->file.header.e_type == ET_EXEC,
	};
	attributes_read(&code->file, &binary->image);
}

struct tw_binary *binary_without_file(const char *name, const char *problem)
{
	struct tw_binary *binary = binary_new(name);

	if (!binary)
		return NULL;
	binary->code.state = BINARY_NO_FILE;
	describe(binary);
	binary->image.problem = problem;
	binary->stage = STAGE_LOADED;
	return binary;
}

struct tw_binary *binary_name_only(const char *path)
{
	return binary_from_memory(path, &(uint8_t){ 0 }, 1, 0);
}

/* Gives a new binary its one segment, of bytes that it has got hold of; or releases it. */
static struct tw_binary *load_memory(struct tw_binary *binary, uint8_t *bytes, uint64_t size,
				     uint64_t address)
{
	struct segment whole = { .address = address, .size = size, .executable = true };

	binary->code.file.bytes = bytes;
	binary->code.file.size = size;
	if (!bytes || code_file_add_segment(&binary->code.file, whole) != TW_OK) {
		binary_free(binary);
		return NULL;
	}
	binary->is_copy_of_memory = true;
	binary->code.state = BINARY_LOADED;
	describe(binary);
	binary->stage = STAGE_LOADED;
	return binary;
}

struct tw_binary *binary_from_memory(const char *name, const uint8_t *bytes, size_t size,
				     uint64_t address)
{
	struct tw_binary *binary = binary_new(name);

	if (!binary)
		return NULL;
	binary->code.file.memory = malloc(MAX(size, 1));
	if (binary->code.file.memory && size)
		memcpy(binary->code.file.memory, bytes, size);
	return load_memory(binary, binary->code.file.memory, size, address);
}

struct tw_binary *binary_from_target(const struct tw_mapping_opts *mapping)
{
	struct tw_binary *binary = binary_new(mapping->path);

	if (!binary)
		return NULL;
	binary->target = target_memory_new(mapping);
	return load_memory(binary, binary->target ? target_memory_bytes(binary->target) : NULL,
			   mapping->length, mapping->offset);
}

/* To its users a binary is constant: its count and what it loads on first use do not show. */
static struct tw_binary *inside(const struct tw_binary *binary)
{
	return (struct tw_binary *)binary;
}

const struct tw_binary *binary_retain(const struct tw_binary *binary)
{
	atomic_fetch_add(&inside(binary)->references, 1);
	return binary;
}

void binary_release(const struct tw_binary *binary)
{
	struct tw_binary *own = inside(binary);

	if (own && atomic_fetch_sub(&own->references, 1) == 1)
		binary_free(own);
}

enum tw_status binary_add_symbols(const struct tw_binary *binary, struct symbol_list *list,
				  const char *origin)
{
	struct tw_binary *own = inside(binary);

	if (!list->symbols.count)
		return TW_OK;
	if (!own->lists_origin)
		own->lists_origin = strdup(origin);
	if (!own->lists_origin || !ARRAY_PUSH(&own->lists, *list))
		return TW_ENOMEM;
	ARRAY_FOR(symbol, &list->symbols)
		own->lists_digest += hash_pair(symbol->address, symbol->size);
	*list = (struct symbol_list){ 0 };
	return TW_OK;
}

const char *binary_symbols_origin(const struct tw_binary *binary)
{
	return binary->lists_origin;
}

uint64_t binary_symbols_digest(const struct tw_binary *binary)
{
	return binary_load(binary)->is_elf ? 0 : binary->lists_digest;
}

static void open_named_file(struct tw_binary *binary)
{
	struct search_result *code = &binary->code;
	const char *path = binary->image_path ? binary->image_path : binary->path;
	struct tw_error error;
	enum tw_status status =
		binary->image_path ? image_file_load(&code->file, path, binary->image_place, &error)
				   : code_file_load_elf(&code->file, path, &error);

	if (status == TW_OK)
		search_result_judge(code, path, "", binary->recorded_checksum);
	else
		search_result_note(code, path, status, &error);
	binary->is_copy_of_memory |= code->file.header.e_type == ET_CORE;
}

static bool has_own_checksum(const struct tw_binary *binary)
{
	return binary->code.state == BINARY_LOADED && !binary->is_copy_of_memory &&
	       !*binary->recorded_id && !*binary->code.file.build_id;
}

static void reject_file(struct search_result *code, const char *why)
{
	struct tw_error error;

	error_set(&error, "%s %s", code->path, why);
	search_result_free(code);
	search_result_note(code, NULL, TW_EFORMAT, &error);
	if (code->state == BINARY_MISSING)
		code->state = BINARY_WRONG_BUILD_ID;
}

void binary_reject(struct tw_binary *binary)
{
	reject_file(&binary->code, "is another build: its code contradicts the counts");
	binary->is_incomplete |= binary->code.state == BINARY_NO_MEMORY;
	describe(binary);
	binary->image.is_contradicted = true;
}

/* For a saved profile or branch list, whose addresses are offsets in the dump's code. */
static void open_jitdump(struct tw_binary *binary, const char *path)
{
	struct code_file *file = &binary->code.file;
	struct jitdump dump = { 0 };
	struct tw_error error;
	enum tw_status status = jitdump_read(&dump, path, &error);

	if (status != TW_ENOMEM && dump.code.count) {
		file->bytes = file->memory = dump.code.items;
		file->size = dump.code.count;
		dump.code = (struct bytes){ 0 };
		status = code_file_add_segment(
			file, (struct segment){ .size = file->size, .executable = true });
	}
	if (status == TW_OK)
		status = binary_add_symbols(binary, &dump.symbols, path);
	binary->is_copy_of_memory = true;
	search_result_note(&binary->code, path, status, &error);
	jitdump_free(&dump);
}

static void load_code(struct tw_binary *binary)
{
	struct search_result *code = &binary->code;
	char dump[PATH_MAX];

	if (binary->search && is_jitdump_path(binary->path) &&
	    search_jit_file(binary->search, binary->path, dump))
		open_jitdump(binary, dump);
	else if (binary->search)
		search_binary(binary->search, binary->path, binary->recorded_id,
			      binary->recorded_checksum, code);
	else
		open_named_file(binary);
	if (binary->search && !binary->stays_local)
		download_by_id(binary->recorded_id, false, code);
	if (binary->lacks_id && *code->file.build_id)
		reject_file(code, "has a build ID, and what ran had none");
	/* A checksum is of the code as it was built. */
	if (needs_patching(&code->file) && has_own_checksum(binary))
		code_file_checksum(&code->file);
	if (needs_patching(&code->file) && patch_code(&code->file) != TW_OK)
		search_result_note(code, NULL, TW_ENOMEM, NULL);
	binary->is_incomplete = code->state == BINARY_NO_MEMORY;
	describe(binary);
}

static bool has_dwarf(const struct code_file *file)
{
	GElf_Shdr header;

	return code_file_section(file, ".debug_info", &header) ||
	       code_file_section(file, ".zdebug_info", &header);
}

/* Without the binary, a debug file that has the recorded ID still gives names. */
static void load_debug_file(struct tw_binary *binary)
{
	const struct code_file *file = &binary->code.file;
	const char *build_id = file->elf ? file->build_id : binary->recorded_id;
	GElf_Shdr header;

	if (!file->elf && (!*build_id || binary->code.state == BINARY_LOADED))
		return;
	if (has_dwarf(file) && file->bytes == lazy_file_bytes(file->source))
		binary->dwarf = &binary->code;
	if (binary->dwarf && code_file_section_of_type(file, SHT_SYMTAB, &header))
		return;
	search_debug_file(binary->search, binary->path, build_id, &binary->code, &binary->debug);
	if (!binary->stays_local)
		download_by_id(build_id, true, &binary->debug);
	if (binary->debug.state == BINARY_NO_MEMORY ||
	    (binary->debug.file.header.e_type == ET_REL &&
	     module_lay_out(&binary->debug.file) != TW_OK))
		binary->is_incomplete = true;
	if (file->elf && !binary->dwarf && has_dwarf(&binary->debug.file))
		binary->dwarf = &binary->debug;
}

static void load_symbol_table(struct tw_binary *binary)
{
	const struct code_file *file = &binary->code.file;

	binary->table = symbol_table_of(file, SHT_SYMTAB);
	if (!binary->table.data)
		binary->table = symbol_table_of(&binary->debug.file, SHT_SYMTAB);
	binary->has_full_table = binary->table.data;
	if (!binary->table.data)
		binary->table = symbol_table_of(file, SHT_DYNSYM);
}

/* What stands in for a full table. */
static bool offer_other_symbols(struct tw_binary *binary)
{
	ARRAY_FOR(list, &binary->lists)
		if (!symbols_offer_list(&binary->symbols, list,
					binary->image.state == BINARY_LOADED ? 0
									     : list->file_shift))
			return false;
	return symbols_offer_mini_debug_info(&binary->symbols, &binary->code.file,
					     &binary->mini_debug_info);
}

static bool offer_table(struct tw_binary *binary)
{
	const struct code_file *file =
		binary->image.is_elf ? &binary->code.file : &binary->debug.file;
	uint64_t shift =
		!binary->image.is_elf && binary->expects_offsets ? debug_file_shift(file) : 0;

	if (!symbols_offer_table(&binary->symbols, file, &binary->table))
		return false;
	ARRAY_FOR(candidate, &binary->symbols.candidates) {
		candidate->symbol.address -= shift;
		candidate->section_end -= shift;
	}
	return true;
}

static void load_symbols(struct tw_binary *binary)
{
	struct symbols *symbols = &binary->symbols;

	if (offer_table(binary) && symbols_offer_stubs(symbols, &binary->code.file) &&
	    (binary->has_full_table || offer_other_symbols(binary)) && symbols_choose(symbols))
		return;
	symbols_free(symbols);
	binary->is_incomplete = true;
}

static void load_marks(struct tw_binary *binary)
{
	if (marks_read(&binary->marks, &binary->code.file) &&
	    (binary->marks.count || marks_read(&binary->marks, &binary->debug.file)))
		return;
	ARRAY_FREE(&binary->marks);
	binary->is_incomplete = true;
}

static void reach(const struct tw_binary *binary, enum stage wanted)
{
	static void (*const steps[])(struct tw_binary *) = {
		[STAGE_NAMED] = load_code,
		[STAGE_LOADED] = load_debug_file,
		[STAGE_DEBUG_FILE] = load_symbol_table,
		[STAGE_SYMBOL_TABLE] = load_symbols,
		[STAGE_SYMBOLS] = load_marks,
	};
	struct tw_binary *own = inside(binary);

	if (LIKELY(own->stage >= wanted))
		return;
	pthread_mutex_lock(&own->lock);
	for (enum stage stage = own->stage; stage < wanted; own->stage = ++stage)
		steps[stage](own);
	pthread_mutex_unlock(&own->lock);
}

const struct binary_image *binary_load(const struct tw_binary *binary)
{
	reach(binary, STAGE_LOADED);
	return &binary->image;
}

void binary_mark_incomplete(const struct tw_binary *binary)
{
	inside(binary)->is_incomplete = true;
}

bool binary_is_incomplete(const struct tw_binary *binary)
{
	return binary->is_incomplete;
}

bool binary_is_stale(const struct tw_binary *binary)
{
	enum stage stage = binary->stage;

	return (stage >= STAGE_LOADED && code_file_is_stale(&binary->code.file)) ||
	       (stage >= STAGE_DEBUG_FILE && code_file_is_stale(&binary->debug.file));
}

bool binary_fetch(const struct tw_binary *binary, const uint8_t *bytes, uint64_t size)
{
	const struct code_file *file = &binary->code.file;
	uint64_t offset = (uintptr_t)bytes - (uintptr_t)file->bytes;
	uint64_t before = MIN(offset, CODE_CONTEXT);

	if (binary->target)
		target_memory_fetch(binary->target, offset - before, before + size + CODE_CONTEXT);
	/* This passes over what lies outside the file: a module's PLT, and code that was poked. */
	return code_file_fetch(file, offset - before, before + size + CODE_CONTEXT);
}

bool binary_may_have_holes(const struct tw_binary *binary)
{
	return binary->target || binary->open.count;
}

uint64_t binary_readable(const struct tw_binary *binary, const uint8_t *bytes, uint64_t size)
{
	if (LIKELY(!binary->target))
		return UINT64_MAX;
	return target_memory_fetch(binary->target, (uint64_t)(bytes - binary->code.file.bytes),
				   size + CODE_CONTEXT);
}

const struct segment *binary_segment(const struct tw_binary *binary, uint64_t address)
{
	const struct binary_image *image = binary_load(binary);

	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		uint64_t into = address - segment->address;

		if (into < segment->size)
			return binary_fetch(binary, segment->bytes + into, 0) ? segment : NULL;
	}
	return NULL;
}

void binary_overwrite(const struct tw_binary *binary, uint64_t address, const uint8_t *bytes,
		      uint64_t size)
{
	const struct binary_image *image = binary_load(binary);

	binary_checksum(binary); /* of the code as it was built */
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		/* A module's addresses can wrap. */
		uint64_t skipped =
			segment->address - address < size ? segment->address - address : 0;
		uint64_t into = address + skipped - segment->address;
		uint64_t length = MIN(size - skipped, segment->size - into);

		if (segment->executable && into < segment->size &&
		    binary_fetch(binary, segment->bytes + into, length))
			memcpy((uint8_t *)segment->bytes + into, bytes + skipped, (size_t)length);
	}
}

bool binary_keeps_distance(const struct tw_binary *binary, uint64_t from, uint64_t to)
{
	return binary_load(binary)->is_elf || !is_jitdump_path(binary->path) ||
	       tw_binary_symbol(binary, from) == tw_binary_symbol(binary, to);
}

bool binary_find_member(const struct tw_binary *binary, uint64_t offset,
			struct archive_member *member)
{
	return binary_load(binary)->state == BINARY_LOADED && is_archive(&binary->code.file) &&
	       archive_member_at(&binary->code.file, offset, member);
}

enum tw_status binary_leave_open(const struct tw_binary *binary, struct open_instruction open)
{
	return ARRAY_PUSH(&inside(binary)->open, open) ? TW_OK : TW_ENOMEM;
}

const struct open_instruction *binary_next_open(const struct tw_binary *binary, uint64_t address)
{
	size_t next;

	/* A module's addresses can wrap. */
	PARTITION_POINT(next, binary->open.count,
			(int64_t)(binary->open.items[next].address - address) < 0);
	return next < binary->open.count ? &binary->open.items[next] : NULL;
}

uint64_t binary_far_target(const struct tw_binary *binary, uint64_t address, uint64_t usual)
{
	const uint64_t *target = table_find(&binary->code.file.module.far_targets, address, 0);

	return target ? *target : usual;
}

struct code_file *binary_code_file(const struct tw_binary *binary)
{
	reach(binary, STAGE_LOADED);
	return &inside(binary)->code.file;
}

const struct symbol_table *binary_symbol_table(const struct tw_binary *binary)
{
	reach(binary, STAGE_SYMBOL_TABLE);
	return &binary->table;
}

bool binary_section_address(const struct tw_binary *binary, const char *name, uint64_t *address)
{
	GElf_Shdr header;
	bool found;

	reach(binary, STAGE_LOADED);
	pthread_mutex_lock(&inside(binary)->lock);
	found = code_file_section(&binary->code.file, name, &header);
	pthread_mutex_unlock(&inside(binary)->lock);
	if (found)
		*address = header.sh_addr;
	return found;
}

uint64_t binary_read_only_size(const struct tw_binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);
	uint64_t size = 0;
	GElf_Shdr header;

	pthread_mutex_lock(&inside(binary)->lock);
	if (segment && segment->executable && !elf_getscn(binary->code.file.elf, 1))
		size = segment->size - (address - segment->address);
	/* Firmware can have its variables in a segment of code, so sections tell best. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->code.file.elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_flags & (SHF_WRITE | SHF_EXECINSTR)) != SHF_WRITE &&
		    address - header.sh_addr < header.sh_size)
			size = MAX(size, header.sh_size - (address - header.sh_addr));
	pthread_mutex_unlock(&inside(binary)->lock);
	return size;
}

bool binary_symbol_value(const struct tw_binary *binary, const char *name, uint64_t *value)
{
	GElf_Sym symbol;
	const char *its;

	reach(binary, STAGE_SYMBOL_TABLE);
	pthread_mutex_lock(&inside(binary)->lock);
	for (size_t i = 0; (its = symbol_table_get(&binary->table, i, &symbol)); i++)
		if (symbol.st_shndx != SHN_UNDEF && !strcmp(its, name))
			break;
	pthread_mutex_unlock(&inside(binary)->lock);
	if (its)
		*value = symbol.st_value;
	return its;
}

const char *binary_debug_file(const struct tw_binary *binary)
{
	reach(binary, STAGE_DEBUG_FILE);
	return binary->dwarf ? binary->dwarf->path : NULL;
}

struct lazy_file *binary_debug_source(const struct tw_binary *binary)
{
	return binary_debug_file(binary) ? binary->dwarf->file.source : NULL;
}

bool binary_has_dwarf_unit(const struct tw_binary *binary)
{
	bool has_unit;

	if (!binary_debug_file(binary) || binary->dwarf->file.header.e_type == ET_REL)
		return false;
	pthread_mutex_lock(&inside(binary)->lock);
	has_unit = code_file_has_dwarf_unit(&binary->dwarf->file);
	pthread_mutex_unlock(&inside(binary)->lock);
	return has_unit;
}

const struct content_mark *binary_mark(const struct tw_binary *binary, uint64_t address,
				       uint64_t *until)
{
	const struct content_marks *marks = &binary->marks;
	size_t next;

	reach(binary, STAGE_MARKS);
	PARTITION_POINT(next, marks->count, marks->items[next].address <= address);
	*until = next < marks->count ? marks->items[next].address : UINT64_MAX;
	return next ? &marks->items[next - 1] : NULL;
}

const struct tw_symbol *binary_symbol_at(const struct tw_binary *binary, size_t index)
{
	reach(binary, STAGE_SYMBOLS);
	return index < binary->symbols.functions.count ? &binary->symbols.functions.items[index]
						       : NULL;
}

const struct tw_symbol *tw_binary_symbol(const struct tw_binary *binary, uint64_t address)
{
	reach(binary, STAGE_SYMBOLS);
	return symbols_find(&binary->symbols, address);
}

uint64_t binary_name_hash(const struct tw_binary *binary)
{
	return binary->name_hash;
}

const char *tw_binary_path(const struct tw_binary *binary)
{
	return binary->path;
}

const char *tw_binary_build_id(const struct tw_binary *binary)
{
	if (*binary->recorded_id || *binary->recorded_checksum)
		return binary->recorded_id;
	/* Loading first makes the answer the same whenever it is asked for. */
	reach(binary, STAGE_LOADED);
	return binary->code.file.build_id;
}

bool binary_has_recorded_id(const struct tw_binary *binary)
{
	return *binary->recorded_id;
}

const char *binary_checksum(const struct tw_binary *binary)
{
	struct tw_binary *own = inside(binary);
	const char *checksum;

	if (*binary->recorded_id || *binary->recorded_checksum)
		return binary->recorded_checksum;
	reach(binary, STAGE_LOADED);
	if (!has_own_checksum(binary))
		return "";
	pthread_mutex_lock(&own->lock);
	checksum = code_file_checksum(&own->code.file);
	pthread_mutex_unlock(&own->lock);
	return checksum;
}

/* The ELF file that its checksum would be made of, or NULL. */
static const struct lazy_file *checksum_source(const struct tw_binary *binary)
{
	if (*binary->recorded_id || *binary->recorded_checksum || !binary_load(binary)->is_elf)
		return NULL;
	return has_own_checksum(binary) ? binary->code.file.source : NULL;
}

int binary_compare_checksums(const struct tw_binary *a, const struct tw_binary *b)
{
	if (a == b)
		return 0;

	const struct lazy_file *a_source = checksum_source(a);
	const struct lazy_file *b_source = checksum_source(b);

	if (a_source && b_source && lazy_files_match(a_source, b_source))
		return 0;
	return strcmp(binary_checksum(a), binary_checksum(b));
}

bool binary_same(const struct tw_binary *a, const struct tw_binary *b)
{
	const char *a_id = tw_binary_build_id(a);
	const char *b_id = tw_binary_build_id(b);

	if (*a_id || *b_id)
		return build_ids_match(a_id, b_id);
	return !strcmp(a->path, b->path) &&
	       (!binary_compare_checksums(a, b) || !*binary_checksum(a) || !*binary_checksum(b));
}
