/* The files of the process, as GDB lists and reads them. It gets those that the decoder found. */
#include "analysis/names.h"
#include "cli/gdb_stub.h"
#include "formats/write/text/escape.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* The protocol's own numbers for errno. */
#define NO_SUCH_FILE "F-1,2"
#define BAD_FILE     "F-1,9"

/*
 * GDB would read an absolute path under its sysroot, or from the stub at about a megabyte a second.
 * One that is relative to the folder that both run in, it opens itself.
 */
static const char *target_path(const struct tw_binary *binary, char room[PATH_MAX])
{
	const char *path = binary_load(binary)->file;
	char folder[PATH_MAX];
	char *end = room;

	if (*path != '/' || !getcwd(folder, sizeof(folder)))
		return path;

	size_t size = strlen(folder);

	if (!strncmp(path, folder, size) && path[size] == '/')
		return path + size + 1;
	for (const char *slash = folder; (slash = strchr(slash, '/')) && *++slash;) {
		if (end + strlen("../") + strlen(path) > room + PATH_MAX)
			return path;
		end = stpcpy(end, "../");
	}
	snprintf(end, (size_t)(room + PATH_MAX - end), "%s", path + 1);
	return room;
}

enum tw_status gdb_write_program_path(struct gdb_stub *stub)
{
	char room[PATH_MAX];

	if (!stub->program.binary)
		return TW_EINVAL;
	out_path(&stub->out, target_path(stub->program.binary, room));
	return TW_OK;
}

/* lm is the address of an entry in the loader's list. GDB only tells libraries apart by it. */
enum tw_status gdb_write_libraries(struct gdb_stub *stub)
{
	struct out *out = &stub->out;
	char room[PATH_MAX];

	TRY(process_memory_list(&stub->memory, &stub->replay.view));
	out_text(out, "<library-list-svr4 version=\"1.0\">");
	ARRAY_FOR(file, &stub->memory.files) {
		uint64_t dynamic = 0;

		if (file->binary == stub->program.binary)
			continue;
		binary_section_address(file->binary, ".dynamic", &dynamic);
		out_text(out, "<library name=\"");
		out_markup(out, target_path(file->binary, room));
		out_format(out,
			   "\" lmid=\"0x0\" lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64
			   "\" l_ld=\"0x%" PRIx64 "\"/>",
			   file->bias + dynamic, file->bias, file->bias + dynamic);
	}
	out_text(out, "</library-list-svr4>");
	return TW_OK;
}

/* That of glibc, musl or Android. */
static bool is_loader_name(const char *name)
{
	return (take_prefix(&name, "ld-") && strstr(name, ".so")) || !strcmp(name, "linker64") ||
	       !strcmp(name, "linker");
}

static const struct loaded_elf *find_loader(const struct process_memory *memory)
{
	ARRAY_FOR(file, &memory->files)
		if (is_loader_name(binary_short_name(file->binary)))
			return file;
	return NULL;
}

/* Once GDB knows where the loader is, it steps through the lazy binding of a call. */
enum tw_status gdb_write_auxiliary_vector(struct gdb_stub *stub)
{
	const struct loaded_elf *loader = find_loader(&stub->memory);
	uint8_t word[sizeof(uint64_t)];

	if (!loader)
		return TW_OK;

	const uint64_t words[] = { AT_BASE, loader->bias, AT_NULL, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		out_bytes(&stub->out, word, gdb_store_word(stub, word, words[i]));
	return TW_OK;
}

/* GDB looks for one under the build ID, and then by the name in .gnu_debuglink. */
static bool names_debug_file(const char *path, const struct tw_binary *binary)
{
	const char *debug = binary_debug_file(binary);
	const char *id = tw_binary_build_id(binary);
	const char *name = basename(path);

	if (!debug || debug == binary_load(binary)->file)
		return false;
	return !strcmp(name, basename(debug)) || (strlen(id) > 2 && take_prefix(&name, id + 2));
}

/* The file here that stands for a path of the target, or NULL. */
static const char *find_file(const struct process_memory *memory, const char *path)
{
	const struct loaded_elf *loader = find_loader(memory);
	char room[PATH_MAX];

	ARRAY_FOR(file, &memory->files)
		if (!strcmp(path, target_path(file->binary, room)))
			return binary_load(file->binary)->file;
	ARRAY_FOR(file, &memory->files)
		if (names_debug_file(path, file->binary))
			return binary_debug_file(file->binary);
	/* A program names the loader by a link to it. */
	return loader && is_loader_name(basename(path)) ? binary_load(loader->binary)->file : NULL;
}

enum tw_status gdb_open_file(struct gdb_stub *stub, const char *arguments)
{
	char path[PATH_MAX];
	uint64_t flags, mode;

	if (!take_hex_text(&arguments, path, sizeof(path)) || !take_prefix(&arguments, ",") ||
	    !take_pair(&arguments, &flags, &mode) || *arguments)
		return TW_EINVAL;
	if (!ARRAY_RESERVE(&stub->open_files, 1))
		return TW_ENOMEM;

	const char *file = flags ? NULL : find_file(&stub->memory, path);
	int fd = file ? open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	if (fd < 0) {
		out_text(&stub->out, NO_SUCH_FILE);
		return TW_OK;
	}
	out_format(&stub->out, "F%zx", stub->open_files.count);
	stub->open_files.items[stub->open_files.count++] = fd;
	return TW_OK;
}

enum tw_status gdb_read_file(struct gdb_stub *stub, const char *arguments)
{
	uint8_t bytes[MAX_BINARY_REPLY_SIZE];
	uint64_t number, size, offset;
	ssize_t got = -1;

	if (!take_hex(&arguments, &number) || !take_prefix(&arguments, ",") ||
	    !take_pair(&arguments, &size, &offset) || *arguments)
		return TW_EINVAL;
	if (number < stub->open_files.count)
		got = pread(stub->open_files.items[number], bytes, (size_t)MIN(size, sizeof(bytes)),
			    (off_t)offset);
	if (got < 0) {
		out_text(&stub->out, BAD_FILE);
		return TW_OK;
	}
	out_format(&stub->out, "F%zx;", (size_t)got);
	out_bytes(&stub->out, bytes, (size_t)got);
	return TW_OK;
}

enum tw_status gdb_close_file(struct gdb_stub *stub, const char *arguments)
{
	uint64_t number;

	if (!take_hex(&arguments, &number) || *arguments)
		return TW_EINVAL;

	int *fd = number < stub->open_files.count ? &stub->open_files.items[number] : &(int){ -1 };

	out_text(&stub->out, close(*fd) ? BAD_FILE : "F0");
	*fd = -1;
	return TW_OK;
}
