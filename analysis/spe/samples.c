#include "analysis/spe/samples.h"

#include "analysis/spe/wrong_images.h"
#include "base/pages.h"
#include "decoder/spe/meaning.h"
#include "decoder/stream/spe_records.h"

#define NOT_SELECTED UINT32_MAX /* the filter by binary leaves it out */

enum {
	/*
	 * The tables outgrow the caches, so a batch's entries are fetched before they are needed.
	 */
	BATCH_SIZE = 64,
	/* Enough for the hot code of a large program. They fill one huge page. */
	RECENT_PC_COUNTS = 1 << 16,
	INSTRUCTION_SIZE = 4,
};

/* A record on its way to its PC count. */
struct pending_sample {
	uint64_t address;
	uint32_t comm_dso;
	uint32_t events;
	uint32_t recent; /* its place among the recent PC counts */
	uint16_t latency;
};

/* And to its line usage. */
struct pending_access {
	uint64_t address;
	const struct pending_sample *sample;
	uint32_t thread;
	bool is_store;
	bool from_peer;
};

/* The adding of one capture. */
struct summing {
	struct spe_samples *samples;
	const struct selection *selection;
	const struct thread_lives *lives;
	struct tw_spe_records *records;
	struct table comm_dsos; /* the capture's own pointers to an index into those of samples */
	uint32_t kept_events;
	/*
	 * Weights on their way to the PC counts, where a look-up waits for three cache lines. Here
	 * it is one, which neighbouring instructions share. A PC count leaves when another needs
	 * its place.
	 */
	struct spe_pc_count *recent;
	/* Of the latest record: */
	const struct tw_unit *unit;
	const struct spe_source *sources;
	struct spe_comm_dso comm_dso; /* the capture's own pointers */
	uint32_t comm_dso_index;
	bool has_names; /* its binary has, and needs no code then */
	struct spe_thread thread;
	uint32_t thread_number; /* 1 + an index into threads; 0: there has been none */
	uint64_t source_count_key[2];
	size_t source_count_number; /* likewise, into source_counts */
	size_t sample_count;
	size_t access_count;
	size_t evicted_count;
	struct spe_pc_count evicted[BATCH_SIZE];
	struct pending_sample pending[BATCH_SIZE];
	struct pending_access accesses[BATCH_SIZE];
};

static NEVER_INLINE enum tw_status add_comm_dso(struct summing *summing,
						const struct tw_binary *binary, const char *command,
						uint32_t *index)
{
	struct spe_samples *samples = summing->samples;
	struct spe_comm_dso comm_dso = { binary ? keep_binary(&samples->binaries, binary) : NULL,
					 string_set_add(&samples->commands, command) };

	if (!comm_dso.command || (binary && !comm_dso.binary))
		return TW_ENOMEM;

	size_t number = TABLE_NUMBER(&samples->comm_dso_index, (uintptr_t)comm_dso.binary,
				     (uintptr_t)comm_dso.command, &samples->comm_dsos, comm_dso);
	uint64_t *slot = table_put(&summing->comm_dsos, (uintptr_t)binary, (uintptr_t)command);

	if (!number || !slot)
		return TW_ENOMEM;

	bool selected =
		binary ? selects_binary(summing->selection, binary) : !summing->selection->binaries;

	*slot = *index = selected ? (uint32_t)number - 1 : NOT_SELECTED;
	return TW_OK;
}

static enum tw_status switch_comm_dso(struct summing *summing, const struct tw_binary *binary,
				      const char *command)
{
	const uint64_t *index =
		table_find(&summing->comm_dsos, (uintptr_t)binary, (uintptr_t)command);

	summing->comm_dso = (struct spe_comm_dso){ binary, command };
	summing->has_names = binary && binary_load(binary)->state != BINARY_LOADED &&
			     binary_symbol_at(binary, 0);
	if (!index)
		return add_comm_dso(summing, binary, command, &summing->comm_dso_index);
	summing->comm_dso_index = (uint32_t)*index;
	return TW_OK;
}

static NEVER_INLINE enum tw_status switch_thread(struct summing *summing,
						 const struct tw_spe_record *record)
{
	struct spe_samples *samples = summing->samples;
	struct spe_thread thread = { samples->inputs, record->pid, record->tid,
				     string_set_add(&samples->commands, record->command),
				     thread_lives_span(summing->lives, record->tid) };

	if (!thread.command)
		return TW_ENOMEM;
	summing->thread = thread;
	summing->thread_number =
		(uint32_t)TABLE_NUMBER(&samples->thread_index, thread.input,
				       (uint64_t)(uint32_t)thread.pid << 32 | (uint32_t)thread.tid,
				       &samples->threads, thread);
	return summing->thread_number ? TW_OK : TW_ENOMEM;
}

