#include "disasm/binary.h"

#include "disasm/attributes.h"
#include "disasm/patch.h"
#include "disasm/search.h"
#include "disasm/symbols.h"

#include <ctype.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

/* The work that is done on first use. Each stage needs those before it. */
enum stage {
	STAGE_NAMED,
	STAGE_LOADED,
	STAGE_DEBUG_FILE,
	STAGE_SYMBOLS,
};

struct tw_binary {
	atomic_size_t references;
	_Atomic enum stage stage; /* what belongs to a stage never changes once it is reached */
	pthread_mutex_t lock;	  /* for reaching one, and for every call of libelf */
	atomic_bool is_incomplete;
	char *path;
	char recorded_id[BUILD_ID_SIZE];
	struct search *search; /* of a recorded binary */
	bool lacks_id;
	char *image_path; /* of plain bytes, with: */
	struct segment image_part;

	struct finding code;
	struct binary_image image;

	struct finding debug;
	const char *dwarf_path;
	struct symbol_table table;

	struct symbols symbols;
};

static struct tw_binary *binary_new(const char *path)
{
	struct tw_binary *binary = malloc(sizeof(*binary));
	char *copy = strdup(path);

	if (!binary || !copy) {
		free(binary);
		free(copy);
		return NULL;
	}
	*binary = (struct tw_binary){ .references = 1,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .path = copy,
				      .code = FINDING_NONE,
				      .debug = FINDING_NONE };
	return binary;
}

struct tw_binary *binary_recorded(struct search *search, const char *path, const char *build_id)
{
	struct tw_binary *binary = binary_new(path);

	if (!binary)
		return NULL;
	binary->search = search_retain(search);
	/* Recorders write zeros for an ID that they could not read. */
	if (build_id[strspn(build_id, "0")])
		for (size_t i = 0; i < BUILD_ID_SIZE - 1 && isxdigit((uint8_t)build_id[i]); i++)
			binary->recorded_id[i] = (char)tolower((uint8_t)build_id[i]);
	return binary;
}

struct tw_binary *binary_without_id(struct search *search, const char *path)
{
	struct tw_binary *binary = binary_recorded(search, path, "");

	if (binary)
		binary->lacks_id = true;
	return binary;
}

struct tw_binary *binary_from_elf(const char *path)
{
	return binary_new(path);
}

struct tw_binary *binary_from_image(const char *name, const char *path, uint64_t offset,
				    uint64_t size, uint64_t address)
{
	struct tw_binary *binary = binary_new(name);

	if (!binary)
		return NULL;
	binary->image_part = (struct segment){ .address = address,
					       .offset = offset,
					       .size = size ? size : UINT64_MAX,
					       .executable = true };
	binary->image_path = strdup(path);
	if (binary->image_path)
		return binary;
	binary_release(binary);
	return NULL;
}

static void describe(struct tw_binary *binary)
{
	const struct finding *code = &binary->code;

	binary->image = (struct binary_image){
		.state = code->state,
		.file = code->path,
		.problem = code->state == BINARY_NO_MEMORY ? "out of memory" : code->problem,
		.segments = code->file.segments.items,
		.segment_count = code->file.segments.count,
		.is_elf = code->file.elf,
		.is_64_bit = code->file.header.e_ident[EI_CLASS] == ELFCLASS64,
	};
	attributes_read(&code->file, &binary->image);
}

struct tw_binary *binary_from_memory(const char *name, const uint8_t *bytes, size_t size,
				     uint64_t address)
{
	struct segment whole = { .address = address, .size = size, .executable = true };
	struct tw_binary *binary = binary_new(name);
	struct code_file *file;

	if (!binary)
		return NULL;
	file = &binary->code.file;
	file->bytes = file->memory = malloc(MAX(size, 1));
	file->size = size;
	if (!file->memory || code_file_add_segment(file, whole) != TW_OK) {
		binary_release(binary);
		return NULL;
	}
	if (size)
		memcpy(file->memory, bytes, size);
	binary->code.state = BINARY_LOADED;
	describe(binary);
	binary->stage = STAGE_LOADED;
	return binary;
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

	if (!own || atomic_fetch_sub(&own->references, 1) > 1)
		return;
	symbols_free(&own->symbols);
	finding_free(&own->debug);
	finding_free(&own->code);
	search_release(own->search);
	pthread_mutex_destroy(&own->lock);
	free(own->image_path);
	free(own->path);
	free(own);
}

static enum tw_status open_image(struct tw_binary *binary, struct tw_error *error)
{
	struct code_file *file = &binary->code.file;

