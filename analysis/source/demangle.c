#include "analysis/source/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty's header declares its own */
#include <libiberty/demangle.h>

/* The demangler's use of the stack grows with a symbol's length, and it takes none longer. */
enum {
	LONGEST_SYMBOL = DEMANGLE_RECURSION_LIMIT / 2
};

enum {
	READABLE_NAME_SIZE = 72
};

struct name_buffer {
	struct demangled *room;
	size_t used;
	jmp_buf full;
};

/* The demangler has no way to be stopped, but holds nothing but stack, so a jump is safe. */
static void take(const char *text, size_t size, void *context)
{
	struct name_buffer *buffer = context;

	if (size >= DEMANGLED_SIZE - buffer->used)
		longjmp(buffer->full, 1);
	memcpy(buffer->room->text + buffer->used, text, size);
	buffer->used += size;
	buffer->room->text[buffer->used] = '\0';
}

static bool expand(const char *stem, const char *suffix, int options, struct name_buffer *buffer)
{
	if (setjmp(buffer->full))
		return false;
	if (!cplus_demangle_v3_callback(stem, options, take, buffer))
		return false;
	take(suffix, strlen(suffix), buffer);
	return true;
}

static const char *demangle_with(const char *symbol, int options, struct demangled *room)
{
	struct name_buffer buffer = { .room = room };
	size_t length = strcspn(symbol, "@");
	char stem[LONGEST_SYMBOL + 1];

	if (strncmp(symbol, "_Z", 2) != 0 || length > LONGEST_SYMBOL)
		return symbol;
	memcpy(stem, symbol, length);
	stem[length] = '\0';
	return expand(stem, symbol + length, options, &buffer) ? room->text : symbol;
}

const char *demangle(const char *symbol, struct demangled *room)
{
	return demangle_with(symbol, DMGL_PARAMS | DMGL_ANSI, room);
}

const char *demangle_briefly(const char *symbol, struct demangled *room)
{
	return demangle_with(symbol, DMGL_ANSI, room);
}

static bool follows(const char *name, size_t at, const char *word)
{
	size_t size = strlen(word);

	return at >= size && !memcmp(name + at - size, word, size);
}

size_t template_arguments_size(const char *name, size_t at)
{
	size_t depth = 0;

	if (name[at] != '<' || follows(name, at, "operator") || follows(name, at, "operator<"))
		return 0;
	for (size_t end = at; name[end]; end++) {
		depth += name[end] == '<';
		depth -= name[end] == '>';
		if (!depth)
			return end + 1 - at;
	}
	/* An operator among them has upset the count. */
	return strlen(name + at);
}

const char *abridge(const char *name, struct demangled *room)
{
	const size_t elided = strlen(ELIDED_ARGUMENTS);
	size_t size = strlen(name);
	struct demangled whole;
	char *end = room->text;

	if (size <= READABLE_NAME_SIZE || size >= DEMANGLED_SIZE)
		return name;
	memcpy(whole.text, name, size + 1);
	for (size_t at = 0; at < size;) {
		size_t arguments = template_arguments_size(whole.text, at);

		if (arguments > elided) {
			end = stpcpy(end, ELIDED_ARGUMENTS);
			at += arguments;
		} else {
			*end++ = whole.text[at++];
		}
	}
	*end = '\0';
	return room->text;
}
