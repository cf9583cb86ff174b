#include "analysis/counts/wrong_images.h"

#include "decoder/core/follower.h"

enum {
	MIN_CONTRADICTIONS = 3,
	/* Damaged trace can pass for packets, and contradict any code, until the damage shows. */
	CONTRADICTIONS_PER_DAMAGE = 16,
	/*
	 * Beyond the minimum, one for so many ranges run is too many; or for so many distinct ones.
	 */
	RANGES_PER_CONTRADICTION = 1000,
	DISTINCT_RANGES_PER_CONTRADICTION = 20,
	INSTRUCTIONS_PER_RANGE = 6,
};

static bool is_damage(const struct tw_loss *loss)
{
	return loss->reason == TW_LOSS_BAD_PACKET || loss->reason == TW_LOSS_FRAMING;
}

static bool is_contradiction(const struct tw_loss *loss)
{
	return loss->binary &&
	       (loss->reason == TW_LOSS_IMPOSSIBLE_ATOM || loss->reason == TW_LOSS_BAD_FLOW);
}

static uint64_t contradictions_of(const struct tw_losses *losses, const struct tw_binary *binary)
{
	uint64_t sum = 0;

	ARRAY_FOR(loss, &losses->entries)
		if (is_contradiction(loss) && binary_same(loss->binary, binary))
			sum = add_saturating(sum, loss->count);
	return sum;
}

/* How many contradictions show another build, at the least. */
static uint64_t least_contradictions(const struct tw_losses *losses)
{
	uint64_t least = MIN_CONTRADICTIONS, excused = 0;

	ARRAY_FOR(loss, &losses->entries) {
		if (is_damage(loss))
			excused = add_saturating(excused, MIN(loss->count, UINT32_MAX) *
								  CONTRADICTIONS_PER_DAMAGE);
		/*
		 * With a return stack, the first one can end the following of all that comes after.
		 */
		if (loss->detail && !strcmp(loss->detail, return_stack_was_lost))
			least = 1;
	}
	return add_saturating(least, excused);
}

static bool is_wrong(const struct count_part *part, uint64_t contradictions, uint64_t least)
{
	uint64_t run = 0;

	if (contradictions < least)
		return false;
	ARRAY_FOR(range, &part->ranges)
		run = add_saturating(run, range->count);
	return contradictions >= run / RANGES_PER_CONTRADICTION ||
	       contradictions >= part->ranges.count / DISTINCT_RANGES_PER_CONTRADICTION;
}

static enum tw_status add_wrong_image(struct tw_losses *losses, const struct tw_binary *binary)
{
	return losses_add(
		losses,
		&(struct tw_loss){ .reason = TW_LOSS_WRONG_IMAGE, .count = 1, .binary = binary });
}

bool is_wrong_image(const struct count_part *part, uint64_t contradictions)
{
	return is_wrong(part, contradictions, MIN_CONTRADICTIONS);
}

/* Branches into it become ones into unknown code. */
static void drop(struct count_table *table, struct count_part *wrong)
{
	count_part_free(wrong);
	ARRAY_FOR(part, &table->binaries)
		ARRAY_FOR(branch, &part->branches)
			if (branch->to_binary == wrong->binary)
				*branch = (struct tw_branch_count){ .from = branch->from,
								    .count = branch->count,
								    .mispredicted =
									    branch->mispredicted };
	table->is_sorted = false;
}

enum tw_status note_wrong_images(struct tw_losses *losses, uint64_t instructions)
{
	const uint64_t least =
		MAX(least_contradictions(losses),
		    instructions / INSTRUCTIONS_PER_RANGE / RANGES_PER_CONTRADICTION);
	struct tw_losses found = { 0 };
	enum tw_status status = TW_OK;

	ARRAY_FOR(loss, &losses->entries)
		if (status == TW_OK && is_contradiction(loss) &&
		    !binary_has_recorded_id(loss->binary) &&
		    contradictions_of(losses, loss->binary) >= least &&
		    !contradictions_of(&found, loss->binary))
			status = losses_add(&found, loss);
	ARRAY_FOR(loss, &found.entries)
		status = status == TW_OK ? add_wrong_image(losses, loss->binary) : status;
	losses_free(&found);
	return status;
}

enum tw_status drop_wrong_images(struct count_table *table, struct tw_losses *losses)
{
	const uint64_t least = least_contradictions(losses);
	bool has_contradictions = false;

	ARRAY_FOR(loss, &losses->entries)
		has_contradictions |= is_contradiction(loss);
	if (!has_contradictions)
		return TW_OK;
	TRY(count_table_sort(table));
	ARRAY_FOR(part, &table->binaries) {
		if (binary_has_recorded_id(part->binary) ||
		    !is_wrong(part, contradictions_of(losses, part->binary), least))
			continue;
		TRY(add_wrong_image(losses, part->binary));
		drop(table, part);
	}
	return TW_OK;
}
