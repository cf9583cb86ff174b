#include "image/symbols/kallsyms.h"

#include "base/sort.h"

#include <ctype.h>

/* Nothing tells where the last function of a module ends, but it has the rest of its page. */
#define IN_PAGE GENMASK(11, 0)

bool kernel_symbol_is_function(const struct kernel_symbol *symbol)
{
	return tolower(symbol->type) == 't' || tolower(symbol->type) == 'w';
}

static bool ends_with(struct text_line name, const char *suffix)
{
	size_t size = strlen(suffix);

	return name.size >= size && !memcmp(name.text + name.size - size, suffix, size);
}

/* Such as _stext and __irqentry_text_start, which the linker puts where a function begins too. */
static bool marks_section(struct text_line name)
{
	return *name.text == '_' &&
	       (ends_with(name, "text") || ends_with(name, "_start") || ends_with(name, "_end"));
}

/* Of aliases, the lowest is shown. */
static size_t demerit_of(const struct kernel_symbol *symbol)
{
	size_t demerit = !kernel_symbol_is_function(symbol);

	demerit = demerit * 2 + marks_section(symbol->name);
	demerit = demerit * 2 + (tolower(symbol->type) == 'w');
	return demerit * 2 + (*symbol->name.text == '_');
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return demerit_of(a) != demerit_of(b) ? COMPARE(demerit_of(a), demerit_of(b))
					      : COMPARE(a->name.text, b->name.text);
}

/* A module can have mapping symbols, such as $x, and a compiler's labels. */
static bool is_label(struct text_line name)
{
	return *name.text == '$' || (name.size > 1 && name.text[0] == '.' && name.text[1] == 'L');
}

/* System.map can list them, with a type and no address. */
static bool is_undefined(struct text_line line)
{
	return line.size > 2 && strchr("Uvw", line.text[0]) && line.text[1] == ' ';
}

static bool parse_line(struct text_line line, struct kernel_symbol *symbol)
{
	bool has_address = next_hex(&line, &symbol->address);
	struct text_line type = next_word(&line);

	symbol->name = next_word(&line);
	if (!has_address || type.size != 1 || !symbol->name.size)
		return false;
	symbol->type = *type.text;
	if (line.size > 2 && *line.text == '[' && line.text[line.size - 1] == ']')
		symbol->module = (struct text_line){ line.text + 1, line.size - 2 };
	return !line.size || symbol->module.size;
}

enum tw_status kallsyms_parse(struct kallsyms *kallsyms, struct tw_error *error)
{
	struct symbol_file *file = &kallsyms->file;
	bool has_zeros = false;

	for (struct text_line line; symbol_file_next(file, &line);) {
		struct kernel_symbol symbol = { 0 };

		if (is_undefined(line))
			continue;
		if (!parse_line(line, &symbol))
			symbol_file_reject(file);
		else if (!symbol.address)
			has_zeros = true;
		else if (!is_label(symbol.name) && !ARRAY_PUSH(&kallsyms->symbols, symbol))
			return TW_ENOMEM;
	}
	if (!sort_by_first_word(kallsyms->symbols.items, kallsyms->symbols.count,
				sizeof(struct kernel_symbol), compare_symbols))
		return TW_ENOMEM;
	TRY(symbol_file_check(file, "ADDRESS TYPE NAME [MODULE]", error));
	if (kallsyms->symbols.count)
		return TW_OK;
	return FAIL(error, TW_EFORMAT, "%s: %s; copy /proc/kallsyms with cat, as root", file->path,
		    has_zeros ? "its addresses are all zero" : "lists no symbols");
}

bool kallsyms_value(const struct kallsyms *kallsyms, const char *name, uint64_t *address)
{
	const struct text_line wanted = line_of_string(name);

	ARRAY_FOR(symbol, &kallsyms->symbols) {
		if (!symbol->module.size && lines_equal(symbol->name, wanted)) {
			*address = symbol->address;
			return true;
		}
	}
	return false;
}

size_t kallsyms_from(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t index;

	PARTITION_POINT(index, kallsyms->symbols.count,
			kallsyms->symbols.items[index].address < address);
	return index;
}

enum tw_status kallsyms_list(const struct kallsyms *kallsyms, struct extent extent, uint64_t shift,
			     struct symbol_list *list)
{
	const struct kernel_symbol *all = kallsyms->symbols.items;
	const size_t count = kallsyms->symbols.count;

	for (size_t at = kallsyms_from(kallsyms, extent.start), next = at;
	     at < count && all[at].address <= extent.last; at = next) {
		uint64_t last = all[at].address | IN_PAGE;

		while (next < count && all[next].address == all[at].address)
			next++;
		if (next < count &&
		    (lines_equal(all[next].module, all[at].module) || all[next].address <= last))
			last = all[next].address - 1;
		if (kernel_symbol_is_function(&all[at]))
			TRY(symbol_list_add(list, all[at].name, all[at].address + shift,
					    MIN(last, extent.last) - all[at].address + 1));
	}
	return TW_OK;
}

void kallsyms_drop_modules(struct kallsyms *kallsyms)
{
	size_t kept = 0;

	ARRAY_FOR(symbol, &kallsyms->symbols)
		if (!symbol->module.size)
			kallsyms->symbols.items[kept++] = *symbol;
	kallsyms->symbols.count = kept;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	ARRAY_FREE(&kallsyms->symbols);
	ARRAY_FREE(&kallsyms->file.text);
}
