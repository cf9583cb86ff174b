/* An input on its way to becoming a capture, and what a reader of inputs must provide. */
#ifndef FORMATS_READ_INPUT_H
#define FORMATS_READ_INPUT_H

#include "decoder/core/capture.h"
#include "formats/saved_layout.h"

enum {
	INPUT_HEAD_SIZE = 512,
	SAVED_BINARY_COST = 2048, /* about the memory that naming a binary takes */
	INPUT_STORE = 0,	  /* the index in capture->stores of an input that is a file */
};

struct input {
	const char *name; /* for messages; a folder's path */
	bool is_folder;
	bool is_growing; /* it is raw trace, of which more is to come */
	/* Of a file, which is never empty. A pipe is already spooled, and gzip unwrapped. */
	struct store store; /* borrowed from the capture */
	uint8_t head[INPUT_HEAD_SIZE];
	size_t head_size;
	uint64_t gzip_size;	  /* what it was unwrapped from; 0 if it was not */
	struct tw_open_opts opts; /* its pointers last only until the capture is open */
	struct search *search;
	struct tw_error *error; /* may be NULL */
};

struct input_reader {
	bool (*recognises)(const struct input *input);
	/* Sets capture->format, and on failure the message, which TW_ENOMEM does not need. */
	enum tw_status (*read)(const struct input *input, struct tw_capture *capture);
	bool maps_code_files; /* otherwise those with an address are mapped after it has read */
};

extern const struct input_reader perf_reader;
extern const struct input_reader snapshot_reader;
extern const struct input_reader raw_reader;
extern const struct input_reader branch_list_reader;
extern const struct input_reader profile_reader;

/* Does a file begin like no other kind of input? */
bool is_raw_trace(const struct store *store);

/* As tw_capture_open_fd(), for such a file that is still being written. Its last run is open. */
MUST_CHECK enum tw_status capture_open_growing(int fd, const char *name,
					       const struct tw_open_opts *opts,
					       struct tw_capture **capture, struct tw_error *error);

/*
 * Maps a code file for every thread. An image goes to its address. An ELF file's code goes where
 * it was linked or, given an address, is moved so that its lowest segment starts there.
 * *image, unless that is NULL, lives as long as the capture.
 */
MUST_CHECK enum tw_status input_map_code(const struct input *input, struct tw_capture *capture,
					 const struct tw_code_file *file,
					 const struct binary_image **image);

/*
 * A reference to a binary that a branch list or a profile names, or NULL if memory ran out.
 * build_id is NULL if it is unknown, and "" if the binary has none. checksum is "" if it is
 * unknown.
 */
struct tw_binary *input_saved_binary(const struct input *input, const char *path,
				     const char *build_id, const char *checksum);

/* Each of these adds to the capture's losses, and returns TW_OK or TW_ENOMEM. */

MUST_CHECK enum tw_status input_saved_loss(const struct input *input, struct tw_capture *capture,
					   const struct saved_loss *saved);

/* The file, or one of those that were joined to make it, stops short at this offset. */
MUST_CHECK enum tw_status input_saved_cut(struct tw_capture *capture, uint64_t offset);

/* Reads the bytes of a file of branch lists, in any of its forms. */
MUST_CHECK enum tw_status branch_list_read(const struct input *input, const struct bytes *file,
					   struct tw_capture *capture);

/* Is it hex digits, or nothing? */
bool is_build_id(const char *text);

/* Is it a binary_checksum()? */
bool is_checksum(const char *text);

/* Fails with TW_ELIMIT if so few compressed bytes may not give so many. */
MUST_CHECK enum tw_status input_check_expansion(const struct input *input, uint64_t compressed,
						uint64_t expanded);

#endif
