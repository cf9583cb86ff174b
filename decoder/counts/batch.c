#include "decoder/counts/batch.h"

#define FORM(header) ((header) % FORM_COUNT)
#define MATCH	     FORM(ETM_ADDRESS_MATCH)
#define SHORT	     FORM(ETM_ADDRESS_SHORT)
#define SHORT_2	     FORM_SHORT_IS0_TWO_BYTES
#define LONG_32	     FORM(ETM_ADDRESS_32)
#define LONG_64	     FORM(ETM_ADDRESS_64)
#define LOW_32	     GENMASK(31, 0)
#define ABOVE(bit)   GENMASK(63, (bit) + 1)

/* clang-format off */
#define FORMS(kept_by_32_bit_forms) { \
	.times_4 = { [SHORT] = ADDRESS_LOW, [SHORT_2] = ADDRESS_LOW, \
		     [LONG_32] = ADDRESS_LOW, [LONG_64] = ADDRESS_LOW }, \
	.times_2 = { [SHORT + 1] = ADDRESS_LOW, \
		     [SHORT_2] = ADDRESS_SHORT_HIGH, [SHORT_2 + 1] = ADDRESS_LOW, \
		     [LONG_32] = ADDRESS_IS0_MIDDLE, [LONG_32 + 1] = ADDRESS_LOW, \
		     [LONG_64] = ADDRESS_IS0_MIDDLE, [LONG_64 + 1] = ADDRESS_LOW }, \
	.times_1 = { [SHORT_2 + 1] = ADDRESS_SHORT_HIGH, \
		     [LONG_32] = ADDRESS_IS0_HIGH & LOW_32, \
		     [LONG_32 + 1] = ADDRESS_IS1_HIGH & LOW_32, \
		     [LONG_64] = ADDRESS_IS0_HIGH, [LONG_64 + 1] = ADDRESS_IS1_HIGH }, \
	.thumb = { [SHORT + 1] = 1, [SHORT_2 + 1] = 1, [LONG_32 + 1] = 1, [LONG_64 + 1] = 1 }, \
	.kept = { [MATCH] = UINT64_MAX, [MATCH + 1] = UINT64_MAX, [MATCH + 2] = UINT64_MAX, \
		  [SHORT] = ABOVE(8), [SHORT + 1] = ABOVE(7), \
		  [SHORT_2] = ABOVE(16), [SHORT_2 + 1] = ABOVE(15), \
		  [LONG_32] = (kept_by_32_bit_forms), [LONG_32 + 1] = (kept_by_32_bit_forms) }, \
	.entry = { -1, -2, -3, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1 }, \
	.atoms = { 0, GENMASK(7, 0), GENMASK(15, 0), GENMASK(23, 0), GENMASK(31, 0), \
		   GENMASK(39, 0), GENMASK(47, 0), GENMASK(55, 0) } }
/* clang-format on */

const struct address_forms address_forms[2] = { FORMS(0), FORMS(ABOVE(31)) };
