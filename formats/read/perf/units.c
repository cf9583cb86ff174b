/* Turns AUXTRACE_INFO and AUX_OUTPUT_HW_ID into trace units. */
#include "decoder/etm4/config.h"
#include "formats/read/perf/recording.h"

#include <inttypes.h>

/* Sinks are numbered by the kernel in 32 bits, with no value set aside. These two are rare. */
#define COMMON_SINK 0
#define NO_SINK	    UINT32_MAX

/* AUXTRACE_INFO is a list of 64-bit words. Those past the end are 0. */
static struct reader take_words(struct reader *words, uint64_t count)
{
	return reader_part(words, MIN(count, UINT32_MAX) * sizeof(uint64_t));
}

static uint64_t word_at(const struct reader *words, size_t index)
{
	struct reader rest = *words;

	take_words(&rest, index);
	return reader_u64(&rest);
}

static int32_t take_cpu(struct reader *words)
{
	uint64_t cpu = reader_u64(words);

	return cpu <= INT32_MAX ? (int32_t)cpu : CPU_UNKNOWN;
}

static enum tw_status fail_damaged(const struct recording *recording)
{
	return FAIL(recording->input->error, TW_EFORMAT,
		    "%s: the record that describes the trace units is damaged; "
		    "copy or record the file again",
		    recording->input->name);
}

static enum tw_status fail_version(const struct recording *recording, uint64_t version)
{
	return FAIL(recording->input->error, TW_EUNSUPPORTED,
		    "%s: describes its trace units in version %" PRIu64
		    ", which is unknown; update tracewalk, or record with an older perf",
		    recording->input->name, version);
}

static enum tw_status add_unit(struct recording *recording, const struct unit *unit)
{
	TRY(capture_add_unit(recording->capture, unit));
	if (!table_set(&recording->unit_of_cpu, id_key(unit->info.cpu), 0,
		       recording->capture->units.count))
		return TW_ENOMEM;
	return TW_OK;
}

static uint32_t sink_of(uint64_t hw_id)
{
	return FIELD_GET(HW_ID_MINOR, hw_id) ? (uint32_t)FIELD_GET(HW_ID_SINK, hw_id) : COMMON_SINK;
}

/* Once the kernel names any ID, the recorder's guesses are void: the other CPUs gave no trace. */
static void identify(const struct recording *recording, struct unit *unit, uint64_t guess)
{
	const struct table *active_cpus = &recording->active_cpus;
	const uint64_t *hw_id = table_find(&recording->hw_ids, id_key(unit->info.cpu), 0);

	unit->info.trace_id = (uint8_t)(hw_id ? FIELD_GET(HW_ID_TRACE_ID, *hw_id)
					      : FIELD_GET(TRCTRACEIDR_TRACEID, guess));
	unit->info.registers.trctraceidr = unit->info.trace_id;
	unit->is_idle = !table_find(active_cpus, id_key(unit->info.cpu), 0);
	if (hw_id)
		unit->sink = sink_of(*hw_id);
	else
		unit->sink = recording->hw_ids.entries.count ? NO_SINK : COMMON_SINK;
}

static void describe_etm(struct unit *unit, bool ete, const struct reader *parameters)
{
	size_t time_source = ete ? CORESIGHT_ETE_PARAMETERS : CORESIGHT_ETM4_PARAMETERS;

	unit->info.protocol = ete ? TW_PROTOCOL_ETE : TW_PROTOCOL_ETM4;
	unit->info.registers = (struct tw_registers){
		.trcconfigr = (uint32_t)word_at(parameters, CORESIGHT_CONFIGR),
		.trcidr0 = (uint32_t)word_at(parameters, CORESIGHT_IDR0),
		.trcidr1 = (uint32_t)word_at(parameters, CORESIGHT_IDR1),
		.trcidr2 = (uint32_t)word_at(parameters, CORESIGHT_IDR2),
		.trcidr8 = (uint32_t)word_at(parameters, CORESIGHT_IDR8),
		.trcdevarch = ete ? (uint32_t)word_at(parameters, CORESIGHT_DEVARCH) : 0,
	};
	unit->system_time = word_at(parameters, time_source) == CORESIGHT_TIME_IS_KERNELS;
}

/* In place of ETMCR, perf gives the event's configuration, whose bits are the same. */
static void describe_etm3x(struct unit *unit, const struct reader *parameters)
{
	/* A PTM is told from this by its ETMIDR, when the unit is added. */
	unit->info.protocol = TW_PROTOCOL_ETM3;
	unit->info.registers = (struct tw_registers){
		.etmcr = (uint32_t)word_at(parameters, CORESIGHT_CONFIGR),
		.etmccer = (uint32_t)word_at(parameters, CORESIGHT_IDR0),
		.etmidr = (uint32_t)word_at(parameters, CORESIGHT_IDR1),
	};
}

static enum tw_status add_coresight_block(struct recording *recording, struct reader *words,
					  uint64_t version)
{
	uint64_t magic = reader_u64(words);
	struct unit unit = { .info = { .protocol = TW_PROTOCOL_OTHER, .cpu = take_cpu(words) } };
	uint64_t fixed_count = magic == CORESIGHT_MAGIC_ETM3 ? CORESIGHT_ETM3_PARAMETERS
							     : CORESIGHT_ETM4_PARAMETERS;
	struct reader parameters = take_words(words, version ? reader_u64(words) : fixed_count);

	if (words->failed)
		return fail_damaged(recording);
	if (magic == CORESIGHT_MAGIC_ETM4 || magic == CORESIGHT_MAGIC_ETE)
		describe_etm(&unit, magic == CORESIGHT_MAGIC_ETE, &parameters);
	else if (magic == CORESIGHT_MAGIC_ETM3)
		describe_etm3x(&unit, &parameters);
	else
		unit.info.skipped = "trace of an unknown protocol is not decoded";
	identify(recording, &unit, word_at(&parameters, CORESIGHT_TRACEIDR));
	return add_unit(recording, &unit);
}

