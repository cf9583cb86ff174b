#include "image/search.h"

#include "base/reader.h"
#include "image/archive.h"
#include "image/hex_file.h"
#include "image/image_file.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

struct stand_in {
	char *path;
	char build_id[BUILD_ID_SIZE];
};

struct search {
	atomic_size_t references;
	char *sysroot;	    /* with no slash at its end: "" is the root */
	char *cache;	    /* or NULL */
	char *input_folder; /* "" or with a slash at its end; or NULL */
	ARRAY(struct stand_in) stand_ins;
};

static enum tw_status refuse_hex(const struct code_file *file, const char *path,
				 struct tw_error *error)
{
	const char *kind = hex_file_kind(file);

	if (kind)
		return FAIL(error, TW_EFORMAT, "%s: is %s, not an ELF file; give it with --image",
			    path, kind);
	return TW_OK;
}

static enum tw_status load_given_elf(struct code_file *file, const char *path,
				     struct tw_error *error)
{
	TRY(code_file_open(file, path, error));
	TRY(refuse_hex(file, path, error));
	TRY(code_file_parse_elf(file, path, error));
	return code_file_find_code(file, path, error);
}

static enum tw_status add_code_file(struct search *search, const struct tw_code_file *given,
				    struct tw_error *error)
{
	struct code_file file = { 0 };
	struct stand_in stand_in;
	enum tw_status status;

	if (!given->path)
		return FAIL(error, TW_EINVAL, "a code file has no path");
	status = given->is_image ? image_file_load(&file, given->path, image_place_of(given), error)
				 : load_given_elf(&file, given->path, error);
	memcpy(stand_in.build_id, file.build_id, sizeof(stand_in.build_id));
	code_file_close(&file);
	if (status != TW_OK || is_placed(given))
		return status;
	stand_in.path = strdup(given->path);
	if (stand_in.path && ARRAY_PUSH(&search->stand_ins, stand_in))
		return TW_OK;
	free(stand_in.path);
	return FAIL(error, TW_ENOMEM, "out of memory");
}

static enum tw_status fill(struct search *search, const struct tw_open_opts *opts,
			   struct tw_error *error)
{
	size_t length = opts->sysroot ? strlen(opts->sysroot) : 0;

	while (length && opts->sysroot[length - 1] == '/')
		length--;
	search->sysroot = strndup(length ? opts->sysroot : "", length);
	search->cache = opts->build_id_cache ? strdup(opts->build_id_cache) : NULL;
	if (!search->sysroot || (opts->build_id_cache && !search->cache))
		return FAIL(error, TW_ENOMEM, "out of memory");
	for (size_t i = 0; i < opts->code_file_count; i++)
		TRY(add_code_file(search, &opts->code_files[i], error));
	return TW_OK;
}

enum tw_status search_new(const struct tw_open_opts *opts, struct search **search,
			  struct tw_error *error)
{
	struct search *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status;

	if (!fresh)
		return FAIL(error, TW_ENOMEM, "out of memory");
	atomic_init(&fresh->references, 1);
	status = fill(fresh, opts ? opts : &(struct tw_open_opts){ 0 }, error);
	if (status == TW_OK)
		*search = fresh;
	else
		search_release(fresh);
	return status;
}

enum tw_status search_beside(struct search *search, const char *input)
{
	search->input_folder = strndup(input, (size_t)(basename(input) - input));
	return search->input_folder ? TW_OK : TW_ENOMEM;
}

struct search *search_retain(struct search *search)
{
	atomic_fetch_add(&search->references, 1);
	return search;
}

void search_release(struct search *search)
{
	if (!search || atomic_fetch_sub(&search->references, 1) > 1)
		return;
	ARRAY_FOR(stand_in, &search->stand_ins)
		free(stand_in->path);
	ARRAY_FREE(&search->stand_ins);
	free(search->sysroot);
	free(search->cache);
	free(search->input_folder);
	free(search);
}

