#include "analysis/spe/memory.h"

#include "base/sort.h"

#define KERNEL_HALF BIT(63) /* of the addresses: every process has the same */

static bool add_usage(struct spe_memory *memory, struct table *index, uint64_t size,
		      const struct spe_line_usage *usage)
{
	const struct spe_thread *thread = &memory->samples->threads.items[usage->thread];
	bool in_kernel = usage->address & KERNEL_HALF;
	struct spe_region fresh = { .address = usage->address & ~(size - 1),
				    .pid = in_kernel ? -1 : thread->pid };
	size_t number = TABLE_NUMBER(index, fresh.address,
				     (uint64_t)thread->input << 32 | (uint32_t)fresh.pid,
				     &memory->regions, fresh);

	if (!number)
		return false;

	struct spe_region *region = &memory->regions.items[number - 1];

	memory->records += usage->weight.count;
	spe_weight_add(&region->weight, usage->weight);
	region->stores += usage->stores;
	region->from_peers += usage->from_peers;
	region->usage_count++;
	memory->earlier.items[memory->earlier.count] = region->last_usage;
	region->last_usage = (uint32_t)memory->earlier.count++;
	return true;
}

/* Makes the accessors those of a region, in no order. False if memory ran out. */
static bool gather_accessors(struct spe_memory *memory, const struct spe_region *region)
{
	const struct spe_samples *samples = memory->samples;
	uint32_t at = region->last_usage;

	memory->accessors.count = 0;
	for (uint32_t i = 0; i < region->usage_count; i++, at = memory->earlier.items[at]) {
		const struct spe_line_usage *usage = &samples->usages.items[at];

		if (!ARRAY_PUSH(
			    &memory->accessors,
			    (struct spe_accessor){ &samples->threads.items[usage->thread], usage }))
			return false;
	}
	return true;
}

/* For a line and for each offset in it: when the last thread to have used it so far ends. */
struct use_ends {
	uint64_t line;
	uint64_t offsets[SPE_LINE_SIZE];
};

static void extend_use(struct use_ends *ends, uint64_t offsets, uint64_t end)
{
	for (; offsets; offsets &= offsets - 1) {
		ends->line = MAX(ends->line, end);
		ends->offsets[FIELD_SHIFT(offsets)] = MAX(ends->offsets[FIELD_SHIFT(offsets)], end);
	}
}

static bool is_in_use(const struct use_ends *ends, uint64_t offsets, uint64_t time)
{
	for (; offsets; offsets &= offsets - 1)
		if (ends->offsets[FIELD_SHIFT(offsets)] > time)
			return true;
	return false;
}

static int compare_births(const void *left, const void *right)
{
	return COMPARE(((const struct spe_accessor *)left)->thread->life.from,
		       ((const struct spe_accessor *)right)->thread->life.from);
}

/*
 * Holds each thread against the older ones that are still alive when it begins. Only a write makes
 * cores pass a line to and fro. False if memory ran out.
 */
static bool find_sharing(struct spe_memory *memory, struct spe_region *line)
{
	if (line->usage_count < 2)
		return true;
	if (!gather_accessors(memory, line))
		return false;

	struct use_ends touches = { 0 }, writes = { 0 };

	ARRAY_SORT(&memory->accessors, compare_births);
	ARRAY_FOR(accessor, &memory->accessors) {
		const struct time_span life = accessor->thread->life;
		const uint64_t written = accessor->usage->write_offsets;
		const uint64_t touched = written | accessor->usage->read_offsets;

		if (is_in_use(&writes, touched, life.from) ||
		    is_in_use(&touches, written, life.from))
			line->sharing = SPE_TRUE_SHARING;
		else if (touches.line > life.from)
			line->sharing = MAX(line->sharing, written || writes.line > life.from
								   ? SPE_FALSE_SHARING
								   : SPE_READ_SHARING);
		extend_use(&touches, touched, life.to);
		extend_use(&writes, written, life.to);
	}
	return true;
}

static int compare_regions(const void *left, const void *right)
{
	const struct spe_region *a = left, *b = right;

	if (a->weight.count != b->weight.count)
		return COMPARE(b->weight.count, a->weight.count);
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->last_usage, b->last_usage);
}

enum tw_status spe_memory_rank(struct spe_memory *memory, const struct spe_samples *samples,
			       enum spe_memory_view view, size_t limit)
{
	uint64_t size = view == SPE_PAGES ? SPE_PAGE_SIZE : SPE_LINE_SIZE;
	struct table index = { 0 };

	*memory = (struct spe_memory){ .samples = samples };
	if (view == SPE_CONTENDED_LINES && samples->threads.count < 2)
		return TW_OK;

	bool done = ARRAY_RESERVE(&memory->earlier, samples->usages.count);

	for (size_t i = 0; done && i < samples->usages.count; i++)
		done = add_usage(memory, &index, size, &samples->usages.items[i]);
	table_free(&index);
	ARRAY_FOR(region, &memory->regions) {
		if (view == SPE_CONTENDED_LINES && region->stores)
			done = done && find_sharing(memory, region);
		if (view != SPE_CONTENDED_LINES || region->sharing >= SPE_FALSE_SHARING)
			memory->regions.items[memory->region_count++] = *region;
	}
	memory->regions.count = MIN(memory->region_count, limit);
	sort_first(memory->regions.items, memory->region_count, sizeof(struct spe_region), limit,
		   compare_regions);
	for (size_t i = 0; done && view == SPE_CACHE_LINES && i < memory->regions.count; i++)
		done = find_sharing(memory, &memory->regions.items[i]);
	return done ? TW_OK : TW_ENOMEM;
}

static int compare_accessors(const void *left, const void *right)
{
	const struct spe_thread *a = ((const struct spe_accessor *)left)->thread;
	const struct spe_thread *b = ((const struct spe_accessor *)right)->thread;

	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->pid, b->pid);
}

enum tw_status spe_memory_list_accessors(struct spe_memory *memory, const struct spe_region *region)
{
	if (!gather_accessors(memory, region))
		return TW_ENOMEM;
	ARRAY_SORT(&memory->accessors, compare_accessors);
	return TW_OK;
}

void spe_memory_free(struct spe_memory *memory)
{
	ARRAY_FREE(&memory->regions);
	ARRAY_FREE(&memory->accessors);
	ARRAY_FREE(&memory->earlier);
}
