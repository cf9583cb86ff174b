/*
 * The snapshot format's own kind of INI: keys hold colons, as in PC(size:64), sections repeat, and
 * a list of buffers has any length. INI libraries cut or merge all three.
 */
#include "formats/read/snapshot/ini.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

enum {
	/* A core with all its registers and a thousand dumps takes about 100 KiB. */
	MAX_INI_MIB = 4,
};

#define BLANKS " \t\f\v"
#define QUOTES "\"'"

static char *trim(char *text, const char *unwanted)
{
	size_t length;

	text += strspn(text, unwanted);
	for (length = strlen(text); length && strchr(unwanted, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static void cut_comment(char *line)
{
	bool quoted = false;

	for (; *line && (quoted || !strchr(";#", *line)); line++)
		quoted ^= *line == '"';
	*line = '\0';
}

static enum tw_status add_section(struct ini *ini, char *name, unsigned line)
{
	name[strcspn(name, "]")] = '\0';
	return ARRAY_PUSH(&ini->sections,
			  (struct ini_section){ .name = trim(name, BLANKS), .line = line })
		       ? TW_OK
		       : TW_ENOMEM;
}

static enum tw_status take_line(struct ini *ini, char *text, unsigned line)
{
	cut_comment(text);
	text = trim(text, BLANKS);
	if (!*text)
		return TW_OK;
	if (*text == '[')
		return add_section(ini, text + 1, line);

	char *key = strsep(&text, strchr(text, '=') ? "=" : ":");

	if (!text || !ini->sections.count) {
		ini->bad_line = ini->bad_line ? ini->bad_line : line;
		return TW_OK;
	}

	struct ini_entry entry = { trim(key, BLANKS QUOTES), trim(text, BLANKS QUOTES), line };

	return ARRAY_PUSH(&ARRAY_LAST(&ini->sections)->entries, entry) ? TW_OK : TW_ENOMEM;
}

static enum tw_status parse_text(struct ini *ini, struct tw_error *error)
{
	static const char bom[] = "\xef\xbb\xbf";
	char *next = ini->text;

	if (strlen(next) != ini->size)
		return FAIL(error, TW_EFORMAT,
			    "%s: holds zero bytes, so it is UTF-16 or no text; save it as UTF-8",
			    ini->path);
	if (!strncmp(next, bom, strlen(bom)))
		next += strlen(bom);
	for (unsigned line = 1; *next; line++) {
		char *text = next;
		char *end = text + strcspn(text, "\r\n");

		next = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		TRY(take_line(ini, text, line));
	}
	return TW_OK;
}

static enum tw_status load_store(struct ini *ini, const struct store *store, struct tw_error *error)
{
	if (store->size > (uint64_t)MAX_INI_MIB << 20)
		return FAIL(error, TW_ELIMIT,
			    "%s: is over the limit of %d MiB for an .ini file; "
			    "check that it is the file meant",
			    ini->path, MAX_INI_MIB);
	ini->size = store->size;
	ini->text = calloc(ini->size + 1, 1);
	if (!ini->text)
		return TW_ENOMEM;
	if (store_read(store, 0, ini->text, ini->size))
		return FAIL(error, TW_EIO, "%s: cannot be read", ini->path);
	return parse_text(ini, error);
}

enum tw_status ini_load(struct ini *ini, const char *path, struct tw_error *error)
{
	struct store store;
	enum tw_status status;

	*ini = (struct ini){ .path = strdup(path) };
	if (!ini->path)
		return TW_ENOMEM;
	TRY(store_open(&store, path, error));
	status = load_store(ini, &store, error);
	store_close(&store);
	return status;
}

void ini_free(struct ini *ini)
{
	ARRAY_FOR(section, &ini->sections)
		ARRAY_FREE(&section->entries);
	free(ini->text);
	ARRAY_FREE(&ini->sections);
	free(ini->path);
}

bool ini_is(const struct ini_section *section, const char *name)
{
	return !strcasecmp(section->name, name);
}

enum tw_status ini_get(const struct ini *ini, const struct ini_section *section, const char *key,
		       const struct ini_entry **entry, struct tw_error *error)
{
	const struct ini_entry *found = NULL;

	ARRAY_FOR(other, &section->entries) {
		if (strcasecmp(other->key, key) != 0 || !*other->value)
			continue;
		if (found && strcmp(found->value, other->value) != 0)
			return INI_FAIL(error, ini, other->line,
					"%s has another value in line %u; remove one of them", key,
					found->line);
		found = other;
	}
	*entry = found;
	return TW_OK;
}

enum tw_status ini_need(const struct ini *ini, const struct ini_section *section, const char *key,
			const struct ini_entry **entry, struct tw_error *error)
{
	TRY(ini_get(ini, section, key, entry, error));
	if (!*entry)
		return INI_FAIL(error, ini, section->line, "[%s] has no %s; add a line %s=...",
				section->name, key, key);
	return TW_OK;
}

enum tw_status ini_need_section(const struct ini *ini, const char *name,
				const struct ini_section **section, struct tw_error *error)
{
	ARRAY_FOR(candidate, &ini->sections) {
		*section = candidate;
		if (ini_is(candidate, name))
			return TW_OK;
	}
	return FAIL(error, TW_EFORMAT,
		    "%s: has no [%s] section; add it, or export the snapshot again", ini->path,
		    name);
}

enum tw_status ini_number(const struct ini *ini, const struct ini_entry *entry, uint64_t max,
			  uint64_t *number, struct tw_error *error)
{
	char *end;

	*number = 0;
	if (!entry)
		return TW_OK;
	errno = 0;
	*number = strtoull(entry->value, &end, 0);
	if (!isdigit((unsigned char)entry->value[0]) || *end || errno || *number > max)
		return INI_FAIL(error, ini, entry->line,
				"%s is \"%.40s\", not a number up to 0x%" PRIx64
				"; write it in decimal, or in hex after 0x",
				entry->key, entry->value, max);
	return TW_OK;
}

char *ini_next_item(char **list)
{
	while (*list) {
		char *item = trim(strsep(list, ","), BLANKS QUOTES);

		if (*item)
			return item;
	}
	return NULL;
}

const char *ini_cut_extra(char *name)
{
	char *extra = name;

	strsep(&extra, "(");
	trim(name, BLANKS);
	return extra ? extra : "";
}
