#include "analysis/source/text.h"

#include "base/store.h"

#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Compilers end a line at LF, CRLF or a lone CR. */
static enum tw_status split(struct source_file *file, uint32_t size)
{
	char *text = file->text;
	uint32_t at = 0;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		at = strlen(BYTE_ORDER_MARK);
	for (; at < size; at++) {
		if (!ARRAY_PUSH(&file->starts, at))
			return TW_ENOMEM;
		while (at < size && text[at] != '\n' && text[at] != '\r')
			at++;
		if (text[at] == '\r' && text[at + 1] == '\n')
			text[at++] = '\0';
		text[at] = '\0';
	}
	return TW_OK;
}

static enum tw_status load(struct source_texts *texts, const struct store *store,
			   struct source_file *file)
{
	if (store->size > SOURCE_FILE_LIMIT || texts->held > SOURCE_TOTAL_LIMIT)
		return TW_OK;
	file->text = calloc(store->size + 1, 1);
	if (!file->text)
		return TW_ENOMEM;
	if (store_read(store, 0, file->text, store->size) == TW_OK)
		TRY(split(file, (uint32_t)store->size));
	texts->held += store->size + file->starts.capacity * sizeof(*file->starts.items);
	return TW_OK;
}

static enum tw_status read_file(struct source_texts *texts, const char *path,
				struct source_file *file)
{
	enum tw_status status;
	struct store store;

	if (store_open(&store, path, NULL) != TW_OK)
		return TW_OK;
	status = load(texts, &store, file);
	store_close(&store);
	return status;
}

enum tw_status source_texts_line(struct source_texts *texts, const char *path, uint32_t number,
				 const char **text)
{
	uint64_t *known = table_put(&texts->numbers, (uintptr_t)path, 0);
	const struct source_file *file;

	if (!known)
		return TW_ENOMEM;
	if (!*known) {
		if (!ARRAY_PUSH(&texts->files, (struct source_file){ 0 }))
			return TW_ENOMEM;
		*known = texts->files.count;
		TRY(read_file(texts, path, ARRAY_LAST(&texts->files)));
	}
	file = &texts->files.items[*known - 1];
	*text = number && number <= file->starts.count ? file->text + file->starts.items[number - 1]
						       : NULL;
	return TW_OK;
}

void source_texts_free(struct source_texts *texts)
{
	ARRAY_FOR(file, &texts->files) {
		free(file->text);
		ARRAY_FREE(&file->starts);
	}
	ARRAY_FREE(&texts->files);
	table_free(&texts->numbers);
}

const char *source_excerpt(const char *line, struct excerpt *room)
{
	const size_t most = sizeof(room->text) - sizeof("...");

	line += strspn(line, " \t");

	size_t size = strnlen(line, most);

	/* Not in the middle of a UTF-8 character. */
	while (size && ((uint8_t)line[size] & 0xc0) == 0x80)
		size--;
	snprintf(room->text, sizeof(room->text), "%.*s%s", (int)size, line,
		 line[size] ? "..." : "");
	for (char *tab = room->text; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return room->text;
}
