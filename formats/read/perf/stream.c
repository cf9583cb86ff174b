/* Walks the records of a section, stepping over trace and undoing compression. */
#include "formats/read/perf/recording.h"

#include <zstd.h>
#include <zstd_errors.h>

enum {
	/* Twice the largest record, so that what is left of one and all of the next fit. */
	BUFFER_SIZE = 2 << 16,
	FIRST_READ_SIZE = 512,
};

struct stream {
	struct recording *recording;
	uint64_t at;	    /* the file offset of the next record */
	uint64_t record_at; /* and of the current one */
	uint64_t end;
	bool ends_early;      /* the section is longer than the file */
	uint64_t index_at;    /* how much of the index of payloads is behind us */
	struct reader window; /* what has been read from there on */
	size_t read_size;     /* small after a jump, since the next may follow at once */
	const char *damage;   /* why the walk ended early */
	ZSTD_DCtx *record_zstd;
	size_t plain_size; /* the start of a record whose rest is still to be expanded */
	ZSTD_DCtx *trace_zstd;
	uint32_t trace_store; /* where expanded trace goes; 0: there is none yet */
	uint8_t buffer[BUFFER_SIZE];
	uint8_t plain[BUFFER_SIZE];
};

static const char cut[] = "the file ends before its data does";
static const char damaged[] = "a record is damaged";

static enum tw_status stop(struct stream *stream, const char *damage)
{
	stream->damage = damage;
	return TW_END;
}

static void move_to(struct stream *stream, uint64_t offset)
{
	stream->at = stream->record_at = offset;
	stream->window = perf_bytes(stream->recording, stream->buffer, 0);
	stream->read_size = FIRST_READ_SIZE;
	stream->plain_size = 0;
	if (stream->record_zstd)
		ZSTD_DCtx_reset(stream->record_zstd, ZSTD_reset_session_only);
}

/* Where the file's index has the first AUXTRACE record after the current record; else the end. */
static uint64_t next_payload(struct stream *stream)
{
	const struct recording *recording = stream->recording;
	const struct section *index = &recording->payload_index;
	uint8_t bytes[sizeof(uint64_t)];

	for (; stream->index_at < index->size; stream->index_at += PERF_SECTION_SIZE) {
		if (store_read(&recording->file, index->offset + stream->index_at, bytes,
			       sizeof(bytes)))
			break;

		struct reader entry = perf_bytes(recording, bytes, sizeof(bytes));
		uint64_t offset = reader_u64(&entry);

		if (offset > stream->record_at && offset >= stream->at)
			return MIN(offset, stream->end);
	}
	return stream->end;
}

/* Makes the window longer. False if it reaches the end already, or cannot be read. */
static bool widen(struct stream *stream)
{
	size_t had = reader_left(&stream->window);
	size_t size =
		(size_t)MIN(MIN(had + stream->read_size, BUFFER_SIZE), stream->end - stream->at);

	if (size <= had || store_read(&stream->recording->file, stream->at, stream->buffer, size))
		return false;
	stream->window = perf_bytes(stream->recording, stream->buffer, size);
	stream->read_size = MIN(stream->read_size * 2, BUFFER_SIZE);
	return true;
}

static enum tw_status skip(struct stream *stream, uint64_t size)
{
	if (size > stream->end - stream->at)
		return stop(stream, stream->recording->has_feature_table ? damaged : cut);
	stream->at += size;
	if (size > reader_left(&stream->window))
		stream->read_size = FIRST_READ_SIZE;
	reader_bytes(&stream->window, MIN(size, reader_left(&stream->window)));
	return TW_OK;
}

/* Returns TW_END if the data is damaged. */
static enum tw_status expand(struct stream *stream, ZSTD_DCtx **zstd, ZSTD_inBuffer *in,
			     ZSTD_outBuffer *out)
{
	struct recording *recording = stream->recording;

	if (!*zstd)
		*zstd = ZSTD_createDCtx();
	if (!*zstd)
		return TW_ENOMEM;

	size_t started_at = in->pos;
	size_t result = ZSTD_decompressStream(*zstd, out, in);

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return TW_ENOMEM;
	if (ZSTD_isError(result))
		return stop(stream, "compressed data is damaged");
	recording->bytes_expanded += out->pos;
	recording->bytes_packed += in->pos - started_at;
	return input_check_expansion(recording->input, recording->bytes_packed,
				     recording->bytes_expanded);
}

static bool is_undersized(struct reader header)
{
	reader_bytes(&header, offsetof(struct perf_event_header, size));
	return reader_u16(&header) < PERF_RECORD_HEADER_SIZE && !header.failed;
}

static enum tw_status take_expanded(struct stream *stream, uint64_t offset)
{
	struct reader plain = perf_bytes(stream->recording, stream->plain, stream->plain_size);
	struct record record = { .offset = offset };

	while (perf_next_record(&plain, &record)) {
		if (record.type == PERF_RECORD_AUXTRACE)
			return stop(stream, "trace lies inside a compressed record");
		TRY(perf_take_record(stream->recording, &record));
	}
	if (is_undersized(plain))
		return stop(stream, "a compressed record is damaged");
	stream->plain_size = reader_left(&plain);
	memmove(stream->plain, stream->plain + plain.at, stream->plain_size);
	return TW_OK;
}

/* All such records form one zstd stream, and a record inside can straddle two of them. */
static enum tw_status take_compressed(struct stream *stream, struct record *record)
{
	struct reader body = record->body;

	if (record->type == PERF_RECORD_COMPRESSED2)
		body = reader_part(&record->body, reader_u64(&record->body));
	if (body.failed)
		return stop(stream, "a compressed record is damaged");

