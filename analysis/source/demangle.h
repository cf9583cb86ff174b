/* C++ symbols as people write them. */
#ifndef ANALYSIS_SOURCE_DEMANGLE_H
#define ANALYSIS_SOURCE_DEMANGLE_H

#include <stddef.h>

/* A short symbol can stand for gigabytes of text. One that does not fit in this stays mangled. */
enum {
	DEMANGLED_SIZE = 16384
};

struct demangled {
	char text[DEMANGLED_SIZE];
};

/*
 * "ns::f(int)" for "_ZN2ns1fEi". A suffix such as "@plt" is kept. The result lies in room, or is
 * the symbol itself if that is not C++ or cannot be demangled.
 */
const char *demangle(const char *symbol, struct demangled *room);

/* The same without parameters and return type: "ns::f". */
const char *demangle_briefly(const char *symbol, struct demangled *room);

/* What stands for a template's arguments in a name that is abridged. */
#define ELIDED_ARGUMENTS "<...>"

/* Shortens a demangled name that is too long to read: "std::vector<...>::at". It may be in room. */
const char *abridge(const char *name, struct demangled *room);

/* The size of the template arguments, <...>, that begin at name[at]; 0 if none do. */
size_t template_arguments_size(const char *name, size_t at);

#endif
