/* The public iterator of SPE records. */
#include "decoder/stream/spe_records.h"

enum tw_status tw_spe_records_new(const struct tw_capture *capture,
				  const struct tw_decode_opts *opts,
				  struct tw_spe_records **records)
{
	struct tw_spe_records *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status =
		fresh ? capture_input_init(&fresh->input, capture, opts, SINK_SAMPLES) : TW_ENOMEM;

	if (status == TW_OK)
		*records = fresh;
	else
		tw_spe_records_free(fresh);
	return status;
}

void tw_spe_records_free(struct tw_spe_records *records)
{
	if (!records)
		return;
	capture_input_free(&records->input);
	ARRAY_FREE(&records->codeless);
	table_free(&records->codeless_index);
	free(records);
}

enum tw_status spe_next_turn(struct capture_input *input, struct spe_front_end **spe)
{
	struct decoder *decoder = input->decoder;
	struct source_turn turn;

	if (*spe)
		decoder->sources[decoder->current]->is_waiting = true;
	*spe = NULL;
	TRY(capture_input_next_turn(input, &turn));
	*spe = (struct spe_front_end *)decoder->sources[decoder->current]->front_end;
	spe_begin_turn(*spe, &turn, &input->losses);
	return TW_OK;
}

enum tw_status tw_spe_records_next(struct tw_spe_records *records,
				   const struct tw_spe_record **record)
{
	enum tw_status status = records->spe ? spe_next_record(records->spe) : TW_END;

	for (; UNLIKELY(status == TW_END); status = spe_next_record(records->spe))
		TRY(spe_next_turn(&records->input, &records->spe));
	*record = &records->spe->record;
	return status;
}

struct tw_spe_place tw_spe_records_locate(struct tw_spe_records *records, uint64_t address)
{
	return records->spe ? spe_locate(records, address)
			    : (struct tw_spe_place){ .address = address };
}

const struct tw_losses *tw_spe_records_losses(struct tw_spe_records *records)
{
	losses_sort(&records->input.losses);
	return &records->input.losses;
}

enum tw_status spe_note_codeless(struct tw_spe_records *records, const struct tw_binary *binary)
{
	const struct tw_spe_record *record = &records->spe->record;
	bool is_ambiguous = spe_code_at(records, record->pc)->is_ambiguous;
	size_t number = TABLE_NUMBER(
		&records->codeless_index, (uintptr_t)binary, is_ambiguous, &records->codeless,
		(struct tw_loss){ .reason = reason_for_no_code(binary, is_ambiguous),
				  .binary = binary,
				  .buffer = record->run->buffer,
				  .run = record->run->index,
				  .offset = record->offset,
				  .address = record->pc });

	if (!number)
		return TW_ENOMEM;
	records->codeless.items[number - 1].count++;
	return TW_OK;
}

enum tw_status spe_settle_losses(struct tw_spe_records *records)
{
	ARRAY_FOR(loss, &records->codeless)
		TRY(losses_add(&records->input.losses, loss));
	records->codeless.count = 0;
	table_free(&records->codeless_index);
	return TW_OK;
}

enum tw_status spe_add_losses(struct tw_spe_records *records, struct tw_losses *losses)
{
	TRY(spe_settle_losses(records));
	return losses_add_all(losses, &records->input.losses);
}
