/* The device files: cores, trace sources with their registers, and memory dumps. */
#include "formats/read/snapshot/snapshot.h"

#include "decoder/core/records.h"
#include "decoder/etm3x/config.h"
#include "decoder/etm4/fields.h"
#include "decoder/stream/protocols.h"
#include "formats/registers.h"

#include <ctype.h>
#include <stdio.h>

enum {
	MAX_DEVICES = 4096, /* a core and a source for each of 2,048 CPUs */
	MAX_DEVICE_DUMPS = 1 << 16,
	TRCDEVARCH_ETE_1_0 = 0x47705a13,
};

static const struct {
	const char *name;
	uint8_t spaces;
} space_names[] = {
	{ "EL1S", MEMORY_SECURE_EL1 },
	{ "SP", MEMORY_SECURE_EL1 },
	{ "EL1N", MEMORY_NON_SECURE_EL1 },
	{ "P", MEMORY_NON_SECURE_EL1 },
	{ "NP", MEMORY_NON_SECURE_EL1 },
	{ "EL2", MEMORY_NON_SECURE_EL2 },
	{ "EL2N", MEMORY_NON_SECURE_EL2 },
	{ "H", MEMORY_NON_SECURE_EL2 },
	{ "EL2S", MEMORY_SECURE_EL2 },
	{ "EL3", MEMORY_EL3 },
	{ "EL1R", MEMORY_REALM_EL1 },
	{ "EL2R", MEMORY_REALM_EL2 },
	{ "ROOT", MEMORY_ROOT },
	{ "S", MEMORY_SECURE_EL1 | MEMORY_SECURE_EL2 | MEMORY_EL3 },
	{ "N", MEMORY_NON_SECURE_EL1 | MEMORY_NON_SECURE_EL2 },
	{ "R", MEMORY_REALM_EL1 | MEMORY_REALM_EL2 },
};

static bool begins_with(const char *text, const char *start)
{
	return !strncasecmp(text, start, strlen(start));
}

static uint8_t spaces_named(const struct ini_entry *space)
{
	for (size_t i = 0; space && i < ARRAY_SIZE(space_names); i++)
		if (!strcasecmp(space->value, space_names[i].name))
			return space_names[i].spaces;
	return MEMORY_ANY;
}

/* Cortex-M33, ARMv8.1-M, ARMv8-M.main, ARMv7M, SC300, STAR-MC1. Any other core is A or R. */
static bool is_m_profile(const char *type)
{
	if (begins_with(type, "ARMv"))
		return strpbrk(type + strlen("ARMv"), "Mm");
	return strcasestr(type, "Cortex-M") || strcasestr(type, "Cortex_M") ||
	       begins_with(type, "ARM-AA64-M") || begins_with(type, "SC300") ||
	       begins_with(type, "STAR-MC");
}

static bool lacks_a64(const char *type)
{
	static const char *const types[] = { "Cortex-A32", "Cortex-R52", "Cortex-R52+",
					     "Cortex-R7",  "Cortex-R8",	 "ARMv8-R" };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcasecmp(type, types[i]))
			return true;
	return is_m_profile(type) || begins_with(type, "ARMv7");
}

/* The minor version after the dot is not to be trusted: the registers give it. */
static enum tw_protocol protocol_named(const char *type)
{
	static const struct {
		const char *start;
		enum tw_protocol protocol;
	} types[] = {
		{ "ETM4", TW_PROTOCOL_ETM4 },  { "ETMv4", TW_PROTOCOL_ETM4 },
		{ "ETE", TW_PROTOCOL_ETE },    { "ETM3", TW_PROTOCOL_ETM3 },
		{ "ETMv3", TW_PROTOCOL_ETM3 }, { "PTM", TW_PROTOCOL_PTM },
		{ "PFT", TW_PROTOCOL_PTM },    { "MTB", TW_PROTOCOL_MTB },
		{ "ITM", TW_PROTOCOL_ITM },    { "STM", TW_PROTOCOL_STM },
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (begins_with(type, types[i].start))
			return types[i].protocol;
	return TW_PROTOCOL_OTHER;
}

static enum tw_status keep(struct snapshot *snapshot, const char *string, const char **kept)
{
	*kept = capture_string(snapshot->capture, string);
	return *kept ? TW_OK : TW_ENOMEM;
}

static enum tw_status get_number(const struct ini *ini, const struct ini_section *section,
				 const char *key, uint64_t *number, struct tw_error *error)
{
	const struct ini_entry *entry;

	TRY(ini_get(ini, section, key, &entry, error));
	return ini_number(ini, entry, UINT64_MAX, number, error);
}

static enum tw_status read_dump(struct snapshot *snapshot, const struct ini *ini,
				const struct ini_section *section, struct device *device)
{
	struct memory_dump dump = { .ini_path = device->ini_path, .line = section->line };
	struct tw_error *error = &snapshot->error;
	const struct ini_entry *entry;

	if (device->dumps.count == MAX_DEVICE_DUMPS)
		return FAIL(error, TW_ELIMIT,
			    "%s:%u: is past the limit of %d dumps; join those that are adjacent",
			    ini->path, section->line, MAX_DEVICE_DUMPS);
	TRY(ini_need(ini, section, "file", &entry, error));
	TRY(keep(snapshot, entry->value, &dump.file));
	TRY(ini_need(ini, section, "address", &entry, error));
	TRY(ini_number(ini, entry, UINT64_MAX, &dump.address, error));
	TRY(get_number(ini, section, "offset", &dump.offset, error));
	TRY(get_number(ini, section, "length", &dump.length, error));
	TRY(ini_get(ini, section, "space", &entry, error));
	dump.memory_spaces = spaces_named(entry);
	return ARRAY_PUSH(&device->dumps, dump) ? TW_OK : TW_ENOMEM;
}

static enum tw_status read_registers(struct snapshot *snapshot, const struct ini *ini,
				     struct tw_unit *unit)
{
	const struct named_register *named;
	const struct ini_section *section;