static uint32_t recent_place(uint64_t address, uint32_t comm_dso, uint32_t events)
{
	uint64_t instruction = address / INSTRUCTION_SIZE;

	return (instruction +
		hash_pair(instruction / RECENT_PC_COUNTS, (uint64_t)comm_dso << 32 | events)) %
	       RECENT_PC_COUNTS;
}

static uint64_t line_of(const struct pending_access *access)
{
	return access->address / SPE_LINE_SIZE * SPE_LINE_SIZE;
}

/* NULL if the load's source is absent or has no name. */
static const struct spe_source *source_of(struct summing *summing,
					  const struct tw_spe_record *record)
{
	if (UNLIKELY(summing->unit != record->unit)) {
		summing->unit = record->unit;
		summing->sources = spe_sources_of(record->unit->midr);
	}
	return summing->sources && record->fields & TW_SPE_HAS_DATA_SOURCE &&
			       record->data_source < SPE_SOURCE_COUNT &&
			       summing->sources[record->data_source].name
		       ? &summing->sources[record->data_source]
		       : NULL;
}

static enum tw_status add_source_count(struct summing *summing, const struct tw_spe_record *record,
				       const struct spe_source *source)
{
	struct spe_samples *samples = summing->samples;
	bool stated = record->fields & TW_SPE_HAS_DATA_SOURCE;
	uint64_t *key = summing->source_count_key;

	if (!summing->source_count_number || key[0] != (uintptr_t)source + stated ||
	    key[1] != record->data_source) {
		key[0] = (uintptr_t)source + stated;
		key[1] = record->data_source;
		summing->source_count_number = TABLE_NUMBER(
			&samples->source_count_index, key[0], key[1], &samples->source_counts,
			(struct spe_source_count){ .name = source ? source->name : NULL,
						   .value = record->data_source,
						   .stated = stated });
		if (!summing->source_count_number)
			return TW_ENOMEM;
	}
	spe_weight_add(&samples->source_counts.items[summing->source_count_number - 1].weight,
		       (struct spe_weight){ 1, record->total_latency });
	return TW_OK;
}

static enum tw_status queue_access(struct summing *summing, const struct tw_spe_record *record,
				   const struct pending_sample *sample)
{
	struct spe_samples *samples = summing->samples;
	bool is_store = record->op == TW_SPE_OP_STORE;
	const struct spe_source *source = is_store ? NULL : source_of(summing, record);

	if (!is_store)
		TRY(add_source_count(summing, record, source));
	if (!(record->fields & TW_SPE_HAS_VA) || samples->without_usages)
		return TW_OK;
	if (UNLIKELY(!summing->thread_number || summing->thread.tid != record->tid ||
		     summing->thread.pid != record->pid))
		TRY(switch_thread(summing, record));

	summing->accesses[summing->access_count++] = (struct pending_access){
		.address = record->va,
		.sample = sample,
		.thread = summing->thread_number - 1,
		.is_store = is_store,
		.from_peer = (source && source->from_peer) ||
			     (!is_store && record->events & TW_SPE_LINE_MODIFIED)
	};
	return TW_OK;
}

static uint64_t key_of(const struct spe_pc_count *pc_count)
{
	return (uint64_t)pc_count->comm_dso << 32 | pc_count->events;
}

/* Adds the weights that have left the recent PC counts to the PC counts themselves. */
static enum tw_status add_evicted(struct summing *summing)
{
	struct spe_samples *samples = summing->samples;
	const struct spe_pc_count *end = summing->evicted + summing->evicted_count;

	for (const struct spe_pc_count *pc_count = summing->evicted; pc_count < end; pc_count++)
		table_prefetch_slot(&samples->pc_count_index, pc_count->address, key_of(pc_count));
	for (const struct spe_pc_count *pc_count = summing->evicted; pc_count < end; pc_count++) {
		size_t number = table_prefetch_entry(&samples->pc_count_index, pc_count->address,
						     key_of(pc_count));

		if (number)
			__builtin_prefetch(&samples->pc_counts.items[number - 1].weight);
	}
	for (const struct spe_pc_count *pc_count = summing->evicted; pc_count < end; pc_count++) {
		size_t number = TABLE_NUMBER(&samples->pc_count_index, pc_count->address,
					     key_of(pc_count), &samples->pc_counts,
					     (struct spe_pc_count){ .address = pc_count->address,
								    .comm_dso = pc_count->comm_dso,
								    .events = pc_count->events });

		if (!number)
			return TW_ENOMEM;
		spe_weight_add(&samples->pc_counts.items[number - 1].weight, pc_count->weight);
	}
	summing->evicted_count = 0;
	return TW_OK;
}

