/* Finds snapshot.ini, and takes the steps that turn a snapshot into a capture. */
#include "formats/read/snapshot/snapshot.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define INDEX_NAME "snapshot.ini"

enum {
	/* Of all .ini files together, which a list can name again and again. */
	MAX_TOTAL_INI_MIB = 64,
};

char *snapshot_path(const struct snapshot *snapshot, const char *file)
{
	const char *folder = *file == '/' ? "" : snapshot->folder;
	char *path;

	if (asprintf(&path, "%s%s", folder, file) < 0)
		return NULL;
	/* Debuggers on Windows write backslashes. */
	for (char *slash = path + strlen(folder); (slash = strchr(slash, '\\'));)
		*slash = '/';
	return path;
}

enum tw_status snapshot_failure_to_loss(struct snapshot *snapshot, enum tw_loss_reason reason,
					enum tw_status status)
{
	/* Far more than a snapshot has files. */
	enum {
		MAX_LOSSES = 10000
	};
	struct tw_losses *losses = &snapshot->capture->losses;

	if (status == TW_OK || status == TW_ENOMEM || status == TW_ELIMIT)
		return status;
	if (losses->entries.count >= MAX_LOSSES)
		return FAIL(&snapshot->error, TW_ELIMIT,
			    "%s: is past the limit of %d faults; the first is: %s",
			    snapshot->input->name, MAX_LOSSES, losses->entries.items[0].detail);
	return losses_add(losses, &(struct tw_loss){ .reason = reason,
						     .count = 1,
						     .detail = snapshot->error.message });
}

enum tw_status snapshot_load(struct snapshot *snapshot, const char *file, struct ini *ini)
{
	char *path = snapshot_path(snapshot, file);
	enum tw_status status;

	*ini = (struct ini){ 0 };
	status = path ? ini_load(ini, path, &snapshot->error) : TW_ENOMEM;
	free(path);
	snapshot->ini_bytes += ini->size;
	if (snapshot->ini_bytes > (uint64_t)MAX_TOTAL_INI_MIB << 20)
		return FAIL(&snapshot->error, TW_ELIMIT,
			    "%s: its .ini files are over the limit of %d MiB in all; "
			    "list only the devices that were traced",
			    snapshot->input->name, MAX_TOTAL_INI_MIB);
	if (status != TW_OK || !ini->bad_line)
		return status;
	return SNAPSHOT_LOSE(snapshot, TW_LOSS_MALFORMED_FILE,
			     "%s:%u: is no key=value inside a [section], and is left out; "
			     "correct it, or begin it with ; if it is a comment",
			     ini->path, ini->bad_line);
}

static enum tw_status check_version(const struct ini *index, struct tw_error *error)
{
	ARRAY_FOR(section, &index->sections) {
		const struct ini_entry *version;

		if (!ini_is(section, "snapshot"))
			continue;
		TRY(ini_get(index, section, "version", &version, error));
		if (version && strtoul(version->value, NULL, 10) != 1)
			return FAIL(error, TW_EUNSUPPORTED,
				    "%s:%u: version %.40s of the snapshot format is not known; "
				    "export the snapshot as version 1.0",
				    index->path, version->line, version->value);
	}
	return TW_OK;
}

static enum tw_status read_index(struct snapshot *snapshot, const struct ini *index)
{
	const struct ini_section *trace;
	const struct ini_entry *metadata;

	TRY(check_version(index, &snapshot->error));
	TRY(ini_need_section(index, "trace", &trace, &snapshot->error));
	TRY(ini_need(index, trace, "metadata", &metadata, &snapshot->error));
	TRY(snapshot_load(snapshot, metadata->value, &snapshot->metadata));
	TRY(snapshot_read_devices(snapshot, index));
	TRY(snapshot_read_metadata(snapshot));
	TRY(snapshot_mark_replicas(snapshot));
	TRY(snapshot_map_dumps(snapshot));
	return snapshot_add_trace(snapshot);
}

static void snapshot_free(struct snapshot *snapshot)
{
	ARRAY_FOR(device, &snapshot->devices)
		ARRAY_FREE(&device->dumps);
	ARRAY_FOR(buffer, &snapshot->buffers)
		ARRAY_FREE(&buffer->sources);
	ARRAY_FREE(&snapshot->devices);
	ARRAY_FREE(&snapshot->buffers);
	ARRAY_FREE(&snapshot->device_names);
	ARRAY_FREE(&snapshot->source_locations);
	ARRAY_FREE(&snapshot->core_locations);
	ini_free(&snapshot->metadata);
	free(snapshot->folder);
}

static char *folder_of(const struct input *input)
{
	const char *name = input->name;
	size_t length = strlen(name);
	char *folder;

	if (!input->is_folder)
		return strndup(name, length - strlen(basename(name)));
	while (length && name[length - 1] == '/')
		length--;
	return asprintf(&folder, "%.*s/", (int)length, name) < 0 ? NULL : folder;
}

static enum tw_status read_snapshot(const struct input *input, struct tw_capture *capture)
{
	struct snapshot snapshot = { .input = input,
				     .capture = capture,
				     .folder = folder_of(input) };
	struct ini index;
	enum tw_status status;

	if (!snapshot.folder)
		return TW_ENOMEM;
	capture->format = "snapshot";
	capture->has_memory_dumps = true;
	status = snapshot_load(&snapshot, input->is_folder ? INDEX_NAME : basename(input->name),
			       &index);
	if (status == TW_OK)
		status = read_index(&snapshot, &index);
	if (status != TW_OK)
		error_set(input->error, "%s", snapshot.error.message);
	ini_free(&index);
	snapshot_free(&snapshot);
	for (size_t i = 0; status == TW_OK && i < input->opts.code_file_count; i++)
		status = input_map_code(input, capture, &input->opts.code_files[i], NULL);
	return status;
}

static bool is_snapshot(const struct input *input)
{
	char text[PATH_MAX];

	if (input->is_folder) {
		snprintf(text, sizeof(text), "%s/" INDEX_NAME, input->name);
		return !access(text, F_OK);
	}
	snprintf(text, sizeof(text), "%.*s", (int)input->head_size, (const char *)input->head);
	return !strcasecmp(basename(input->name), INDEX_NAME) || strcasestr(text, "[snapshot]") ||
	       strcasestr(text, "[device_list]");
}

const struct input_reader snapshot_reader = {
	.recognises = is_snapshot,
	.read = read_snapshot,
	.maps_code_files = true,
};
