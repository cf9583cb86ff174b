/* The file around the records: its header, its attrs and the table of its features. */
#include "formats/write/perf/writer_state.h"

#include <errno.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	DATA_SIZE_AT = 48, /* in the header */
	FEATURE_BITS_AT = 72,
};

void perf_writer_fail(struct perf_writer *writer, int failure)
{
	if (!writer->failure)
		writer->failure = failure ? failure : EIO;
}

void perf_write_records(struct perf_writer *writer, const void *records, size_t size)
{
	if (!writer->failure && size && fwrite(records, size, 1, writer->file) != 1)
		perf_writer_fail(writer, errno);
	writer->size += size;
}

void perf_writer_flush(struct perf_writer *writer, struct bytes *bytes)
{
	if (bytes->failed)
		perf_writer_fail(writer, ENOMEM);
	perf_write_records(writer, bytes->items, bytes->count);
	bytes->count = 0;
}

/* The header, the attrs and their IDs. The data size stays 0 until the file is finished. */
static void write_head(struct perf_writer *writer, const struct perf_file_opts *opts)
{
	const size_t entry_size = WRITTEN_ATTR_SIZE + PERF_SECTION_SIZE;
	uint64_t ids_at = PERF_FILE_HEADER_SIZE + opts->event_count * entry_size;
	struct bytes *head = &writer->record;

	writer->data_offset = ids_at;
	for (size_t i = 0; i < opts->event_count; i++)
		writer->data_offset += opts->events[i].id_count * sizeof(uint64_t);
	put64(head, PERF_MAGIC);
	put64(head, PERF_FILE_HEADER_SIZE);
	put64(head, entry_size);
	put64(head, PERF_FILE_HEADER_SIZE);
	put64(head, opts->event_count * entry_size);
	put64(head, writer->data_offset);
	bytes_put_zeros(head, PERF_FILE_HEADER_SIZE - DATA_SIZE_AT);
	for (size_t i = 0; i < opts->event_count; i++) {
		put_attr(head, &opts->events[i].attr);
		put64(head, ids_at);
		put64(head, opts->events[i].id_count * sizeof(uint64_t));
		ids_at += opts->events[i].id_count * sizeof(uint64_t);
	}
	for (size_t i = 0; i < opts->event_count; i++)
		for (size_t id = 0; id < opts->events[i].id_count; id++)
			put64(head, opts->events[i].ids[id]);
	perf_writer_flush(writer, head);
}

struct perf_writer *perf_writer_new(FILE *file, const struct perf_file_opts *opts)
{
	struct perf_writer *writer = calloc(1, sizeof(*writer));

	if (!writer)
		return NULL;
	writer->file = file;
	writer->name = opts->name;
	writer->emulated = opts->emulated;
	writer->attr = opts->events[0].attr;
	writer->id = opts->events[0].id_count ? opts->events[0].ids[0] : 0;
	write_head(writer, opts);
	perf_describe_recording(writer, opts);
	return writer;
}

bool perf_writer_failed(const struct perf_writer *writer)
{
	return writer->failure;
}

static void flush_file(struct perf_writer *writer)
{
	if (!writer->failure && fflush(writer->file))
		perf_writer_fail(writer, errno);
}

void perf_writer_checkpoint(struct perf_writer *writer)
{
	uint64_t before =
		writer->checkpoints.count ? ARRAY_LAST(&writer->checkpoints)->payload_count : 0;

	if (writer->payload_count == before)
		return;
	flush_file(writer);
	if (!writer->failure &&
	    !ARRAY_PUSH(&writer->checkpoints,
			(struct perf_checkpoint){ writer->size, writer->payload_count }))
		perf_writer_fail(writer, ENOMEM);
}

static void seek(struct perf_writer *writer, uint64_t offset)
{
	if (!writer->failure && fseeko(writer->file, (off_t)offset, SEEK_SET))
		perf_writer_fail(writer, errno);
	writer->size = offset;
}

