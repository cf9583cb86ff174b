/* The inside of the iterator of records, for the library's own consumers. */
#ifndef DECODER_SPE_RECORDS_H
#define DECODER_SPE_RECORDS_H

#include "decoder/spe/locator.h"
#include "decoder/spe/resync.h"

struct tw_spe_records {
	struct tw_spe_record record;
	struct spe_window window;
	struct spe_habits habits;
	uint64_t bytes_told; /* to the progress function */
	/* Places without code can be most of a capture, so they are summed up here first. */
	ARRAY(struct tw_loss) codeless;
	struct table codeless_index; /* a binary to 1 + an index into codeless */
	struct spe_locator locator;
};

static ALWAYS_INLINE struct tw_spe_place spe_locate(struct tw_spe_records *records,
						    uint64_t address)
{
	const struct code *code = spe_locator_code(&records->locator, &records->record, address);

	return (struct tw_spe_place){ code->binary, code->address + (address - code->start),
				      code->bytes != NULL };
}

/* Notes that there is no code at the latest record's PC. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_note_codeless(struct tw_spe_records *records,
					    const struct tw_binary *binary);

/* Adds all the losses so far, those too. Returns TW_OK or TW_ENOMEM. */
MUST_CHECK enum tw_status spe_add_losses(const struct tw_spe_records *records,
					 struct tw_losses *losses);

/* tw_spe_records_next(), with calls of the progress function. It can return TW_ECANCELED too. */
static ALWAYS_INLINE enum tw_status spe_next_with_progress(struct tw_spe_records *records,
							   const struct tw_spe_record **record)
{
	const struct spe_window *window = &records->window;

	if (UNLIKELY(records->bytes_told != window->bytes_read)) {
		records->bytes_told = window->bytes_read;
		if (window->opts.progress &&
		    !window->opts.progress(window->opts.progress_context, window->bytes_read,
					   window->bytes_total))
			return TW_ECANCELED;
	}
	return tw_spe_records_next(records, record);
}

/* Has the capture any unit of SPE? */
bool capture_has_spe(const struct tw_capture *capture);

#endif