/* path and problem may be NULL. */
static void conclude(struct search_result *result, enum binary_state state, const char *path,
		     const char *problem)
{
	free(result->path);
	free(result->problem);
	result->path = path ? strdup(path) : NULL;
	result->problem = problem ? strdup(problem) : NULL;
	result->state =
		(path && !result->path) || (problem && !result->problem) ? BINARY_NO_MEMORY : state;
	if (result->state != BINARY_LOADED)
		code_file_close(&result->file);
}

void search_result_note(struct search_result *result, const char *path, enum tw_status status,
			const struct tw_error *error)
{
	if (status == TW_OK)
		conclude(result, BINARY_LOADED, path, NULL);
	else if (status == TW_ENOMEM)
		conclude(result, BINARY_NO_MEMORY, NULL, NULL);
	else if (!result->path)
		conclude(result, BINARY_MISSING, path, error->message);
	else
		code_file_close(&result->file);
}

static bool is_other_build(struct code_file *file, const char *path, const char *build_id,
			   const char *checksum, struct tw_error *why)
{
	if (*build_id && file->elf && !build_ids_match(build_id, file->build_id))
		return FAIL(why, true, "%s has build ID %s, but %s was recorded", path,
			    *file->build_id ? file->build_id : "(none)", build_id);
	if (*checksum && *file->build_id)
		return FAIL(why, true, "%s has a build ID, and what ran had none", path);
	if (*checksum && strcmp(checksum, code_file_checksum(file)) != 0)
		return FAIL(
			why, true,
			"%s is another build: its code has the checksum %s, but %s was recorded",
			path, file->checksum, checksum);
	return false;
}

void search_result_judge(struct search_result *result, const char *path, const char *build_id,
			 const char *checksum)
{
	struct tw_error why;

	if (!is_other_build(&result->file, path, build_id, checksum, &why))
		conclude(result, BINARY_LOADED, path, NULL);
	else if (result->state == BINARY_WRONG_BUILD_ID)
		code_file_close(&result->file);
	else
		conclude(result, BINARY_WRONG_BUILD_ID, path, why.message);
}

void search_result_free(struct search_result *result)
{
	conclude(result, BINARY_MISSING, NULL, NULL);
}

/* One look for one file. */
struct lookup {
	const struct search *search;
	const char *build_id; /* "" if any will do */
	const char *checksum; /* likewise */
	const char *member;   /* of an archive, or NULL */
	bool debug_file;
	uint32_t debug_crc; /* of a debug file that has no build ID */
	struct search_result *result;
};

static bool is_over(const struct lookup *lookup)
{
	return lookup->result->state == BINARY_LOADED || lookup->result->state == BINARY_NO_MEMORY;
}

static enum tw_status open_candidate(const struct lookup *lookup, const char *path,
				     struct tw_error *error)
{
	struct code_file *file = &lookup->result->file;
	uint32_t crc = 0;

	TRY(code_file_open(file, path, error));
	if (is_archive(file) && !lookup->debug_file) {
		if (!lookup->member)
			return code_file_add_segment(
				file, (struct segment){ .size = file->size, .executable = true });
		TRY(archive_select(file, path, lookup->member, error));
	}
	TRY(refuse_hex(file, path, error));
	TRY(code_file_parse_elf(file, path, error));
	if (!lookup->debug_file)
		return code_file_find_code(file, path, error);
	if (!*lookup->build_id &&
	    !(code_file_crc(file, 0, file->size, &crc) && crc == lookup->debug_crc))
		return FAIL(error, TW_EFORMAT, "%s: the debug file of another build", path);
	return TW_OK;
}

static void consider_path(const struct lookup *lookup, const char *path)
{
	struct search_result *result = lookup->result;
	struct tw_error error;
	enum tw_status status;

	if (is_over(lookup) || (access(path, F_OK) && errno != EACCES))
		return;
	status = open_candidate(lookup, path, &error);
	if (status == TW_OK)
		search_result_judge(result, path, lookup->build_id, lookup->checksum);
	else
		search_result_note(result, path, status, &error);
}

