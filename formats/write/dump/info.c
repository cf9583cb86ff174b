/* An inventory as tables for people, and as JSON Lines. */
#include "formats/write/dump/info.h"
#include "decoder/etm4/config.h"

#include "analysis/names.h"
#include "decoder/etm3x/config.h"
#include "decoder/itm/fields.h"
#include "decoder/stm/fields.h"
#include "decoder/stream/protocols.h"
#include "formats/registers.h"
#include "formats/write/text/columns.h"
#include "formats/write/text/json.h"

#include <inttypes.h>
#include <stdio.h>

#define VERSION_MINOR GENMASK(3, 0)

enum {
	MAX_FEATURES = 16,
	DESCRIPTION_SIZE = 512, /* holds every feature at once */
	VERSION_SIZE = 16,
};

/* A unit's configuration in words. */
struct features {
	const char *names[MAX_FEATURES];
	size_t count;
};

static struct features features_of_control(const struct tw_unit *unit)
{
	static const struct {
		uint64_t protocols; /* as bits */
		uint64_t mask;
		const char *name;
	} rows[] = {
		{ BIT(TW_PROTOCOL_ITM), ITMTCR_TSENA, "local timestamps" },
		{ BIT(TW_PROTOCOL_ITM), ITMTCR_TSPRESCALE, "prescaler" },
		{ BIT(TW_PROTOCOL_ITM), ITMTCR_GTSFREQ, "timestamps" },
		{ BIT(TW_PROTOCOL_ITM), ITMTCR_TXENA, "DWT" },
		{ BIT(TW_PROTOCOL_STM), STMTCSR_TSEN, "timestamps" },
		{ ETM3X_PROTOCOLS, ETMCR_TIMESTAMPS, "timestamps" },
		{ ETM3X_PROTOCOLS, ETMCR_CYCLE_ACCURATE, FEATURE_CYCLE_COUNTS },
		{ BIT(TW_PROTOCOL_PTM), ETMCR_RETURN_STACK, "return stack" },
		{ ETM3X_PROTOCOLS, ETMCR_BRANCH_BROADCAST, "branch broadcast" },
		{ ETM3X_PROTOCOLS, ETMCR_CONTEXT_ID_SIZE, "context IDs" },
		{ ETM3X_PROTOCOLS, ETMCR_VMID, "VMIDs" },
		{ BIT(TW_PROTOCOL_ETM3), ETMCR_DATA_VALUES | ETMCR_DATA_ADDRESSES, "data trace" },
	};
	const uint32_t control = is_etm3x(unit->protocol) ? unit->registers.etmcr : unit->control;
	struct features features = { 0 };

	if (unit->m_profile && unit_traces_flow(unit))
		features.names[features.count++] = "M profile";
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i].protocols & BIT(unit->protocol) && control & rows[i].mask)
			features.names[features.count++] = rows[i].name;
	return features;
}

static struct features features_of(const struct tw_unit *unit)
{
	struct features features = { 0 };

	if (!etm_is_protocol(unit->protocol))
		return features_of_control(unit);

	struct etm_config config = etm_config_of(unit);
	uint32_t trcconfigr = unit->registers.trcconfigr;
	const struct {
		bool is_on;
		const char *name;
	} rows[] = {
		{ config.m_profile, "M profile" },
		{ (trcconfigr & TRCCONFIGR_TS) != 0, "timestamps" },
		{ (trcconfigr & TRCCONFIGR_CCI) != 0, FEATURE_CYCLE_COUNTS },
		{ config.return_stack, "return stack" },
		{ (trcconfigr & TRCCONFIGR_BB) != 0, "branch broadcast" },
		{ (trcconfigr & TRCCONFIGR_CID) != 0, "context IDs" },
		{ (trcconfigr & TRCCONFIGR_VMID) != 0, "VMIDs" },
		{ config.thread_field == THREAD_IN_VMID, "thread in VMID" },
		{ (trcconfigr & TRCCONFIGR_QE) != 0, "Q elements" },
		{ config.max_speculation > 0, "speculation" },
		{ config.waits_are_waypoints, "WFI and WFE" },
		{ config.data_trace, "data trace" },
		{ config.conditional_trace, "conditional instructions" },
	};

