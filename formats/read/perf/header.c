/* The head of perf.data: where its sections lie, and the attrs, which shape records' trailers. */
#include "formats/read/perf/recording.h"

#include <inttypes.h>
#include <time.h>

enum {
	/*
	 * A part of the file that is read whole. The largest in use are symbol lists of a few MiB.
	 */
	MAX_SECTION_SIZE = 256 << 20,
	ATTR_FLAGS_AT = offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t),
};

#define TRAILER_ITEMS                                                                  \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

enum tw_status perf_load(const struct recording *recording, struct section section,
			 struct bytes *bytes)
{
	if (add_saturating(section.offset, section.size) > recording->file.size)
		return TW_END;
	if (section.size > MAX_SECTION_SIZE)
		return FAIL(recording->input->error, TW_ELIMIT,
			    "%s: the table at offset 0x%" PRIx64 " is past the limit of %d MiB; "
			    "the file is probably damaged, so copy or record it again",
			    recording->input->name, section.offset, MAX_SECTION_SIZE >> 20);
	bytes->count = 0;
	/* One more, so that an empty section has an address too. */
	if (!ARRAY_RESERVE(bytes, section.size + 1))
		return TW_ENOMEM;
	bytes->count = section.size;
	return store_read(&recording->file, section.offset, bytes->items, bytes->count) ? TW_END
											: TW_OK;
}

/* C bit-fields are numbered from the other end on a big-endian machine. */
static bool has_flag(const struct recording *recording, uint64_t flags, unsigned bit)
{
	return flags & BIT(recording->big_endian ? 63 - bit : bit);
}

enum tw_status perf_add_attr(struct recording *recording, struct reader attr, struct reader ids)
{
	bool is_dummy = reader_u32(&attr) == PERF_TYPE_SOFTWARE;

	reader_seek(&attr, offsetof(struct perf_event_attr, sample_type));

	uint64_t items = reader_u64(&attr) & TRAILER_ITEMS;

	reader_seek(&attr, ATTR_FLAGS_AT);

	uint64_t flags = reader_u64(&attr);

	if (!has_flag(recording, flags, PERF_ATTR_SAMPLE_ID_ALL))
		items = 0;
	if (!recording->usual_trailer)
		recording->usual_trailer = items;
	recording->timed |= (items & PERF_SAMPLE_TIME) != 0;
	recording->foreign_clock |= has_flag(recording, flags, PERF_ATTR_USE_CLOCKID);
	reader_seek(&attr, offsetof(struct perf_event_attr, clockid));
	recording->is_monotonic |= has_flag(recording, flags, PERF_ATTR_USE_CLOCKID) &&
				   reader_u32(&attr) == CLOCK_MONOTONIC;
	recording->traces_kernel |=
		!is_dummy && !has_flag(recording, flags, PERF_ATTR_EXCLUDE_KERNEL);
	while (reader_left(&ids) >= sizeof(uint64_t)) {
		uint64_t *index = table_put(&recording->attr_of_id, reader_u64(&ids), 0);

		if (!index)
			return TW_ENOMEM;
		*index = recording->trailers.count;
	}
	return ARRAY_PUSH(&recording->trailers, items) ? TW_OK : TW_ENOMEM;
}

static size_t size_of_items(uint64_t items)
{
	return sizeof(uint64_t) * (size_t)__builtin_popcountll(items);
}

static bool describes_task(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK;
}

/* Attrs can differ in their trailers, but all have the event's ID equally far from the end. */
static uint64_t items_of(const struct recording *recording, const struct record *record)
{
	uint64_t usual = recording->usual_trailer;
	uint64_t from_id = usual & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
	struct reader body = record->body;
	const uint64_t *attr;

	/* In hiperf's files these belong to a first attr that has no trailer. */
	if (!usual || (!recording->trailers.items[0] && describes_task(record->type)))
		return 0;
	if (usual & PERF_SAMPLE_IDENTIFIER)
		from_id = PERF_SAMPLE_IDENTIFIER;
	else if (!(usual & PERF_SAMPLE_ID))
		return usual;
	reader_seek(&body, body.size - size_of_items(from_id));
	attr = table_find(&recording->attr_of_id, reader_u64(&body), 0);
	return attr ? recording->trailers.items[*attr] : usual;
}

struct trailer perf_take_trailer(struct recording *recording, struct record *record)
{
	struct trailer trailer = { .pid = -1, .tid = TID_UNKNOWN, .cpu = CPU_UNKNOWN };
	uint64_t items = items_of(recording, record);
	struct reader tail = record->body;

