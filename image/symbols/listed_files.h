/*
 * simpleperf and hiperf list the binaries that were sampled, each with its symbols, so that a
 * report needs no files.
 */
#ifndef IMAGE_SYMBOLS_LISTED_FILES_H
#define IMAGE_SYMBOLS_LISTED_FILES_H

#include "image/symbols/symbols.h"

enum listed_kind {
	LISTED_KERNEL, /* its symbols are at their run-time addresses */
	LISTED_MODULE, /* at offsets into .text */
	LISTED_ELF,
	LISTED_PERF_MAP,
	LISTED_OTHER, /* such as bytecode */
};

/* Its strings lie in what it was read from. */
struct listed_file {
	enum listed_kind kind;
	struct text_line path;
	const char *build_id; /* hex, of hiperf; otherwise NULL */
	/* Its lowest code has an address, and an offset in the file or from a module's base. */
	uint64_t address;
	uint64_t offset;
	bool has_offset;
	struct symbol_list symbols; /* the caller frees them, whatever is returned */
};

/*
 * Each steps over one entry of a list. Returns TW_OK, TW_ENOMEM or, if it is damaged, TW_EFORMAT.
 */
typedef enum tw_status listed_file_reader(struct reader *list, struct listed_file *file);

listed_file_reader read_simpleperf_file;
listed_file_reader read_simpleperf_file2; /* made of protocol buffers */
listed_file_reader read_hiperf_file;

#endif
