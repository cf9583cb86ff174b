/* The lines that AutoFDO's and llvm-profgen's formats share. */
#ifndef FORMATS_WRITE_PROFILE_COUNTED_LINES_H
#define FORMATS_WRITE_PROFILE_COUNTED_LINES_H

#include "analysis/profile/address_pairs.h"
#include "formats/write/text/out.h"

enum {
	MAX_PAIR_LINE_SIZE = 5 * PUT_NUMBER_SIZE
};

/* Writes the number of pairs and then "first<separator>second:count" for each, and empties them. */
static ALWAYS_INLINE void write_counted_lines(struct out *out, struct address_pairs *pairs,
					      const char *separator)
{
	pairs_sort(pairs);
	out_decimal(out, pairs->list.count);
	out_char(out, '\n');
	ARRAY_FOR(pair, &pairs->list) {
		char *at = put_hex(out_reserve(out, MAX_PAIR_LINE_SIZE), pair->first);

		at = put_hex(put_text(at, separator), pair->second);
		at = put_decimal(put_text(at, ":"), pair->count);
		out_commit(out, put_text(at, "\n"));
	}
	pairs->list.count = 0;
}

#endif
