/*
 * Lists of a capture. What is at hand is counted, since only code can tell where a return went by
 * the return stack, that a wait had an atom, or where a window of time begins. The other binaries
 * get lists of their packets.
 */
#include "analysis/branch_lists/lists.h"
#include "analysis/counts/workers.h"
#include "analysis/counts/wrong_images.h"

static bool has_any_code(const struct tw_capture *capture)
{
	const struct mapping *mapping;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (mapping->binary && binary_load(mapping->binary)->state == BINARY_LOADED)
			return true;
	return false;
}

/* Is it of a binary that can be supplied when the lists are read? */
static bool awaits_binary(const struct tw_loss *loss)
{
	enum binary_state state = loss->binary ? binary_load(loss->binary)->state : BINARY_NO_FILE;

	return state == BINARY_MISSING || state == BINARY_WRONG_BUILD_ID;
}

static uint64_t lists_run_in(const struct tw_branch_lists *lists, const struct tw_binary *binary)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < lists->binaries.count; i++) {
		if (!binary_same(lists->binaries.items[i].binary, binary))
			continue;
		sum = add_saturating(sum, lists->binaries.items[i].runs);
	}
	return sum;
}

/* Of the gaps in such a binary, only those stay that no list began at. */
static enum tw_status keep_losses(struct tw_branch_lists *lists,
				  const struct tw_losses *of_counting)
{
	ARRAY_FOR(loss, &of_counting->entries) {
		struct tw_loss rest = *loss;

		if (awaits_binary(loss))
			rest.count -= MIN(rest.count, lists_run_in(lists, loss->binary));
		if (rest.count)
			TRY(losses_add(&lists->losses, &rest));
	}
	return TW_OK;
}

/* The lists of another build keep only its name, so that the right one can be supplied later. */
static enum tw_status forget_build(struct tw_branch_lists *lists, const struct tw_binary *wrong)
{
	ARRAY_FOR(listed, &lists->binaries) {
		const struct tw_binary *name;

		if (listed->binary != wrong)
			continue;
		name = binary_name_only(tw_binary_path(wrong));
		if (!name)
			return TW_ENOMEM;
		binary_release(listed->binary);
		listed->binary = name;
	}
	return TW_OK;
}

struct counted {
	struct count_table table;
	struct tw_losses losses;
	struct table binaries; /* that have their lists */
	struct scanner *scanner;
};

static enum tw_status add_both(struct tw_branch_lists *lists, const struct tw_capture *capture,
			       const struct tw_decode_opts *opts, struct counted *counted)
{
	bool needs_packets = false;

	TRY(count_flow(capture, opts, &counted->table, &counted->losses));
	if (!capture->has_memory_dumps)
		TRY(drop_wrong_images(&counted->table, &counted->losses));
	TRY(count_table_sort(&counted->table));
	ARRAY_FOR(part, &counted->table.binaries) {
		if (part->ranges.count &&
		    !table_put(&counted->binaries, (uintptr_t)part->binary, 0))
			return TW_ENOMEM;
		TRY(lists_add_counts(lists, part, counted->scanner));
	}
	ARRAY_FOR(loss, &counted->losses.entries)
		needs_packets |= awaits_binary(loss) || loss->reason == TW_LOSS_WRONG_IMAGE;
	if (needs_packets)
		TRY(lists_collect(lists, capture, opts, &counted->binaries));
	ARRAY_FOR(loss, &counted->losses.entries)
		if (loss->reason == TW_LOSS_WRONG_IMAGE)
			TRY(forget_build(lists, loss->binary));
	return keep_losses(lists, &counted->losses);
}

enum tw_status lists_add_trace(struct tw_branch_lists *lists, const struct tw_capture *capture,
			       const struct tw_decode_opts *opts)
{
	if (!has_any_code(capture))
		return lists_collect(lists, capture, opts, NULL);

	struct counted counted = { .table.wraps = true, .scanner = scanner_new(opts->walker) };
	enum tw_status status =
		counted.scanner ? add_both(lists, capture, opts, &counted) : TW_ENOMEM;

	count_table_free(&counted.table);
	losses_free(&counted.losses);
	table_free(&counted.binaries);
	scanner_free(counted.scanner);
	return status;
}
