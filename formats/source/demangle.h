/* C++ symbols as people write them. */
#ifndef FORMATS_SOURCE_DEMANGLE_H
#define FORMATS_SOURCE_DEMANGLE_H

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

#endif
