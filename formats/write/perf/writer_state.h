/* What the parts of the perf.data writer share. */
#ifndef FORMATS_WRITE_PERF_WRITER_STATE_H
#define FORMATS_WRITE_PERF_WRITER_STATE_H

#include "formats/write/perf/writer.h"

enum {
	/* perf refuses a file whose attrs are longer than its own, so ours end before config3. */
	WRITTEN_ATTR_SIZE = 128,
};

/* A place at which the data can end. */
struct perf_checkpoint {
	uint64_t size;
	uint64_t payload_count;
};

struct perf_writer {
	FILE *file;
	const char *name;
	int failure; /* an errno */
	bool emulated;
	struct perf_event_attr attr; /* of the first event */
	uint64_t id;
	uint64_t size;
	uint64_t data_offset;
	uint64_t payload_count;
	struct bytes record; /* being made */
	struct bytes features[PERF_FEATURE_COUNT];
	ARRAY(struct perf_checkpoint) checkpoints;
};

static inline void put16(struct bytes *bytes, uint64_t value)
{
	bytes_put_le(bytes, value, sizeof(uint16_t));
}

static inline void put32(struct bytes *bytes, int64_t value)
{
	bytes_put_le(bytes, (uint64_t)value, sizeof(uint32_t));
}

static inline void put64(struct bytes *bytes, uint64_t value)
{
	bytes_put_le(bytes, value, sizeof(uint64_t));
}

static inline size_t padding(uint64_t size)
{
	return (size_t)(-size % PERF_ALIGNMENT);
}

static inline void put_text(struct bytes *bytes, const char *text)
{
	bytes_put(bytes, text, strlen(text) + 1);
}

static inline void put_attr(struct bytes *bytes, const struct perf_event_attr *attr)
{
	union {
		struct perf_event_attr attr;
		uint8_t bytes[WRITTEN_ATTR_SIZE];
	} written = { .bytes = { 0 } };

	written.attr = *attr;
	written.attr.size = WRITTEN_ATTR_SIZE;
	bytes_put(bytes, &written, WRITTEN_ATTR_SIZE);
}

/* Gives the bytes to put the body in. With a stamp, the record is padded and given a trailer. */
struct bytes *perf_begin_record(struct perf_writer *writer, uint32_t type, uint64_t misc);
void perf_end_record(struct perf_writer *writer, const struct perf_stamp *stamp);

/* Fills in the features that are known from the start. */
void perf_describe_recording(struct perf_writer *writer, const struct perf_file_opts *opts);

/* Keeps an errno, unless there is one already. */
void perf_writer_fail(struct perf_writer *writer, int failure);

/* Writes the bytes and empties them. */
void perf_writer_flush(struct perf_writer *writer, struct bytes *bytes);

#endif
