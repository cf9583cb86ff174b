#include "disasm/blocks.h"

#include "base/pages.h"
#include "image/kernel/sites.h"

/* Larger code is cut into sections at multiples of this, so that offsets have 32 bits. */
#define SECTION_WINDOW GENMASK(29, 0)

/* Of an offset in a section, for the index of blocks. */
#define OFFSET_PAGE   GENMASK(31, 12)
#define OFFSET_BUCKET GENMASK(11, 4)

#define BUCKETS_PER_PAGE (FIELD_GET(OFFSET_BUCKET, UINT32_MAX) + 1)

/* Addresses that differ only in these bits share a place in the cache of regions. */
enum {
	REGION_GRAIN_BITS = 16
};

enum tw_status blocks_init(struct blocks *blocks, const struct spaces *spaces,
			   enum tw_walker walker)
{
	memset(blocks, 0, sizeof(*blocks));
	blocks->spaces = spaces;
	blocks->last_region = blocks->regions;
	blocks->scanner = scanner_new(walker);
	if (!blocks->scanner || !ARRAY_PUSH(&blocks->sections, (struct code_section){ 0 }) ||
	    !ARRAY_PUSH(&blocks->contexts, (struct known_context){ 0 }))
		return TW_ENOMEM;
	while (blocks->all.count < FIRST_BLOCK)
		if (!ARRAY_PUSH(&blocks->all, (struct block){ 0 }))
			return TW_ENOMEM;
	return TW_OK;
}

void blocks_free(struct blocks *blocks)
{
	scanner_free(blocks->scanner);
	ARRAY_FREE(&blocks->all);
	ARRAY_FREE(&blocks->sections);
	ARRAY_FREE(&blocks->contexts);
	ARRAY_FREE(&blocks->pages);
	table_free(&blocks->section_index);
	table_free(&blocks->memory_index);
	table_free(&blocks->context_index);
}

static uint32_t run_out_of_memory(struct blocks *blocks)
{
	blocks->out_of_memory = true;
	return 0;
}

uint32_t blocks_context(struct blocks *blocks, const struct code_context *context)
{
	const struct version_span shared = context->view.shared;
	uint64_t mode = (uint64_t)(context->memory_spaces << 1 | context->aarch64)
				<< OPTIONAL_WAYPOINT_BITS |
			context->optional_waypoints;
	uint64_t key[2];

	/* A table's key has two words, so the process's own memory gets a number first. */
	spaces_view_key(blocks->spaces, &context->view, key);

	const uint64_t memory = table_ordinal(&blocks->memory_index, key[0], key[1]);

	if (!memory)
		return run_out_of_memory(blocks);

	size_t number =
		TABLE_NUMBER(&blocks->context_index, memory << 32 | mode,
			     (uint64_t)shared.first << 32 | shared.last, &blocks->contexts,
			     (struct known_context){ .key = *context, .memory = (uint32_t)memory });

	return number ? (uint32_t)number - 1 : run_out_of_memory(blocks);
}

static uint32_t section_number(struct blocks *blocks, const struct code_section *section)
{
	uint64_t shape = ((uint64_t)section->size << 2 | section->misalignment)
				 << OPTIONAL_WAYPOINT_BITS |
			 section->optional_waypoints;
	const size_t number = TABLE_NUMBER(&blocks->section_index, (uintptr_t)section->bytes, shape,
					   &blocks->sections, *section);

	return number ? (uint32_t)number - 1 : run_out_of_memory(blocks);
}

static struct code_region look_up_region(struct blocks *blocks, uint32_t number, uint64_t address)
{
	const struct code_context *context = &blocks->contexts.items[number].key;
	struct code code =
		spaces_find(blocks->spaces, &context->view, context->memory_spaces, address);
	struct code_region region = { .start = code.start,
				      .last = code.last,
				      .binary = code.binary,
				      .since = code.since,
				      .context = number,
				      .is_ambiguous = code.is_ambiguous };

	if (!code.bytes) {
		if (code.binary && binary_load(code.binary)->state == BINARY_NO_MEMORY)
			run_out_of_memory(blocks);
		return region;
	}

	uint64_t skipped = (address - code.start) & ~SECTION_WINDOW;