static enum tw_status evict(struct summing *summing, const struct spe_pc_count *recent)
{
	summing->evicted[summing->evicted_count] = *recent;
	summing->evicted_count += recent->weight.count != 0;
	return summing->evicted_count < BATCH_SIZE ? TW_OK : add_evicted(summing);
}

static enum tw_status add_sample(struct summing *summing, const struct pending_sample *sample)
{
	struct spe_pc_count *recent = &summing->recent[sample->recent];

	if (UNLIKELY(recent->address != sample->address || recent->comm_dso != sample->comm_dso ||
		     recent->events != sample->events)) {
		TRY(evict(summing, recent));
		*recent = (struct spe_pc_count){ .address = sample->address,
						 .comm_dso = sample->comm_dso,
						 .events = sample->events };
	}
	spe_weight_add(&recent->weight, (struct spe_weight){ 1, sample->latency });
	return TW_OK;
}

static enum tw_status add_access(struct spe_samples *samples, const struct pending_access *access)
{
	uint64_t line = line_of(access);
	uint64_t offset = BIT(access->address - line);
	size_t number =
		TABLE_NUMBER(&samples->usage_index, line, access->thread, &samples->usages,
			     (struct spe_line_usage){ .address = line, .thread = access->thread });

	if (!number)
		return TW_ENOMEM;

	struct spe_line_usage *usage = &samples->usages.items[number - 1];

	if (UNLIKELY(!usage->weight.count || usage->stores < access->is_store)) {
		usage->comm_dso = access->sample->comm_dso;
		usage->code_address = access->sample->address;
	}
	spe_weight_add(&usage->weight, (struct spe_weight){ 1, access->sample->latency });
	usage->stores += access->is_store;
	usage->from_peers += access->from_peer;
	usage->write_offsets |= offset * access->is_store;
	usage->read_offsets |= offset * !access->is_store;
	return TW_OK;
}

/* An index's entries lie in the same order as its array's items. */
static enum tw_status add_batch(struct summing *summing)
{
	struct spe_samples *samples = summing->samples;

	for (size_t i = 0; i < summing->access_count; i++)
		table_prefetch_slot(&samples->usage_index, line_of(&summing->accesses[i]),
				    summing->accesses[i].thread);
	for (size_t i = 0; i < summing->sample_count; i++) {
		struct pending_sample *sample = &summing->pending[i];

		sample->recent = recent_place(sample->address, sample->comm_dso, sample->events);
		__builtin_prefetch(&summing->recent[sample->recent]);
	}
	for (size_t i = 0; i < summing->access_count; i++) {
		const struct pending_access *access = &summing->accesses[i];
		size_t number = table_prefetch_entry(&samples->usage_index, line_of(access),
						     access->thread);

		if (number) {
			__builtin_prefetch(&samples->usages.items[number - 1]);
			__builtin_prefetch(&samples->usages.items[number - 1].write_offsets);
		}
	}
	for (size_t i = 0; i < summing->sample_count; i++)
		TRY(add_sample(summing, &summing->pending[i]));
	for (size_t i = 0; i < summing->access_count; i++)
		TRY(add_access(samples, &summing->accesses[i]));
	samples->kept += summing->sample_count;
	summing->records->input.losses.samples += summing->sample_count;
	summing->sample_count = summing->access_count = 0;
	return TW_OK;
}

static void add_latencies(struct spe_samples *samples, const struct tw_spe_record *record)
{
	uint32_t fields = record->fields;

	samples->latency_bound |=
		record->total_latency | record->issue_latency | record->translation_latency;
	if (fields & TW_SPE_HAS_TOTAL_LATENCY) {
		samples->has_latency = true;
		samples->latencies[record->op][record->total_latency]++;
	}
	if (fields & TW_SPE_HAS_ISSUE_LATENCY)
		samples->latencies[SPE_LATENCY_ISSUE][record->issue_latency]++;
	if (fields & TW_SPE_HAS_TRANSLATION_LATENCY)
		samples->latencies[SPE_LATENCY_TRANSLATION][record->translation_latency]++;
}

