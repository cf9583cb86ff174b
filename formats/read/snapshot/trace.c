/* Turns each buffer into units and runs. A buffer's index is the sink of both. */
#include "formats/read/mtb_ring.h"
#include "formats/read/raw/detect.h"
#include "formats/read/snapshot/snapshot.h"

#include "decoder/etm4/fields.h"

enum {
	MAX_LISTED_FILES = 256, /* that one buffer is put together from */
	COPY_SIZE = 1 << 16,
};

static struct unit unit_of(const struct buffer_source *source, uint32_t sink)
{
	const struct device *device = source->device;
	struct unit unit = { .info = device->unit, .sink = sink };

	if (device->core) {
		unit.info.cpu = device->core->unit.cpu;
		unit.info.m_profile = device->core->unit.m_profile;
	}
	if (source->data_stream && !unit.info.skipped) {
		unit.info.protocol = TW_PROTOCOL_OTHER;
		unit.info.trace_id =
			(uint8_t)FIELD_GET(TRCTRACEIDR_TRACEID, unit.info.trace_id + 1);
		unit.info.skipped = "the ETMv4 data stream is not decoded";
	}
	return unit;
}

/* Unframed bytes are one source's. Of several, it is the first by name, as in OpenCSD. */
static const struct buffer_source *only_source(const struct buffer *buffer)
{
	const struct buffer_source *first = buffer->sources.items;

	ARRAY_FOR(source, &buffer->sources)
		if (first->is_replica ||
		    (!source->is_replica &&
		     strcmp(source->device->unit.name, first->device->unit.name) < 0))
			first = source;
	return first;
}

static enum tw_status add_only_unit(struct snapshot *snapshot, const struct buffer *buffer,
				    struct run *run)
{
	struct unit unit = unit_of(only_source(buffer), run->sink);

	if (buffer->sources.count > 1)
		TRY(SNAPSHOT_LOSE(
			snapshot, TW_LOSS_UNSUPPORTED,
			"%s: the buffer %s has no frames but several sources, and is read "
			"as the trace of %s; give it one in [source_buffers]",
			snapshot->metadata.path, buffer->name, unit.info.name));
	run->unit = (uint32_t)snapshot->capture->units.count;
	run->info.cpu = unit.info.cpu;
	return capture_add_unit(snapshot->capture, &unit);
}

static enum tw_status add_framed_unit(struct snapshot *snapshot, const struct buffer_source *source,
				      const struct run *run)
{
	struct unit unit = unit_of(source, run->sink);
	uint8_t id = unit.info.trace_id;
	const struct unit *rival = capture_route(snapshot->capture, run, id);
	const char *id_register = snapshot_id_register(unit.info.protocol);

	if (!unit.info.skipped && !is_source_id(id))
		TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MISSING_TRACE,
				  "%s: %s is missing or has no ID from 0x01 to 0x6f, so frames "
				  "hold no trace of %s; give the ID that it used",
				  source->device->ini_path, id_register, unit.info.name));
	else if (!unit.info.skipped && rival)
		TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MISSING_TRACE,
				  "%s: %s has the trace ID 0x%x too, and gets all its trace; "
				  "correct %s",
				  source->device->ini_path, rival->info.name, id, id_register));
	return capture_add_unit(snapshot->capture, &unit);
}

static enum tw_status open_file(struct snapshot *snapshot, const struct buffer *buffer,
				const char *file, struct store *store)
{
	char *path = snapshot_path(snapshot, file);
	struct tw_error why;
	enum tw_status status = path ? store_open(store, path, &why) : TW_ENOMEM;

	free(path);
	if (status != TW_EIO)
		return status;
	return INI_FAIL(&snapshot->error, &snapshot->metadata, buffer->files->line,
			"%s; put the trace of %s there, or correct file=", why.message,
			buffer->name);
}

static enum tw_status append(struct snapshot *snapshot, struct store *whole,
			     const struct store *part, const char *file)
{
	uint8_t bytes[COPY_SIZE];

	for (uint64_t at = 0; at < part->size; at += sizeof(bytes)) {
		size_t size = (size_t)MIN(sizeof(bytes), part->size - at);

		if (store_read(part, at, bytes, size))
			return FAIL(&snapshot->error, TW_EIO, "%s%s: cannot be read",
				    snapshot->folder, file);
		TRY(store_append(whole, bytes, size, &snapshot->error));
	}
	return TW_OK;
}

static struct store *store_of(const struct snapshot *snapshot, const struct run *run)
{
	return &snapshot->capture->stores.items[run->store];
}

/* Where a file of a list is missing, one run ends and the next begins. */
struct breaks {
	uint64_t offsets[MAX_LISTED_FILES + 1];
	size_t count;
};

static enum tw_status join_files(struct snapshot *snapshot, const struct buffer *buffer,
				 struct store *whole, struct breaks *breaks)
{
	char *list = buffer->files->value;
	size_t count = 0;

