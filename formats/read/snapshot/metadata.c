/* The trace metadata: the buffers, the sources that wrote to each, and the core of each source. */
#include "decoder/stream/protocols.h"
#include "formats/read/snapshot/snapshot.h"

#include <stdio.h>

enum {
	MAX_BUFFERS = 512, /* each keeps a file open */
	MAX_BUFFER_SOURCES = 256,
	MAX_LOCATION_PART = 256, /* of which more is not looked at */
};

static const struct {
	const char *name;
	enum tw_framing framing;
} formats[] = {
	{ "coresight", TW_FRAMING_MEMORY },
	{ "source_data", TW_FRAMING_NONE },
	{ "dstream_coresight", TW_FRAMING_DSTREAM },
};

static enum tw_framing framing_named(const struct ini_entry *format)
{
	for (size_t i = 0; format && i < ARRAY_SIZE(formats); i++)
		if (!strcasecmp(format->value, formats[i].name))
			return formats[i].framing;
	return TW_FRAMING_AUTO;
}

static enum tw_status describe_buffer(struct snapshot *snapshot, const struct ini_section *section,
				      struct buffer *buffer)
{
	const struct ini *ini = &snapshot->metadata;
	const struct ini_entry *entry;

	TRY(ini_get(ini, section, "name", &entry, &snapshot->error));
	if (entry)
		buffer->name = entry->value;
	TRY(ini_get(ini, section, "format", &entry, &snapshot->error));
	buffer->framing = framing_named(entry);
	return ini_need(ini, section, "file", &buffer->files, &snapshot->error);
}

static enum tw_status add_buffer(struct snapshot *snapshot, const struct ini_section *section)
{
	struct buffer buffer = { .name = section->name, .pid = PID_SHARED };

	if (snapshot->buffers.count == MAX_BUFFERS)
		return FAIL(&snapshot->error, TW_ELIMIT,
			    "%s:%u: is past the limit of %d buffers; split the snapshot",
			    snapshot->metadata.path, section->line, MAX_BUFFERS);
	TRY(snapshot_failure_to_loss(snapshot, TW_LOSS_MISSING_TRACE,
				     describe_buffer(snapshot, section, &buffer)));
	return ARRAY_PUSH(&snapshot->buffers, buffer) ? TW_OK : TW_ENOMEM;
}

/* Adds the buffers that are listed, in the order of their sections. */
static enum tw_status read_buffers(struct snapshot *snapshot, struct names *sections,
				   struct names *listed)
{
	const struct ini *ini = &snapshot->metadata;
	const struct ini_section *section;
	const struct ini_entry *entry;
	char *list;

	TRY(ini_need_section(ini, "trace_buffers", &section, &snapshot->error));
	TRY(ini_need(ini, section, "buffers", &entry, &snapshot->error));
	for (size_t i = 0; i < ini->sections.count; i++)
		if (!ARRAY_PUSH(sections, (struct name){ ini->sections.items[i].name, i }))
			return TW_ENOMEM;
	names_sort(sections);
	list = entry->value;
	for (const char *item; (item = ini_next_item(&list));) {
		if (!ARRAY_PUSH(listed, (struct name){ .text = item }))
			return TW_ENOMEM;
		if (!names_find(sections, item))
			TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MISSING_TRACE,
					  "%s:%u: lists the buffer %s, which has no section; "
					  "add [%s] with its name, file and format",
					  ini->path, entry->line, item, item));
	}
	names_sort(listed);
	ARRAY_FOR(candidate, &ini->sections)
		if (names_find(listed, candidate->name))
			TRY(add_buffer(snapshot, candidate));
	return TW_OK;
}

/* By "name" or "@location". NULL if there is none of that class. */
static struct device *find_device(const struct snapshot *snapshot, char *text,
				  enum device_class class)
{
	const struct names *locations =
		class == DEVICE_CORE ? &snapshot->core_locations : &snapshot->source_locations;

	if (*text == '@')
		snapshot_tidy_location(text);

	const struct name *name = *text == '@' ? names_find(locations, text + 1)
					       : names_find(&snapshot->device_names, text);
	struct device *device = name ? &snapshot->devices.items[name->index] : NULL;

