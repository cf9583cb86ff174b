/*
 * Makes the files of the kernel and its modules into the code that ran. It links the modules, and
 * takes what kcore and TEXT_POKE records tell. Without kcore, it leaves the patch sites to the
 * trace.
 */
#include "base/sort.h"
#include "formats/read/perf/recording.h"

enum tw_status perf_add_kernel_part(struct recording *recording, const struct mapping *mapping)
{
	const struct kernel_part part = { mapping->binary, mapping->start - mapping->origin };
	size_t number = TABLE_NUMBER(&recording->part_of_binary, (uintptr_t)part.binary, 0,
				     &recording->kernel_parts, part);

	if (!number)
		return TW_ENOMEM;
	/* One copy of its code cannot be linked for two places. */
	if (recording->kernel_parts.items[number - 1].shift != part.shift)
		recording->kernel_parts.items[number - 1].binary = NULL;
	return TW_OK;
}

enum tw_status perf_take_poke(struct recording *recording, struct record *record)
{
	struct bytes *poked = &recording->capture->poked_code;
	struct change poke = { .kind = CHANGE_POKE,
			       .time = record->trailer.time,
			       .start = reader_u64(&record->body) };

	poke.old_size = reader_u16(&record->body);

	uint16_t size = reader_u16(&record->body);
	const uint8_t *old_and_new = reader_bytes(&record->body, (uint64_t)poke.old_size + size);

	if (record->body.failed || !size || !recording->traces_kernel)
		return TW_OK;
	poke.last = add_saturating(poke.start, size - UINT64_C(1));
	poke.offset = poked->count;
	bytes_put(poked, old_and_new, (size_t)poke.old_size + size);
	return poked->failed ? TW_ENOMEM : perf_add_change(recording, &poke);
}

static struct code code_at(const struct recording *recording, uint64_t address, uint64_t time)
{
	const struct spaces *spaces = recording->capture->spaces;
	struct view view = spaces_view(spaces, TID_UNKNOWN, (struct time_span){ time, time },
				       &(uint64_t){ 0 });

	return spaces_find(spaces, &view, recording->kernel_spaces, address);
}

/* What lay at a poke's address just before it. */
static struct code code_under(const struct recording *recording, const struct change *poke)
{
	return code_at(recording, poke->start, poke->time - (poke->time != 0));
}

static enum tw_status map_over(struct recording *recording, uint64_t time, const struct code *code,
			       struct extent extent, const uint8_t *bytes)
{
	return spaces_map(recording->capture->spaces, PID_SHARED, time,
			  &(struct mapping){ .start = extent.start,
					     .last = extent.last,
					     .origin = code->address + (extent.start - code->start),
					     .binary = code->binary,
					     .bytes = bytes,
					     .anchor = ANCHOR_ADDRESS,
					     .memory_spaces = recording->kernel_spaces });
}

/*
 * Gives each place that will be poked a mapping of its own. The code between them is then the same
 * stretch at all times, which a decoder scans and indexes once, and not again after every poke.
 */
static enum tw_status set_poked_code_apart(struct recording *recording)
{
	recording->has_set_pokes_apart = true;
	ARRAY_FOR(poke, &recording->changes) {
		if (poke->kind != CHANGE_POKE)
			continue;

		const struct code code = code_at(recording, poke->start, UINT64_MAX);
		const struct extent extent = { poke->start, MIN(poke->last, code.last) };

		if (code.bytes && (code.start < extent.start || code.last > extent.last))
			TRY(map_over(recording, 0, &code, extent,
				     code.bytes + (extent.start - code.start)));
	}
	return TW_OK;
}

enum tw_status perf_map_poke(struct recording *recording, const struct change *poke)
{
	const struct code code = code_under(recording, poke);

	if (!code.binary)
		return TW_OK;
	if (!recording->has_set_pokes_apart)
		TRY(set_poked_code_apart(recording));
	return map_over(recording, poke->time, &code, (struct extent){ poke->start, poke->last },
			recording->capture->poked_code.items + poke->offset + poke->old_size);
}

/* The first poke of an address tells what was there from the start, so that is no patch site. */
static void undo_poke(const struct recording *recording, const struct change *poke)
{
	struct patch_sites *sites = recording->capture->patch_sites;
	struct code code = code_under(recording, poke);
	size_t at;

	if (code.binary)
		binary_overwrite(code.binary, code.address + (poke->start - code.start),
				 recording->capture->poked_code.items + poke->offset,
				 poke->old_size);
	if (!sites)
		return;
	PARTITION_POINT(at, sites->all.count, sites->all.items[at].address < poke->start);
	for (; at < sites->all.count && sites->all.items[at].address - poke->start < poke->old_size;
	     at++)
		sites->all.items[at].is_recorded = true;
}

/* A part keeps its symbols, build ID and file offsets, and gets the code as it ran. */
static void copy_from_kcore(const struct tw_binary *kcore, const struct kernel_part *part)
{
	const struct binary_image *image = binary_load(kcore);

	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *live = &image->segments[i];

		if (binary_fetch(kcore, live->bytes, live->size))
			binary_overwrite(part->binary, live->address - part->shift, live->bytes,
					 live->size);
	}
}

static bool kcore_holds(const struct tw_binary *kcore, const struct kernel_part *part)
{
	uint64_t text;

	return kcore && binary_section_address(part->binary, ".text", &text) &&
	       binary_segment(kcore, text + part->shift);
}

static enum tw_status complete_parts(struct recording *recording, struct kernel_exports *exports)
{
	struct kernel_part *parts = recording->kernel_parts.items;
	size_t count = 0, unknown = 0;
	bool has_modules = false;

	ARRAY_FOR(part, &recording->kernel_parts) {
		has_modules |= part->binary && part->binary != recording->capture->hints.kernel;
		if (part->binary)
			parts[count++] = *part;
	}
	if (has_modules)
		TRY(exports_gather(exports, parts, count));
	for (size_t i = 0; i < count; i++) {
		TRY(module_link(&parts[i], exports));
		if (recording->kcore)
			copy_from_kcore(recording->kcore, &parts[i]);
		if (!kcore_holds(recording->kcore, &parts[i]))
			parts[unknown++] = parts[i];
	}
	if (!unknown || recording->kind != PERF_TRACE_CORESIGHT)
		return TW_OK;
	recording->capture->patch_sites = patch_sites_read(parts, unknown, exports);
	if (!recording->capture->patch_sites)
		return TW_ENOMEM;
	recording->capture->patch_sites->memory_spaces = recording->kernel_spaces;
	return TW_OK;
}

enum tw_status perf_complete_kernel(struct recording *recording)
{
	struct kernel_exports exports = { 0 };
	enum tw_status status = complete_parts(recording, &exports);

	table_free(&exports.addresses);
	for (size_t i = recording->changes.count; i--;)
		if (recording->changes.items[i].kind == CHANGE_POKE)
			undo_poke(recording, &recording->changes.items[i]);
	return status;
}
