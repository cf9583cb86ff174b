/*
 * inih parses the pairs. Its dialect is set by global variables, which are the whole program's, so
 * each line is instead put into its default dialect on the way in.
 */
#include "formats/snapshot/ini.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <inttypes.h>

enum {
	/* A core with all its registers and a thousand dumps takes about 100 KiB. */
	MAX_INI_MIB = 4,
	/* Stands for a colon in a key, as in PC(size:64), where inih would end the key. */
	HIDDEN_COLON = 1,
};

#define BLANKS " \t\f\v"
#define QUOTES "\"'"

struct parse {
	struct ini *ini;
	char *next;	  /* the lines to come */
	const char *rest; /* of this line: what did not fit inih's buffer */
	unsigned line;
	bool out_of_memory;
};

static char *trim(char *text, const char *unwanted)
{
	size_t length;

	text += strspn(text, unwanted);
	for (length = strlen(text); length && strchr(unwanted, text[length - 1]); length--)
		text[length - 1] = '\0';
	return text;
}

static void replace(char *text, size_t length, char from, char to)
{
	for (size_t i = 0; i < length; i++)
		if (text[i] == from)
			text[i] = to;
}

static void cut_comment(char *line)
{
	bool quoted = false;

	for (; *line && (quoted || !strchr(";#", *line)); line++)
		quoted ^= *line == '"';
	*line = '\0';
}

/* Without its comment, and without the indent that would make it continue the line before. */
static char *take_line(struct parse *parse)
{
	char *line = parse->next;
	char *end = line + strcspn(line, "\r\n");

	parse->next = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
	parse->line++;
	*end = '\0';
	cut_comment(line);
	return trim(line, BLANKS);
}

/* inih would shorten the name, and tells nothing of a section that repeats the one before. */
static void begin_section(struct parse *parse, char *name)
{
	struct ini_section section = { .line = parse->line };

	name[strcspn(name, "]")] = '\0';
	section.name = strdup(trim(name, BLANKS));
	if (section.name && ARRAY_PUSH(&parse->ini->sections, section))
		return;
	free(section.name);
	parse->out_of_memory = true;
}

static char *give_line(char *buffer, int size, void *context)
{
	struct parse *parse = context;
	char *line;
	size_t length;

	if (!*parse->next || parse->out_of_memory)
		return NULL;
	line = take_line(parse);
	if (*line == '[') {
		begin_section(parse, line + 1);
		*line = '\0';
	}
	if (strchr(line, '='))
		replace(line, strcspn(line, "="), ':', HIDDEN_COLON);
	/* inih wants room for a line ending, and would drop blanks at the cut. */
	length = strnlen(line, (size_t)size - sizeof("\r\n"));
	while (length && strchr(BLANKS, line[length - 1]))
		length--;
	memcpy(buffer, line, length);
	buffer[length] = '\0';
	parse->rest = line + length;
	return buffer;
}

static void trim_in_place(char *text, const char *unwanted)
{
	const char *trimmed = trim(text, unwanted);

	memmove(text, trimmed, strlen(trimmed) + 1);
}

static int take_pair(void *context, const char *section, const char *key, const char *value)
{
	struct parse *parse = context;
	struct ini_entry entry = { .line = parse->line };

	(void)section;
	if (!parse->ini->sections.count)
		return false;
	entry.key = strdup(key);
	if (asprintf(&entry.value, "%s%s", value, parse->rest) < 0)
		entry.value = NULL;
	if (!entry.key || !entry.value ||
	    !ARRAY_PUSH(&ARRAY_LAST(&parse->ini->sections)->entries, entry)) {
		free(entry.key);
		free(entry.value);
		parse->out_of_memory = true;
		return false;
	}
	replace(entry.key, strlen(entry.key), HIDDEN_COLON, ':');
	trim_in_place(entry.key, BLANKS QUOTES);
	trim_in_place(entry.value, BLANKS QUOTES);
	return true;
}

static enum tw_status parse_text(struct ini *ini, char *text, struct tw_error *error)
{
	static const char bom[] = "\xef\xbb\xbf";
	struct parse parse = { .ini = ini, .next = text };
	int bad_line;

	if (strlen(text) != ini->size)
		return FAIL(error, TW_EFORMAT,
			    "%s: holds zero bytes, so it is UTF-16 or no text; save it as UTF-8",
			    ini->path);
	if (!strncmp(text, bom, strlen(bom)))
		parse.next += strlen(bom);
	bad_line = ini_parse_stream(give_line, &parse, take_pair, &parse);
	if (bad_line < 0 || parse.out_of_memory)
		return TW_ENOMEM;
	ini->bad_line = (unsigned)bad_line;
	return TW_OK;
}

static enum tw_status load_store(struct ini *ini, const struct store *store, struct tw_error *error)
{
	enum tw_status status;
	char *text;

	if (store->size > (uint64_t)MAX_INI_MIB << 20)
		return FAIL(error, TW_ELIMIT,
			    "%s: is over the limit of %d MiB for an .ini file; "
			    "check that it is the file meant",
			    ini->path, MAX_INI_MIB);
	ini->size = store->size;
	text = calloc(ini->size + 1, 1);
	if (!text)
		return TW_ENOMEM;
	status = store_read(store, 0, text, ini->size)
			 ? FAIL(error, TW_EIO, "%s: cannot be read", ini->path)
			 : parse_text(ini, text, error);
	free(text);
	return status;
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
	ARRAY_FOR(section, &ini->sections) {
		ARRAY_FOR(entry, &section->entries) {
			free(entry->key);
			free(entry->value);
		}
		ARRAY_FREE(&section->entries);
		free(section->name);
	}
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