	return device && device->class == class ? device : NULL;
}

/* Takes "(stream:N)" into account, unless the brackets are a part of the name. */
static struct buffer_source find_source(const struct snapshot *snapshot, char *text)
{
	struct buffer_source source = { .device = find_device(snapshot, text, DEVICE_SOURCE) };

	if (!source.device) {
		const char *stream = strchr(ini_cut_extra(text), ':');

		source.device = find_device(snapshot, text, DEVICE_SOURCE);
		source.data_stream = stream && strtoul(stream + 1, NULL, 0);
	}
	return source;
}

/* Is the next item of a list a KEY:VALUE that goes on with a location, and not a source? */
static bool continues_location(const struct snapshot *snapshot, const char *list)
{
	char item[MAX_LOCATION_PART];

	list += strspn(list, " \t\"'");
	snprintf(item, sizeof(item), "%.*s", (int)strcspn(list, ",("), list);
	snapshot_tidy_location(item);
	return *item != '@' && strchr(item, ':') && !names_find(&snapshot->device_names, item);
}

/* As ini_next_item(), but a location such as @dap:2,ap:1,address:0x80010000 is one item. */
static char *next_source(const struct snapshot *snapshot, char **list)
{
	char *item = ini_next_item(list);
	char *end = item ? strchr(item, '\0') : NULL;

	while (item && *item == '@' && *list && continues_location(snapshot, *list)) {
		const char *part = ini_next_item(list);
		size_t size = strlen(part);

		*end++ = ',';
		memmove(end, part, size + 1);
		end += size;
	}
	return item;
}

/*
 * Snapshots name sources that they leave out, so an unknown one matters only if it leaves an
 * orphan.
 */
static void link_core(struct snapshot *snapshot, const struct ini_entry *entry)
{
	const struct device *core = find_device(snapshot, entry->key, DEVICE_CORE);
	char *list = entry->value;

	for (char *item; (item = next_source(snapshot, &list));) {
		struct device *source = (struct device *)find_source(snapshot, item).device;

		if (!source && !snapshot->unknown_source.line)
			snapshot->unknown_source =
				(struct ini_entry){ entry->key, item, entry->line };
		if (source && core)
			source->core = core;
		else if (source)
			source->unknown_core = entry;
	}
}

static enum tw_status add_source(struct snapshot *snapshot, struct buffer *buffer,
				 struct buffer_source source)
{
	ARRAY_FOR(known, &buffer->sources)
		if (known->device == source.device && known->data_stream == source.data_stream)
			return TW_OK;
	if (buffer->sources.count == MAX_BUFFER_SOURCES)
		return FAIL(
			&snapshot->error, TW_ELIMIT,
			"%s: the buffer %s is past the limit of %d sources, more than there are trace "
			"IDs; correct [source_buffers]",
			snapshot->metadata.path, buffer->name, MAX_BUFFER_SOURCES);
	return ARRAY_PUSH(&buffer->sources, source) ? TW_OK : TW_ENOMEM;
}

static enum tw_status link_buffers(struct snapshot *snapshot, const struct names *buffer_names,
				   const struct ini_entry *entry)
{
	struct buffer_source source = find_source(snapshot, entry->key);
	const char *path = snapshot->metadata.path;
	char *list = entry->value;

	if (!source.device && snapshot->lacks_devices)
		return TW_OK;
	if (!source.device)
		return SNAPSHOT_LOSE(
			snapshot, TW_LOSS_UNSUPPORTED,
			"%s:%u: no device with class=trace_source is named %s, so its trace is "
			"skipped; correct the name, or add its file to [device_list]",
			path, entry->line, entry->key);
	for (const char *item; (item = ini_next_item(&list));) {
		const struct name *name = names_find(buffer_names, item);

		if (name)
			TRY(add_source(snapshot, &snapshot->buffers.items[name->index], source));
		else
			TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MISSING_TRACE,
					  "%s:%u: no buffer is named %s; "
					  "give the name= of one that buffers= lists",
					  path, entry->line, item));
	}
	return TW_OK;
}

