/* Tells inputs apart by content, and hands each to its reader. */
#include "decoder/stream/feed.h"
#include "formats/read/input.h"
#include "formats/read/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* The first that recognises an input reads it. */
static const struct input_reader *const readers[] = {
	&perf_reader,
	&snapshot_reader,
	&profile_reader,
	&raw_reader,
};

struct signature {
	const char *magic;
	size_t offset;
	const char *advice;
};

static const struct signature gzip = { .magic = "\x1f\x8b\x08" };

/* Files that are given by mistake. Their bytes could pass for raw trace. */
static const struct signature mistakes[] = {
	{ "\3757zXZ", 0, "is compressed with xz; unpack it with xz -d, or pipe it in from xzcat" },
	{ "\x28\xb5\x2f\xfd", 0,
	  "is compressed with zstd; unpack it with zstd -d, or pipe it in from zstdcat" },
	{ "1AY&SY", 4,
	  "is compressed with bzip2; unpack it with bzip2 -d, or pipe it in from bzcat" },
	{ "\x1f\x8b\x08", 0, "is compressed with gzip twice; unpack it with gzip -d" },
	{ "PK\3\4", 0, "is a zip archive; unpack it and give the capture inside" },
	{ "ustar", 257, "is a tar archive; unpack it and give the capture inside" },
	{ "\177ELF", 0,
	  "is an ELF file, not trace; give the trace as the input, and this file with --elf" },
	{ "PERFFILE", 0,
	  "is perf.data of a kind that predates Arm trace; record with a newer perf" },
};

static bool has_signature(const struct input *input, const struct signature *signature)
{
	size_t size = strlen(signature->magic);

	return input->head_size >= signature->offset + size &&
	       !memcmp(input->head + signature->offset, signature->magic, size);
}

static enum tw_status map_segment(const struct input *input, struct tw_capture *capture,
				  const struct tw_binary *binary, const struct segment *segment,
				  uint64_t start)
{
	if (start + (segment->size - 1) < start)
		return FAIL(input->error, TW_EINVAL,
			    "%s: at 0x%" PRIx64 " it passes the top of memory; "
			    "give a lower address",
			    tw_binary_path(binary), start);
	return spaces_map(capture->spaces, PID_SHARED, capture->feed_time,
			  &(struct mapping){ .start = start,
					     .last = start + (segment->size - 1),
					     .origin = segment->address,
					     .binary = binary,
					     .anchor = ANCHOR_ADDRESS,
					     .memory_spaces = MEMORY_ANY });
}

static enum tw_status map_segments(const struct input *input, struct tw_capture *capture,
				   const struct tw_code_file *file, const struct tw_binary *binary)
{
	const struct binary_image *image = binary_load(binary);
	uint64_t lowest = UINT64_MAX;
	uint64_t shift;
	bool mapped = false;

	if (image->state == BINARY_NO_MEMORY)
		return TW_ENOMEM;
	if (image->state != BINARY_LOADED)
		return FAIL(input->error, TW_EIO, "%s: %s", file->path,
			    image->problem ? image->problem : "cannot be read");
	for (size_t i = 0; i < image->segment_count; i++)
		lowest = MIN(lowest, image->segments[i].address);
	shift = file->has_address && image->is_elf ? file->address - lowest : 0;
	/* Firmware can run code where it is stored, as well as where it is copied to. */
	for (size_t i = 0; image->is_elf && image->m_profile && i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		if (segment->executable && segment->load_address != segment->address)
			TRY(map_segment(input, capture, binary, segment,
					segment->load_address + shift));
	}
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		if (!segment->size || (image->is_elf && !segment->executable))
			continue;
		TRY(map_segment(input, capture, binary, segment, segment->address + shift));
		mapped = true;
	}
	if (!mapped)
		return FAIL(input->error, TW_EFORMAT,
			    "%s: holds no code; give the linked program, not its debug file",
			    file->path);
	return TW_OK;
}

enum tw_status input_map_code(const struct input *input, struct tw_capture *capture,
			      const struct tw_code_file *file, const struct binary_image **image)
{
	struct tw_binary *binary = binary_from_code_file(file);
	enum tw_status status = binary ? map_segments(input, capture, file, binary) : TW_ENOMEM;

	if (status == TW_OK && image)
		*image = binary_load(binary);
	binary_release(binary);
	return status;
}

enum tw_status tw_capture_add_code_file(struct tw_capture *capture, const struct tw_code_file *file,
					struct tw_error *error)
{
	const struct input input = { .error = error };
	enum tw_status status;

	if (!file || !file->path)
		return FAIL(error, TW_EINVAL, "a code file needs a path");
	error_set(error, "%s: %s", file->path, tw_status_text(TW_ENOMEM));
	status = feed_begin_change(capture, CODE_FILE_COST);
	return status == TW_OK ? input_map_code(&input, capture, file, NULL) : status;
}

static enum tw_status read_head(struct input *input)
{
	if (!input->store.size)
		return FAIL(input->error, TW_EFORMAT,
			    "%s: is empty; check that the recording succeeded", input->name);
	input->head_size = (size_t)MIN(sizeof(input->head), input->store.size);
	if (store_read(&input->store, 0, input->head, input->head_size))
		return FAIL(input->error, TW_EIO, "%s: cannot be read", input->name);
	return TW_OK;
}