/* With their table. */
static uint64_t size_of_features(const struct perf_writer *writer)
{
	uint64_t size = 0;

	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		if (writer->features[i].count)
			size += PERF_SECTION_SIZE + writer->features[i].count;
	return size;
}

static void write_features(struct perf_writer *writer, uint64_t present[PERF_FEATURE_COUNT / 64])
{
	const struct bytes *features = writer->features;
	uint64_t offset = writer->size;

	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
		offset += features[i].count ? PERF_SECTION_SIZE : 0;
		if (features[i].failed)
			perf_writer_fail(writer, ENOMEM);
	}
	if (writer->failure)
		return;
	store_le(features[PERF_FEATURE_AUXTRACE].items, writer->payload_count, sizeof(uint64_t));
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
		if (!features[i].count)
			continue;
		present[i / 64] |= BIT(i % 64);
		put64(&writer->record, offset);
		put64(&writer->record, features[i].count);
		offset += features[i].count;
	}
	perf_writer_flush(writer, &writer->record);
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		perf_write_records(writer, features[i].items, features[i].count);
}

/* The data ends where the file now stands. Its size comes last, as it says that all is there. */
static void complete(struct perf_writer *writer)
{
	uint64_t data_size = writer->size - writer->data_offset;
	uint64_t present[PERF_FEATURE_COUNT / 64] = { 0 };

	write_features(writer, present);
	seek(writer, FEATURE_BITS_AT);
	for (size_t i = 0; i < ARRAY_SIZE(present); i++)
		put64(&writer->record, present[i]);
	perf_writer_flush(writer, &writer->record);
	seek(writer, DATA_SIZE_AT);
	put64(&writer->record, data_size);
	perf_writer_flush(writer, &writer->record);
	flush_file(writer);
}

/* Goes back to the last checkpoint after which the features fit into so large a file. */
static bool make_room(struct perf_writer *writer, uint64_t file_size)
{
	struct bytes *index = &writer->features[PERF_FEATURE_AUXTRACE];

	for (size_t i = writer->checkpoints.count; i--;) {
		writer->size = writer->checkpoints.items[i].size;
		writer->payload_count = writer->checkpoints.items[i].payload_count;
		index->count = sizeof(uint64_t) + writer->payload_count * PERF_SECTION_SIZE;
		if (writer->size + size_of_features(writer) <= file_size)
			return true;
	}
	return false;
}

/* Completes the file within the space that it already has. */
static bool salvage(struct perf_writer *writer)
{
	int fd = fileno(writer->file);
	struct stat status;

	if (writer->failure != ENOSPC && writer->failure != EDQUOT && writer->failure != EFBIG)
		return false;
	__fpurge(writer->file);
	clearerr(writer->file);
	perf_write_loss(writer, "the recording stopped early, as its file could not grow; "
				"record to a disk with more room");
	if (fstat(fd, &status) || !make_room(writer, (uint64_t)status.st_size))
		return false;

	uint64_t end = writer->size + size_of_features(writer);

	writer->failure = 0;
	seek(writer, writer->size);
	complete(writer);
	return !writer->failure && ftruncate(fd, (off_t)end) == 0;
}

enum tw_status perf_writer_finish(struct perf_writer *writer, struct tw_error *error)
{
	enum tw_status status = TW_OK;

	complete(writer);

	int failure = writer->failure;

	if (salvage(writer))
		status = FAIL(error, TW_END,
			      "%s: cannot write: %s; it holds only the start of the run, so record "
			      "to a disk with more room",
			      writer->name, strerror(failure));
	else if (failure)
		status = FAIL(error, failure == ENOMEM ? TW_ENOMEM : TW_EIO,
			      "%s: cannot write: %s; record to a regular file on a disk with room",
			      writer->name, strerror(failure));
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		ARRAY_FREE(&writer->features[i]);
	ARRAY_FREE(&writer->checkpoints);
	ARRAY_FREE(&writer->record);
	free(writer);
	return status;
}