	TRY(ini_need_section(ini, "regs", &section, &snapshot->error));
	ARRAY_FOR(entry, &section->entries)
		ini_cut_extra(entry->key);
	for (size_t i = 0; (named = register_at(i)); i++) {
		const struct ini_entry *entry;
		uint64_t value;

		if (!register_is_of(named, unit->protocol))
			continue;
		TRY(ini_get(ini, section, named->name, &entry, &snapshot->error));
		TRY(ini_number(ini, entry, UINT32_MAX, &value, &snapshot->error));
		register_set(&unit->registers, named, (uint32_t)value);
		if (!entry && unit->protocol == TW_PROTOCOL_MTB)
			unit->inferred |= named->setting;
		if (!entry && named->is_needed)
			TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MALFORMED_FILE,
					  "%s:%u: [regs] has no %s, and packets may be misread "
					  "with 0 in its place; add it",
					  ini->path, section->line, named->name));
	}
	if (unit->protocol == TW_PROTOCOL_ETE && !unit->registers.trcdevarch)
		unit->registers.trcdevarch = TRCDEVARCH_ETE_1_0;
	unit->trace_id = (uint8_t)FIELD_GET(TRCTRACEIDR_TRACEID, unit->registers.trctraceidr);
	return TW_OK;
}

const char *snapshot_id_register(enum tw_protocol protocol)
{
	if (protocol == TW_PROTOCOL_ITM)
		return "ITMTCR";
	if (is_etm3x(protocol))
		return "ETMTRACEIDR";
	return protocol == TW_PROTOCOL_STM ? "STMTCSR" : "TRCTRACEIDR";
}

/* The one register of an ITM or STM changes no packet, so it may be missing. */
static enum tw_status read_control(struct snapshot *snapshot, const struct ini *ini,
				   struct tw_unit *unit)
{
	const struct ini_section *section;
	const struct ini_entry *entry;
	uint64_t value;

	if (ini_need_section(ini, "regs", &section, NULL) != TW_OK)
		return TW_OK;
	ARRAY_FOR(each, &section->entries)
		ini_cut_extra(each->key);
	TRY(ini_get(ini, section, snapshot_id_register(unit->protocol), &entry, &snapshot->error));
	TRY(ini_number(ini, entry, UINT32_MAX, &value, &snapshot->error));
	unit->control = (uint32_t)value;
	unit->trace_id = (uint8_t)FIELD_GET(CONTROL_TRACE_ID, value);
	return TW_OK;
}

static enum tw_status read_source(struct snapshot *snapshot, const struct ini *ini,
				  const struct ini_section *section, struct tw_unit *unit)
{
	const struct ini_entry *type;
	char skipped[128];

	TRY(ini_need(ini, section, "type", &type, &snapshot->error));
	unit->protocol = protocol_named(type->value);
	if (unit_gives_records(unit))
		return read_control(snapshot, ini, unit);
	if (unit->protocol != TW_PROTOCOL_OTHER)
		return read_registers(snapshot, ini, unit);
	snprintf(skipped, sizeof(skipped), "%.40s trace is not decoded", type->value);
	return keep(snapshot, skipped, &unit->skipped);
}

static enum device_class class_named(const char *name)
{
	if (!strcasecmp(name, "core"))
		return DEVICE_CORE;
	if (!strcasecmp(name, "trace_source"))
		return DEVICE_SOURCE;
	return strcasecmp(name, "memory_space") ? DEVICE_OTHER : DEVICE_MEMORY;
}

void snapshot_tidy_location(char *location)
{
	char *end = location;

	for (; *location; location++)
		if (!isblank((uint8_t)*location))
			*end++ = *location;
	*end = '\0';
}

static enum tw_status describe_device(struct snapshot *snapshot, const struct ini *ini,
				      struct device *device)
{
	struct tw_error *error = &snapshot->error;
	const struct ini_section *section;
	const struct ini_entry *entry;