static const char packed_suffixes[][sizeof(".zst")] = { ".xz", ".gz", ".zst" };

/* Tries the file at a path, unless the lookup is over. A module may be packed. */
PRINTF_LIKE(2) static void consider(const struct lookup *lookup, const char *format, ...)
{
	char path[PATH_MAX + sizeof(*packed_suffixes)];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return;
	consider_path(lookup, path);

	const char *suffix = strrchr(path, '.');

	if (!suffix || strcmp(suffix, ".ko") != 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(packed_suffixes); i++) {
		memcpy(path + length, packed_suffixes[i], sizeof(*packed_suffixes));
		consider_path(lookup, path);
	}
}

/* Tries FOLDER/.build-id/xx/rest + suffix, at each true length that the ID could have. */
static void consider_by_id(const struct lookup *lookup, const char *root, const char *folder,
			   const char *suffix)
{
	const char *id = lookup->build_id;

	for (int length = (int)strlen(id); root && length > 2; length -= 2) {
		consider(lookup, "%s%s/.build-id/%.2s/%.*s%s", root, folder, id, length - 2, id + 2,
			 suffix);
		if (id[length - 1] != '0' || id[length - 2] != '0')
			break;
	}
}

static bool starts_with(const char *string, const char *prefix)
{
	return !strncmp(string, prefix, strlen(prefix));
}

/* Removes a suffix, and says whether it was there. */
static bool strip_suffix(char *string, const char *suffix)
{
	size_t length = strlen(string);

	if (length < strlen(suffix) || strcmp(string + length - strlen(suffix), suffix) != 0)
		return false;
	string[length - strlen(suffix)] = '\0';
	return true;
}

static void strip_packing(char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(packed_suffixes) && strstr(path, ".ko."); i++)
		strip_suffix(path, packed_suffixes[i]);
}

bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",    "/anon_hugepage", "/dev/zero", "/dev/ashmem", "/memfd:",
		"/SYSV",     "[heap]",	       "[stack",    "[anon:",	   "[anon_shmem:",
		"[vvar]",    "[vectors]",      "[sigpage]", "[uprobes]",   "[bpf]",
		"bpf_prog_", "anon_inode:",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return !*path;
}

bool is_kernel_path(const char *path)
{
	return starts_with(path, "[kernel.kallsyms]");
}

/* Is a file called name.ko or name.so, for "[name]"? The kernel turns dashes into underscores. */
static bool has_bracketed_name(const char *file, const char *path)
{
	if (*path++ != '[')
		return false;
	while (*path && (*path == *file || (*path == '_' && *file == '-'))) {
		path++;
		file++;
	}
	return !strcmp(path, "]") && (!strcmp(file, ".ko") || !strcmp(file, ".so") || !*file);
}

static void consider_stand_ins(const struct lookup *lookup, const char *path)
{
	ARRAY_FOR(stand_in, &lookup->search->stand_ins)
		if (build_ids_match(lookup->build_id, stand_in->build_id))
			consider(lookup, "%s", stand_in->path);
	ARRAY_FOR(stand_in, &lookup->search->stand_ins) {
		char name[NAME_MAX + 1];

		snprintf(name, sizeof(name), "%s", basename(stand_in->path));
		strip_packing(name);
		if (!strcmp(name, basename(lookup->member ? lookup->member : path)) ||
		    has_bracketed_name(name, path) ||
		    (is_kernel_path(path) && starts_with(name, "vmlinux")))
			consider(lookup, "%s", stand_in->path);
	}
}

static int is_versioned_kernel(const struct dirent *entry)
{
	return starts_with(entry->d_name, "vmlinux-");
}