/* Leaves input->store to be closed, also when it fails. */
static enum tw_status prepare_file(struct input *input, int fd, struct tw_losses *losses)
{
	struct store plain;
	enum tw_status status;

	TRY(spool_descriptor(input, fd, &input->store));
	TRY(read_head(input));
	if (!has_signature(input, &gzip))
		return TW_OK;
	status = spool_gzip(input, losses, &plain);
	input->gzip_size = input->store.size;
	store_close(&input->store);
	input->store = plain;
	return status == TW_OK ? read_head(input) : status;
}

static enum tw_status add_file(struct input *input, int fd, struct tw_capture *capture)
{
	enum tw_status status = prepare_file(input, fd, &capture->losses);
	struct store owned = input->store;

	TRY(capture_add_store(capture, &owned));
	return status;
}

static enum tw_status choose_reader(const struct input *input, const struct input_reader **reader)
{
	/* Of all inputs, only this one is read under zstd. */
	*reader = &branch_list_reader;
	if (branch_list_reader.recognises(input))
		return TW_OK;
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		if (has_signature(input, &mistakes[i]))
			return FAIL(input->error, TW_EFORMAT, "%s: %s", input->name,
				    mistakes[i].advice);
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		*reader = readers[i];
		if (readers[i]->recognises(input))
			return TW_OK;
	}
	return FAIL(input->error, TW_EFORMAT,
		    "%s: is a folder with neither a snapshot.ini nor perf's file \"data\"; "
		    "give the capture itself",
		    input->name);
}

bool is_raw_trace(const struct store *store)
{
	struct input input = { .name = "", .store = *store };
	const struct input_reader *reader;

	return read_head(&input) == TW_OK && !has_signature(&input, &gzip) &&
	       choose_reader(&input, &reader) == TW_OK && reader == &raw_reader;
}

static enum tw_status read_input(struct input *input, int fd, struct tw_capture *capture)
{
	const struct input_reader *reader = &raw_reader;

	if (!input->is_folder)
		TRY(add_file(input, fd, capture));
	if (!input->is_growing)
		TRY(choose_reader(input, &reader));
	/* Only a buffer of raw trace may end in more zeros than that. */
	if (input->gzip_size && reader != &raw_reader)
		TRY(input_check_expansion(input, input->gzip_size, input->store.size));
	TRY(search_new(&input->opts, &input->search, input->error));
	TRY(search_beside(input->search, input->name));
	TRY(reader->read(input, capture));
	for (size_t i = 0; i < input->opts.code_file_count; i++)
		if (!reader->maps_code_files && is_placed(&input->opts.code_files[i]))
			TRY(input_map_code(input, capture, &input->opts.code_files[i], NULL));
	/* Its clock goes on from there, with room to spare. */
	ARRAY_FOR(run, &capture->runs)
		capture->recorded_until =
			MAX(capture->recorded_until, MIN(run->time_to, INT64_MAX));
	capture->feed_time = capture->recorded_until;
	return TW_OK;
}

static enum tw_status open_input(struct input *input, int fd, const struct tw_open_opts *opts,
				 struct tw_capture **capture)
{
	struct tw_capture *fresh = NULL;
	enum tw_status status;

	if (opts_copy(&input->opts, sizeof(input->opts), opts))
		return FAIL(input->error, TW_EINVAL,
			    "%s: the options lack their size or are of a newer release; "
			    "make them with TW_OPTS()",
			    input->name);
	error_set(input->error, "%s", "");
	input->store = STORE_IN_MEMORY;
	status = tw_capture_new(&fresh);
	if (status == TW_OK)
		status = read_input(input, fd, fresh);
	search_release(input->search);
	if (status == TW_OK) {
		*capture = fresh;
		return TW_OK;
	}
	tw_capture_free(fresh);
	if (status == TW_ENOMEM || (input->error && !input->error->message[0]))
		error_set(input->error, "%s: %s", input->name, tw_status_text(status));
	return status;
}

enum tw_status tw_capture_open_fd(int fd, const char *name, const struct tw_open_opts *opts,
				  struct tw_capture **capture, struct tw_error *error)
{
	struct input input = { .name = name ? name : "input", .error = error };

	return open_input(&input, fd, opts, capture);
}

enum tw_status capture_open_growing(int fd, const char *name, const struct tw_open_opts *opts,
				    struct tw_capture **capture, struct tw_error *error)
{
	struct input input = { .name = name, .is_growing = true, .error = error };

	return open_input(&input, fd, opts, capture);
}

enum tw_status tw_capture_open(const char *path, const struct tw_open_opts *opts,
			       struct tw_capture **capture, struct tw_error *error)
{
	struct input input = { .name = path, .error = error };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat about;
	enum tw_status status;

	if (fd < 0)
		return FAIL(error, TW_EIO, "%s: %s%s", path, strerror(errno),
			    errno == EACCES ? "; if root recorded it, chown it to yourself" : "");
	input.is_folder = !fstat(fd, &about) && S_ISDIR(about.st_mode);
	status = open_input(&input, fd, opts, capture);
	close(fd);
	return status;
}