	_Static_assert(ARRAY_SIZE(rows) <= MAX_FEATURES, "every feature can be on");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (rows[i].is_on)
			features.names[features.count++] = rows[i].name;
	return features;
}

bool unit_has_feature(const struct tw_unit *unit, const char *name)
{
	struct features features = features_of(unit);

	for (size_t i = 0; i < features.count; i++)
		if (strcmp(features.names[i], name) == 0)
			return true;
	return false;
}

/* A setting that was worked out, under its name in JSON. */
struct inferred {
	const char *name;
	const char *register_name; /* or NULL */
	uint32_t value;
};

/* Number index of the unit's. False past the last. */
static bool inferred_at(const struct tw_unit *unit, size_t index, struct inferred *inferred)
{
	const struct named_register *named;

	*inferred = (struct inferred){ .name = "protocol" };
	if (unit->inferred & TW_SETTING_PROTOCOL && !index--)
		return true;
	inferred->name = "profile";
	if (unit->inferred & TW_SETTING_PROFILE && !index--)
		return true;
	for (size_t i = 0; (named = register_at(i)); i++) {
		*inferred = (struct inferred){ named->key, named->name,
					       register_get(&unit->registers, named) };
		if (unit->inferred & named->setting && !index--)
			return true;
	}
	return false;
}

static const char *version_of(const struct tw_unit *unit, char room[VERSION_SIZE])
{
	if (unit_gives_records(unit))
		return unit->protocol == TW_PROTOCOL_ITM ? "ITM" : "STM";
	if (unit->protocol == TW_PROTOCOL_MTB)
		return "MTB";
	if (is_etm3x(unit->protocol)) {
		snprintf(room, VERSION_SIZE, "%s.%u",
			 unit->protocol == TW_PROTOCOL_PTM ? "PTM 1" : "ETMv3",
			 etm3x_config_of(unit).minor);
		return room;
	}
	if (!etm_is_protocol(unit->protocol))
		return unit->protocol == TW_PROTOCOL_SPE ? "SPE" : "other";

	struct etm_config config = etm_config_of(unit);

	snprintf(room, VERSION_SIZE, "%s.%u", config.ete ? "ETE 1" : "ETMv4",
		 (unsigned)FIELD_GET(VERSION_MINOR, config.version));
	return room;
}

static const char *state_of(const struct tw_binary *binary)
{
	switch (binary_load(binary)->state) {
	case BINARY_LOADED:
		return "found";
	case BINARY_WRONG_BUILD_ID:
		return "mismatched";
	case BINARY_NO_FILE:
		return "anonymous";
	default:
		return "missing";
	}
}

static void add_number_if(struct columns *table, bool applies, const char *format, int number)
{
	if (applies)
		columns_add(table, format, number);
	else
		columns_add(table, "%s", "");
}

static void add_configuration(struct columns *table, const struct tw_unit *unit)
{
	struct features features = features_of(unit);
	char text[DESCRIPTION_SIZE];
	char *at = text;

	for (size_t i = 0; i < features.count; i++)
		at = put_text(put_text(at, i ? ", " : ""), features.names[i]);
	*at = '\0';
	if (unit->skipped)
		columns_add(table, "skipped: %s", unit->skipped);
	else if (unit->midr)
		columns_add(table, "MIDR 0x%" PRIx64, unit->midr);
	else
		columns_add(table, "%s", text);
}

static void print_inferred(struct out *out, const struct tw_unit *unit)
{
	struct inferred inferred;

	out_text(out, "  Inferred");
	if (unit->trace_id)
		out_format(out, " for ID 0x%02x", unit->trace_id);
	for (size_t i = 0; inferred_at(unit, i, &inferred); i++) {
		out_text(out, i ? ", " : ": ");
		if (inferred.register_name)
			out_format(out, "%s=0x%" PRIx32, inferred.register_name, inferred.value);
		else
			out_text(out, inferred.name);
	}
	out_char(out, '\n');
}