	TRY(store_open_temporary(whole, snapshot->input->opts.temp_dir, &snapshot->error));
	for (const char *file; (file = ini_next_item(&list));) {
		struct store part = STORE_IN_MEMORY;
		enum tw_status status;

		if (++count > MAX_LISTED_FILES)
			return FAIL(
				&snapshot->error, TW_ELIMIT,
				"%s:%u: is past the limit of %d files for a buffer; join them with cat",
				snapshot->metadata.path, buffer->files->line, MAX_LISTED_FILES);
		status = open_file(snapshot, buffer, file, &part);
		if (status == TW_OK)
			status = append(snapshot, whole, &part, file);
		store_close(&part);
		if (status != TW_OK)
			breaks->offsets[breaks->count++] = whole->size;
		TRY(snapshot_failure_to_loss(snapshot, TW_LOSS_MISSING_TRACE, status));
	}
	return TW_OK;
}

/* Adds a store with the buffer's bytes. Without them, there are no breaks, not even the end. */
static enum tw_status open_buffer(struct snapshot *snapshot, const struct buffer *buffer,
				  struct breaks *breaks)
{
	struct store store = STORE_IN_MEMORY;
	enum tw_status status = strchr(buffer->files->value, ',')
					? join_files(snapshot, buffer, &store, breaks)
					: open_file(snapshot, buffer, buffer->files->value, &store);

	if (status == TW_OK)
		breaks->offsets[breaks->count++] = store.size;
	TRY(capture_add_store(snapshot->capture, &store));
	return snapshot_failure_to_loss(snapshot, TW_LOSS_MISSING_TRACE, status);
}

static enum tw_status add_units(struct snapshot *snapshot, const struct buffer *buffer,
				struct run *run)
{
	if (run->info.framing == TW_FRAMING_NONE)
		return add_only_unit(snapshot, buffer, run);
	ARRAY_FOR(source, &buffer->sources)
		if (!source->is_replica)
			TRY(add_framed_unit(snapshot, source, run));
	return TW_OK;
}

static enum tw_status add_ring(struct snapshot *snapshot, const struct buffer *buffer,
			       struct run *run)
{
	run->info.framing = TW_FRAMING_NONE;
	TRY(add_only_unit(snapshot, buffer, run));
	return mtb_add_runs(snapshot->capture, run, only_source(buffer)->device->ini_path,
			    &snapshot->error);
}

static enum tw_status add_buffer(struct snapshot *snapshot, const struct buffer *buffer)
{
	struct tw_capture *capture = snapshot->capture;
	struct run run = {
		.info = { .framing = buffer->framing,
			  .buffer = buffer->name,
			  .cpu = -1,
			  .tid = buffer->pid == PID_SHARED ? TID_UNKNOWN : buffer->pid },
		.store = (uint32_t)capture->stores.count,
		.sink = (uint32_t)(buffer - snapshot->buffers.items),
		.one_thread = buffer->pid != PID_SHARED,
	};
	struct breaks breaks = { .count = 0 };

	if (!buffer->sources.count)
		return SNAPSHOT_LOSE(snapshot, TW_LOSS_UNSUPPORTED,
				     "%s: the buffer %s has no usable source, and is skipped; "
				     "name one in [source_buffers]",
				     snapshot->metadata.path, buffer->name);
	if (only_source(buffer)->is_replica)
		return TW_OK;
	TRY(open_buffer(snapshot, buffer, &breaks));
	if (only_source(buffer)->device->unit.protocol == TW_PROTOCOL_MTB && breaks.count)
		return add_ring(snapshot, buffer, &run);
	if (run.info.framing == TW_FRAMING_AUTO) {
		struct layout layout;

		TRY(detect_layout(store_of(snapshot, &run), TW_FRAMING_AUTO, &layout));
		run.info.framing = layout.framing ? layout.framing : TW_FRAMING_MEMORY;
	}
	TRY(add_units(snapshot, buffer, &run));
	for (size_t i = 0; i < breaks.count; i++) {
		run.info.size = breaks.offsets[i] - run.info.offset;
		if (run.info.size || breaks.count == 1)
			TRY(capture_add_run(capture, &run));
		run.info.offset = breaks.offsets[i];
	}
	return TW_OK;
}

enum tw_status snapshot_add_trace(struct snapshot *snapshot)
{
	const struct tw_loss *first;

	ARRAY_FOR(buffer, &snapshot->buffers)
		if (buffer->files)
			TRY(add_buffer(snapshot, buffer));
	if (snapshot->capture->runs.count)
		return TW_OK;
	/* Nothing is left to decode, so what was a loss is now the reason. */
	for (size_t i = 0; (first = tw_losses_get(&snapshot->capture->losses, i)); i++)
		if (first->reason != TW_LOSS_NO_IMAGE)
			return FAIL(&snapshot->error, TW_EFORMAT, "%s", first->detail);
	return FAIL(&snapshot->error, TW_EFORMAT,
		    "%s: lists no buffer; name one in buffers=", snapshot->metadata.path);
}
