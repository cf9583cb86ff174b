#include "analysis/counts/sampled_branches.h"

#include "decoder/stream/spe_records.h"
#include "disasm/isa/isa.h"

#define A64_NOP UINT32_C(0xd503201f)

enum {
	/* Real code has a taken branch long before. A longer range comes of a stale target. */
	MAX_RANGE_SIZE = 1 << 20
};

static struct tw_range_count range_to(uint64_t start, uint64_t last)
{
	return (struct tw_range_count){
		.start = start,
		.last = last,
		.end = last + SPE_INSTRUCTION_SIZE,
		.instructions = (uint32_t)((last - start) / SPE_INSTRUCTION_SIZE + 1),
		.isa = TW_ISA_A64,
	};
}

/*
 * Each stretch of straight code ends in one taken branch, so those sample all stretches alike.
 * Counting the ranges of other records too would weigh a stretch's start above its end.
 */
static enum tw_status count_range(struct tw_spe_records *records, struct count_table *table,
				  struct tw_spe_place branch)
{
	const struct tw_spe_record *record = &records->spe->record;
	struct tw_spe_place start = spe_locate(records, record->previous_target);
	uint64_t size = record->pc - record->previous_target;
	struct tw_range_count range = range_to(start.address, branch.address);

	if (size >= MAX_RANGE_SIZE || size % SPE_INSTRUCTION_SIZE || !start.has_code ||
	    start.binary != branch.binary || start.address + size != branch.address)
		return spe_lose(
			records->spe,
			(struct tw_loss){
				.reason = TW_LOSS_BAD_FLOW,
				.count = 1,
				.detail = "a previous branch target does not lead to its branch",
				.offset = record->offset });
	range.count = 1;
	return count_table_add_range(table, branch.binary, &range);
}

/* Is it a branch, and if it is direct and was taken, one to the record's target? */
static bool fits_code(struct tw_spe_records *records)
{
	const struct tw_spe_record *record = &records->spe->record;
	const struct code *code = spe_code_at(records, record->pc);
	uint32_t word;

	if (!spe_fetch(code, record->pc, &word))
		return true;

	struct meaning meaning = a64_meaning_by_mask(word);

	if (meaning.waypoint != TW_WAYPOINT_DIRECT)
		return a64_may_be_waypoint(word) && word != A64_NOP;
	return record->events & TW_SPE_NOT_TAKEN || !(record->fields & TW_SPE_HAS_TARGET) ||
	       record->target == record->pc + (uint64_t)(int64_t)meaning.displacement;
}

static enum tw_status count_branch(struct tw_spe_records *records, struct count_table *table,
				   struct tw_spe_place place)
{
	const struct tw_spe_record *record = &records->spe->record;
	bool mispredicted = record->events & TW_SPE_MISPREDICTED;
	struct tw_branch_count edge = { .from = place.address,
					.count = 1,
					.mispredicted = mispredicted };

	if (!fits_code(records))
		return spe_lose(records->spe,
				(struct tw_loss){ .reason = TW_LOSS_IMPOSSIBLE_ATOM,
						  .count = 1,
						  .binary = place.binary,
						  .detail = "a branch that the code does not have",
						  .offset = record->offset,
						  .address = record->pc });
	if (record->events & TW_SPE_NOT_TAKEN) {
		struct tw_range_count range = range_to(place.address, place.address);

		range.not_taken = 1;
		range.mispredicted = mispredicted;
		return count_table_add_range(table, place.binary, &range);
	}
	if (record->fields & TW_SPE_HAS_TARGET) {
		struct tw_spe_place target = spe_locate(records, record->target);

		edge.to_binary = target.has_code ? target.binary : NULL;
		edge.to = target.has_code ? target.address : 0;
	}
	TRY(count_table_add_branch(table, place.binary, &edge));
	return record->previous_target ? count_range(records, table, place) : TW_OK;
}

enum tw_status count_spe_records(struct tw_spe_records *records, struct count_table *table,
				 bool *sampled)
{
	const struct tw_spe_record *record;
	enum tw_status status;

	while ((status = tw_spe_records_next(records, &record)) == TW_OK) {
		if (record->op != TW_SPE_OP_BRANCH || !(record->events & TW_SPE_RETIRED) ||
		    !(record->fields & TW_SPE_HAS_PC))
			continue;

		struct tw_spe_place place = spe_locate(records, record->pc);

		records->input.losses.samples++;
		*sampled |= place.has_code;
		TRY(place.has_code ? count_branch(records, table, place)
				   : spe_note_codeless(records, place.binary));
	}
	return status == TW_END ? TW_OK : status;
}

enum tw_status count_sampled_branches(const struct tw_capture *capture,
				      const struct tw_decode_opts *opts, struct count_table *table,
				      struct tw_losses *losses, bool *sampled)
{
	struct tw_spe_records *records;

	if (!capture_has_trace(capture, TRACE_SAMPLES))
		return TW_OK;
	TRY(tw_spe_records_new(capture, opts, &records));
	records->input.reports_progress = true;

	enum tw_status status = count_spe_records(records, table, sampled);

	if (status == TW_OK)
		status = spe_add_losses(records, losses);
	tw_spe_records_free(records);
	return status;
}