static void print_units(struct out *out, const struct inventory *inventory)
{
	struct columns table = { .layout = "lllll" };
	char room[VERSION_SIZE];

	ARRAY_FOR(item, &inventory->units) {
		const struct tw_unit *unit = *item;

		columns_add(&table, "%s", unit->name ? unit->name : "");
		add_number_if(&table, unit->cpu >= 0, "CPU %d", unit->cpu);
		add_number_if(&table, has_trace_id(unit), "ID 0x%02x", unit->trace_id);
		columns_add(&table, "%s", version_of(unit, room));
		add_configuration(&table, unit);
	}
	columns_print(out, &table);
	ARRAY_FOR(item, &inventory->units)
		if ((*item)->inferred)
			print_inferred(out, *item);
}

static void print_buffers(struct out *out, const struct inventory *inventory)
{
	static const char *const framings[] = {
		[TW_FRAMING_NONE] = "unframed",
		[TW_FRAMING_MEMORY] = "CoreSight frames",
		[TW_FRAMING_TPIU] = "frames from a trace port",
		[TW_FRAMING_DSTREAM] = "frames in DSTREAM blocks",
	};
	struct columns table = { .layout = "lrrl" };

	ARRAY_FOR(buffer, &inventory->buffers) {
		columns_add(&table, "%s", buffer->name);
		columns_add(&table, "%" PRIu64 " byte%s", buffer->bytes, plural(buffer->bytes));
		columns_add(&table, "%" PRIu64 " run%s", buffer->runs, plural(buffer->runs));
		columns_add(&table, "%s", framings[buffer->framing]);
	}
	columns_print(out, &table);
}

static void print_threads(struct out *out, const struct inventory *inventory)
{
	struct columns table = { .layout = "lll" };

	ARRAY_FOR(thread, &inventory->threads) {
		bool same_process =
			thread > inventory->threads.items && thread[-1].pid == thread->pid;

		add_number_if(&table, !same_process, "pid %d", thread->pid);
		columns_add(&table, "tid %d", thread->tid);
		columns_add(&table, "%s", thread->name);
	}
	columns_print(out, &table);
}

static void print_binaries(struct out *out, const struct inventory *inventory)
{
	struct columns table = { .layout = "lll" };
	bool any_lacking = false;

	ARRAY_FOR(binary, &inventory->binaries) {
		const struct binary_image *image = binary_load(*binary);
		const char *path = tw_binary_path(*binary);
		const char *file = image->file && strcmp(image->file, path) != 0 ? image->file : "";

		columns_add(&table, "%s", state_of(*binary));
		columns_add(&table, "%s", path);
		if (image->problem && binary_symbols_origin(*binary))
			columns_add(&table, "%s; names from %s", image->problem,
				    binary_symbols_origin(*binary));
		else
			columns_add(&table, "%s", image->problem ? image->problem : file);
		any_lacking |=
			image->state == BINARY_MISSING || image->state == BINARY_WRONG_BUILD_ID;
	}
	columns_print(out, &table);
	if (any_lacking)
		out_text(out, "\nSupply the binaries that ran with --sysroot DIR or --elf FILE.\n");
}

void inventory_print_text(struct out *out, const struct inventory *inventory)
{
	const struct {
		const char *title;
		size_t count;
		void (*print)(struct out *out, const struct inventory *inventory);
	} sections[] = {
		{ "Trace units", inventory->units.count, print_units },
		{ "Buffers", inventory->buffers.count, print_buffers },
		{ "Threads", inventory->threads.count, print_threads },
		{ "Binaries", inventory->binaries.count, print_binaries },
	};

	out_format(out, "Format: %s\n", inventory->capture->format);
	if (inventory->capture->emulated)
		out_text(out, "Origin: emulated; no trace hardware made this\n");
	out_format(out, "Trace:  %" PRIu64 " byte%s in %" PRIu64 " run%s\n", inventory->bytes,
		   plural(inventory->bytes), inventory->runs, plural(inventory->runs));
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!sections[i].count)
			continue;
		out_format(out, "\n%s:\n", sections[i].title);
		sections[i].print(out, inventory);
	}
}

