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
	region->overlaps |= region->write_offsets & (usage->read_offsets | usage->write_offsets) ||
			    region->read_offsets & usage->write_offsets;
	region->read_offsets |= usage->read_offsets;
	region->write_offsets |= usage->write_offsets;
	region->usage_count++;
	memory->earlier.items[memory->earlier.count] = region->last_usage;
	region->last_usage = (uint32_t)memory->earlier.count++;
	return true;
}

/* Only a write makes cores pass a line to and fro. */
enum spe_sharing spe_sharing_of(const struct spe_region *line)
{
	if (line->usage_count < 2)
		return SPE_UNSHARED;
	if (!line->stores)
		return SPE_READ_SHARING;
	return line->overlaps ? SPE_TRUE_SHARING : SPE_FALSE_SHARING;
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
	ARRAY_FOR(region, &memory->regions)
		if (view != SPE_CONTENDED_LINES || spe_sharing_of(region) >= SPE_FALSE_SHARING)
			memory->regions.items[memory->region_count++] = *region;
	memory->regions.count = MIN(memory->region_count, limit);
	sort_first(memory->regions.items, memory->region_count, sizeof(struct spe_region), limit,
		   compare_regions);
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
	const struct spe_samples *samples = memory->samples;
	uint32_t at = region->last_usage;

	memory->accessors.count = 0;
	for (uint32_t i = 0; i < region->usage_count; i++, at = memory->earlier.items[at]) {
		const struct spe_line_usage *usage = &samples->usages.items[at];

		if (!ARRAY_PUSH(
			    &memory->accessors,
			    (struct spe_accessor){ &samples->threads.items[usage->thread], usage }))
			return TW_ENOMEM;
	}
	ARRAY_SORT(&memory->accessors, compare_accessors);
	return TW_OK;
}

void spe_memory_free(struct spe_memory *memory)
{
	ARRAY_FREE(&memory->regions);
	ARRAY_FREE(&memory->accessors);
	ARRAY_FREE(&memory->earlier);
}
