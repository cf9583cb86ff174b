/*
 * The code and the threads of a capture that its caller puts together. Each change is a tick of its
 * clock, and trace has the time at which it was fed.
 */
#include "decoder/stream/feed.h"

#include "decoder/stream/decoder.h"
#include "image/target_memory.h"

#include <time.h>

enum {
	/*
	 * A file that is mapped for no more than this is read at once, before it can be rewritten.
	 */
	EARLY_READ_SIZE = 1 << 20,
	/* About the memory that a mapping takes, beside its code. */
	MAPPING_COST = 2048,
	/*
	 * Code is forgotten once so much has been mapped, or as much as the work of that is worth.
	 */
	MIN_COST_TO_FORGET = 16 << 20,
};

static enum tw_status forget_replaced_code(struct tw_capture *capture)
{
	ARRAY(uint64_t) times = { 0 };
	enum tw_status status = !capture->runs.count || ARRAY_PUSH(&times, 0) ? TW_OK : TW_ENOMEM;

	for (struct capture_client *client = capture->clients; client && status == TW_OK;
	     client = client->next) {
		status = client->release_code(client);
		ARRAY_FOR(change, &client->run->changes)
			status = ARRAY_PUSH(&times, change->time) ? status : TW_ENOMEM;
	}
	if (status == TW_OK)
		status = spaces_forget(capture->spaces, times.items, times.count);
	ARRAY_FREE(&times);
	TRY(status);
	/* A stream for which that fails says so when it is next used. */
	for (struct capture_client *client = capture->clients; client; client = client->next)
		decoder_forget_code(client->decoder);
	capture_drop_files(capture);
	return TW_OK;
}

/* Stored trace keeps its code, unless all of it lies at time 0, as raw trace and snapshots do. */
static bool can_forget(const struct tw_capture *capture)
{
	return !capture->recorded_until &&
	       (!capture->runs.count || !ARRAY_LAST(&capture->runs)->time_to);
}

enum tw_status feed_forget_code(struct tw_capture *capture)
{
	if (!can_forget(capture) ||
	    capture->cost_mapped < MAX(MIN_COST_TO_FORGET, capture->cost_kept))
		return TW_OK;
	TRY(forget_replaced_code(capture));
	capture->cost_mapped = 0;
	capture->cost_kept = MAPPING_COST * (uint64_t)(spaces_mapping_count(capture->spaces) +
						       spaces_thread_count(capture->spaces));
	return TW_OK;
}

enum tw_status feed_begin_change(struct tw_capture *capture, uint64_t code_size)
{
	TRY(feed_forget_code(capture));
	capture->cost_mapped += MAPPING_COST + code_size;
	capture->changed_at = ++capture->feed_time;
	return TW_OK;
}

/* Tells the builds at a path apart. 0 if it could be rewritten within the same tick of its time. */
static uint64_t file_stamp(const char *path)
{
	struct timespec now;
	struct stat file;

	if (clock_gettime(CLOCK_REALTIME_COARSE, &now) || stat(path, &file) ||
	    (file.st_ctim.tv_sec == now.tv_sec && file.st_ctim.tv_nsec >= now.tv_nsec))
		return 0;
	return hash_pair(hash_pair(file.st_ino, (uint64_t)file.st_size),
			 hash_pair((uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec)) |
	       1;
}

/* A reference to the one binary of a build, however often it is mapped; or NULL. */
static const struct tw_binary *binary_of_file(struct tw_capture *capture, const char *path)
{
	const uint64_t stamp = file_stamp(path);
	const struct string_key key = string_key(path);
	uint64_t *index = stamp ? table_put(&capture->fed_paths, key.a ^ stamp, key.b) : NULL;

	if (index && *index)
		return binary_retain(capture->fed_files.items[*index - 1]);

	const struct tw_binary *binary = binary_new(path);

	capture->cost_mapped += CODE_FILE_COST;
	if (binary && index && ARRAY_RESERVE(&capture->fed_files, 1)) {
		capture->fed_files.items[capture->fed_files.count++] = binary_retain(binary);
		*index = capture->fed_files.count;
	}
	return binary;
}

/* Opens the file, so that it is this build that is decoded. False if memory ran out. */
static bool hold_file(const struct tw_binary *binary, const struct tw_mapping_opts *given)
{
	const struct binary_image *image = binary_load(binary);

	for (size_t i = 0; i < image->segment_count && given->length <= EARLY_READ_SIZE; i++) {
		const struct segment *segment = &image->segments[i];

		if (segment->executable && segment->size <= EARLY_READ_SIZE &&
		    !binary_fetch(binary, segment->bytes, segment->size))
			break;
	}
	return image->state != BINARY_NO_MEMORY;
}

static const struct tw_binary *binary_of(struct tw_capture *capture,
					 const struct tw_mapping_opts *given)
{
	if (given->code)
		return binary_from_memory(given->path, given->code, given->length, given->offset);
	if (given->read)
		return binary_from_target(given);

	const struct tw_binary *binary = binary_of_file(capture, given->path);

	if (!binary || hold_file(binary, given))
		return binary;
	binary_release(binary);
	capture_drop_files(capture);
	return NULL;
}

static bool is_extent(uint64_t address, uint64_t length)
{
	return length && length - 1 <= UINT64_MAX - address;
}

static int32_t process_of(int32_t pid)
{
	return pid ? pid : PID_SHARED;
}

enum tw_status tw_capture_add_mapping(struct tw_capture *capture,
				      const struct tw_mapping_opts *opts)
{
	struct tw_mapping_opts given;

	TRY(opts_copy(&given, sizeof(given), opts));
	if (!given.path || given.pid < 0 || given.reserved || (given.code && given.read) ||
	    !is_extent(MAX(given.address, given.offset), given.length) ||
	    (given.code && given.length > PTRDIFF_MAX))
		return TW_EINVAL;
	if (given.read && given.length > MAX_TARGET_MEMORY_SIZE)
		return TW_ELIMIT;
	TRY(feed_begin_change(capture, given.code   ? given.length
				       : given.read ? MIN(given.length, CODE_FILE_COST)
						    : 0));

	const struct tw_binary *binary = binary_of(capture, &given);

	if (!binary)
		return TW_ENOMEM;

	enum tw_status status = spaces_map(
		capture->spaces, process_of(given.pid), capture->feed_time,
		&(struct mapping){ .start = given.address,
				   .last = given.address + (given.length - 1),
				   .origin = given.offset,
				   .binary = binary,
				   .anchor = given.code || given.read ? ANCHOR_ADDRESS
								      : ANCHOR_FILE_OFFSET });

	binary_release(binary);
	return status;
}

enum tw_status tw_capture_unmap(struct tw_capture *capture, int32_t pid, uint64_t address,
				uint64_t length)
{
	if (pid < 0 || !is_extent(address, length))
		return TW_EINVAL;
	TRY(feed_begin_change(capture, 0));
	return spaces_unmap(capture->spaces, process_of(pid), capture->feed_time,
			    (struct extent){ address, address + (length - 1) }, MEMORY_ANY);
}

enum tw_status tw_capture_add_thread(struct tw_capture *capture, int32_t pid, int32_t tid)
{
	if (pid < 0 || tid < 0)
		return TW_EINVAL;
	TRY(feed_begin_change(capture, 0));
	return spaces_add_thread(capture->spaces, pid, tid, capture->feed_time, NULL);
}