	TRY(keep(snapshot, ini->path, &device->ini_path));
	TRY(ini_need_section(ini, "device", &section, error));
	TRY(ini_need(ini, section, "name", &entry, error));
	TRY(keep(snapshot, entry->value, &device->unit.name));
	TRY(ini_get(ini, section, "location", &entry, error));
	if (entry) {
		snapshot_tidy_location(entry->value);
		TRY(keep(snapshot, entry->value, &device->location));
	}
	TRY(ini_need(ini, section, "class", &entry, error));
	device->class = class_named(entry->value);
	if (device->class == DEVICE_SOURCE)
		return read_source(snapshot, ini, section, &device->unit);
	TRY(ini_get(ini, section, "type", &entry, error));
	device->unit.m_profile = entry && is_m_profile(entry->value);
	device->lacks_a64 = entry && lacks_a64(entry->value);
	return TW_OK;
}

static enum tw_status add_device(struct snapshot *snapshot, const struct ini *ini)
{
	struct device device = { .unit.cpu = -1 };

	TRY(describe_device(snapshot, ini, &device));
	if (!ARRAY_PUSH(&snapshot->devices, device))
		return TW_ENOMEM;
	ARRAY_FOR(section, &ini->sections)
		if (begins_with(section->name, "dump"))
			TRY(snapshot_failure_to_loss(
				snapshot, TW_LOSS_NO_IMAGE,
				read_dump(snapshot, ini, section, ARRAY_LAST(&snapshot->devices))));
	return TW_OK;
}

static enum tw_status read_device(struct snapshot *snapshot, const char *file)
{
	struct ini ini;
	enum tw_status status = snapshot_load(snapshot, file, &ini);

	if (status == TW_OK)
		status = add_device(snapshot, &ini);
	ini_free(&ini);
	snapshot->lacks_devices |= status != TW_OK;
	return snapshot_failure_to_loss(snapshot, TW_LOSS_MALFORMED_FILE, status);
}

static enum tw_status index_devices(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->devices.count; i++) {
		const struct device *device = &snapshot->devices.items[i];
		struct names *locations = device->class == DEVICE_SOURCE
						  ? &snapshot->source_locations
						  : &snapshot->core_locations;

		if (!ARRAY_PUSH(&snapshot->device_names, (struct name){ device->unit.name, i }) ||
		    (device->location &&
		     (device->class == DEVICE_SOURCE || device->class == DEVICE_CORE) &&
		     !ARRAY_PUSH(locations, (struct name){ device->location, i })))
			return TW_ENOMEM;
	}
	names_sort(&snapshot->device_names);
	names_sort(&snapshot->source_locations);
	names_sort(&snapshot->core_locations);
	return TW_OK;
}

/* Numbers the cores, and ignores each device whose name an earlier one has. */
static enum tw_status number_devices(struct snapshot *snapshot)
{
	int32_t cpu = 0;

	ARRAY_FOR(device, &snapshot->devices) {
		const struct name *name = names_find(&snapshot->device_names, device->unit.name);
		const struct device *first = &snapshot->devices.items[name->index];

		if (first != device)
			device->class = DEVICE_OTHER;
		if (first->ini_path != device->ini_path)
			TRY(SNAPSHOT_LOSE(snapshot, TW_LOSS_MALFORMED_FILE,
					  "%s: is left out, since %s is named %s too; rename one",
					  device->ini_path, first->ini_path, device->unit.name));
		if (device->class == DEVICE_CORE)
			device->unit.cpu = cpu++;
	}
	return TW_OK;
}

/* Is its odd address a byte's, as where a memory or a file is dumped in pieces of any size? */
static bool begins_at_odd_byte(const struct device *device, const struct memory_dump *dump)
{
	return dump->offset % 2 ||
	       (dump > device->dumps.items && dump[-1].address + dump[-1].length == dump->address);
}

/* A debugger that dumps from a function's symbol gives its address with the Thumb bit. */
static void clear_thumb_bits(struct snapshot *snapshot)
{
	bool has_a64 = false;

	ARRAY_FOR(device, &snapshot->devices)
		has_a64 |= device->class == DEVICE_CORE && !device->lacks_a64;
	ARRAY_FOR(device, &snapshot->devices) {
		if (device->class == DEVICE_CORE ? !device->lacks_a64 : has_a64)
			continue;
		ARRAY_FOR(dump, &device->dumps)
			if (!begins_at_odd_byte(device, dump))
				dump->address &= ~UINT64_C(1);
	}
}

enum tw_status snapshot_read_devices(struct snapshot *snapshot, const struct ini *index)
{
	const struct ini_section *list;

	TRY(ini_need_section(index, "device_list", &list, &snapshot->error));
	if (list->entries.count > MAX_DEVICES)
		return FAIL(
			&snapshot->error, TW_ELIMIT,
			"%s:%u: is past the limit of %d devices; list only those that were traced",
			index->path, list->line, MAX_DEVICES);
	ARRAY_FOR(entry, &list->entries)
		if (*entry->value)
			TRY(read_device(snapshot, entry->value));
	clear_thumb_bits(snapshot);
	TRY(index_devices(snapshot));
	return number_devices(snapshot);
}