static enum tw_status link_all_to_only_buffer(struct snapshot *snapshot)
{
	if (snapshot->buffers.count > 1)
		return FAIL(&snapshot->error, TW_EFORMAT,
			    "%s: has several buffers and no [source_buffers]; "
			    "add it, with a line SOURCE=BUFFER for each source",
			    snapshot->metadata.path);
	ARRAY_FOR(buffer, &snapshot->buffers)
		ARRAY_FOR(device, &snapshot->devices)
			if (device->class == DEVICE_SOURCE)
				TRY(add_source(snapshot, buffer,
					       (struct buffer_source){ .device = device }));
	return TW_OK;
}

static enum tw_status read_links(struct snapshot *snapshot, struct names *buffer_names)
{
	bool linked = false;

	for (size_t i = 0; i < snapshot->buffers.count; i++)
		if (!ARRAY_PUSH(buffer_names, (struct name){ snapshot->buffers.items[i].name, i }))
			return TW_ENOMEM;
	names_sort(buffer_names);
	ARRAY_FOR(section, &snapshot->metadata.sections) {
		bool of_cores = ini_is(section, "core_trace_sources");
		bool of_buffers = ini_is(section, "source_buffers");

		ARRAY_FOR(entry, &section->entries) {
			if (of_cores)
				link_core(snapshot, entry);
			if (of_buffers)
				TRY(link_buffers(snapshot, buffer_names, entry));
			linked |= of_buffers;
		}
	}
	return linked ? TW_OK : link_all_to_only_buffer(snapshot);
}

/* Where there is one core, a source without one can only be its. */
static void link_orphans(struct snapshot *snapshot)
{
	const struct device *last_core = NULL;

	ARRAY_FOR(device, &snapshot->devices)
		if (device->class == DEVICE_CORE)
			last_core = device;
	if (!last_core || last_core->unit.cpu || snapshot->lacks_devices)
		return;
	ARRAY_FOR(device, &snapshot->devices)
		if (device->class == DEVICE_SOURCE && device->unit.protocol != TW_PROTOCOL_OTHER &&
		    device->unit.protocol != TW_PROTOCOL_STM)
			device->core = last_core;
}

/* Snapshots also leave out the cores whose sources wrote to no buffer. */
static enum tw_status report_unknown_cores(struct snapshot *snapshot)
{
	ARRAY_FOR(buffer, &snapshot->buffers) {
		ARRAY_FOR(source, &buffer->sources) {
			const struct ini_entry *entry = source->device->unknown_core;

			if (entry && !snapshot->lacks_devices)
				TRY(SNAPSHOT_LOSE(
					snapshot, TW_LOSS_MALFORMED_FILE,
					"%s:%u: no device with class=core is named %s; "
					"correct the name, or add its file to [device_list]",
					snapshot->metadata.path, entry->line, entry->key));
		}
	}
	return TW_OK;
}

static enum tw_status report_orphans(struct snapshot *snapshot)
{
	const struct ini_entry *unknown = &snapshot->unknown_source;

	if (!unknown->line || snapshot->lacks_devices)
		return TW_OK;
	ARRAY_FOR(buffer, &snapshot->buffers)
		ARRAY_FOR(source, &buffer->sources)
			if (!source->device->core && !source->device->unit.skipped &&
			    !unit_gives_records(&source->device->unit))
				return SNAPSHOT_LOSE(
					snapshot, TW_LOSS_MALFORMED_FILE,
					"%s:%u: no device with class=trace_source is named %s, and %s "
					"has no core; correct the name",
					snapshot->metadata.path, unknown->line, unknown->value,
					source->device->unit.name);
	return TW_OK;
}

enum tw_status snapshot_read_metadata(struct snapshot *snapshot)
{
	struct names sections = { 0 };
	struct names listed = { 0 };
	struct names buffer_names = { 0 };
	enum tw_status status = read_buffers(snapshot, &sections, &listed);

	if (status == TW_OK)
		status = read_links(snapshot, &buffer_names);
	link_orphans(snapshot);
	ARRAY_FREE(&sections);
	ARRAY_FREE(&listed);
	ARRAY_FREE(&buffer_names);
	TRY(status);
	TRY(report_unknown_cores(snapshot));
	return report_orphans(snapshot);
}
