#include "analysis/spe/samples.h"

#include "analysis/spe/wrong_images.h"
#include "base/pages.h"
#include "decoder/spe/meaning.h"
#include "decoder/stream/spe_records.h"

#define NO_USER UINT32_MAX /* the filter by binary leaves it out */

enum {
	/* Spots and touches outgrow the caches, so a batch's are fetched before they are needed. */
	BATCH_SIZE = 64,
	/* Enough for the hot code of a large program. They fill one huge page. */
	RECENT_SPOTS = 1 << 16,
	INSTRUCTION_SIZE = 4,
};

/* A record on its way to its spot. */
struct hit {
	uint64_t address;
	uint32_t user;
	uint32_t events;
	uint32_t recent; /* its place among the recent spots */
	uint16_t latency;
};

/* And to its touch. */
struct access {
	uint64_t address;
	const struct hit *hit;
	uint32_t thread;
	bool is_store;
	bool from_peer;
};

/* The adding of one capture. */
struct summing {
	struct spe_samples *samples;
	const struct selection *selection;
	struct tw_spe_records *records;
	struct table users; /* the capture's own binary and command to an index into users */
	uint32_t kept_events;
	/*
	 * Weights on their way to the spots, where a look-up waits for three cache lines. Here it
	 * is one, which neighbouring instructions share. A spot leaves when another needs its
	 * place.
	 */
	struct spe_spot *recent;
	/* Of the latest record: */
	const struct tw_unit *unit;
	const struct spe_source *sources;
	struct spe_user user; /* the capture's own pointers */
	uint32_t user_index;
	struct spe_thread thread;
	uint32_t thread_number; /* 1 + an index into threads; 0: there has been none */
	uint64_t supply_key[2];
	size_t supply_number; /* likewise, into supplies */
	size_t hit_count;
	size_t access_count;
	size_t leaver_count;
	struct spe_spot leavers[BATCH_SIZE];
	struct hit hits[BATCH_SIZE];
	struct access accesses[BATCH_SIZE];
};

/* The copy that outlives the capture. NULL if memory ran out. */
static const char *keep_command(struct spe_samples *samples, const char *command)
{
	struct string_key key = string_key(command);
	size_t number =
		TABLE_NUMBER(&samples->command_index, key.a, key.b, &samples->commands, NULL);

	if (number && !samples->commands.items[number - 1])
		samples->commands.items[number - 1] = strdup(command);
	return number ? samples->commands.items[number - 1] : NULL;
}

/* The first that was met of the same path and build. NULL if memory ran out. */
static const struct tw_binary *keep_binary(struct spe_samples *samples,
					   const struct tw_binary *binary)
{
	struct string_key path = string_key(tw_binary_path(binary));
	struct string_key build = string_key(tw_binary_build_id(binary));
	size_t number = TABLE_NUMBER(&samples->binary_index, path.a + build.b, path.b + build.a,
				     &samples->binaries, binary_retain(binary));

	return number ? samples->binaries.items[number - 1] : NULL;
}

static NEVER_INLINE enum tw_status add_user(struct summing *summing, const struct tw_binary *binary,
					    const char *command, uint32_t *index)
{
	struct spe_samples *samples = summing->samples;
	struct spe_user user = { binary ? keep_binary(samples, binary) : NULL,
				 keep_command(samples, command) };

	if (!user.command || (binary && !user.binary))
		return TW_ENOMEM;

	size_t number = TABLE_NUMBER(&samples->user_index, (uintptr_t)user.binary,
				     (uintptr_t)user.command, &samples->users, user);
	uint64_t *slot = table_put(&summing->users, (uintptr_t)binary, (uintptr_t)command);

	if (!number || !slot)
		return TW_ENOMEM;

	bool selected =
		binary ? selects_binary(summing->selection, binary) : !summing->selection->binaries;

	*slot = *index = selected ? (uint32_t)number - 1 : NO_USER;
	return TW_OK;
}

static enum tw_status switch_user(struct summing *summing, const struct tw_binary *binary,
				  const char *command)
{
	const uint64_t *index = table_find(&summing->users, (uintptr_t)binary, (uintptr_t)command);

	summing->user = (struct spe_user){ binary, command };
	if (!index)
		return add_user(summing, binary, command, &summing->user_index);
	summing->user_index = (uint32_t)*index;
	return TW_OK;
}

static NEVER_INLINE enum tw_status switch_thread(struct summing *summing,
						 const struct tw_spe_record *record)
{
	struct spe_samples *samples = summing->samples;
	struct spe_thread thread = { samples->inputs, record->pid, record->tid,
				     keep_command(samples, record->command) };

	if (!thread.command)
		return TW_ENOMEM;
	summing->thread = thread;
	summing->thread_number =
		(uint32_t)TABLE_NUMBER(&samples->thread_index, thread.input,
				       (uint64_t)(uint32_t)thread.pid << 32 | (uint32_t)thread.tid,
				       &samples->threads, thread);
	return summing->thread_number ? TW_OK : TW_ENOMEM;
}