static enum tw_status list_active_cpus(struct recording *recording)
{
	bool done = true;

	ARRAY_FOR(payload, &recording->payloads)
		done = done && table_put(&recording->active_cpus, id_key(payload->cpu), 0);
	ARRAY_FOR(span, &recording->spans)
		done = done && table_put(&recording->active_cpus, id_key(span->trailer.cpu), 0);
	ARRAY_FOR(entry, &recording->capture->switches)
		done = done && table_put(&recording->active_cpus, id_key(entry->cpu), 0);
	return done ? TW_OK : TW_ENOMEM;
}

/* By the old rule for trace IDs, CPU 56 gets 0, which frames take for padding. */
static enum tw_status report_null_ids(struct recording *recording)
{
	bool has_frames =
		!recording->spans.count && recording->model.info.protocol != TW_PROTOCOL_ETE;

	ARRAY_FOR(span, &recording->spans)
		has_frames |= span->size && !(span->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	ARRAY_FOR(unit, &recording->capture->units)
		if (has_frames && !unit->info.trace_id && !unit->is_idle && unit->sink != NO_SINK)
			TRY(perf_lose(
				recording, TW_LOSS_MISSING_TRACE, 0,
				"a CPU that ran has trace ID 0, which frames cannot carry; record "
				"with a perf and a kernel of 6.3 or later, or leave the CPU out"));
	return TW_OK;
}

static enum tw_status add_coresight_units(struct recording *recording, struct reader *words)
{
	struct tw_capture *capture = recording->capture;
	uint64_t version = reader_u64(words);
	uint64_t count = FIELD_GET(CORESIGHT_INFO_CPUS, reader_u64(words));
	bool system_time = true;

	recording->snapshots |= reader_u64(words) != 0;
	if (version > CORESIGHT_INFO_LAST_VERSION)
		return fail_version(recording, version);
	if (!count)
		return fail_damaged(recording);
	capture->lists_all_sources = true;
	TRY(list_active_cpus(recording));
	while (count--)
		TRY(add_coresight_block(recording, words, version));
	ARRAY_FOR(unit, &capture->units)
		system_time &= unit->system_time;
	ARRAY_FOR(unit, &capture->units)
		unit->system_time = system_time;
	recording->model = capture->units.items[0];
	if (recording->hw_ids.entries.count)
		recording->model.sink = sink_of(recording->hw_ids.entries.items[0].value);
	return report_null_ids(recording);
}

static enum tw_status add_spe_blocks(struct recording *recording, struct reader *words)
{
	uint64_t version = word_at(words, 0);
	uint64_t count = word_at(words, SPE_INFO_V2_WORDS - 1);
	struct unit unit = recording->model;

	if (version != SPE_INFO_LAST_VERSION)
		return fail_version(recording, version);
	take_words(words, word_at(words, 1));
	while (count--) {
		bool known = reader_u64(words) == SPE_INFO_MAGIC;

		unit.info.cpu = take_cpu(words);

		struct reader parameters = take_words(words, reader_u64(words));

		if (!known || words->failed)
			return fail_damaged(recording);
		if (word_at(&parameters, SPE_PMU_TYPE) == SPE_NO_PMU)
			continue;
		if (word_at(&parameters, SPE_MIDR))
			unit.info.midr = word_at(&parameters, SPE_MIDR);
		TRY(add_unit(recording, &unit));
	}
	return TW_OK;
}

static enum tw_status add_spe_units(struct recording *recording, struct reader *words)
{
	struct tw_capture *capture = recording->capture;
	struct tw_unit *model = &recording->model.info;
	uint64_t given_midr = recording->input->opts.midr;

	recording->model.system_time = true;
	model->protocol = TW_PROTOCOL_SPE;
	model->midr = perf_midr(recording);
	/* The first version lists no CPUs: units are made as trace turns up. */
	if (words->size <= SPE_INFO_V1_WORDS * sizeof(uint64_t))
		return TW_OK;
	TRY(add_spe_blocks(recording, words));
	/* Trace of no known CPU has a model only if all agree. */
	ARRAY_FOR(unit, &capture->units) {
		model->midr = unit->info.midr;
		if (model->midr != capture->units.items[0].info.midr) {
			model->midr = given_midr;
			break;
		}
	}
	return TW_OK;
}

enum tw_status perf_add_units(struct recording *recording)
{
	struct reader words = reader_of((const uint8_t *)recording->info.items,
					recording->info.count * sizeof(uint64_t));

	return recording->kind == PERF_TRACE_SPE ? add_spe_units(recording, &words)
						 : add_coresight_units(recording, &words);
}

enum tw_status perf_route_run(struct recording *recording, int32_t cpu, struct run *run)
{
	const uint64_t *index = table_find(&recording->unit_of_cpu, id_key(cpu), 0);
	struct unit unit = recording->model;

	run->sink = unit.sink;
	if (index) {
		uint32_t sink = recording->capture->units.items[*index - 1].sink;

		run->unit = (uint32_t)*index - 1;
		run->has_unit = sink != NO_SINK;
		run->sink = sink == NO_SINK ? run->sink : sink;
		return TW_OK;
	}
	if (run->info.framing != TW_FRAMING_NONE)
		return TW_OK;
	run->unit = (uint32_t)recording->capture->units.count;
	unit.info.cpu = cpu;
	unit.sink = NO_SINK;
	return add_unit(recording, &unit);
}
