/* perf-PID.map, in which a JIT compiler names its code: a start, a size and a name on each line. */
#ifndef IMAGE_SYMBOLS_PERF_MAP_H
#define IMAGE_SYMBOLS_PERF_MAP_H

#include "image/symbols/symbol_file.h"

/*
 * Lists the functions of a file that is loaded, by address. It has no times, so where lines overlap
 * the later one counts. Returns TW_OK, TW_ENOMEM, TW_ELIMIT or TW_EFORMAT, after which the list has
 * the lines that were sound.
 */
MUST_CHECK enum tw_status perf_map_parse(struct symbol_file *file, struct symbol_list *list,
					 struct tw_error *error);

#endif
