#include "analysis/counts/saved_profile.h"

#include "analysis/counts/wrong_images.h"
#include "analysis/instructions.h"
#include "disasm/blocks.h"

enum {
	/* Of a range. It keeps the time in step with the size of the file. */
	MAX_SCANNED_SIZE = 4096
};

/* One binary's counts, being held against its code. */
struct verification {
	struct scanner *scanner;
	const struct tw_binary *binary;
	struct table isas; /* by the address of a range's last instruction */
	uint64_t contradictions;
};

static void free_profile(struct saved_input *saved)
{
	struct saved_profile *profile = (struct saved_profile *)saved;

	count_table_free(&profile->table);
	ARRAY_FOR(named, &profile->binaries)
		binary_release(named->binary);
	ARRAY_FREE(&profile->binaries);
	free(profile);
}

/* Merging uses a table up, and the capture stays as it is. */
static enum tw_status copy_counts(const struct saved_input *saved, enum tw_walker walker,
				  struct count_table *table, struct tw_losses *losses)
{
	(void)walker, (void)losses;
	ARRAY_FOR(part, &((const struct saved_profile *)saved)->table.binaries) {
		struct count_part *copy = count_table_part(table, part->binary);

		if (!copy)
			return TW_ENOMEM;
		TRY(count_part_append(copy, part));
	}
	return TW_OK;
}

struct saved_profile *saved_profile_new(struct tw_capture *capture)
{
	struct saved_profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return NULL;
	profile->base = (struct saved_input){ "a profile", false, copy_counts, free_profile };
	capture->saved = &profile->base;
	return profile;
}

static bool can_fall_through(const struct stretch *stretch)
{
	return block_can_fall_through(&(struct block){ .displacement = stretch->displacement,
						       .last_size = stretch->last_size,
						       .waypoint = stretch->waypoint,
						       .branch_flags = stretch->branch_flags });
}

static enum tw_status verify_range(struct verification *verification,
				   const struct tw_range_count *range)
{
	uint64_t size = range->end - range->start;
	uint64_t wanted = MIN(size, MAX_SCANNED_SIZE);
	uint64_t scanned = 0, instructions = 0;
	struct stretch stretch;

	do {
		TRY(scan_binary(verification->scanner, verification->binary, range->isa,
				range->start + scanned, (uint32_t)(wanted - scanned), &stretch));
		scanned += stretch.size;
		instructions += stretch.instructions;
	} while (stretch.size && scanned < wanted && can_fall_through(&stretch));

	bool fits = scanned && can_fall_through(&stretch);

	/* Otherwise it is long, or ran on into the next file, which the first release allowed. */
	if (scanned >= size)
		fits = scanned == size && instructions == range->instructions &&
		       (!range->not_taken || (is_branch(stretch.waypoint) && fits));
	if (!fits)
		verification->contradictions = add_saturating(verification->contradictions,
							      MAX(range->count, range->not_taken));
	return table_set(&verification->isas, range->last, 0, range->isa) ? TW_OK : TW_ENOMEM;
}

/* Only SPE, which is of A64, gives a branch that ends no range. */
static enum tw_status verify_branch(struct verification *verification,
				    const struct tw_branch_count *branch)
{
	const uint64_t *isa = table_find(&verification->isas, branch->from, 0);
	struct stretch source;

	TRY(scan_binary(verification->scanner, verification->binary,
			isa ? (enum tw_isa)(*isa) : TW_ISA_A64, branch->from, 1, &source));

	bool leads_elsewhere =
		source.waypoint == TW_WAYPOINT_DIRECT &&
		branch->to_binary == verification->binary &&
		branch->to != branch->from + (uint64_t)(int64_t)source.displacement &&
		binary_keeps_distance(verification->binary, branch->from, branch->to);

	if (source.size && (!is_branch(source.waypoint) || leads_elsewhere))
		verification->contradictions =
			add_saturating(verification->contradictions, branch->count);
	return TW_OK;
}

static enum tw_status verify_part(struct verification *verification, const struct count_part *part)
{
	ARRAY_FOR(range, &part->ranges)
		TRY(verify_range(verification, range));
	ARRAY_FOR(branch, &part->branches)
		TRY(verify_branch(verification, branch));
	return TW_OK;
}

static enum tw_status verify_binary(struct scanner *scanner, struct count_table *table,
				    struct tw_binary *binary)
{
	struct verification verification = { .scanner = scanner, .binary = binary };
	const struct count_part *part = count_table_part(table, binary);
	enum tw_status status = part ? verify_part(&verification, part) : TW_ENOMEM;

	if (status == TW_OK && is_wrong_image(part, verification.contradictions))
		binary_reject(binary);
	table_free(&verification.isas);
	return status;
}

enum tw_status saved_profile_verify(struct saved_profile *profile)
{
	struct scanner *scanner = scanner_new(TW_WALKER_FAST);
	enum tw_status status = scanner ? TW_OK : TW_ENOMEM;

	ARRAY_FOR(named, &profile->binaries)
		if (status == TW_OK && !named->is_identified &&
		    binary_load(named->binary)->state == BINARY_LOADED)
			status = verify_binary(scanner, &profile->table, named->binary);
	scanner_free(scanner);
	return status;
}