static void json_features(struct out *out, const struct tw_unit *unit)
{
	struct features features = features_of(unit);
	char room[VERSION_SIZE];

	json_name(out, "version", version_of(unit, room));
	json_key(out, "features");
	out_char(out, '[');
	for (size_t i = 0; i < features.count; i++) {
		out_text(out, i ? "," : "");
		out_json_string(out, features.names[i]);
	}
	out_char(out, ']');
}

static void json_registers(struct out *out, const struct tw_unit *unit)
{
	const struct named_register *named;

	json_features(out, unit);
	for (size_t i = 0; (named = register_at(i)); i++)
		if (named->key && register_is_of(named, unit->protocol))
			json_hex(out, named->key, register_get(&unit->registers, named));
}

static void json_inferred(struct out *out, const struct tw_unit *unit)
{
	struct inferred inferred;

	json_key(out, "inferred");
	out_char(out, '[');
	for (size_t i = 0; inferred_at(unit, i, &inferred); i++) {
		out_text(out, i ? "," : "");
		out_json_string(out, inferred.name);
	}
	out_char(out, ']');
}

static void json_unit(struct out *out, const struct tw_unit *unit)
{
	json_begin(out, "unit");
	json_string(out, "name", unit->name);
	json_name(out, "protocol", protocol_name(unit->protocol));
	json_id(out, "cpu", unit->cpu);
	if (has_trace_id(unit))
		json_number(out, "trace_id", unit->trace_id);
	if (unit_traces_flow(unit))
		json_registers(out, unit);
	if (unit_gives_records(unit)) {
		json_features(out, unit);
		json_hex(out, unit->protocol == TW_PROTOCOL_ITM ? "itmtcr" : "stmtcsr",
			 unit->control);
	}
	if (unit->inferred)
		json_inferred(out, unit);
	if (unit->midr)
		json_hex(out, "midr", unit->midr);
	json_string(out, "skipped", unit->skipped);
	json_end(out);
}

static void json_binary(struct out *out, const struct tw_binary *binary)
{
	const char *build_id = tw_binary_build_id(binary);

	json_begin(out, "binary");
	json_string(out, "path", tw_binary_path(binary));
	json_string(out, "build_id", *build_id ? build_id : NULL);
	json_name(out, "state", state_of(binary));
	json_string(out, "file", binary_load(binary)->file);
	json_string(out, "problem", binary_load(binary)->problem);
	json_end(out);
}

void inventory_print_json(struct out *out, const struct inventory *inventory)
{
	json_begin(out, "capture");
	json_string(out, "format", inventory->capture->format);
	json_bool(out, "emulated", inventory->capture->emulated);
	json_number(out, "size", inventory->bytes);
	json_number(out, "runs", inventory->runs);
	json_end(out);
	ARRAY_FOR(unit, &inventory->units)
		json_unit(out, *unit);
	ARRAY_FOR(buffer, &inventory->buffers) {
		json_begin(out, "buffer");
		json_string(out, "name", buffer->name);
		json_name(out, "framing", framing_name(buffer->framing));
		json_number(out, "size", buffer->bytes);
		json_number(out, "runs", buffer->runs);
		json_end(out);
	}
	ARRAY_FOR(thread, &inventory->threads) {
		json_begin(out, "thread");
		json_id(out, "pid", thread->pid);
		json_id(out, "tid", thread->tid);
		json_string(out, "name", *thread->name ? thread->name : NULL);
		json_end(out);
	}
	ARRAY_FOR(binary, &inventory->binaries)
		json_binary(out, *binary);
}