static void consider_kernels(const struct lookup *lookup, const char *folder)
{
	struct dirent **entries;
	char path[PATH_MAX];
	int count;

	snprintf(path, sizeof(path), "%s%s", lookup->search->sysroot, folder);
	consider(lookup, "%s/vmlinux", path);
	/* Only a build ID can choose among versions. */
	if (!*lookup->build_id || is_over(lookup))
		return;
	count = scandir(*path ? path : "/", &entries, is_versioned_kernel, alphasort);
	for (int i = 0; i < count; i++) {
		consider(lookup, "%s/%s", path, entries[i]->d_name);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

static void consider_sysroot(const struct lookup *lookup, const char *path)
{
	const char *sysroot = lookup->search->sysroot;

	if (is_kernel_path(path)) {
		consider_kernels(lookup, "");
		consider_kernels(lookup, "/boot");
		consider_kernels(lookup, "/usr/lib/debug/boot");
		return;
	}
	consider(lookup, "%s/%s", sysroot, path + (*path == '/'));
	if (!*sysroot)
		return;
	consider(lookup, "%s/%s", sysroot, basename(lookup->member ? lookup->member : path));
	if (*path == '[')
		consider(lookup, "%s/%.*s.ko", sysroot, (int)strcspn(path + 1, "]"), path + 1);
}

/* A program is often built outside its sysroot. Its ID or checksum tells if it is still there. */
static void consider_outside_sysroot(const struct lookup *lookup, const char *path)
{
	if (!*lookup->search->sysroot || !(*lookup->build_id || *lookup->checksum) ||
	    *path != '/' || is_over(lookup) || lookup->result->path)
		return;
	consider(lookup, "%s", path);
	/* This machine's own file of that name is no news. */
	if (!is_over(lookup))
		conclude(lookup->result, BINARY_MISSING, NULL, NULL);
}

/* An entry of perf's cache is a folder, with a file named for its kind. */
static void consider_cache(const struct lookup *lookup, const char *root, const char *folder)
{
	consider_by_id(lookup, root, folder, "/elf");
	consider_by_id(lookup, root, folder, "/vdso");
}

static void consider_files(const struct lookup *lookup, char *path, bool stale)
{
	const struct search *search = lookup->search;

	strip_packing(path);
	consider_stand_ins(lookup, path);
	if (is_anonymous(path))
		return;
	if (!stale)
		consider_sysroot(lookup, path);
	consider_cache(lookup, search->cache, "");
	/* perf --symfs keeps its cache in .debug there, and an unpacked perf archive is a cache. */
	consider_cache(lookup, search->sysroot, "/.debug");
	consider_cache(lookup, search->sysroot, "");
	consider_outside_sysroot(lookup, path);
}

void search_binary(const struct search *search, const char *path, const char *build_id,
		   const char *checksum, struct search_result *result)
{
	struct lookup lookup = {
		.search = search, .build_id = build_id, .checksum = checksum, .result = result
	};
	char name[PATH_MAX];
	char *separator;
	bool stale;

	snprintf(name, sizeof(name), "%s", path);
	/* What now has a deleted file's name is another file, unless a build ID shows otherwise. */
	stale = strip_suffix(name, " (deleted)") && !*build_id && !*search->sysroot;
	separator = strstr(name, ".apk!/");
	if (separator) {
		separator[strlen(".apk")] = '\0';
		lookup.member = separator + strlen(".apk!/");
	}
	consider_files(&lookup, name, stale);
	if (is_over(&lookup) || result->path)
		return;
	if (is_anonymous(name))
		conclude(result, BINARY_NO_FILE, NULL, NO_FILE_PROBLEM);
	else
		conclude(result, BINARY_MISSING, NULL,
			 stale ? "it was deleted while it ran" : "no such file was found");
}

/* Tries the places where a .gnu_debuglink section can lead. */
static void follow_debug_link(struct lookup *lookup, const char *recorded_path,
			      const struct search_result *binary)
{
	int folder = (int)(basename(binary->path) - binary->path);
	GElf_Shdr header;
	Elf_Scn *section = code_file_section(&binary->file, ".gnu_debuglink", &header);
	Elf_Data *data = elf_getdata(code_file_fetch_section(&binary->file, section), NULL);
	struct reader link;
	const char *name;

	if (!data || !data->d_buf)
		return;
	link = reader_of(data->d_buf, data->d_size);
	link.big_endian = binary->file.header.e_ident[EI_DATA] == ELFDATA2MSB;
	name = basename(reader_string(&link));
	reader_bytes(&link, -link.at % sizeof(lookup->debug_crc));
	lookup->debug_crc = reader_u32(&link);
	if (link.failed)
		return;
	if (strcmp(name, binary->path + folder) != 0)
		consider(lookup, "%.*s%s", folder, binary->path, name);
	consider(lookup, "%.*s.debug/%s", folder, binary->path, name);
	if (lookup->search)
		consider(lookup, "%s/usr/lib/debug%.*s%s", lookup->search->sysroot,
			 (int)(basename(recorded_path) - recorded_path), recorded_path, name);
}

/* Debian's modules have neither a debug link nor an entry under .build-id. */
static void consider_module_debug_file(const struct lookup *lookup, const char *recorded_path)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", recorded_path);
	strip_packing(path);
	consider(lookup, "%s/usr/lib/debug%s", lookup->search->sysroot,
		 path + (starts_with(path, "/usr/lib/") ? strlen("/usr") : 0));
}

void search_debug_file(const struct search *search, const char *recorded_path, const char *build_id,
		       const struct search_result *binary, struct search_result *result)
{
	struct lookup lookup = { .search = search,
				 .build_id = build_id,
				 .checksum = "",
				 .debug_file = true,
				 .result = result };

	if (search) {
		consider_by_id(&lookup, search->sysroot, "/usr/lib/debug", ".debug");
		consider_by_id(&lookup, search->cache, "", "/debug");
	}
	if (search && binary->file.header.e_type == ET_REL)
		consider_module_debug_file(&lookup, recorded_path);
	if (binary->file.elf)
		follow_debug_link(&lookup, recorded_path, binary);
}

__attribute__((weak)) bool search_download(const char *build_id, bool debug_file,
					   char path[PATH_MAX])
{
	(void)build_id, (void)debug_file;
	*path = '\0';
	return false;
}

/* A recorder may have added zeros to an ID of 16 or 8 bytes. */
void download_by_id(const char *build_id, bool debug_file, struct search_result *result)
{
	const struct lookup *lookup = &(struct lookup){
		.build_id = build_id, .checksum = "", .debug_file = debug_file, .result = result
	};
	const size_t recorded = strlen(lookup->build_id);
	const size_t lengths[] = { recorded, 32, 16 };
	char id[BUILD_ID_SIZE], path[PATH_MAX];

	for (size_t i = 0; recorded && i < ARRAY_SIZE(lengths) && !is_over(lookup); i++) {
		snprintf(id, sizeof(id), "%.*s", (int)lengths[i], lookup->build_id);
		if ((!i || (lengths[i] < recorded && build_ids_match(id, lookup->build_id))) &&
		    search_download(id, lookup->debug_file, path))
			consider(lookup, "%s", path);
	}
}

PRINTF_LIKE(2) static bool exists(char path[PATH_MAX], const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	return length >= 0 && length < PATH_MAX && (!access(path, F_OK) || errno == EACCES);
}

bool search_jit_file(const struct search *search, const char *recorded_path, char path[PATH_MAX])
{
	const char *name = basename(recorded_path);

	return (*search->sysroot && (exists(path, "%s%s", search->sysroot, recorded_path) ||
				     exists(path, "%s/%s", search->sysroot, name))) ||
	       (search->input_folder && exists(path, "%s%s", search->input_folder, name)) ||
	       exists(path, "%s", recorded_path);
}

bool search_kallsyms(const struct search *search, const char *build_id, char path[PATH_MAX])
{
	static const char entry[] = "%s%s/[kernel.kallsyms]/%s/kallsyms";

	return *build_id && ((search->cache && exists(path, entry, search->cache, "", build_id)) ||
			     exists(path, entry, search->sysroot, "/.debug", build_id) ||
			     exists(path, entry, search->sysroot, "", build_id));
}