static uint32_t recent_place(uint64_t address, uint32_t user, uint32_t events)
{
	uint64_t instruction = address / INSTRUCTION_SIZE;

	return (instruction +
		hash_pair(instruction / RECENT_SPOTS, (uint64_t)user << 32 | events)) %
	       RECENT_SPOTS;
}

static uint64_t line_of(const struct access *access)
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

static enum tw_status add_supply(struct summing *summing, const struct tw_spe_record *record,
				 const struct spe_source *source)
{
	struct spe_samples *samples = summing->samples;
	bool stated = record->fields & TW_SPE_HAS_DATA_SOURCE;
	uint64_t *key = summing->supply_key;

	if (!summing->supply_number || key[0] != (uintptr_t)source + stated ||
	    key[1] != record->data_source) {
		key[0] = (uintptr_t)source + stated;
		key[1] = record->data_source;
		summing->supply_number =
			TABLE_NUMBER(&samples->supply_index, key[0], key[1], &samples->supplies,
				     (struct spe_supply){ .name = source ? source->name : NULL,
							  .value = record->data_source,
							  .stated = stated });
		if (!summing->supply_number)
			return TW_ENOMEM;
	}
	spe_weight_add(&samples->supplies.items[summing->supply_number - 1].weight,
		       (struct spe_weight){ 1, record->total_latency });
	return TW_OK;
}

static enum tw_status queue_access(struct summing *summing, const struct tw_spe_record *record,
				   const struct hit *hit)
{
	struct spe_samples *samples = summing->samples;
	bool is_store = record->op == TW_SPE_OP_STORE;
	const struct spe_source *source = is_store ? NULL : source_of(summing, record);

	if (!is_store)
		TRY(add_supply(summing, record, source));
	if (!(record->fields & TW_SPE_HAS_VA) || samples->without_touches)
		return TW_OK;
	if (UNLIKELY(!summing->thread_number || summing->thread.tid != record->tid ||
		     summing->thread.pid != record->pid))
		TRY(switch_thread(summing, record));

	summing->accesses[summing->access_count++] =
		(struct access){ .address = record->va,
				 .hit = hit,
				 .thread = summing->thread_number - 1,
				 .is_store = is_store,
				 .from_peer =
					 (source && source->from_peer) ||
					 (!is_store && record->events & TW_SPE_LINE_MODIFIED) };
	return TW_OK;
}

static uint64_t key_of(const struct spe_spot *spot)
{
	return (uint64_t)spot->user << 32 | spot->events;
}

/* Adds the weights that have left the recent spots to the spots themselves. */
static enum tw_status add_leavers(struct summing *summing)
{
	struct spe_samples *samples = summing->samples;
	const struct spe_spot *end = summing->leavers + summing->leaver_count;

	for (const struct spe_spot *spot = summing->leavers; spot < end; spot++)
		table_prefetch_slot(&samples->spot_index, spot->address, key_of(spot));
	for (const struct spe_spot *spot = summing->leavers; spot < end; spot++) {
		size_t number =
			table_prefetch_entry(&samples->spot_index, spot->address, key_of(spot));

		if (number)
			__builtin_prefetch(&samples->spots.items[number - 1].weight);
	}
	for (const struct spe_spot *spot = summing->leavers; spot < end; spot++) {
		size_t number = TABLE_NUMBER(&samples->spot_index, spot->address, key_of(spot),
					     &samples->spots,
					     (struct spe_spot){ .address = spot->address,
								.user = spot->user,
								.events = spot->events });

		if (!number)
			return TW_ENOMEM;
		spe_weight_add(&samples->spots.items[number - 1].weight, spot->weight);
	}
	summing->leaver_count = 0;
	return TW_OK;
}

static enum tw_status retire(struct summing *summing, const struct spe_spot *recent)
{
	summing->leavers[summing->leaver_count] = *recent;
	summing->leaver_count += recent->weight.count != 0;
	return summing->leaver_count < BATCH_SIZE ? TW_OK : add_leavers(summing);
}

static enum tw_status add_hit(struct summing *summing, const struct hit *hit)
{
	struct spe_spot *recent = &summing->recent[hit->recent];

	if (UNLIKELY(recent->address != hit->address || recent->user != hit->user ||
		     recent->events != hit->events)) {
		TRY(retire(summing, recent));
		*recent = (struct spe_spot){ .address = hit->address,
					     .user = hit->user,
					     .events = hit->events };
	}
	spe_weight_add(&recent->weight, (struct spe_weight){ 1, hit->latency });
	return TW_OK;
}

static enum tw_status add_access(struct spe_samples *samples, const struct access *access)
{
	uint64_t line = line_of(access);
	uint64_t offset = BIT(access->address - line);
	size_t number =
		TABLE_NUMBER(&samples->touch_index, line, access->thread, &samples->touches,
			     (struct spe_touch){ .address = line, .thread = access->thread });

	if (!number)
		return TW_ENOMEM;

	struct spe_touch *touch = &samples->touches.items[number - 1];

