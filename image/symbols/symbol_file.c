#include "image/symbols/symbol_file.h"

#include "base/store.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	/* A kernel's takes about 10, and a day of a busy JIT some hundreds. */
	MAX_SIZE_MIB = 1024,
	READ_SIZE = 64 << 10,
};

static enum tw_status open_given(struct store *store, const char *path, struct tw_error *error)
{
	struct stat status;

	if (stat(path, &status) || !S_ISFIFO(status.st_mode))
		return store_open(store, path, error);
	store->fd = open(path, O_RDONLY | O_CLOEXEC);
	return store->fd < 0 ? FAIL(error, TW_EIO, "%s: %s", path, strerror(errno)) : TW_OK;
}

static enum tw_status read_all(struct symbol_file *file, const struct store *store,
			       struct tw_error *error)
{
	struct bytes *text = &file->text;

	for (ssize_t got = 1; got; text->count += (size_t)MAX(got, 0)) {
		if (MAX(store->size, text->count) > (uint64_t)MAX_SIZE_MIB << 20)
			return FAIL(
				error, TW_ELIMIT,
				"%s: is past the limit of %d MiB; keep only the lines that matter",
				file->path, MAX_SIZE_MIB);
		if (!ARRAY_RESERVE(text, text->count ? 1 : (size_t)store->size + READ_SIZE))
			return TW_ENOMEM;
		got = read(store->fd, text->items + text->count, text->capacity - text->count);
		if (got < 0 && errno != EINTR)
			return FAIL(error, TW_EIO, "%s: %s", file->path, strerror(errno));
	}
	return TW_OK;
}

enum tw_status symbol_file_load(struct symbol_file *file, bool is_given, struct tw_error *error)
{
	struct store store = STORE_IN_MEMORY;
	enum tw_status status = (is_given ? open_given : store_open)(&store, file->path, error);

	if (status == TW_OK)
		status = read_all(file, &store, error);
	store_close(&store);
	return status;
}

bool symbol_file_next(struct symbol_file *file, struct text_line *line)
{
	while (file->at < file->text.count) {
		struct reader text = { file->text.items, file->text.count, .at = file->at };

		*line = next_line(&text);
		file->at = text.at;
		file->line++;
		if (line->size && *line->text != '#')
			return true;
	}
	return false;
}

void symbol_file_reject(struct symbol_file *file)
{
	if (!file->bad_lines++)
		file->first_bad_line = file->line;
}

enum tw_status symbol_file_check(const struct symbol_file *file, const char *form,
				 struct tw_error *error)
{
	if (!file->bad_lines)
		return TW_OK;
	if (file->first_bad_line == 1 && memchr(file->text.items, 0, file->text.count))
		return FAIL(
			error, TW_EFORMAT,
			"%s: holds zero bytes, so it is UTF-16 or no text; give it as plain UTF-8",
			file->path);
	return FAIL(
		error, TW_EFORMAT,
		"%s:%zu: the line is not \"%s\" (%zu such in all); correct it, or copy the file "
		"again",
		file->path, file->first_bad_line, form, file->bad_lines);
}
