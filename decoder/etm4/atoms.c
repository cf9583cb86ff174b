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
#define F6_ROW(first, last)                                                                   \
	F6(first, last), F6((first) + 1, last), F6((first) + 2, last), F6((first) + 3, last), \
		F6((first) + 4, last), F6((first) + 5, last), F6((first) + 6, last)

/* clang-format off */
const uint32_t etm_atom_headers[UINT8_MAX + 1] = {
	[0] = ATOMS_NONE,
	[ETM_ATOM] =
	/* c0 */ F6_ROW(0, E), F6_ROW(7, E), F6_ROW(14, E),
	/* d5 */ A5(N, N, N, N, N), A5(N, E, N, E, N), A5(E, N, E, N, E),
	/* d8 */ A2(N, N), A2(E, N), A2(N, E), A2(E, E),
	/* dc */ A4(N, E, E, E), A4(N, N, N, N), A4(N, E, N, E), A4(E, N, E, N),
	/* e0 */ F6_ROW(0, N), F6_ROW(7, N), F6_ROW(14, N),
	/* f5 */ A5(N, E, E, E, E),
	/* f6 */ A1(N), A1(E),
	/* f8 */ A3(N, N, N), A3(E, N, N), A3(N, E, N), A3(E, E, N),
	/* fc */ A3(N, N, E), A3(E, N, E), A3(N, E, E), A3(E, E, E),
};
/* clang-format on */