	region.start += skipped;
	region.last = region.start + MIN(code.last - region.start, SECTION_WINDOW);
	region.section =
		section_number(blocks, &(struct code_section){
					       .binary = code.binary,
					       .bytes = code.bytes + skipped,
					       .address = code.address + skipped,
					       .size = (uint32_t)(region.last - region.start + 1),
					       .may_have_holes = binary_may_have_holes(code.binary),
					       .misalignment = region.start % sizeof(uint32_t),
					       .optional_waypoints = context->optional_waypoints,
				       });
	return region;
}

static bool region_holds(const struct code_region *region, uint32_t context, uint64_t address)
{
	return region->context == context && address >= region->start && address <= region->last;
}

/* A process that comes back to a CPU finds its binaries here, however many others ran meanwhile. */
static struct code_region region_of_context(struct blocks *blocks, uint32_t number,
					    uint64_t address)
{
	struct known_context *context = &blocks->contexts.items[number];

	for (size_t i = 0; i < REGIONS_PER_CONTEXT; i++)
		if (region_holds(&context->regions[i], number, address))
			return context->regions[i];
	return context->regions[context->next_region++ % REGIONS_PER_CONTEXT] =
		       look_up_region(blocks, number, address);
}

const struct code_region *blocks_find_region(struct blocks *blocks, uint32_t context,
					     uint64_t address)
{
	struct code_region *region =
		&blocks->regions[hash_pair(address >> REGION_GRAIN_BITS, context) %
				 REGION_CACHE_SIZE];

	if (!region_holds(region, context, address))
		*region = region_of_context(blocks, context, address);
	blocks->last_region = region;
	return region;
}

static uint32_t scan_block(struct blocks *blocks, uint32_t number, uint32_t offset, enum tw_isa isa)
{
	const struct code_section *section = &blocks->sections.items[number];
	/* Not the next multiple but the one after: nearly every block then ends in a waypoint. */
	uint32_t limit = 2 * BLOCK_GRAIN - offset % BLOCK_GRAIN;
	struct scan_request request = { .code = section->bytes,
					.size = blocks_fetch(blocks, section, offset, limit),
					.start = offset,
					.limit = limit,
					.address = (uint64_t)section->misalignment + offset,
					.isa = isa,
					.optional_waypoints = section->optional_waypoints };
	struct stretch stretch;

	if (!request.size)
		return NO_BLOCK;
	if (scanner_scan(blocks->scanner, &request, &stretch) != TW_OK ||
	    blocks->all.count >= MAX_BLOCKS || !ARRAY_RESERVE(&blocks->all, 1))
		return run_out_of_memory(blocks);
	if (!stretch.size)
		return NO_BLOCK;

	struct block *block = &blocks->all.items[blocks->all.count];

	PREFETCH_LINES_AFTER(block, 4);
	blocks->sections.items[number].block_count++;
	*block = block_of_stretch(&stretch, isa);
	block->section = number;
	block->offset = offset;
	return (uint32_t)blocks->all.count++;
}

enum tw_status block_of_form(struct scanner *scanner, uint32_t word, struct block *block)
{
	uint8_t code[sizeof(word)];
	struct stretch stretch = { 0 };

	store_le(code, word, sizeof(code));
	if (word != UNKNOWN_FORM)
		TRY(scanner_scan(
			scanner,
			&(struct scan_request){
				.code = code, .size = sizeof(code), .limit = 1, .isa = TW_ISA_A64 },
			&stretch));
	*block = block_of_stretch(&stretch, TW_ISA_A64);
	return TW_OK;
}

/* Appends empty places to the index, and returns the first. 0 if memory ran out. */
static uint32_t extend_index(struct blocks *blocks, size_t count)
{
	size_t first = MAX(blocks->pages.count, 1);

	if (first + count > UINT32_MAX || !ARRAY_RESERVE(&blocks->pages, count + 1))
		return run_out_of_memory(blocks);
	memset(blocks->pages.items + first, 0, count * sizeof(*blocks->pages.items));
	blocks->pages.count = first + count;
	return (uint32_t)first;
}

/*
 * The index is a tree: a section's directory, a page of it, and a bucket of that, which begins a
 * list of the blocks that start in those few bytes, in order. Code that runs together lies
 * together, so this misses the cache far less than hashing would. Returns the bucket's place; 0 if
 * memory ran out.
 */