	if (UNLIKELY(!touch->weight.count || touch->stores < access->is_store)) {
		touch->user = access->hit->user;
		touch->code_address = access->hit->address;
	}
	spe_weight_add(&touch->weight, (struct spe_weight){ 1, access->hit->latency });
	touch->stores += access->is_store;
	touch->from_peers += access->from_peer;
	touch->write_offsets |= offset * access->is_store;
	touch->read_offsets |= offset * !access->is_store;
	return TW_OK;
}

/* An index's entries lie in the same order as its array's items. */
static enum tw_status add_batch(struct summing *summing)
{
	struct spe_samples *samples = summing->samples;

	for (size_t i = 0; i < summing->access_count; i++)
		table_prefetch_slot(&samples->touch_index, line_of(&summing->accesses[i]),
				    summing->accesses[i].thread);
	for (size_t i = 0; i < summing->hit_count; i++) {
		struct hit *hit = &summing->hits[i];

		hit->recent = recent_place(hit->address, hit->user, hit->events);
		__builtin_prefetch(&summing->recent[hit->recent]);
	}
	for (size_t i = 0; i < summing->access_count; i++) {
		const struct access *access = &summing->accesses[i];
		size_t number = table_prefetch_entry(&samples->touch_index, line_of(access),
						     access->thread);

		if (number) {
			__builtin_prefetch(&samples->touches.items[number - 1]);
			__builtin_prefetch(&samples->touches.items[number - 1].write_offsets);
		}
	}
	for (size_t i = 0; i < summing->hit_count; i++)
		TRY(add_hit(summing, &summing->hits[i]));
	for (size_t i = 0; i < summing->access_count; i++)
		TRY(add_access(samples, &summing->accesses[i]));
	samples->kept += summing->hit_count;
	summing->hit_count = summing->access_count = 0;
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

	if (UNLIKELY(summing->user.binary != place.binary ||
		     summing->user.command != record->command))
		TRY(switch_user(summing, place.binary, record->command));
	if (summing->user_index == NO_USER)
		return TW_OK;
	if (UNLIKELY(!place.has_code && has_pc))
		TRY(spe_note_codeless(summing->records, place.binary));

	bool is_access = record->op_class == SPE_CLASS_MEMORY;
	struct hit *hit = &summing->hits[summing->hit_count++];

	*hit = (struct hit){ .address = place.address,
			     .user = summing->user_index,
			     .events = ((uint32_t)record->events & summing->kept_events) |
				       SPE_ANY_RECORD |
				       (is_sve(record) || is_access ? SPE_MEMORY_RECORD : 0),
			     .latency = record->total_latency };
	add_latencies(samples, record);
	if (is_access)
		TRY(queue_access(summing, record, hit));
	return summing->hit_count < BATCH_SIZE ? TW_OK : add_batch(summing);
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
	for (size_t i = 0; i < RECENT_SPOTS; i++)
		TRY(retire(summing, &summing->recent[i]));
	return add_leavers(summing);
}

enum tw_status spe_samples_add(struct spe_samples *samples, const struct tw_capture *capture,
			       const struct selection *selection, struct tw_losses *losses)
{
	struct summing summing = { .samples = samples,
				   .selection = selection,
				   .kept_events = SPE_RANKED_EVENTS | selection->spe.events };

	if (!samples->latencies)
		samples->latencies = calloc(SPE_LATENCY_KINDS, sizeof(*samples->latencies));
	if (!samples->latencies)
		return TW_ENOMEM;
	TRY(tw_spe_records_new(capture, selection->decode, &summing.records));
	summing.records->input.reports_progress = true;
	summing.recent = pages_zeroed(RECENT_SPOTS * sizeof(*summing.recent));

	enum tw_status status = summing.recent ? add_records(&summing) : TW_ENOMEM;

	if (status == TW_OK)
		status = spe_add_losses(summing.records, losses);
	if (status == TW_OK)
		status = spe_drop_wrong_images(samples, losses);
	samples->inputs++;
	free(summing.recent);
	table_free(&summing.users);
	tw_spe_records_free(summing.records);
	return status;
}

void spe_samples_free(struct spe_samples *samples)
{
	ARRAY_FOR(binary, &samples->binaries)
		binary_release(*binary);
	ARRAY_FOR(binary, &samples->wrong_binaries)
		binary_release(*binary);
	ARRAY_FOR(command, &samples->commands)
		free(*command);
	ARRAY_FREE(&samples->users);
	ARRAY_FREE(&samples->spots);
	ARRAY_FREE(&samples->threads);
	ARRAY_FREE(&samples->touches);
	ARRAY_FREE(&samples->supplies);
	ARRAY_FREE(&samples->binaries);
	ARRAY_FREE(&samples->wrong_binaries);
	ARRAY_FREE(&samples->commands);
	free(samples->latencies);
	table_free(&samples->user_index);
	table_free(&samples->spot_index);
	table_free(&samples->thread_index);
	table_free(&samples->touch_index);
	table_free(&samples->supply_index);
	table_free(&samples->binary_index);
	table_free(&samples->command_index);
}
