#include "decoder/etm4/atoms.h"

enum {
	N,
	E
};

#define A1(a)		  ((a) | ATOMS_NONE << 1)
#define A2(a, b)	  ((a) | A1(b) << 1)
#define A3(a, b, c)	  ((a) | A2(b, c) << 1)
#define A4(a, b, c, d)	  ((a) | A3(b, c, d) << 1)
#define A5(a, b, c, d, e) ((a) | A4(b, c, d, e) << 1)

/* Format 6 is count + 3 times E, then one more. Its 21 counts come in three rows of seven. */
#define F6(count, last) (((1U << ((count) + 3)) - 1) | (uint32_t)A1(last) << ((count) + 3))
#define F6_ROW(X, first, last)                                                                \
	X(F6(first, last)), X(F6((first) + 1, last)), X(F6((first) + 2, last)),               \
		X(F6((first) + 3, last)), X(F6((first) + 4, last)), X(F6((first) + 5, last)), \
		X(F6((first) + 6, last))

/* clang-format off */
#define ATOM_HEADERS(X) \
	/* c0 */ F6_ROW(X, 0, E), F6_ROW(X, 7, E), F6_ROW(X, 14, E), \
	/* d5 */ X(A5(N, N, N, N, N)), X(A5(N, E, N, E, N)), X(A5(E, N, E, N, E)), \
	/* d8 */ X(A2(N, N)), X(A2(E, N)), X(A2(N, E)), X(A2(E, E)), \
	/* dc */ X(A4(N, E, E, E)), X(A4(N, N, N, N)), X(A4(N, E, N, E)), X(A4(E, N, E, N)), \
	/* e0 */ F6_ROW(X, 0, N), F6_ROW(X, 7, N), F6_ROW(X, 14, N), \
	/* f5 */ X(A5(N, E, E, E, E)), \
	/* f6 */ X(A1(N)), X(A1(E)), \
	/* f8 */ X(A3(N, N, N)), X(A3(E, N, N)), X(A3(N, E, N)), X(A3(E, E, N)), \
	/* fc */ X(A3(N, N, E)), X(A3(E, N, E)), X(A3(N, E, E)), X(A3(E, E, E))
/* clang-format on */

#define WORD(word)  (word)
#define COUNT(word) (31 - __builtin_clz(word))

const uint32_t etm_atom_headers[UINT8_MAX + 1] = {
	[0] = ATOMS_NONE, [ETM_ATOM] = ATOM_HEADERS(WORD)
};
const uint8_t etm_atom_counts[UINT8_MAX + 1] = { [ETM_ATOM] = ATOM_HEADERS(COUNT) };