	record->body = reader_part(&tail, tail.size - size_of_items(items));
	if (items & PERF_SAMPLE_TID) {
		trailer.pid = (int32_t)reader_u32(&tail);
		trailer.tid = (int32_t)reader_u32(&tail);
	}
	if (items & PERF_SAMPLE_TIME) {
		trailer.time = reader_u64(&tail);
		trailer.time = trailer.time == UINT64_MAX ? 0 : trailer.time;
		recording->now = MAX(recording->now, trailer.time);
	} else {
		trailer.time = recording->timed ? recording->now : ++recording->now;
	}
	reader_bytes(&tail, size_of_items(items & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (items & PERF_SAMPLE_CPU)
		trailer.cpu = (int32_t)reader_u32(&tail);
	trailer.cpu = MAX(trailer.cpu, CPU_UNKNOWN);
	return trailer;
}

static enum tw_status add_attrs(struct recording *recording, struct reader table,
				uint64_t entry_size, struct bytes *ids)
{
	/* Entries that all point to one large list must not multiply the work. */
	uint64_t room = recording->file.size;

	while (reader_left(&table) >= entry_size) {
		struct reader attr = reader_part(&table, entry_size - PERF_SECTION_SIZE);
		struct section list = perf_section(&table);

		if (list.size > room)
			return TW_END;
		room -= list.size;
		TRY(perf_load(recording, list, ids));
		TRY(perf_add_attr(recording, attr, perf_bytes(recording, ids->items, ids->count)));
	}
	return TW_OK;
}

static enum tw_status read_attrs(struct recording *recording, struct section section,
				 uint64_t entry_size)
{
	struct bytes table = { 0 };
	struct bytes ids = { 0 };
	enum tw_status status = perf_load(recording, section, &table);

	if (status == TW_OK)
		status = add_attrs(recording, perf_bytes(recording, table.items, table.count),
				   entry_size, &ids);
	ARRAY_FREE(&table);
	ARRAY_FREE(&ids);
	return status;
}

static void read_feature_bits(struct recording *recording, struct reader *header)
{
	uint64_t *words = recording->features;

	for (size_t i = 0; i < ARRAY_SIZE(recording->features); i++)
		words[i] = reader_u64(header);
	/* A 32-bit big-endian machine wrote 32-bit words. perf always stores a host name. */
	if (recording->big_endian && !perf_has_feature(recording, PERF_FEATURE_HOSTNAME) &&
	    perf_has_feature(recording, 32 + PERF_FEATURE_HOSTNAME))
		for (size_t i = 0; i < ARRAY_SIZE(recording->features); i++)
			words[i] = words[i] << 32 | words[i] >> 32;
	if (perf_has_feature(recording, SIMPLEPERF_FEATURE_META_INFO))
		recording->dialect = DIALECT_SIMPLEPERF;
	for (unsigned feature = HIPERF_FEATURE_FIRST; feature <= HIPERF_FEATURE_LAST; feature++)
		if (perf_has_feature(recording, feature))
			recording->dialect = DIALECT_HIPERF;
}

/* Returns TW_END if the header is cut or damaged. */
static enum tw_status read_file_header(struct recording *recording, struct reader *header)
{
	struct section *data = &recording->data;
	uint64_t entry_size = reader_u64(header);
	struct section attrs = perf_section(header);

	*data = perf_section(header);
	reader_bytes(header, PERF_SECTION_SIZE); /* obsolete */
	read_feature_bits(recording, header);
	if (header->failed || entry_size < PERF_ATTR_SIZE_VER0 + PERF_SECTION_SIZE ||
	    data->offset > recording->file.size)
		return TW_END;
	TRY(read_attrs(recording, attrs, entry_size));
	if (data->size) {
		recording->has_feature_table =
			add_saturating(data->offset, data->size) <= recording->file.size;
		return TW_OK;
	}
	data->size = recording->file.size - data->offset;
	recording->incomplete = true;
	return perf_lose(recording, TW_LOSS_TRUNCATED_FILE, recording->file.size,
			 "the recorder did not finish the file");
}

enum tw_status perf_read_header(struct recording *recording)
{
	uint8_t bytes[PERF_FILE_HEADER_SIZE];
	size_t size = (size_t)MIN(sizeof(bytes), recording->file.size);
	enum tw_status status = TW_END;

	if (store_read(&recording->file, 0, bytes, size))
		return TW_EIO;

	struct reader header = reader_of(bytes, size);

	header.big_endian = recording->big_endian = reader_u64(&header) != PERF_MAGIC;

	uint64_t header_size = reader_u64(&header);

	if (header_size == PERF_PIPE_HEADER_SIZE) {
		recording->data =
			(struct section){ header_size, recording->file.size - header_size };
		return TW_OK;
	}
	if (header_size >= PERF_FILE_HEADER_SIZE)
		status = read_file_header(recording, &header);
	if (status != TW_END)
		return status;
	return FAIL(recording->input->error, TW_EFORMAT,
		    "%s: the perf.data header is cut or damaged (the file has %" PRIu64
		    " bytes); copy or record it again",
		    recording->input->name, recording->file.size);
}