	TRY(code_file_open(file, binary->image_path, error));
	if (binary->image_part.offset >= file->size)
		return FAIL(error, TW_EFORMAT, "%s: it has %zu bytes, so none at offset %" PRIu64,
			    binary->image_path, file->size, binary->image_part.offset);
	return code_file_add_segment(file, binary->image_part);
}

static void load_code(struct tw_binary *binary)
{
	struct finding *code = &binary->code;
	struct tw_error error;

	if (binary->search)
		search_binary(binary->search, binary->path, binary->recorded_id, code);
	else if (binary->image_path)
		finding_note(code, binary->image_path, open_image(binary, &error), &error);
	else
		finding_note(code, binary->path,
			     code_file_load_elf(&code->file, binary->path, &error), &error);
	if (binary->lacks_id && *code->file.build_id) {
		error_set(&error, "%s has a build ID, and what ran had none", code->path);
		finding_free(code);
		finding_note(code, NULL, TW_EFORMAT, &error);
	}
	if (code->file.elf && patch_code(&code->file) != TW_OK)
		finding_note(code, NULL, TW_ENOMEM, NULL);
	binary->is_incomplete = code->state == BINARY_NO_MEMORY;
	describe(binary);
}

static bool has_dwarf(const struct code_file *file)
{
	GElf_Shdr header;

	return code_file_section(file, ".debug_info", &header) ||
	       code_file_section(file, ".zdebug_info", &header);
}

/* Settles where the DWARF and the symbols are. */
static void load_debug_file(struct tw_binary *binary)
{
	const struct code_file *file = &binary->code.file;

	if (!file->elf)
		return;
	binary->table = symbol_table_of(file, SHT_SYMTAB);
	if (has_dwarf(file) && file->bytes == file->memory)
		binary->dwarf_path = binary->code.path;
	if (!binary->dwarf_path || !binary->table.data)
		search_debug_file(binary->search, binary->path, &binary->code, &binary->debug);
	if (binary->debug.state == BINARY_NO_MEMORY)
		binary->is_incomplete = true;
	if (!binary->dwarf_path && has_dwarf(&binary->debug.file))
		binary->dwarf_path = binary->debug.path;
	if (!binary->table.data)
		binary->table = symbol_table_of(&binary->debug.file, SHT_SYMTAB);
	if (!binary->table.data)
		binary->table = symbol_table_of(file, SHT_DYNSYM);
}

static void load_symbols(struct tw_binary *binary)
{
	if (symbols_read(&binary->symbols, &binary->code.file, &binary->table))
		return;
	symbols_free(&binary->symbols);
	binary->is_incomplete = true;
}

static void reach(const struct tw_binary *binary, enum stage wanted)
{
	static void (*const steps[])(struct tw_binary *) = {
		[STAGE_NAMED] = load_code,
		[STAGE_LOADED] = load_debug_file,
		[STAGE_DEBUG_FILE] = load_symbols,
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

const struct segment *binary_segment(const struct tw_binary *binary, uint64_t address)
{
	const struct binary_image *image = binary_load(binary);

	for (size_t i = 0; i < image->segment_count; i++)
		if (address - image->segments[i].address < image->segments[i].size)
			return &image->segments[i];
	return NULL;
}

void binary_overwrite(const struct tw_binary *binary, uint64_t address, const uint8_t *bytes,
		      uint64_t size)
{
	const struct binary_image *image = binary_load(binary);

	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];
		uint64_t start = MAX(address, segment->address);
		uint64_t skipped = start - address;
		uint64_t into = start - segment->address;

		if (segment->executable && skipped < size && into < segment->size)
			memcpy((uint8_t *)segment->bytes + into, bytes + skipped,
			       (size_t)MIN(size - skipped, segment->size - into));
	}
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

bool binary_symbol_value(const struct tw_binary *binary, const char *name, uint64_t *value)
{
	GElf_Sym symbol;
	const char *its;

	reach(binary, STAGE_DEBUG_FILE);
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
	return binary->dwarf_path;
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

const char *tw_binary_path(const struct tw_binary *binary)
{
	return binary->path;
}

const char *tw_binary_build_id(const struct tw_binary *binary)
{
	if (*binary->recorded_id)
		return binary->recorded_id;
	/* Loading first makes the answer the same whenever it is asked for. */
	reach(binary, STAGE_LOADED);
	return binary->code.file.build_id;
}

bool binary_has_recorded_id(const struct tw_binary *binary)
{
	return *binary->recorded_id;
}

bool binary_same(const struct tw_binary *a, const struct tw_binary *b)
{
	const char *a_id = tw_binary_build_id(a);
	const char *b_id = tw_binary_build_id(b);

	return *a_id || *b_id ? build_ids_match(a_id, b_id) : !strcmp(a->path, b->path);
}
