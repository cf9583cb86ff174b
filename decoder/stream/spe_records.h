/* The inside of the public iterator of SPE records, for the library's own consumers. */
#ifndef DECODER_STREAM_SPE_RECORDS_H
#define DECODER_STREAM_SPE_RECORDS_H

#include "decoder/spe/front_end.h"
#include "decoder/stream/run_input.h"

struct tw_spe_records {
	struct spe_front_end *spe; /* NULL between turns */
	struct capture_input input;
	/* Places without code can be most of a capture, so they are summed up here first. */
	ARRAY(struct tw_loss) codeless;
	struct table codeless_index; /* a binary to 1 + an index into codeless */
};

/* Begins the next turn of an input of samples. Returns as capture_input_next_turn() does. */
MUST_CHECK enum tw_status spe_next_turn(struct capture_input *input, struct spe_front_end **spe);

/* The code at an address, for the latest record. It lasts until the next call. */
static ALWAYS_INLINE const struct code *spe_code_at(struct tw_spe_records *records,
						    uint64_t address)
{
	return spe_locator_code(&records->spe->locator, &records->spe->record, address);
}

static ALWAYS_INLINE struct tw_spe_place spe_locate(struct tw_spe_records *records,
						    uint64_t address)
{
	const struct code *code = spe_code_at(records, address);

	return (struct tw_spe_place){ code->binary, code->address + (address - code->start),
				      code->bytes != NULL };
}

/* Notes that there is no code at the latest record's PC. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_note_codeless(struct tw_spe_records *records,
					    const struct tw_binary *binary);

/* Moves those into the input's losses. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_settle_losses(struct tw_spe_records *records);

/* Adds all the losses so far, those too. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_add_losses(struct tw_spe_records *records, struct tw_losses *losses);

#endif