/* perf counts SVE's data processing as memory too. */
static bool is_sve(const struct tw_spe_record *record)
{
	return UNLIKELY((record->op_class == SPE_CLASS_OTHER) &
			!!(record->subclass & SPE_OTHER_VECTOR)) &&
	       tw_spe_traits(record->op_class, record->subclass) & TW_SPE_SVE;
}

static enum tw_status add_record(struct summing *summing, const struct tw_spe_record *record)
{
	struct spe_samples *samples = summing->samples;
	bool has_pc = record->fields & TW_SPE_HAS_PC;
	struct tw_spe_place place =
		has_pc ? spe_locate(summing->records, record->pc) : (struct tw_spe_place){ 0 };

	if (UNLIKELY(summing->comm_dso.binary != place.binary ||
		     summing->comm_dso.command != record->command))
		TRY(switch_comm_dso(summing, place.binary, record->command));
	if (summing->comm_dso_index == NOT_SELECTED)
		return TW_OK;
	if (UNLIKELY(!place.has_code && has_pc) && !summing->has_names)
		TRY(spe_note_codeless(summing->records, place.binary));

	bool is_access = record->op_class == SPE_CLASS_MEMORY;
	struct pending_sample *sample = &summing->pending[summing->sample_count++];

	*sample = (struct pending_sample){
		.address = place.address,
		.comm_dso = summing->comm_dso_index,
		.events = ((uint32_t)record->events & summing->kept_events) | SPE_ANY_RECORD |
			  (is_sve(record) || is_access ? SPE_MEMORY_RECORD : 0) |
			  (record->op_class == SPE_CLASS_BRANCH ? SPE_BRANCH_RECORD : 0),
		.latency = record->total_latency
	};
	add_latencies(samples, record);
	if (is_access)
		TRY(queue_access(summing, record, sample));
	return summing->sample_count < BATCH_SIZE ? TW_OK : add_batch(summing);
}

static enum tw_status add_records(struct summing *summing)
{
	const struct tw_spe_record *record;
	enum tw_status status;

	while ((status = tw_spe_records_next(summing->records, &record)) == TW_OK) {
		summing->samples->decoded++;
		if (selects_record(summing->selection, record))
			TRY(add_record(summing, record));
	}
	if (status != TW_END)
		return status;
	TRY(add_batch(summing));
	for (size_t i = 0; i < RECENT_PC_COUNTS; i++)
		TRY(evict(summing, &summing->recent[i]));
	return add_evicted(summing);
}

enum tw_status spe_samples_add(struct spe_samples *samples, const struct tw_capture *capture,
			       const struct selection *selection, struct tw_losses *losses)
{
	struct summing summing = { .samples = samples,
				   .selection = selection,
				   .lives = &capture->lives,
				   .kept_events = SPE_RANKED_EVENTS | selection->spe.events };

	if (!samples->latencies)
		samples->latencies = calloc(SPE_LATENCY_KINDS, sizeof(*samples->latencies));
	if (!samples->latencies)
		return TW_ENOMEM;
	TRY(tw_spe_records_new(capture, selection->decode, &summing.records));
	summing.records->input.reports_progress = true;
	summing.recent = pages_zeroed(RECENT_PC_COUNTS * sizeof(*summing.recent));

	enum tw_status status = summing.recent ? add_records(&summing) : TW_ENOMEM;

	if (status == TW_OK)
		status = spe_add_losses(summing.records, losses);
	if (status == TW_OK)
		status = spe_drop_wrong_images(samples, losses);
	samples->inputs++;
	free(summing.recent);
	table_free(&summing.comm_dsos);
	tw_spe_records_free(summing.records);
	return status;
}

void spe_samples_free(struct spe_samples *samples)
{
	kept_binaries_free(&samples->binaries);
	ARRAY_FOR(binary, &samples->wrong_binaries)
		binary_release(*binary);
	ARRAY_FREE(&samples->comm_dsos);
	ARRAY_FREE(&samples->pc_counts);
	ARRAY_FREE(&samples->threads);
	ARRAY_FREE(&samples->usages);
	ARRAY_FREE(&samples->source_counts);
	ARRAY_FREE(&samples->wrong_binaries);
	string_set_free(&samples->commands);
	free(samples->latencies);
	table_free(&samples->comm_dso_index);
	table_free(&samples->pc_count_index);
	table_free(&samples->thread_index);
	table_free(&samples->usage_index);
	table_free(&samples->source_count_index);
}