static uint32_t bucket_of(struct blocks *blocks, uint32_t number, uint32_t offset)
{
	struct code_section *section = &blocks->sections.items[number];

	if (!section->directory)
		section->directory =
			extend_index(blocks, FIELD_GET(OFFSET_PAGE, section->size) + 1);
	if (!section->directory)
		return 0;

	size_t entry = section->directory + FIELD_GET(OFFSET_PAGE, offset);
	uint32_t page = blocks->pages.items[entry];

	if (!page) {
		page = extend_index(blocks, BUCKETS_PER_PAGE);
		blocks->pages.items[entry] = page;
	}
	return page ? page + (uint32_t)FIELD_GET(OFFSET_BUCKET, offset) : 0;
}

static uint32_t block_in_section(struct blocks *blocks, uint32_t section, uint32_t offset,
				 enum tw_isa isa)
{
	uint32_t before = NO_BLOCK;
	uint32_t bucket;
	uint32_t number;

	__builtin_prefetch(blocks->sections.items[section].bytes + offset);
	bucket = bucket_of(blocks, section, offset);
	if (!bucket)
		return NO_BLOCK;
	for (number = blocks->pages.items[bucket];
	     number && blocks->all.items[number].offset <= offset;
	     before = number, number = blocks->all.items[number].neighbour)
		if (blocks->all.items[number].offset == offset &&
		    blocks->all.items[number].isa == isa)
			return number;

	uint32_t fresh = scan_block(blocks, section, offset, isa);

	if (fresh) {
		blocks->all.items[fresh].neighbour = number;
		*(before ? &blocks->all.items[before].neighbour : &blocks->pages.items[bucket]) =
			fresh;
	}
	return fresh;
}

void blocks_prefetch(const struct blocks *blocks, uint64_t address)
{
	const struct code_region *region = blocks->last_region;
	const struct code_section *section = &blocks->sections.items[region->section];
	const uint64_t offset = address - region->start;
	const uint32_t *index = blocks->pages.items;

	if (offset >= section->size || !section->directory)
		return;
	__builtin_prefetch(section->bytes + offset);
	__builtin_prefetch(index + index[section->directory + FIELD_GET(OFFSET_PAGE, offset)] +
			   FIELD_GET(OFFSET_BUCKET, offset));
}

size_t blocks_list_buckets(const struct blocks *blocks, uint32_t number, uint32_t *firsts)
{
	const struct code_section *section = &blocks->sections.items[number];
	const uint32_t *index = blocks->pages.items;
	size_t count = 0;

	for (size_t i = 0; section->directory && i <= FIELD_GET(OFFSET_PAGE, section->size); i++) {
		uint32_t page = index[section->directory + i];

		for (size_t bucket = 0; page && bucket < BUCKETS_PER_PAGE; bucket++) {
			firsts[count] = index[page + bucket];
			count += firsts[count] != NO_BLOCK;
		}
	}
	return count;
}

uint32_t blocks_find(struct blocks *blocks, uint32_t context, uint64_t position)
{
	uint64_t address = position & ~POSITION_THUMB;
	const struct code_region *region = blocks_region(blocks, context, address);

	if (!region->section)
		return NO_BLOCK;
	return block_in_section(blocks, region->section, (uint32_t)(address - region->start),
				blocks_isa(blocks, context, position));
}

uint32_t blocks_make_link(struct blocks *blocks, uint32_t number, bool taken)
{
	const struct block *block = &blocks->all.items[number];
	int64_t offset = (int64_t)block->offset + block->size;
	enum tw_isa isa = block->isa;
	uint32_t next = NO_BLOCK;

	if (taken && block->waypoint == TW_WAYPOINT_DIRECT) {
		offset += (int64_t)block->displacement - block->last_size;
		if (block->branch_flags & TW_BRANCH_EXCHANGE)
			isa = isa == TW_ISA_T32 ? TW_ISA_A32 : TW_ISA_T32;
	}
	/* Time passes in a wait, so every sink must hear of it. */
	if (block_allows_atom(block, taken) && block->waypoint != TW_WAYPOINT_WAIT &&
	    !(taken && block->waypoint == TW_WAYPOINT_INDIRECT) && offset >= 0 &&
	    offset < blocks->sections.items[block->section].size)
		next = block_in_section(blocks, block->section, (uint32_t)offset, isa);
	return blocks->all.items[number].next[taken] = next ? next : LINK_OUTSIDE;
}
