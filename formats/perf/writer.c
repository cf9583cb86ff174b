/* The file around the records: its header, its attrs and its features. */
#include "formats/perf/writer_state.h"

#include <errno.h>
#include <inttypes.h>

enum {
	DATA_SIZE_AT = 48, /* in the header */
	FEATURE_BITS_AT = 72,
};

/* A string of a feature. */
static void put_string(struct bytes *bytes, const char *text)
{
	size_t size = strlen(text) + 1;

	put32(bytes, (int64_t)(size + padding(size)));
	put_text(bytes, text);
	bytes_put_zeros(bytes, padding(size));
}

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
	const size_t entry_size = sizeof(struct perf_event_attr) + PERF_SECTION_SIZE;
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
		struct perf_event_attr attr = opts->events[i].attr;

		attr.size = sizeof(attr);
		bytes_put(head, &attr, sizeof(attr));
		put64(head, ids_at);
		put64(head, opts->events[i].id_count * sizeof(uint64_t));
		ids_at += opts->events[i].id_count * sizeof(uint64_t);
	}
	for (size_t i = 0; i < opts->event_count; i++)
		for (size_t id = 0; id < opts->events[i].id_count; id++)
			put64(head, opts->events[i].ids[id]);
	perf_writer_flush(writer, head);
}

static void describe_command(struct bytes *feature, const char *const *command)
{
	int64_t count = 0;

	while (command[count])
		count++;
	put32(feature, count);
	while (*command)
		put_string(feature, *command++);
}

static void describe_pmus(struct bytes *feature, const struct perf_file_opts *opts)
{
	struct bytes list = { 0 };
	int64_t count = 0;

	for (size_t i = 0; i < opts->event_count; i++) {
		if (!opts->events[i].pmu)
			continue;
		put32(&list, opts->events[i].attr.type);
		put_string(&list, opts->events[i].pmu);
		count++;
	}
	if (count) {
		put32(feature, count);
		bytes_put(feature, list.items, list.count);
	}
	feature->failed |= list.failed;
	ARRAY_FREE(&list);
}

static void describe(struct bytes *features, const struct perf_file_opts *opts)
{
	char cpuid[sizeof("0x0123456789abcdef")];

	put_string(&features[PERF_FEATURE_ARCH], opts->arch ? opts->arch : "aarch64");
	if (opts->emulated)
		put_string(&features[PERF_FEATURE_CPUDESC], "emulated by tracewalk");
	snprintf(cpuid, sizeof(cpuid), "0x%016" PRIx64, opts->midr);
	put_string(&features[PERF_FEATURE_CPUID], cpuid);
	if (opts->command)
		describe_command(&features[PERF_FEATURE_CMDLINE], opts->command);
	describe_pmus(&features[PERF_FEATURE_PMU_MAPPINGS], opts);
	put64(&features[PERF_FEATURE_AUXTRACE], 0);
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
	describe(writer->features, opts);
	return writer;
}

bool perf_writer_failed(const struct perf_writer *writer)
{
	return writer->failure;
}

static void patch_header(struct perf_writer *writer, off_t offset, uint64_t value)
{
	if (fseeko(writer->file, offset, SEEK_SET))
		perf_writer_fail(writer, errno);
	put64(&writer->record, value);
	perf_writer_flush(writer, &writer->record);
}

/* Returns the bitmap of those written. */
static uint64_t write_features(struct perf_writer *writer)
{
	struct bytes *index = &writer->features[PERF_FEATURE_AUXTRACE];
	uint64_t present = 0;
	uint64_t offset = writer->size;

	if (!index->failed)
		store_le(index->items, writer->payload_count, sizeof(uint64_t));
	for (size_t i = 0; i <= LAST_FEATURE; i++)
		offset += writer->features[i].count ? PERF_SECTION_SIZE : 0;
	for (size_t i = 0; i <= LAST_FEATURE; i++) {
		if (!writer->features[i].count)
			continue;
		present |= BIT(i);
		put64(&writer->record, offset);
		put64(&writer->record, writer->features[i].count);
		offset += writer->features[i].count;
	}
	perf_writer_flush(writer, &writer->record);
	for (size_t i = 0; i <= LAST_FEATURE; i++) {
		perf_writer_flush(writer, &writer->features[i]);
		ARRAY_FREE(&writer->features[i]);
	}
	return present;
}

enum tw_status perf_writer_finish(struct perf_writer *writer, struct tw_error *error)
{
	uint64_t data_size = writer->size - writer->data_offset;
	enum tw_status status = TW_OK;

	patch_header(writer, FEATURE_BITS_AT, write_features(writer));
	patch_header(writer, DATA_SIZE_AT, data_size);
	if (fflush(writer->file))
		perf_writer_fail(writer, errno);
	if (writer->failure)
		status = FAIL(error, writer->failure == ENOMEM ? TW_ENOMEM : TW_EIO,
			      "%s: cannot write: %s; record to a regular file on a disk with room",
			      writer->name, strerror(writer->failure));
	ARRAY_FREE(&writer->record);
	free(writer);
	return status;
}