	ZSTD_inBuffer in = { .src = body.data, .size = body.size };
	ZSTD_outBuffer out;

	do {
		out = (ZSTD_outBuffer){ .dst = stream->plain + stream->plain_size,
					.size = BUFFER_SIZE - stream->plain_size };
		TRY(expand(stream, &stream->record_zstd, &in, &out));
		stream->plain_size += out.pos;
		TRY(take_expanded(stream, record->offset));
	} while (in.pos < in.size || out.pos == out.size);
	return TW_OK;
}

static enum tw_status expand_trace(struct stream *stream, struct section packed,
				   struct store *store)
{
	uint8_t piece[16 << 10];
	uint8_t plain[32 << 10];

	for (uint64_t at = 0; at < packed.size; at += sizeof(piece)) {
		ZSTD_inBuffer in = { .src = piece, .size = MIN(sizeof(piece), packed.size - at) };
		ZSTD_outBuffer out;

		if (store_read(&stream->recording->file, packed.offset + at, piece, in.size))
			return TW_END;
		do {
			out = (ZSTD_outBuffer){ .dst = plain, .size = sizeof(plain) };
			TRY(expand(stream, &stream->trace_zstd, &in, &out));
			TRY(store_append(store, plain, out.pos, stream->recording->input->error));
		} while (in.pos < in.size || out.pos == out.size);
	}
	return TW_OK;
}

/* simpleperf compresses each payload on its own, so a damaged one costs only itself. */
static enum tw_status take_compressed_payload(struct stream *stream, struct record *record,
					      struct section packed)
{
	struct recording *recording = stream->recording;
	struct tw_capture *capture = recording->capture;

	if (!stream->trace_store) {
		struct store fresh;

		TRY(store_open_temporary(&fresh, recording->input->opts.temp_dir,
					 recording->input->error));
		stream->trace_store = (uint32_t)capture->stores.count;
		TRY(capture_add_store(capture, &fresh));
	}
	if (stream->trace_zstd)
		ZSTD_DCtx_reset(stream->trace_zstd, ZSTD_reset_session_only);

	struct store *store = &capture->stores.items[stream->trace_store];
	uint64_t start = store->size;
	enum tw_status status = expand_trace(stream, packed, store);

	if (status == TW_END)
		status = perf_lose(recording, TW_LOSS_MISSING_TRACE, packed.offset,
				   "compressed trace is damaged");
	TRY(status);
	return perf_take_payload(recording, record, stream->trace_store,
				 (struct section){ start, store->size - start });
}

static enum tw_status take_payload(struct stream *stream, struct record *record)
{
	struct recording *recording = stream->recording;

	if (record->body.size < PERF_AUXTRACE_SIZE - PERF_RECORD_HEADER_SIZE)
		return stop(stream, damaged);

	uint64_t size = reader_u64(&record->body);
	struct section present = { stream->at, size };

	if (size > stream->end - stream->at)
		present.size = next_payload(stream) - stream->at;
	if (recording->dialect == DIALECT_SIMPLEPERF && stream->record_zstd)
		TRY(take_compressed_payload(stream, record, present));
	else
		TRY(perf_take_payload(recording, record, recording->file_store, present));
	return skip(stream, size);
}

static enum tw_status take(struct stream *stream, struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_AUXTRACE:
		return take_payload(stream, record);
	case PERF_RECORD_TRACING_DATA:
		return skip(stream, reader_u32(&record->body));
	case PERF_RECORD_COMPRESSED:
	case PERF_RECORD_COMPRESSED2:
		return take_compressed(stream, record);
	default:
		return perf_take_record(stream->recording, record);
	}
}

static enum tw_status walk(struct stream *stream)
{
	while (stream->at < stream->end) {
		struct record record = { .offset = stream->at };

		stream->record_at = stream->at;
		while (!perf_next_record(&stream->window, &record)) {
			if (is_undersized(stream->window))
				return stop(stream, damaged);
			if (!widen(stream))
				return stop(stream, cut);
		}
		stream->at += PERF_RECORD_HEADER_SIZE + record.body.size;
		TRY(take(stream, &record));
	}
	return stream->plain_size || stream->ends_early ? stop(stream, cut) : TW_OK;
}

/* Goes on after damage, as long as there is a payload to go on from. */
static enum tw_status walk_past_damage(struct stream *stream)
{
	enum tw_status result = TW_OK;
	enum tw_status status;

	while ((status = walk(stream)) == TW_END) {
		uint64_t next = next_payload(stream);

		result = TW_END;
		stream->recording->incomplete = true;
		TRY(perf_lose(stream->recording, TW_LOSS_TRUNCATED_FILE, stream->record_at,
			      stream->damage));
		if (next == stream->end)
			return TW_END;
		move_to(stream, next);
	}
	return status == TW_OK ? result : status;
}

enum tw_status perf_read_records(struct recording *recording, struct section section)
{
	/* Not zeroed: most of its pages are never touched. */
	struct stream *stream = malloc(sizeof(*stream));
	uint64_t end = add_saturating(section.offset, section.size);
	enum tw_status status;

	if (!stream)
		return TW_ENOMEM;
	memset(stream, 0, offsetof(struct stream, buffer));
	stream->recording = recording;
	stream->end = MIN(end, recording->file.size);
	stream->ends_early = end > stream->end;
	/* simpleperf leaves out the count with which Linux perf begins the index. */
	stream->index_at = recording->payload_index.size % PERF_SECTION_SIZE;
	move_to(stream, section.offset);
	status = walk_past_damage(stream);
	ZSTD_freeDCtx(stream->record_zstd);
	ZSTD_freeDCtx(stream->trace_zstd);
	free(stream);
	return status;
}
